"""Describe the hardware and software behind a measurement, with no host, user or path."""

import functools
import math
import os
import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from jaxprimer.lab.records import Hardware

PACKAGES = ("jax", "jaxlib", "numpy", "scipy", "numba")


def hardware() -> Hardware:
    """Describe this machine, JAX's default devices and the package versions."""
    import jax
    import psutil

    return Hardware(
        backend=jax.default_backend(),
        devices=tuple(device.device_kind for device in jax.local_devices()),
        cpu=_cpu_name(),
        cores=usable_cores(),
        memory_bytes=psutil.virtual_memory().total,
        system=f"{platform.system()} {platform.machine()}",
        versions=dict(_versions()),
        date=datetime.now(UTC).date().isoformat(),
        # Lectures run in an empty folder, so the book passes its own commit in.
        commit=os.environ.get("JAXPRIMER_COMMIT") or commit_of(Path()),
    )


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Cores that this process may use: a container often has fewer than its host."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or a quota of "max"
        quota, period = quota_file.read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def commit_of(folder: Path) -> str | None:
    return output_of("git", "-C", str(folder), "rev-parse", "--short", "HEAD")


def output_of(*command: str) -> str | None:
    """What a program prints, or None if it is missing or fails."""
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=10, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip() or None


def installed_version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)


@functools.cache
def _versions() -> dict[str, str]:
    found = {package: version for package in PACKAGES if (version := installed_version(package))}
    return {"python": platform.python_version(), **found}


@functools.cache
def _cpu_name() -> str:
    name = None
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*:(.+)", Path("/proc/cpuinfo").read_text())[0]
    if not name and platform.system() == "Darwin":
        name = output_of("sysctl", "-n", "machdep.cpu.brand_string")
    name = name or platform.processor() or platform.machine() or "unknown"
    return " ".join(re.sub(r"\((R|TM)\)|\b(CPU|Processor)\b|@|\d+-Core", " ", name).split())
