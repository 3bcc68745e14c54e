"""The file format shared by recordings and `timings.json`. See docs/recordings.md."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jaxprimer.errors import BookError
from jaxprimer.lab.records import Hardware, Record
from jaxprimer.lab.schema import FORMAT, MIME_TYPE, check_format, from_json, to_json, validated
from jaxprimer.run.disk import read_json, write_json

FOLDER = Path("lectures/_recordings")


@dataclass(frozen=True)
class Entry:
    """A named record, with the lecture and the code that produced it."""

    lecture: str
    code: str  # a digest of the whole notebook's text
    record: Record
    preceding: str  # a digest of what ran before it, which says whether it is stale
    url: str | None = None  # of its box, from the site's root

    @property
    def name(self) -> str:
        return self.record.name or ""


@dataclass(frozen=True)
class Recording:
    file_name: str
    entries: tuple[Entry, ...]
    # For resuming: what it was begun on, and a digest of each lecture that ran to its end.
    machine: str | None = None
    finished: Mapping[str, str] = field(default_factory=dict)


def main_machine(entries: Iterable[Entry]) -> Hardware:
    """The accelerator behind some records, if any: a lecture may confine itself to the CPU."""
    return min((entry.record.hardware for entry in entries), key=lambda m: m.backend == "cpu")


def records_in(outputs: Iterable[Any]) -> Iterator[Record]:
    for output in outputs:
        if (data := output.get("data", {}).get(MIME_TYPE)) is not None:
            yield from_json(data)


def write_recording(
    path: Path,
    entries: Iterable[Entry],
    machine: str | None = None,
    finished: Mapping[str, str] | None = None,
) -> None:
    records = [
        {"lecture": entry.lecture, "code": entry.code, "preceding": entry.preceding}
        | to_json(entry.record)
        | ({"url": entry.url} if entry.url else {})
        for entry in entries
    ]
    progress = {"machine": machine, "finished": finished or {}} if machine else {}
    write_json(path, {"format": FORMAT, **progress, "records": records})


@dataclass
class _StoredFile:
    records: list[dict[str, Any]]
    machine: str | None = None
    finished: dict[str, str] = field(default_factory=dict)


@dataclass
class _StoredEntry:
    name: str
    lecture: str
    code: str
    preceding: str | None = None


def read_recording(path: Path) -> Recording:
    entries: dict[str, Entry] = {}
    place = ""
    try:
        check_format(data := read_json(path))
        stored = validated(_StoredFile, data)
        for number, item in enumerate(stored.records, start=1):
            place = f"in record {number}, "
            record, key = from_json(item), validated(_StoredEntry, item)
            if key.name in entries:
                raise ValueError(f"two records are named {key.name!r}")
            entries[key.name] = Entry(key.lecture, key.code, record, key.preceding or key.code)
        if not entries:
            raise ValueError("it has no records")
    except ValueError as error:
        raise BookError(f"The recording {path} cannot be used: {place}{error}.") from None
    return Recording(path.name, tuple(entries.values()), stored.machine, stored.finished)


def migrated(recording: Recording, current: Iterable[Entry]) -> Recording:
    """Format 1 has only `code`. Where a lecture still has that text, its `preceding` is known."""
    known = {(entry.name, entry.code): entry.preceding for entry in current}
    entries = (
        replace(entry, preceding=known.get((entry.name, entry.preceding), entry.preceding))
        for entry in recording.entries
    )
    return replace(recording, entries=tuple(entries))
