"""Find files, and write them safely when a command is killed or run twice."""

import glob
import json
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jaxprimer.errors import BookError


def write_json(path: Path, data: Any) -> None:
    """Replace a file in one step, so that a reader sees the old contents or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(data, separators=(",", ":"), allow_nan=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    """Raise ValueError, with the cause, if the file is unreadable or is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None


def exclusive(build_dir: Path) -> AbstractContextManager[Any]:
    """Refuse to run beside another build or recording in the same folder."""
    try:
        return FileLock(build_dir / ".lock").acquire(timeout=0.2)
    except Timeout:
        raise BookError(
            f"Another build or recording is already running in {build_dir.parent}. "
            "Two at once would spoil the timings: wait for it to finish."
        ) from None


def visible(folder: Path, pattern: str) -> list[Path]:
    """Unlike `Path.glob`, this leaves out hidden files, such as the `._NAME` that macOS adds."""
    return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]


def enclosing_book(folder: Path) -> Path:
    """The nearest folder at or above this one that holds a book of ours, or else this one."""
    configs = (path / "_config.yml" for path in (folder, *folder.parents))
    ours = (c.parent for c in configs if c.is_file() and b"jaxprimer.book" in c.read_bytes())
    return next(ours, folder)
