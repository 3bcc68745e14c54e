"""Note what a site is built from, so that recording and publishing can refuse a stale one."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import output_of
from jaxprimer.run.disk import read_json

PARTIAL = "partial.txt"  # marks the site of `build --only`
SOURCES = "sources.json"


def sources(root: Path, pages: Iterable[str], read: Collection[str]) -> dict[str, Any]:
    """The files that the notebooks were `read` from, and Git's names for all behind the site."""
    tops = (Path(f"{page}.md").parts[0] for page in pages)
    watched = sorted({"lectures", "src", "requirements.txt", *tops, *read})
    git = "git", "-C", str(root), "--literal-pathspecs"
    listed = output_of(*git, "ls-files", "-zco", "--exclude-standard", "--", *watched) or ""
    names = sorted(n for n in set(listed.split("\0")).union(read) if (root / n).is_file())
    blobs = (output_of(*git, "hash-object", "--", *names) or "").split()  # none, without Git
    states = {name: _state(root / name) for name in sorted(read)}
    return {"read": states, "watched": watched, "blobs": dict(zip(names, blobs, strict=False))}


def _state(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else ""


def changed_sources(site: Path) -> list[str]:
    """The files edited since the build. Notebooks copied out of their book have none."""
    root = (site / "../..").resolve()
    if not (root / "_toc.yml").exists():
        return []
    if not (site / SOURCES).exists():
        raise BookError("The site does not say what it was built from. Run `jaxprimer build`.")
    then = read_json(site / SOURCES)["read"]
    return [name for name, state in then.items() if _state(root / name) != state]
