"""`jaxprimer record`: gather one machine's records from exported notebooks."""

import itertools
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jaxprimer.errors import BookError
from jaxprimer.lab.records import Hardware
from jaxprimer.lab.words import plural
from jaxprimer.run import devices, freshness
from jaxprimer.run.digests import digest
from jaxprimer.run.disk import exclusive
from jaxprimer.run.exported import Exported, read_exported
from jaxprimer.run.kernel import CellError, execute
from jaxprimer.run.recording_file import (
    FOLDER,
    Entry,
    Recording,
    main_machine,
    read_recording,
    write_recording,
)

NOTHING = Recording("", ())


def record(
    folder: Path,
    device: str = "auto",
    output: Path | None = None,
    only: Sequence[str] = (),
    fresh: bool = False,
) -> None:
    """Run the notebooks in a folder, except those that an earlier command finished."""
    _check_writable(output)
    target = devices.select(device)
    target.environment.setdefault("JAXPRIMER_INSTALL", "0")  # the set-up cell must not run pip
    paths = _notebooks(folder, only)
    machine = _identity(target.hardware)
    build_dir = Path("_build").resolve()
    with exclusive(build_dir):
        starts_empty = fresh and not only
        output = output or (_unused_path if starts_empty else path_to_resume)(target.hardware)
        saved = replace(NOTHING if starts_empty else _existing(output), machine=machine)
        print(f"Recording on {target.hardware.label}")
        missing = {path.stem: "it was not reached." for path in paths}
        try:
            for number, path in enumerate(paths, start=1):
                print(f"[{number}/{len(paths)}] {path.stem}: ", end="", flush=True)
                missing[path.stem] = "it was interrupted."
                log = build_dir / "logs" / f"{path.name}.log"
                after, problem = _record_one(path, target, log, saved, fresh)
                if after != saved and after.entries:
                    write_recording(output, after.entries, machine, after.finished)
                saved = after
                if problem:
                    missing[path.stem] = problem
                else:
                    del missing[path.stem]
        finally:
            if saved.entries:
                print(f"\nSaved {plural(len(saved.entries), 'record')} to {output}")
            for name, why in missing.items():
                print(f"Missing from {name}:", why.replace("\n", "\n    "))
    if missing:
        count = plural(len(missing), "lecture")
        raise BookError(f"{count} did not finish. Run this again, without --fresh, to resume.")
    if not saved.entries:
        raise BookError("The notebooks hold no timings, so nothing was saved.")
    print("Nothing is missing.")


def _record_one(
    path: Path, target: devices.Target, log: Path, saved: Recording, fresh: bool
) -> tuple[Recording, str | None]:
    """The recording with a notebook's records, and why it did not finish, if it did not."""
    start, problem, stop = time.perf_counter(), None, None
    try:
        exported = read_exported(path)
        state = digest([saved.machine, exported.preceding[-1]])
        if not fresh and saved.finished.get(exported.lecture) == state:
            print("already recorded (--fresh measures it again)")
            return saved, None
        try:
            execute(exported.notebook, target.environment, log, exported.place)
        except CellError as error:
            problem, stop = _explain(error, exported), error.index
        entries = exported.entries(stop)
    except BookError as error:
        print("failed")
        return saved, str(error)
    outcome = ", and did not finish" if problem else ""
    print(f"{plural(len(entries), 'record')} in {time.perf_counter() - start:.0f} s{outcome}")

    # After a failure, keep what an earlier run got further with, if its code is unchanged.
    valid = exported.preceding if problem else ()
    kept = (e for e in saved.entries if e.lecture != exported.lecture or e.preceding in valid)
    finished = {**saved.finished, exported.lecture: state}
    if problem:
        del finished[exported.lecture]
    return replace(saved, entries=_merged(*kept, *entries), finished=finished), problem


def _explain(error: CellError, exported: Exported) -> str:
    if module := error.missing_module:
        return (
            f"{exported.place(error.index)} needs {module}, which is not installed, "
            "so it and the cells after it were skipped."
        )
    return str(error)


def take(
    paths: Sequence[Path],
    device: str = "auto",
    output: Path | None = None,
    only: Sequence[str] = (),
) -> None:
    """Save the records of notebooks that were run elsewhere: all of them, or none."""
    _check_writable(output)
    saved = _existing(output) if output else NOTHING
    entries: list[Entry] = []
    holders: dict[str, Path] = {}
    lectures, problems = set(), []
    for path in paths:
        try:
            exported = read_exported(path)
            if only and exported.lecture not in only:
                continue
            lectures.add(exported.lecture)
            exported.check_run()
            found = exported.entries()
        except BookError as error:
            problems.append(str(error))
            continue
        print(f"{path}: {plural(len(found), 'record')}")
        for entry in found:
            if entry.name in holders:
                raise BookError(f"{holders[entry.name]} and {path} both hold {entry.name!r}.")
            holders[entry.name] = path
        entries += found
    problems += [f"--only {n}: none of these is its notebook." for n in only if n not in lectures]
    if problems:
        raise BookError("\n".join([*problems, "Nothing was saved."]))
    if not entries:
        raise BookError("The notebooks hold no timings. Download them with their outputs.")
    machine = main_machine(entries)
    if device not in ("auto", machine.backend):
        raise BookError(f"--device {device} was demanded, but these ran on {machine.label}.")
    output = output or _unused_path(machine)
    merged = _merged(*(e for e in saved.entries if e.lecture not in lectures), *entries)
    write_recording(output, merged)
    print(f"Saved {plural(len(merged), 'record')} to {output}")


def _merged(*entries: Entry) -> tuple[Entry, ...]:
    return tuple({entry.name: entry for entry in entries}.values())


def _notebooks(folder: Path, only: Sequence[str]) -> list[Path]:
    paths = {path.stem: path for path in sorted(folder.glob("*.ipynb"))}
    if not paths:
        raise BookError(f"There are no notebooks in {folder}. Run `jaxprimer build` first.")
    if absent := [name for name in only if name not in paths]:
        raise BookError(f"{folder} has no {absent[0]}.ipynb. It has {', '.join(paths)}.")
    if not only and (folder.parent / freshness.PARTIAL).exists():
        raise BookError("The last build was partial. Run `jaxprimer build`, or pass --only.")
    names = dict.fromkeys(only or paths)
    if changed := freshness.changed_sources(folder, names):
        raise BookError(
            f"{', '.join(changed)} changed after the last build. Run `jaxprimer build`."
        )
    return [paths[name] for name in names]


def _check_writable(output: Path | None) -> None:
    if output and output.is_dir():
        raise BookError(f"--output {output} is a folder. Name a file, such as {output}/gpu.json.")
    folder = (output.parent if output else FOLDER).absolute()
    try:
        tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()
    except OSError as error:
        raise BookError(f"Nothing can be saved in {folder}: {error.strerror}.") from None


def _existing(path: Path) -> Recording:
    return read_recording(path) if path.exists() and path.stat().st_size else NOTHING


def _identity(machine: Hardware) -> str:
    versions = (f"{name} {machine.versions.get(name)}" for name in ("jax", "numpy"))
    return f"{machine.label}; {', '.join(versions)}"


def path_to_resume(machine: Hardware, folder: Path = FOLDER) -> Path:
    """The latest recording that this machine has begun, or else the name for a new one."""
    for path in sorted(folder.glob("*.json"), key=lambda path: path.stem, reverse=True):
        with suppress(BookError):  # the build reports it
            if read_recording(path).machine == _identity(machine):
                return path
    return _unused_path(machine, folder)


def _unused_path(machine: Hardware, folder: Path = FOLDER) -> Path:
    kind = machine.cpu if machine.backend == "cpu" else machine.devices[0]
    stem = re.sub(r"[^a-z0-9]+", "-", f"{machine.backend} {kind} {machine.date}".lower())
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.json" for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
