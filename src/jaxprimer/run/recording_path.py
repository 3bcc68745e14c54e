"""Choose the file for a recording, so that nothing already in it is lost or mixed."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jaxprimer.errors import BookError
from jaxprimer.lab.records import Hardware
from jaxprimer.run.cache import conditions
from jaxprimer.run.devices import Target
from jaxprimer.run.disk import enclosing_book, visible
from jaxprimer.run.recording_file import FOLDER, Entry, Recording, read_recording


def identity(target: Target) -> str:
    """What the records of one run have in common."""
    versions = (
        f"{name} {target.hardware.versions.get(name)}" for name in ("jax", "jaxlib", "numpy")
    )
    return f"{target.hardware.label}; {', '.join(versions)}; {conditions(target)}"


def to_continue(target: Target, output: Path | None, anew: bool) -> tuple[Path, Recording]:
    """The file, and what to keep of it. Even `anew`, a record stays until it is measured again."""
    output = output or (unused_path(target.hardware) if anew else path_to_resume(target))
    saved = existing(output)
    if saved.machine == identity(target):
        return output, replace(saved, finished={}) if anew else saved
    refuse_to_replace(saved.entries, target.hardware, output)
    if saved.entries and not anew:
        raise BookError(
            f"{output} was not begun with these versions and settings, and a file does not mix "
            "them. Name another file, or replace it all with --fresh and no --only."
        )
    return output, Recording("", (), identity(target))


def _usual_folder() -> Path:
    return Path(os.path.relpath(enclosing_book(Path.cwd())), FOLDER)


def path_to_resume(target: Target, folder: Path | None = None) -> Path:
    """The latest recording that was begun in these conditions, or else the name for a new one."""
    for path in sorted(visible(folder or _usual_folder(), "*.json"), key=lambda p: p.stem)[::-1]:
        with suppress(BookError):  # the build reports it
            if read_recording(path).machine == identity(target):
                return path
    return unused_path(target.hardware, folder)


def unused_path(machine: Hardware, folder: Path | None = None) -> Path:
    kind = machine.cpu if machine.backend == "cpu" else machine.devices[0]
    stem = re.sub(r"[^a-z0-9]+", "-", f"{machine.backend} {kind} {machine.date}".lower())
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.json" for n in itertools.count(1))
    return next(p for name in names if not (p := (folder or _usual_folder()) / name).exists())


def existing(path: Path) -> Recording:
    return read_recording(path) if path.exists() and path.stat().st_size else Recording("", ())


def refuse_to_replace(entries: Iterable[Entry], machine: Hardware, path: Path) -> None:
    ours = machine.label, replace(machine, backend="cpu").label  # a lecture may keep to the CPU
    for theirs in (entry.record.hardware.label for entry in entries):
        if theirs not in ours:
            raise BookError(
                f"{path} holds records from {theirs}, which this would replace with those from "
                f"{machine.label}. Name another file."
            )


def check_writable(output: Path | None) -> None:
    folder = (output.parent if output else _usual_folder()).absolute()
    try:
        tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()
    except OSError as error:
        raise BookError(f"Nothing can be saved in {folder}: {error.strerror}.") from None
