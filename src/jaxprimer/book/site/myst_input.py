"""Hand MyST-NB each page as a notebook that has already been executed."""

import copy
import json
import re

from myst_nb.core.read import read_myst_markdown_notebook
from sphinx.application import Sphinx

from jaxprimer.book.model import Book
from jaxprimer.book.source.parsing import MYST, first_lines, parser


def as_notebook(app: Sphinx, page: str, source: list[str]) -> None:
    book: Book = app.config.jaxprimer_book
    if lecture := book.lectures.get(page):
        notebook = copy.deepcopy(lecture.notebook)
        for index, outputs in zip(lecture.code(), book.runs[page].outputs, strict=True):
            notebook.cells[index]["outputs"] = outputs
        notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    else:
        text = _outline(source[0], book.partial_notice) if page in book.left_out else source[0]
        notebook = read_myst_markdown_notebook(text or "\n%", MYST, add_source_map=True)
    # MyST-NB adds two to these, and so would misplace its warnings and the PDF's.
    notebook.metadata.source_map = [line - 2 for line in first_lines(notebook, source[0])]
    source[0] = json.dumps(notebook, default=str)


def _outline(text: str, notice: str) -> str:
    """What other pages can link to in a lecture that a partial build leaves out."""
    lines, parts = text.split("\n"), []
    with parser().reset_rules():
        parser().disable("inline")
        tokens = parser().parse(text)
    for token in tokens:
        if token.level or not token.map:
            continue
        if token.type in ("heading_open", "myst_target", "math_block_label"):
            parts.append("\n".join(lines[slice(*token.map)]))
            if token.tag == "h1":
                parts.append(f"**{notice} This lecture is left out.**")
        elif re.match(r"\{exercise(-start)?\}", token.info):
            label = re.search(r"^:label:.*\n", token.content, re.M)
            parts.append(f"```{{exercise}}\n{label[0] if label else ''}\nLeft out.\n```")
    return "\n\n".join(parts)
