"""`jaxprimer record`: gather one machine's records from exported notebooks."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jaxprimer.errors import BookError
from jaxprimer.lab.words import plural
from jaxprimer.run import devices, freshness, recording_path
from jaxprimer.run.disk import enclosing_book, exclusive, visible
from jaxprimer.run.kernel import CellError, execute
from jaxprimer.run.notebook_records import read_exported
from jaxprimer.run.recording_file import Entry, Recording, main_machine, write_recording


def record(
    folder: Path | None, device: str, output: Path | None, only: Sequence[str], fresh: bool
) -> None:
    """Run the notebooks in a folder, except those that an earlier command finished."""
    recording_path.check_writable(output)
    build_dir = enclosing_book(Path.cwd()) / "_build"
    target = devices.select(device)
    target.environment.setdefault("JAXPRIMER_INSTALL", "0")  # the set-up cell must not run pip
    paths = _notebooks(folder or Path(os.path.relpath(build_dir), "html/notebooks"), only)
    with exclusive(build_dir):
        output, saved = recording_path.to_continue(target, output, anew=fresh and not only)
        print(f"Recording on {target.hardware.label}")
        missing = {path.stem: "it was not reached." for path in paths}
        try:
            for number, path in enumerate(paths, start=1):
                print(f"[{number}/{len(paths)}] {path.stem}: ", end="", flush=True)
                missing[path.stem] = "it was interrupted."
                log = build_dir / "logs" / f"{path.name}.log"
                after, problem = _record_one(path, target, log, saved, fresh)
                if after != saved and after.entries:
                    write_recording(output, after.entries, after.machine, after.finished)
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
        # A library that is absent counts as unchanged: a new Colab runtime has yet to install it.
        then = saved.finished.get(exported.lecture, "").split()
        if not fresh and set(exported.state()) <= set(then):
            print("already recorded (--fresh measures it again)")
            return saved, None
        try:
            execute(exported.notebook, target.environment, log, exported.place, exported.timeout)
        except CellError as error:
            problem, stop = str(error), error.index
            if module := error.missing_module:
                problem = f"{exported.place(stop)} needs {module}, which is not installed."
        entries = exported.entries(stop)
    except BookError as error:
        print("failed")
        return saved, str(error)
    outcome = ", and did not finish" if problem else ""
    print(f"{plural(len(entries), 'record')} in {time.perf_counter() - start:.0f} s{outcome}")

    # After a failure, keep what an earlier run got further with, if its code is unchanged.
    valid = exported.preceding if problem else ()
    kept = (e for e in saved.entries if e.lecture != exported.lecture or e.preceding in valid)
    finished = {**saved.finished, exported.lecture: " ".join(exported.state())}
    if problem:
        del finished[exported.lecture]
    return replace(saved, entries=_merged(*kept, *entries), finished=finished), problem


def take(paths: Sequence[Path], device: str, output: Path | None, only: Sequence[str]) -> None:
    """Save the records of notebooks that were run elsewhere: all of them, or none."""
    recording_path.check_writable(output)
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
    output = output or recording_path.unused_path(machine)
    saved = recording_path.existing(output).entries
    recording_path.refuse_to_replace((e for e in saved if e.lecture in lectures), machine, output)
    merged = _merged(*(e for e in saved if e.lecture not in lectures), *entries)
    write_recording(output, merged)
    print(f"Saved {plural(len(merged), 'record')} to {output}")


def _merged(*entries: Entry) -> tuple[Entry, ...]:
    return tuple({entry.name: entry for entry in entries}.values())


def _notebooks(folder: Path, only: Sequence[str]) -> list[Path]:
    paths = {path.stem: path for path in visible(folder, "*.ipynb")}
    if not paths:
        raise BookError(f"There are no notebooks in {folder}. Run `jaxprimer build` first.")
    if absent := [name for name in only if name not in paths]:
        raise BookError(f"{folder} has no {absent[0]}.ipynb. It has {', '.join(paths)}.")
    if not only and (folder.parent / freshness.PARTIAL).exists():
        raise BookError("The last build was partial. Run `jaxprimer build`, or pass --only.")
    if changed := freshness.changed_sources(folder.parent):
        raise BookError(
            f"{', '.join(changed)} changed after the last build. Run `jaxprimer build`."
        )
    return [paths[name] for name in dict.fromkeys(only or paths)]
