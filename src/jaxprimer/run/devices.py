"""Turn `--device` into an environment for kernels, or explain why the demand cannot be met."""

import json
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import installed_version, output_of
from jaxprimer.lab.records import Hardware
from jaxprimer.lab.schema import validated

# The lectures use the CPU beside a GPU. With both allowed JAX can fall back, so we check after.
PLATFORMS = {"cpu": "cpu", "gpu": "cuda,cpu"}
MINIMUM_DRIVER = {"cuda12": 525, "cuda13": 580}
# Not libcuda: that is the driver, which Colab and containers must keep on the path.
_CUDA_LIBRARY = re.compile(
    r"lib(cu(dart|blas|dnn|fft|pti|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so"
)

_PROBE = """
import json, sys
sys.path.append(sys.argv[1])
from jaxprimer import hardware
from jaxprimer.lab.schema import hardware_to_json
print(json.dumps(hardware_to_json(hardware())))
"""


@dataclass(frozen=True)
class Target:
    hardware: Hardware
    environment: dict[str, str]


def select(device: str) -> Target:
    """Start JAX in a child process, so that this one never holds GPU memory."""
    environment = dict(os.environ)
    if device != "auto":
        environment["JAX_PLATFORMS"] = PLATFORMS[device]
        environment.pop("JAX_PLATFORM_NAME", None)
    platforms = environment.get("JAX_PLATFORMS", "")
    try:
        machine = validated(Hardware, json.loads(run_python(_PROBE, environment)))
    except BookError as error:
        if device == "cpu":
            raise
        setting = f" with JAX_PLATFORMS={platforms}" if platforms else ""
        advice = "Use --device cpu to run without a GPU."
        if device == "gpu" or re.search("cuda|gpu", f"{platforms} {error}", re.I):
            advice = f"{gpu_cure()}\n{advice}"
        raise BookError(f"JAX could not start{setting}. {error}\n{advice}") from None
    if device != "auto" and machine.backend != device:
        raise BookError(
            f"--device {device} was demanded, but JAX sees only the {machine.backend.upper()}.\n"
            f"{gpu_cure()}"
        )
    if platforms and "cpu" not in platforms.split(","):
        environment["JAX_PLATFORMS"] = f"{platforms},cpu"
    return Target(machine, environment)


def run_python(program: str, environment: dict[str, str]) -> str:
    """The last line that a short program prints. Its first argument is where jaxprimer lives."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", program, str(Path(__file__).parents[2])],
            env={**environment, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )
    except subprocess.TimeoutExpired:
        raise BookError("It did not answer within two minutes.") from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in reversed(lines) if "Error" in line), lines[-1])
        raise BookError("It found no such device." if cause == "AssertionError" else cause)
    return done.stdout.splitlines()[-1]


def gpu_cure() -> str:
    """The likeliest reason why JAX sees no GPU, and what to do about it."""
    if platform.system() != "Linux":
        return "JAX's CUDA builds run only on Linux. On Windows, use WSL 2; on a Mac, use Colab."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides every GPU. Unset it."
    report = output_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
    if not (found := re.match(r"\d+", report or "")):
        return (
            "nvidia-smi is missing or reports no GPU. If the machine has an NVIDIA card, install "
            'its driver, then run: pip install "jax[cuda12]". In a container, pass --gpus all. '
            "On Colab, choose a GPU runtime."
        )
    driver = int(found[0])
    if driver < MINIMUM_DRIVER["cuda12"]:
        return f"NVIDIA driver {driver} is too old. Upgrade to {MINIMUM_DRIVER['cuda12']} or later."

    jaxlib = installed_version("jaxlib")
    plugins = {cuda: v for cuda in MINIMUM_DRIVER if (v := installed_version(f"jax-{cuda}-plugin"))}
    install = f'pip install "jax[cuda12]=={installed_version("jax")}"'
    if not plugins:
        return f"There is a GPU, but this JAX has no CUDA plugin. Run: {install}"
    for cuda, version in plugins.items():
        if driver < MINIMUM_DRIVER[cuda]:
            return (
                f"The {cuda} plugin needs driver {MINIMUM_DRIVER[cuda]}, and this is {driver}. "
                f"Upgrade it, or run: pip uninstall jax-{cuda}-plugin jax-{cuda}-pjrt; {install}"
            )
        if version != jaxlib:
            return (
                f"The {cuda} plugin is version {version}, but jaxlib is {jaxlib}. "
                f"Run: {install.replace('cuda12', cuda)}"
            )
    if folders := _cuda_folders():
        return (
            f"The CUDA libraries in {' and '.join(folders)} may be hiding those that came with "
            "JAX. Take them off LD_LIBRARY_PATH."
        )
    return (
        "The driver and the plugin look right. Check with nvidia-smi that the GPU's memory is "
        "free, and note that the cuda13 plugin needs compute capability 7.5."
    )


def _cuda_folders() -> list[str]:
    """The folders on LD_LIBRARY_PATH that hold another copy of CUDA's libraries."""
    found = []
    for folder in dict.fromkeys(os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        with suppress(OSError):
            if any(map(_CUDA_LIBRARY.match, os.listdir(folder))):
                found.append(folder)
    return found
