"""Tell, without Sphinx, whether a site's notebooks still match the files they were made from."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jaxprimer.run.disk import read_json, write_json

PARTIAL = "partial.txt"  # marks the site of `build --only`; scripts/publish.py looks for it too
_LIST = "sources.json"


def states(root: Path, paths: Iterable[Path]) -> dict[str, str]:
    return {path.relative_to(root).as_posix(): _state(path) for path in paths}


def _state(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else ""


def write_sources(notebooks: Path, by_lecture: dict[str, dict[str, str]]) -> None:
    write_json(notebooks / _LIST, by_lecture)


def changed_sources(notebooks: Path, lectures: Iterable[str]) -> list[str]:
    """The files edited since the build. Notebooks copied out of their book have none."""
    root = (notebooks / "../../..").resolve()
    if (root / "_toc.yml").exists():
        with suppress(ValueError):  # the first release wrote no list
            listed = read_json(notebooks / _LIST)
            then = {k: v for lecture in lectures for k, v in listed.get(lecture, {}).items()}
            return [name for name, state in then.items() if _state(root / name) != state]
    return []
