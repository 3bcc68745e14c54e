"""The file format shared by recordings and `timings.json`. See docs/recordings.md."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxprimer.errors import BookError
from jaxprimer.lab.records import Hardware, Record
from jaxprimer.lab.schema import FORMAT, MIME_TYPE, check_format, from_json, to_json
from jaxprimer.run.disk import read_json, write_json

FOLDER = Path("lectures/_recordings")


@dataclass(frozen=True)
class Entry:
    """A named record, with the lecture and the code that produced it."""

    lecture: str
    code: str  # a digest of the whole notebook's text
    record: Record
    preceding: str | None = None  # a digest of what ran before it; the first release had none
    url: str | None = None  # of its box, from the site's root

    @property
    def name(self) -> str:
        return self.record.name or ""

    def is_from_the_code_of(self, current: Entry) -> bool:
        return self.preceding == current.preceding if self.preceding else self.code == current.code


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
        {"lecture": entry.lecture, "code": entry.code, **to_json(entry.record)}
        | ({"preceding": entry.preceding} if entry.preceding else {})
        | ({"url": entry.url} if entry.url else {})
        for entry in entries
    ]
    progress = {"machine": machine, "finished": finished or {}} if machine else {}
    write_json(path, {"format": FORMAT, **progress, "records": records})


def read_recording(path: Path) -> Recording:
    try:
        data = read_json(path)
        check_format(data)
        if not isinstance(data.get("records"), list) or not data["records"]:
            raise ValueError("it has no list of records")
        machine, finished = data.get("machine"), data.get("finished", {})
        if not isinstance(machine, str | None) or not isinstance(finished, dict):
            raise ValueError("its `machine` or `finished` is invalid")
        entries: dict[str, Entry] = {}
        for number, item in enumerate(data["records"], start=1):
            entry = _read_entry(item, number)
            if entries.setdefault(entry.name, entry) is not entry:
                raise ValueError(f"two records are named {entry.name!r}")
    except ValueError as error:
        raise BookError(f"The recording {path} cannot be used: {error}.") from None
    return Recording(path.name, tuple(entries.values()), machine, finished)


def _read_entry(item: Any, number: int) -> Entry:
    try:
        record = from_json(item)
        for key in ("name", "lecture", "code"):
            if not isinstance(item.get(key), str) or not item[key]:
                raise ValueError(f"{key} is missing")
        if not isinstance(item.get("preceding"), str | None):
            raise ValueError("preceding is not text")
    except ValueError as error:
        raise ValueError(f"in record {number}, {error}") from None
    return Entry(item["lecture"], item["code"], record, item.get("preceding"))
