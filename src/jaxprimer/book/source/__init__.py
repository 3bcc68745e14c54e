"""Reading and checking what an author wrote, and calling a lecture's functions from outside it."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jaxprimer.book.source.lecture import Lecture
from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.errors import BookError
from jaxprimer.run.kernel import folder_with


def _lecture_at(path: Path) -> Lecture:
    if lecture := read_lecture(path.absolute()):
        return lecture
    raise BookError(f"{path.name} has no code cells.")


@contextmanager
def _among(files: dict[str, bytes]) -> Iterator[None]:
    with folder_with(files) as folder, chdir(folder):
        sys.path.insert(0, str(folder))
        before = set(sys.modules)
        try:
            yield
        finally:
            sys.path.remove(str(folder))
            # Another lecture may have a module of the same name.
            ours = {Path(name).parts[0].removesuffix(".py") for name in files}
            for name in set(sys.modules) - before:
                if name.partition(".")[0] in ours:
                    del sys.modules[name]


def own_files(path: Path) -> AbstractContextManager[None]:
    """Work in a folder that holds a lecture's files, to call a function that opens one."""
    return _among(_lecture_at(path).files)


def definitions(path: Path) -> SimpleNamespace:
    """Execute a lecture's `definition` cells, after those it reuses. Return what they define."""
    lecture = _lecture_at(path)
    namespace: dict[str, Any] = {"__name__": __name__}
    with _among(lecture.files):
        for owner, index in lecture.program("definition"):
            margin = "\n" * (owner.first_lines[index] - 1)  # for true line numbers
            source = margin + owner.notebook.cells[index].source
            exec(compile(source, str(owner.path), "exec", dont_inherit=True), namespace)
    return SimpleNamespace(**namespace)
