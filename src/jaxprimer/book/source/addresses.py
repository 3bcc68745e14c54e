"""Work out where the book is published, so that a fork needs no edits."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote

from jaxprimer.book.source.settings import PACKAGED_BOOK, Settings
from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import output_of

_NAME = r"([\w.-]+/[\w.-]+?)(?:\.git)?/?"
_ADDRESS = re.compile(rf"(?:\w+://)?(?:[^@/]+@)?(?:www\.|ssh\.)?github\.com(?::\d+/|[:/]){_NAME}")


def notebook_path(lecture: str, student: bool = False) -> str:
    """Where a notebook is on the site. `record` runs all but the students'."""
    return (
        f"notebooks/students/{lecture}-student.ipynb" if student else f"notebooks/{lecture}.ipynb"
    )


def code_path(lecture: str) -> str:
    """Where the file of a lecture's `takeaway` cells is on the site."""
    return f"code/{lecture}.py"


@dataclass(frozen=True)
class Links:
    repository: str | None = None  # OWNER/NAME on GitHub
    site: str | None = None  # ends in a slash

    def colab(self, path: str) -> str | None:
        if not self.repository:
            return None
        notebook = f"{self.repository}/blob/gh-pages/{quote(path)}"
        return f"https://colab.research.google.com/github/{notebook}"

    def file(self, path: str) -> str | None:
        return self.site and self.site + quote(path)

    def page(self, docname: str, anchor: str = "") -> str | None:
        return self.site and f"{self.site}{quote(docname)}.html" + (f"#{anchor}" if anchor else "")


def find_links(settings: Settings) -> Links:
    repository = _repository(settings)
    site = settings.get("html", "baseurl")
    if not site and repository:
        owner, name = repository.split("/")
        host = f"{owner.lower()}.github.io"
        site = f"https://{host}/" + ("" if name.lower() == host else name)
    return Links(repository, site.rstrip("/") + "/" if site else None)


def _repository(settings: Settings) -> str | None:
    if configured := settings.get("repository", "url"):
        if not (found := _ADDRESS.fullmatch(configured)):
            raise BookError(
                f"_config.yml: repository.url is {configured!r}, but Colab needs "
                "an address like https://github.com/OWNER/NAME."
            )
        return found[1]
    if settings.root == PACKAGED_BOOK:
        return None  # whatever repository surrounds it is the user's, not the book's
    if found := re.fullmatch(_NAME, os.environ.get("GITHUB_REPOSITORY", "")):
        return found[1]
    if not (settings.root / ".git").exists():
        return None
    listing = output_of("git", "-C", str(settings.root), "remote", "-v") or ""
    remotes = sorted(
        (line.split() for line in listing.splitlines()), key=lambda r: r[0] != "origin"
    )
    matches = (_ADDRESS.fullmatch(remote[1]) for remote in remotes if len(remote) > 1)
    return next((found[1] for found in matches if found), None)
