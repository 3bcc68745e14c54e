"""Complete the site with the files that are not pages."""

import json
import os
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util import logging

from jaxprimer.book.model import Book
from jaxprimer.book.notebook import recording_notebook
from jaxprimer.book.notebook.cross_references import References
from jaxprimer.book.notebook.export import export
from jaxprimer.book.notebook.markdown import Converter
from jaxprimer.book.site.theme import copy_mathjax
from jaxprimer.book.source.addresses import code_path, notebook_path
from jaxprimer.book.source.takeaway import module_text
from jaxprimer.errors import BookError, note
from jaxprimer.run.disk import write_json
from jaxprimer.run.freshness import PARTIAL, SOURCES
from jaxprimer.run.recording_file import write_recording

TIMINGS = "timings.json"


def write(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    book: Book = app.config.jaxprimer_book
    site = Path(app.outdir)
    _write_notebooks(app, book, site)
    for page, lecture in book.lectures.items():
        if lecture.code("takeaway"):
            _save(site / code_path(lecture.name), module_text(lecture, book.links.page(page)))
    write_recording(site / TIMINGS, (box.entry for box in book.boxes.values()))
    (site / ".nojekyll").touch()
    if book.only:
        _save(site / PARTIAL, f"{book.partial_notice}\n")
    copy_mathjax(site / "_static" / "mathjax")
    # A file that the site was made from, and that Git did not list, keeps it from being published.
    used = [*app.env.images, *app.env.dlfiles, *map(app.env.doc2path, book.settings.pages)]
    used += [name for run in book.runs.values() for name in run.outside]
    for path in (Path(os.path.normpath(app.srcdir / name)) for name in used):
        if path.is_file() and path.is_relative_to(app.srcdir):
            book.sources["blobs"].setdefault(path.relative_to(app.srcdir).as_posix(), "untracked")
    write_json(site / SOURCES, book.sources)


def _write_notebooks(app: Sphinx, book: Book, site: Path) -> None:
    for page, lecture in book.lectures.items():
        references = References(app, book, page)
        try:
            for student in (False, True):
                converter = Converter(lecture, book.settings.root, references.resolve)
                notebook = export(converter, book, student)
                _write(notebook, site, notebook_path(lecture.name, student))
        except BookError as problem:
            logging.getLogger(__name__).warning(str(problem))
        for target in references.unknown:
            note(f"{lecture.label}: this partial build cannot check the link to {target}.")
    _write(recording_notebook.export(site / "notebooks", book.links), site, recording_notebook.PATH)


def _write(notebook: nbformat.NotebookNode, site: Path, name: str) -> None:
    text, file = nbformat.writes(notebook) + "\n", Path(name).name
    _save(site / name, text)
    # A page opened from disk may load a script, but not download a file. See site.js.
    script = f"saveNotebook({json.dumps(file)}, {json.dumps(text)});\n"
    _save(site / f"_static/notebooks/{file}.js", script)


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
