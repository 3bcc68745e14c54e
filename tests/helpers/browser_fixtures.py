"""The built site and a real browser: _build/html, or the folder named by JAXPRIMER_SITE."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from browser_checks import (
    CHROMIUM_FLAGS,
    DESKTOP,
    Tab,
    serve,
)
from playwright.sync_api import expect, sync_playwright
from tiny_book import ROOT, TinyBook, cell

SITE = Path(os.environ.get("JAXPRIMER_SITE") or ROOT / "_build/html").resolve()
PAGES = [path.relative_to(SITE).as_posix() for path in sorted(SITE.glob("lectures/**/*.html"))]
RESULTS = "#search-results li > a"

expect.set_options(timeout=60_000)  # on a busy machine, a long page outlasts the default 5 s


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        unavailable("The browser tests need chromium or google-chrome on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def disk():
    if not (SITE / "index.html").exists():
        unavailable(f"There is no site in {SITE}: run `make html`, or set JAXPRIMER_SITE.")
    return f"{SITE.as_uri()}/"


@pytest.fixture(scope="module")
def served(disk):
    """The site below a path, as on GitHub Pages."""
    with serve(SITE.parent) as (address, _):
        yield f"{address}{quote(SITE.name)}/"


@pytest.fixture(scope="module")
def reader(browser, disk):
    """One tab for many pages, since a new one would compile the theme's scripts again."""
    return Tab(browser, disk)


@pytest.fixture
def new_tab(browser):
    """Open tabs. The test fails if one of them ends with a fault that was not taken."""
    tabs = []

    def new_tab(root, viewport=DESKTOP):
        tabs.append(Tab(browser, root, viewport))
        return tabs[-1]

    yield new_tab
    for tab in tabs:
        tab.context.close()
    assert not [fault for tab in tabs for fault in tab.faults]


@pytest.fixture(scope="module")
def published(browser, tmp_path_factory):
    """A tiny site that knows its repository, which a local build of the book may not."""
    book = TinyBook(tmp_path_factory.mktemp("published") / "book")
    text = "## Sums\n% search: plus, summation\n\nWe add $x + y$.\n\n"
    book.lecture("one", text, cell("print(1 + 2)"))
    book.build(repository="owner/name")
    return book.site
