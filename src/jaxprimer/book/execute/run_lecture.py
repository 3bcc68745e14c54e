"""Execute a lecture, and say which of its lines failed."""

import copy
import os
import re
import time
from pathlib import Path

from nbformat.v4 import new_notebook

from jaxprimer.book.execute import outputs
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.errors import BookError
from jaxprimer.run import cache
from jaxprimer.run.devices import Target
from jaxprimer.run.disk import write_json
from jaxprimer.run.kernel import CellError, execute, folder_with
from jaxprimer.run.outside_files import WATCHER, named, opened


def run_lecture(
    lecture: Lecture, target: Target, path: Path, log: Path, timeout: int | None
) -> cache.Run:
    """Execute a lecture and cache its outputs at `path`. A failure leaves nothing there."""
    path.unlink(missing_ok=True)
    program, start = lecture.program(), time.perf_counter()
    notebook = new_notebook()
    notebook.cells = copy.deepcopy(lecture.cells())

    def place(position: int, line: int = 1) -> str:
        owner, index = program[position]
        return owner.place(index, line)

    try:
        with folder_with({"opened": b""}) as folder:
            environment = target.environment | {"JAXPRIMER_OPENED": str(folder / "opened")}
            execute(notebook, environment, log, place, timeout, lecture.files, str(WATCHER))
            used = named(cell.source for cell in notebook.cells) | opened(folder / "opened")
    except CellError as error:
        message = str(error).replace("\nFull log", f"{_advice(lecture, error)}\nFull log")
        raise BookError(message) from None
    kept = []
    for position, cell in enumerate(notebook.cells):
        tidied = outputs.tidy(cell.outputs)
        if problem := outputs.problem(cell) or outputs.excess(tidied):
            raise BookError(f"{place(position)}: {problem}\nFull log: {log}")
        if program[position][0] is lecture:
            kept.append(tidied)
    seconds = time.perf_counter() - start
    run = cache.Run(kept, seconds, target.hardware.date, used)
    write_json(path, vars(run))
    return run


def _advice(lecture: Lecture, error: CellError) -> str:
    """How to declare the file that a cell could not find."""
    if module := error.missing_module:
        names = [f"{module}.py", f"{module}/__init__.py"]
    else:
        names = [*re.findall(r"['\"](.+?)['\"]", error.text[:600]), *error.text[:600].split()]
    folder = lecture.path.parent
    beside = [n for n in names if n not in lecture.files and os.path.isfile(folder / n)]
    if not beside and error.kind != "FileNotFoundError":
        return ""
    return (
        "\nA lecture sees only the files that its header declares, as in\n"
        f"    jaxprimer:\n      files: [{beside[0] if beside else 'data/prices.csv'}]"
    )
