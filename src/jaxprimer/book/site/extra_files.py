"""Complete the site with the files that are not pages, and remove what is left over."""

from pathlib import Path

from sphinx.application import Sphinx

from jaxprimer.book.model import Book
from jaxprimer.book.notebook.downloads import write_notebooks
from jaxprimer.book.pdf.typeset import PDF_NAME
from jaxprimer.book.site.code_files import write_modules
from jaxprimer.book.site.theme import copy_mathjax
from jaxprimer.run.freshness import PARTIAL
from jaxprimer.run.recording_file import write_recording


def write_files(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    book: Book = app.config.jaxprimer_book
    site = Path(app.outdir)
    write_notebooks(app, book, site)
    write_modules(book, site)
    write_recording(site / "timings.json", (box.entry for box in book.boxes.values()))
    (site / ".nojekyll").touch()
    (site / PARTIAL).unlink(missing_ok=True)
    if book.only:
        (site / PARTIAL).write_text(f"{book.partial_notice}\n", encoding="utf-8")
    copy_mathjax(site / "_static" / "mathjax")
    _remove_leftovers(app, book, site)


def _remove_leftovers(app: Sphinx, book: Book, site: Path) -> None:
    """`jupyter-book build` writes over the previous site, and Sphinx deletes nothing."""
    wanted = {site / f"{page}.html" for page in book.settings.pages}
    wanted |= {site / "_images" / name for name in app.builder.images.values()}
    for path in [*site.glob("lectures/**/*.html"), *site.glob("_images/*"), *site.glob(PDF_NAME)]:
        if path not in wanted:
            path.unlink()
