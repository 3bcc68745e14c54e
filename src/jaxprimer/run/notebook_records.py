"""Read an exported notebook, and the records in its outputs."""

from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import installed_version
from jaxprimer.run import digests
from jaxprimer.run.disk import read_json
from jaxprimer.run.kernel import DEFAULT_TIMEOUT
from jaxprimer.run.recording_file import Entry, records_in


@dataclass(frozen=True)
class Exported:
    path: Path
    notebook: NotebookNode
    lecture: str
    libraries: list[str]
    preceding: tuple[str, ...]  # for each cell, a digest of all that has run by its end

    @property
    def timeout(self) -> int | None:
        return self.notebook.metadata.get("execution", {}).get("timeout", DEFAULT_TIMEOUT)

    def state(self) -> list[str]:
        """Its code, and the versions of those of its libraries that are installed now."""
        versions = ((name, installed_version(name)) for name in self.libraries)
        return [self.preceding[-1], *(f"{name}=={found}" for name, found in versions if found)]

    def place(self, index: int, line: int | None = None) -> str:
        return f"{self.path}, cell {index + 1}" + (f", line {line}" if line else "")

    def entries(self, stop: int | None = None) -> list[Entry]:
        """The named records of the cells before `stop`."""
        code, entries = digests.code_digest(self.notebook.cells), []
        for index, cell in enumerate(self.notebook.cells[:stop]):
            if cell.source.startswith(digests.REUSED_TITLE):
                continue  # the site shows nothing of what it outputs
            try:
                records = [r for r in records_in(cell.get("outputs", [])) if r.name]
            except ValueError as error:
                raise BookError(f"{self.place(index)}: a record cannot be used: {error}.") from None
            entries += [Entry(self.lecture, code, r, self.preceding[index]) for r in records]
        return entries

    def check_run(self) -> None:
        """Refuse a notebook that was not run once, from top to bottom, in a new session."""
        previous = None
        for index, cell in enumerate(self.notebook.cells):
            if cell.cell_type != "code" or not cell.source.strip():
                continue
            if fault := _fault(cell, previous):
                opening = cell.source.strip().splitlines()[0][:40]
                raise BookError(
                    f"{self.place(index)} (`{opening}`) {fault}. "
                    "Restart the session, choose Run all, and download it when that has finished."
                )
            previous = cell.execution_count


def _fault(cell: NotebookNode, previous: int | None) -> str | None:
    for output in cell.get("outputs", []):
        if output.get("output_type") == "error":
            return f"failed with {output.get('ename')}"
        if cell.source.startswith(digests.SETUP_TITLE) and digests.KEPT_YOURS in str(output):
            return "found a file that differs from the book's"
    count = cell.get("execution_count")
    if not isinstance(count, int):
        return "was never run"
    # A reader may well run the set-up cell by itself, and then choose Run all.
    if count not in ((1, 2) if previous is None else (previous + 1,)):
        return "was run out of order, or more than once"
    return None


def read_exported(path: Path) -> Exported:
    try:
        notebook = nbformat.v4.to_notebook_json({"metadata": {}, **read_json(path)})
        # A cell that lacks either of these raises AttributeError.
        sources = [(cell.cell_type, cell.source) for cell in notebook.cells]
    except ValueError as error:
        raise BookError(f"{path} cannot be used: {error}.") from None
    except (AttributeError, TypeError):
        raise BookError(f"{path} cannot be used: it is not a Jupyter notebook.") from None
    setup = next((source for _, source in sources if source.startswith(digests.SETUP_TITLE)), "")
    if not (lecture := digests.setup_field(setup, "Lecture")):
        raise BookError(f"{path} has no set-up cell, so it is not one of the book's notebooks.")
    files = digests.setup_field(setup, "Files") or digests.files_digest({})
    libraries = (digests.setup_field(setup, "Libraries") or "").split()
    preceding = tuple(digests.preceding_digests(notebook.cells, files))
    return Exported(path, notebook, lecture, libraries, preceding)
