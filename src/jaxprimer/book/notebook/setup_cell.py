"""The set-up cell, which gives a notebook what the reader's machine lacks."""

import base64
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from packaging.requirements import Requirement

import jaxprimer
from jaxprimer.book.notebook import bootstrap
from jaxprimer.book.notebook.code_cells import collapsed
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.book.source.libraries import libraries
from jaxprimer.run.digests import SETUP_TITLE, files_digest
from jaxprimer.run.disk import visible


def setup_cell(lecture: Lecture, commit: str | None) -> NotebookNode:
    needed = libraries(lecture)
    heading = f"{SETUP_TITLE}\n# Lecture: {lecture.name}\n"
    parts = [call(bootstrap._supply, commit or "", package_files("__init__.py", "lab/**/*.py"))]
    if needed:
        heading += f"# Libraries: {' '.join(Requirement(text).name for text in needed)}\n"
        parts.insert(0, call(bootstrap._install, needed))
    if lecture.files:
        heading += f"# Files: {files_digest(lecture.files)}\n"
        packed = {n: base64.b64encode(zlib.compress(b)).decode() for n, b in lecture.files.items()}
        parts.append(call(bootstrap._unpack, packed))
    return collapsed(heading + "\n\n\n".join(parts))


def call(function: Callable[..., None], *arguments: Any) -> str:
    """Code that defines a function and calls it."""
    listed = ", ".join(map(_literal, arguments))
    return f"{inspect.getsource(function)}\n\n{function.__name__}({listed})"


def _literal(value: Any) -> str:
    if not isinstance(value, dict):
        return repr(value)
    return "{\n" + "".join(f"    {key!r}: {item!r},\n" for key, item in value.items()) + "}"


def package_files(*patterns: str) -> dict[str, str]:
    package = Path(jaxprimer.__file__).parent
    paths = (path for pattern in patterns for path in visible(package, pattern))
    return {path.relative_to(package.parent).as_posix(): path.read_text("utf-8") for path in paths}
