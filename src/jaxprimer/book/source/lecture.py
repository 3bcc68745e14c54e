"""A lecture: its cells, their lines in its file, and what it needs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from jaxprimer.book.source import header
from jaxprimer.book.source.mentions import Mention, mentions


@dataclass(frozen=True)
class Lecture:
    path: Path
    label: str  # how messages name the file
    lines: list[str]
    notebook: NotebookNode
    # These include what the reused lectures need.
    files: dict[str, bytes]  # by path from the lecture
    requires: header.Items
    ancestors: tuple[Lecture, ...]  # the reused lectures as written, in the order in which they run
    reused: tuple[Lecture, ...]  # the same, with names that clash kept apart

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        texts = (cell.source for cell in self.notebook.cells if cell.cell_type == "markdown")
        lines = (line for text in texts for line in text.split("\n"))
        title = next((s[2:] for s in lines if s.startswith("# ")), self.name)
        return title.replace("`", "").strip()

    @property
    def former_titles(self) -> list[str]:
        """The labels above the title, which keep old addresses working when it changes."""
        return re.findall(r"^\((.+)\)=$", "\n".join(self.lines).partition("\n# ")[0], re.M)

    def code(self, tag: str | None = None) -> dict[int, NotebookNode]:
        """The code cells by their index, or those with a tag. A `takeaway` is a `definition`."""
        wanted = {tag, "takeaway"} if tag == "definition" else {tag}
        return {
            index: cell
            for index, cell in enumerate(self.notebook.cells)
            if cell.cell_type == "code" and wanted & {None, *cell.metadata.get("tags", [])}
        }

    def program(self, tag: str | None = None) -> list[tuple[Lecture, int]]:
        """The lecture and index of each cell to execute: reused definitions, then its own."""
        reused = [(other, index) for other in self.reused for index in other.code("definition")]
        return [*reused, *((self, index) for index in self.code(tag))]

    def mentions(self, tag: str | None = None) -> list[tuple[Mention, str]]:
        """Each mention of a global name in the cells with a tag, and its place."""
        return [
            (mention, self.place(index, mention.node.lineno))
            for index, cell in self.code(tag).items()
            for mention in mentions(cell.source)
        ]

    def first_line(self, index: int) -> int:
        return first_line(self.notebook, self.lines, index)

    def place(self, index: int, line: int = 1) -> str:
        return f"{self.label}:{self.first_line(index) + line - 1}"


def first_line(notebook: NotebookNode, lines: list[str], index: int) -> int:
    """The line of the file on which a cell's own text starts, after any options."""
    opening = notebook.cells[index].source.split("\n")[0].strip()
    start: int = max(0, notebook.metadata.source_map[index] - 1)
    found = (n for n in range(start, len(lines)) if lines[n].strip() == opening)
    return next(found, start) + 1
