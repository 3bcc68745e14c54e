"""Keep a notebook's outputs for as long as its code and its environment stay the same."""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from jaxprimer import lab
from jaxprimer.lab.schema import hardware_to_json
from jaxprimer.run.devices import Target
from jaxprimer.run.digests import digest, statements
from jaxprimer.run.disk import read_json
from jaxprimer.run.kernel import shows_error

# JAX_PLATFORMS is left out: what it selects is already in the hardware.
_VARIABLES = re.compile(r"(?!JAX_PLATFORMS$)(JAX|XLA|NUMBA|OMP|MKL|OPENBLAS|CUDA|NVIDIA_TF32)_")


@dataclass(frozen=True)
class Run:
    outputs: list[list[Any]]  # of each code cell
    seconds: float
    date: str
    outside: dict[str, str]  # the state of each file that the code names by an absolute path


def fingerprint(target: Target) -> str:
    """Identify everything besides a lecture's code that could change its outputs."""
    return digest(
        [
            hardware_to_json(replace(target.hardware, date="", commit=None, memory_bytes=0)),
            sorted({f"{d.name}=={d.version}" for d in metadata.distributions()}),
            [path.read_text("utf-8") for path in sorted(Path(lab.__file__).parent.rglob("*.py"))],
            {key: value for key, value in target.environment.items() if _VARIABLES.match(key)},
        ]
    )


def cache_file(
    cache: Path, cells: list[NotebookNode], files: Mapping[str, bytes], requires: Iterable[str]
) -> Path:
    code = [(cell.source, shows_error(cell)) for cell in cells]
    contents = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return cache / f"{digest([code, contents, sorted(requires)])}.json"


def cached_run(path: Path, cells: list[NotebookNode]) -> Run | None:
    with suppress(ValueError, TypeError):  # absent or damaged: execute again
        run = Run(**read_json(path))
        if run.outside == outside_files(cells):
            return run
    return None


def outside_files(cells: list[NotebookNode]) -> dict[str, str]:
    """The files that code names by an absolute path, or by an absolute folder and a name.

    Watching what the kernel opens would need an audit hook, which slows the code being timed.
    """
    names: set[str] = set()
    for node in (n for cell in cells for s in statements(cell.source) for n in ast.walk(s)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
        elif isinstance(node, ast.alias | ast.ImportFrom):
            module = node.name if isinstance(node, ast.alias) else node.module or ""
            names.add(module.replace(".", "/") + ".py")
    roots = {os.path.expanduser(name) for name in names if name.startswith("~/")}
    roots |= set(filter(os.path.isabs, names))
    paths = roots | {
        os.path.join(folder, name.lstrip("/\\"))
        for folder in filter(os.path.isdir, roots)
        for name in names
    }
    states = {path: os.stat(path) for path in filter(os.path.isfile, sorted(paths))}
    return {
        path: f"{state.st_size} {state.st_mtime_ns}"
        for path, state in states.items()
        if not path.startswith(("/proc/", "/sys/"))  # these describe the machine
    }
