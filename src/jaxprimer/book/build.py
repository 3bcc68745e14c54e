"""`jaxprimer build`: make the site aside, and put it in place only when it is whole."""

import atexit
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from jupyter_book.sphinx import build_sphinx
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import console

from jaxprimer.book.model import Book
from jaxprimer.book.pdf.typeset import PDF_NAME, require_tex, typeset
from jaxprimer.book.prepare import prepare
from jaxprimer.book.source.settings import find_book, read_settings
from jaxprimer.errors import BookError
from jaxprimer.run.disk import exclusive


def build(
    folder: Path,
    device: str = "auto",
    pdf: bool = False,
    fresh: bool = False,
    only: Sequence[str] = (),
) -> None:
    start = time.perf_counter()
    settings = read_settings(find_book(folder))
    if pdf:
        require_tex()
    build_dir = folder / "_build"
    site, previous, staging = build_dir / "html", build_dir / ".previous", build_dir / ".staging"
    with exclusive(build_dir):
        if previous.exists() and not site.exists():  # killed between the two renames below
            previous.rename(site)
        for leftover in (previous, staging):
            shutil.rmtree(leftover, ignore_errors=True)

        book = prepare(settings, build_dir, device, fresh, only)
        book.has_pdf = pdf
        print("Writing the site")
        _sphinx(book, "html", staging)
        if pdf:
            print("Typesetting the PDF")
            _sphinx(book, "latex", staging)
            made = typeset(staging / "latex", build_dir / "logs" / "pdf.log")
            made.rename(staging / "html" / PDF_NAME)

        if site.exists():
            site.rename(previous)
        (staging / "html").rename(site)
        for leftover in (previous, staging):
            shutil.rmtree(leftover, ignore_errors=True)
    if only:
        print(book.partial_notice)
    first = next(iter(book.lectures), "index") if only else "index"
    print(f"Built in {time.perf_counter() - start:.0f} s. Open {site / first}.html")
    if pdf:
        print(f"The PDF is {site / PDF_NAME}")


def _sphinx(book: Book, builder: str, staging: Path) -> None:
    root = book.settings.root
    if not console.color_terminal():
        console.nocolor()
    result = build_sphinx(
        root,
        staging / builder,
        noconfig=True,
        path_config=root / "_config.yml",
        confoverrides={
            "jaxprimer_book": book,
            "external_toc_path": (root / "_toc.yml").as_posix(),
            "latex_individualpages": False,
        },
        builder=builder,
        freshenv=True,
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    if isinstance(result, KeyboardInterrupt):
        raise result
    if result:
        raise BookError("The warnings or errors above fail the build. The site is unchanged.")


def prepare_for_jupyter_book(app: Sphinx, config: Config) -> None:
    """`jupyter-book build` starts Sphinx itself, with no book prepared."""
    if config.jaxprimer_book:
        return
    build_dir, lock = Path(app.outdir).parent, ExitStack()
    atexit.register(lock.close)
    app.connect("build-finished", lambda *_: lock.close(), priority=999)
    try:
        lock.enter_context(exclusive(build_dir))
        config.jaxprimer_book = prepare(read_settings(Path(app.srcdir)), build_dir)
    except BookError as error:
        raise SystemExit(f"\nerror: {error}") from None  # Sphinx would bury it in a traceback
