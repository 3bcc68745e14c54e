"""Records as JSON and back. docs/recordings.md describes the format."""

from __future__ import annotations

import sys
from types import NoneType
from typing import Any, NewType, get_args, get_origin

from jaxprimer.lab.records import Comparison, Hardware, Measurement, MemoryUse, Record, Sweep

FORMAT = 3
MIME_TYPE = "application/vnd.jaxprimer.record+json"
HARDWARE_MIME_TYPE = "application/vnd.jaxprimer.hardware+json"
KINDS: dict[str, type[Record]] = {
    "measurement": Measurement,
    "comparison": Comparison,
    "sweep": Sweep,
    "memory": MemoryUse,
}


# What each format stores, whatever the classes hold today. A released table never changes.
Tolerance = NewType("Tolerance", float)  # unlike a time or a size, it may be zero
_NAMED = {"name": str | None, "title": str | None}
_FORMAT_1: dict[type, dict[str, Any]] = {
    Hardware: {
        "backend": str,
        "devices": tuple[str, ...],
        "cpu": str,
        "cores": int,
        "memory_bytes": int,
        "system": str,
        "versions": dict[str, str],
        "date": str,
        "commit": str | None,
    },
    Measurement: {
        **_NAMED,
        "first_call": float,
        "samples": tuple[float, ...],
        "calls": int,
        "compilations": int,
        "warm_compilations": int,
        "dtype": str,
        "device": str,
        "returns_nothing": bool,
    },
    Comparison: {
        **_NAMED,
        "measurements": dict[str, Measurement],
        "expect": str | None,
        "checked": bool,
        "notes": tuple[str, ...],
    },
    Sweep: {
        **_NAMED,
        "xlabel": str,
        "sizes": tuple[float, ...],
        "comparisons": tuple[Comparison, ...],
    },
    MemoryUse: {
        **_NAMED,
        "host": dict[str, int],
        "device": dict[str, int],
        "warnings": tuple[str, ...],
    },
}
_FORMAT_2 = _FORMAT_1 | {
    Measurement: {
        **_FORMAT_1[Measurement],
        "turns": tuple[int, ...],
        "cold": bool,
        "numba_compiled": bool | None,
        "returns_function": bool,
    },
    Comparison: {
        **_FORMAT_1[Comparison],
        "ranked": bool,
        "rtol": Tolerance | None,
        "atol": Tolerance | None,
        "doubt": str | None,
    },
}
_FORMAT_3 = _FORMAT_2 | {Measurement: {**_FORMAT_2[Measurement], "folded": bool}}
SCHEMAS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3}


def _migrate_from_1(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    if kind is Measurement:
        # Format 1 always had five turns, of nearly equal length, and kept their samples in order.
        turns = tuple(n for i in range(5) if (n := len(fields["samples"][i::5])))
        return fields | dict(turns=turns, cold=False, numba_compiled=None, returns_function=False)
    if kind is Comparison:
        return fields | dict(ranked=True, rtol=None, atol=None, doubt=None)
    return fields


def _migrate_from_2(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    if kind is Measurement:
        return fields | dict(folded=False)
    if kind is Comparison and fields["checked"] and fields["rtol"] is not None:
        note = "When this was recorded, rtol was a share of each array's largest entry."
        return fields | dict(notes=(*fields["notes"], note))
    return fields


MIGRATIONS = {1: _migrate_from_1, 2: _migrate_from_2}  # each leads to the next format


def to_json(record: Record) -> dict[str, Any]:
    kind = next(kind for kind, cls in KINDS.items() if isinstance(record, cls))
    hardware = hardware_to_json(record.hardware)
    return {"format": FORMAT, "kind": kind, "hardware": hardware, **_encode(record)}


def hardware_to_json(machine: Hardware) -> dict[str, Any]:
    return _encode(machine) | {"versions": dict(machine.versions)}


def _encode(value: Any) -> Any:
    for kind, fields in SCHEMAS[FORMAT].items():
        if isinstance(value, kind):
            return {key: _encode(getattr(value, key)) for key in fields}
    if isinstance(value, dict):  # as pairs, because notebook files sort their keys
        return [[key, _encode(item)] for key, item in value.items()]
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    return value


def check_format(data: Any) -> None:
    """Raise ValueError unless this release can read the JSON object."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("it has no valid format version")
    if version > FORMAT:
        raise ValueError(
            f"it has format {version}, newer than this jaxprimer reads ({FORMAT}): "
            "upgrade jaxprimer"
        )


def from_json(data: Any) -> Record:
    """Rebuild a record, or raise ValueError naming the field that is wrong."""
    check_format(data)
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"kind is {kind!r}, not one of {', '.join(KINDS)}")
    machine = hardware_from_json(data.get("hardware"))
    record: Record = _decode(KINDS[kind], data, kind, data["format"], hardware=machine)
    return record


def hardware_from_json(data: Any) -> Hardware:
    machine: Hardware = _decode(Hardware, data, "hardware", FORMAT)
    return machine


def _decode(kind: Any, value: Any, place: str, version: int, **shared: Any) -> Any:
    """`shared` holds the hardware, which nested records do not repeat."""

    def part(kind: Any, value: Any, step: str = "") -> Any:
        return _decode(kind, value, place + step, version, **shared)

    origin, arguments = get_origin(kind), get_args(kind)
    if NoneType in arguments:
        return None if value is None else part(arguments[0], value)
    if origin is tuple and isinstance(value, list):
        return tuple(part(arguments[0], item, f"[{i}]") for i, item in enumerate(value))
    if origin is dict and isinstance(value, list | dict):
        pairs = [list(pair) for pair in value.items()] if isinstance(value, dict) else value
        if all(isinstance(p, list) and len(p) == 2 and isinstance(p[0], str) for p in pairs):
            return {key: part(arguments[1], item, f"[{key!r}]") for key, item in pairs}
    if kind in SCHEMAS[version] and isinstance(value, dict):
        stored = SCHEMAS[version][kind].items()
        fields = {key: part(hint, value.get(key), f".{key}") for key, hint in stored}
        for older in range(version, FORMAT):
            fields = MIGRATIONS[older](kind, fields)
        record = kind(**fields, **shared)
        if problem := _inconsistency(record):
            raise ValueError(f"{place} {problem}")
        return record
    if kind is Tolerance and type(value) in (int, float) and 0 <= value <= sys.float_info.max:
        return value
    if kind is float and type(value) in (int, float) and 1e-30 < value < 1e30:
        return value
    if kind in (str, bool) and type(value) is kind:
        return value
    if kind is int and type(value) is int and 0 <= value < 2**63:
        return value
    raise ValueError(f"{place} is " + ("missing" if value is None else f"invalid: {value!r:.40}"))


def _inconsistency(record: Any) -> str | None:
    if isinstance(record, Measurement) and not record.samples:
        return "has no samples"
    if isinstance(record, Measurement) and (
        0 in record.turns or sum(record.turns) != len(record.samples)
    ):
        return "has turns that do not add up to its samples"
    if isinstance(record, Comparison) and not record.measurements:
        return "has no measurements"
    if isinstance(record, Sweep):
        labels = {tuple(c.measurements) for c in record.comparisons}
        if len(labels) != 1 or not 2 <= len(record.sizes) == len(record.comparisons):
            return "needs one comparison per size, each with the same labels"
    if isinstance(record, MemoryUse) and (
        not record.host or (record.device and record.device.keys() != record.host.keys())
    ):
        return "needs a figure for each label"
    return None
