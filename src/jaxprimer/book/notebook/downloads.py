"""Put each lecture's notebooks on the site."""

import json
import shutil
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util import logging

from jaxprimer.book.model import Book
from jaxprimer.book.notebook import whole_book
from jaxprimer.book.notebook.cross_references import References
from jaxprimer.book.notebook.export import export
from jaxprimer.book.notebook.markdown import Converter
from jaxprimer.book.source.addresses import notebook_path
from jaxprimer.errors import BookError, note
from jaxprimer.run.freshness import write_sources


def write_notebooks(app: Sphinx, book: Book, site: Path) -> None:
    notebooks, scripts = site / "notebooks", site / "_static" / "notebooks"
    for folder in (notebooks, scripts):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for page, lecture in book.lectures.items():
        references = References(app, book, page)
        try:
            for student in (False, True):
                converter = Converter(lecture, book.settings.root, references.resolve)
                notebook = export(converter, book.links, book.hardware.commit, student)
                path = site / notebook_path(lecture.name, student)
                _write(nbformat.writes(notebook) + "\n", path, scripts)
        except BookError as problem:
            logging.getLogger(__name__).warning(str(problem))
            app.statuscode = 1
        for target in references.unknown:
            note(f"{lecture.label}: this partial build cannot check the link to {target}.")
    write_sources(notebooks, book.sources)
    notebook = whole_book.export(notebooks, book.links)
    _write(nbformat.writes(notebook) + "\n", site / whole_book.PATH, scripts)


def _write(text: str, path: Path, scripts: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    # A page opened from disk may load a script, but not download a file. See site.js.
    script = f"saveNotebook({json.dumps(path.name)}, {json.dumps(text)});\n"
    (scripts / f"{path.name}.js").write_text(script, encoding="utf-8")
