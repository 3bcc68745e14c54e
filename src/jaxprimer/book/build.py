"""Both commands that build: they make the site aside, and put it in place only when it is whole."""

import atexit
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from jupyter_book.sphinx import build_sphinx
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import console

from jaxprimer.book.model import Book
from jaxprimer.book.pdf.typeset import PDF_NAME, require_tex, typeset
from jaxprimer.book.prepare import prepare
from jaxprimer.book.site.extra_files import TIMINGS
from jaxprimer.book.source.settings import find_book, read_settings
from jaxprimer.errors import BookError
from jaxprimer.run.disk import enclosing_book, exclusive

STAGING, PREVIOUS = ".staging", ".staging/previous"


def build(
    folder: Path,
    device: str = "auto",
    pdf: bool = False,
    fresh: bool = False,
    only: Sequence[str] = (),
) -> None:
    start = time.perf_counter()
    folder = enclosing_book(folder)
    settings = read_settings(find_book(folder))
    if pdf:
        require_tex()
    build_dir = folder / "_build"
    site = build_dir / "html"
    with _staging(build_dir) as staging:
        print(f"Building the book in {settings.root}")
        book = prepare(settings, build_dir, device, fresh, only)
        book.has_pdf = pdf
        print("Writing the site")
        _sphinx(book, "html", staging)
        if pdf:
            print("Typesetting the PDF")
            _sphinx(book, "latex", staging)
            made = typeset(staging / "latex", build_dir / "logs" / "pdf.log")
            made.rename(staging / "html" / PDF_NAME)
        _put_in_place(build_dir)
    if only:
        print(book.partial_notice)
    first = next(iter(book.lectures), "index") if only else "index"
    print(f"Built in {time.perf_counter() - start:.0f} s. Open {site / first}.html")
    if pdf:
        print(f"The PDF is {site / PDF_NAME}")


@contextmanager
def _staging(build_dir: Path) -> Iterator[Path]:
    """Lock the build folder, and yield an empty folder for the new site."""
    site, timings = build_dir / "html", build_dir / "html" / TIMINGS
    if any(site.glob("*")) and not (timings.is_file() and b'"records"' in timings.read_bytes()):
        raise BookError(
            f"{site} holds a site that jaxprimer did not make, and a build would replace it. "
            "Move it, or build in another folder."
        )
    with exclusive(build_dir):
        if (build_dir / PREVIOUS).exists() and not site.exists():  # killed between two renames
            (build_dir / PREVIOUS).rename(site)
        shutil.rmtree(build_dir / STAGING, ignore_errors=True)
        yield build_dir / STAGING


def _put_in_place(build_dir: Path) -> None:
    with suppress(FileNotFoundError):
        (build_dir / "html").rename(build_dir / PREVIOUS)
    (build_dir / STAGING / "html").rename(build_dir / "html")
    shutil.rmtree(build_dir / STAGING, ignore_errors=True)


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
    try:
        staging = lock.enter_context(_staging(build_dir))
        config.jaxprimer_book = prepare(read_settings(Path(app.srcdir)), build_dir)
    except BookError as error:
        raise SystemExit(f"\nerror: {error}") from None  # Sphinx would bury it in a traceback

    def finish(app: Sphinx, error: Exception | None) -> None:
        with lock:
            if staged and not error and not app._warncount:
                _put_in_place(build_dir)

    if staged := app.outdir.name == "html":
        app.outdir = type(app.outdir)(staging / "html")
    app.connect("build-finished", finish, priority=999)
