"""Keep a notebook's outputs for as long as its code and its environment stay the same."""

import hashlib
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from jaxprimer import lab
from jaxprimer.lab.schema import hardware_to_json
from jaxprimer.run import outside_files
from jaxprimer.run.devices import Target
from jaxprimer.run.digests import digest
from jaxprimer.run.disk import read_json, visible
from jaxprimer.run.kernel import shows_error

# JAX_PLATFORMS is left out: what it selects is already in the hardware.
_VARIABLES = re.compile(
    r"(?!JAX_PLATFORMS$)(JAX|XLA|NUMBA|G?OMP|MKL|OPENBLAS|CUDA|NVIDIA_TF32)_|.*(_THREADS|NPROC)$"
)


@dataclass(frozen=True)
class Run:
    outputs: list[list[Any]]  # of each code cell
    seconds: float
    date: str
    outside: dict[str, str]  # the state of all that it used beyond its own folder


def conditions(target: Target) -> str:
    """Identify the hardware, the timer's code, and the settings that steer the libraries."""
    machine = replace(target.hardware, date="", commit=None, memory_bytes=0, versions={})
    timer = [path.read_text("utf-8") for path in visible(Path(lab.__file__).parent, "**/*.py")]
    variables = {key: value for key, value in target.environment.items() if _VARIABLES.match(key)}
    return digest([hardware_to_json(machine), sys.version_info, timer, variables])


def fingerprint(target: Target) -> str:
    """Identify everything besides a lecture's code that could change its outputs."""
    packages = sorted({f"{d.name}=={d.version}" for d in metadata.distributions()})
    return digest([conditions(target), packages, target.environment.get("PYTHONPATH")])


def cache_file(cache: Path, cells: list[NotebookNode], files: Mapping[str, bytes]) -> Path:
    code = [(cell.source, shows_error(cell)) for cell in cells]
    contents = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return cache / f"{digest([code, contents])}.json"


def cached_run(path: Path, cells: list[NotebookNode]) -> Run | None:
    with suppress(ValueError, TypeError):  # absent or damaged: execute again
        run = Run(**read_json(path))
        now = {name: outside_files.state(name) for name in run.outside}
        if run.outside == now | outside_files.named(cell.source for cell in cells):
            return run
    return None
