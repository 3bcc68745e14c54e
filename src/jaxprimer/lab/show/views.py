"""Lay each kind of result out as a View, from which every rendering is made."""

from typing import Any

from jaxprimer.lab.check import cautions, verdicts
from jaxprimer.lab.check.placement import ran_on
from jaxprimer.lab.records import Comparison, Hardware, Measurement, MemoryUse, Record, Sweep
from jaxprimer.lab.show.text import Row, View
from jaxprimer.lab.words import format_bytes, format_time, plural

TIME_COLUMNS = ("Median", "IQR", "Samples", "First call")
WINNER = "Fastest"  # the one column that holds words


def view(result: Record | Hardware) -> View:
    if isinstance(result, Hardware):
        return _hardware(result)
    if isinstance(result, Measurement):
        return _measurement(result)
    if isinstance(result, Comparison):
        return _comparison(result)
    if isinstance(result, Sweep):
        return _sweep(result)
    assert isinstance(result, MemoryUse)
    return _memory(result)


def _view(record: Record, header: tuple[str, ...], rows: list[Row], *remarks: Any) -> View:
    title = record.title or record.name or "Measurement"
    return View(title, ran_on(record), header, tuple(rows), *remarks)


def median_and_iqr(m: Measurement) -> tuple[str, str]:
    """As a table prints them. One sample has no spread."""
    if len(m.samples) == 1:
        return format_time(m.median), "–"
    return format_time(m.median, m.iqr), format_time(m.iqr)


def _row(label: str, m: Measurement, longest: float) -> Row:
    times = median_and_iqr(m)
    return Row(label, (*times, str(len(m.samples)), format_time(m.first_call)), m.median / longest)


def _timed(
    record: Measurement | Comparison | Sweep, header: tuple[str, ...], rows: list[Row], verdict: str
) -> View:
    return _view(record, header, rows, verdict, cautions.warnings(record), cautions.footer(record))


def _measurement(m: Measurement) -> View:
    row = _row("Warm call", m, max(m.median, m.first_call))
    return _timed(m, ("Timed", *TIME_COLUMNS), [row], verdicts.first_call(m))


def _comparison(c: Comparison) -> View:
    longest = max(m.median for m in c.measurements.values())
    rows = [_row(label, m, longest) for label, m in c.measurements.items()]
    return _timed(c, ("Version", *TIME_COLUMNS), rows, verdicts.ranking(c))


def _sweep(sweep: Sweep) -> View:
    first = sweep.comparisons[0]
    rows = []
    for size, c in zip(sweep.sizes, sweep.comparisons, strict=True):
        times = [median_and_iqr(m)[0] for m in c.measurements.values()]
        winner = [verdicts.row_winner(c)] if verdicts.is_race(c) else []
        rows.append(Row(f"{size:,}", (*times, *winner)))
    header = (sweep.xlabel, *first.measurements, *[WINNER] * verdicts.is_race(first))
    return _timed(sweep, header, rows, verdicts.lead(sweep))


def _memory(use: MemoryUse) -> View:
    columns = {"Host memory": use.host, "Device memory": use.device}
    columns = {heading: column for heading, column in columns.items() if column}
    totals = {label: sum(c[label] for c in columns.values()) for label in use.host}
    largest = max(1e6, *totals.values())
    rows = [
        Row(label, tuple(format_bytes(c[label]) for c in columns.values()), total / largest)
        for label, total in totals.items()
    ]
    footer = f"Peak growth during one warm call, result included. {use.hardware.stamp}."
    return _view(use, ("Version", *columns), rows, verdicts.memory(totals), use.warnings, footer)


def _hardware(machine: Hardware) -> View:
    facts = {
        "JAX backend": f"{machine.backend}, {plural(len(machine.devices), 'device')}",
        "Host memory": f"{machine.memory_bytes / 1e9:.0f} GB",
        "System": machine.system,
        "Versions": ", ".join(f"{p} {v}" for p, v in sorted(machine.versions.items())),
        "Date": machine.date,
    }
    if machine.commit:
        facts["Commit"] = machine.commit
    rows = tuple(Row(fact, (value,)) for fact, value in facts.items())
    return View("This machine", machine.label, ("Item", "Value"), rows)
