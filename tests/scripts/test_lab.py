"""`make lab`: a lecture runs in a live kernel, and saving it changes nothing that matters."""

import os
import shutil

import jupytext
from jupytext.config import load_jupytext_config
from nbformat.v4 import new_code_cell, new_notebook
from tiny_book import ROOT, cell

from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.run.kernel import execute


def meaning(path):
    lecture = read_lecture(path)
    cells = [(cell.cell_type, cell.source, cell.metadata) for cell in lecture.notebook.cells]
    return cells, lecture.files, [other.name for other in lecture.reused]


def test_saving_keeps_every_lectures_cells_and_needs(tmp_path):
    shutil.copytree(ROOT / "lectures", tmp_path / "lectures")
    paths = [path for path in tmp_path.glob("lectures/*.md") if read_lecture(path)]
    assert len(paths) > 20
    for path in paths:
        config = load_jupytext_config(str(path))
        jupytext.write(jupytext.read(path, config=config), path, config=config)
        assert meaning(path) == meaning(ROOT / "lectures" / path.name)


def test_a_live_kernel_has_what_its_lecture_reuses_and_no_more(book, tmp_path):
    book.lecture("base", cell("rate = 7", "definition"), cell("other = 1"))
    book.lecture("one", cell("own = 1", "definition"), reuses="[base]")
    files = {path.name: path.read_bytes() for path in book.root.glob("lectures/*.md")}
    notebook = new_notebook(cells=[new_code_cell("print(rate, {'own', 'other'} & set(dir()))")])
    environment = {**os.environ, "JPY_SESSION_NAME": "lectures/one.md"}
    startup = str(ROOT / "scripts/run_reused.py")
    execute(notebook, environment, tmp_path / "log", lambda *_: "", files=files, startup=startup)
    assert notebook.cells[0].outputs[0].text == "7 set()\n"
