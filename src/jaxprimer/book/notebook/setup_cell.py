"""The set-up cell, which gives a notebook what the reader's machine lacks."""

import base64
import functools
import inspect
import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from packaging.requirements import Requirement

import jaxprimer
from jaxprimer.book.notebook import setup_functions
from jaxprimer.book.notebook.code_cells import collapsed
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.book.source.libraries import libraries
from jaxprimer.run.digests import SETUP_TITLE
from jaxprimer.run.disk import visible


def setup_cell(lecture: Lecture, commit: str | None, files: str) -> NotebookNode:
    needed = libraries(lecture)
    heading = f"{SETUP_TITLE}\n# Lecture: {lecture.name}\n# Files: {files}\n"
    parts = [
        call(setup_functions._supply, commit or "", package_files("__init__.py", "lab/**/*.py"))
    ]
    if needed:
        heading += f"# Libraries: {' '.join(Requirement(text).name for text in needed)}\n"
        parts.insert(0, call(setup_functions._install, needed))
    if lecture.files:
        packed = {n: base64.b64encode(zlib.compress(b)).decode() for n, b in lecture.files.items()}
        parts.append(call(setup_functions._unpack, packed))
    return collapsed(heading + "\n\n\n".join(parts))


def call(function: Callable[..., None], *arguments: Any) -> str:
    """Code that defines a function and calls it, with text in lists and dicts."""
    listed = ", ".join(json.dumps(value, indent=4, ensure_ascii=False) for value in arguments)
    return f"{inspect.getsource(function)}\n\n{function.__name__}({listed})"


@functools.cache
def package_files(*patterns: str) -> dict[str, str]:
    package = Path(jaxprimer.__file__).parent
    paths = (path for pattern in patterns for path in visible(package, pattern))
    return {path.relative_to(package.parent).as_posix(): path.read_text("utf-8") for path in paths}
