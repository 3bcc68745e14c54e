"""Note what a site is built from, so that recording and publishing can refuse a stale one."""

import hashlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import output_of
from jaxprimer.run.disk import read_json

PARTIAL = "partial.txt"  # marks the site of `build --only`
SOURCES = "sources.json"


def sources(root: Path, read: Collection[str]) -> dict[str, Any]:
    """The files that the notebooks were `read` from, and Git's name for each file's contents."""
    git = "git", "-C", str(root)
    tracked = (output_of(*git, "ls-files", "-z") or "").split("\0")
    new = output_of(*git, "ls-files", "-zo", "--exclude-standard", "lectures", "src") or ""
    names = sorted(name for name in {*tracked, *new.split("\0"), *read} if (root / name).is_file())
    blobs = (output_of(*git, "hash-object", "--", *names) or "").split()  # none, without Git
    states = {name: _state(root / name) for name in sorted(read)}
    return {"read": states, "blobs": dict(zip(names, blobs, strict=False))}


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
