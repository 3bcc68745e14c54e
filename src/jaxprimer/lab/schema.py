"""Records as JSON and back. docs/recordings.md describes the format."""

import functools
import json
from dataclasses import is_dataclass
from typing import Any, TypeVar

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
T = TypeVar("T")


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
    if is_dataclass(value):  # a nested record does not repeat the hardware
        return {key: _encode(item) for key, item in vars(value).items() if key != "hardware"}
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
    if not (kind := KINDS.get(str(data.get("kind")))):
        raise ValueError(f"kind is {data.get('kind')!r}, not one of {', '.join(KINDS)}")
    try:
        fields = _as_fields(kind, data, data["format"], data["hardware"])
    except KeyError as error:
        raise ValueError(f"{error.args[0]} is missing") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"a field has the wrong form ({error})") from None
    return validated(kind, fields)


def _as_fields(kind: type, stored: Any, version: int, hardware: Any) -> dict[str, Any]:
    """Undo `_encode`, and migrate to the present format."""
    fields = stored | {"hardware": hardware}
    for older in range(version, FORMAT):
        fields = MIGRATIONS[older](kind, fields)
    inner = functools.partial(_as_fields, version=version, hardware=hardware)
    if kind is Comparison:
        pairs = dict(fields["measurements"]).items()
        fields["measurements"] = {label: inner(Measurement, m) for label, m in pairs}
    elif kind is Sweep:
        fields["comparisons"] = [inner(Comparison, c) for c in fields["comparisons"]]
    elif kind is MemoryUse:
        fields |= {key: dict(fields[key]) for key in ("host", "device")}
    return fields


def validated(kind: type[T], data: Any) -> T:
    """A dataclass from JSON's values. Raise ValueError naming the first that does not fit."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or kind.__name__.lower()
        raise ValueError(f"{place} is invalid: {first['msg']}") from None
