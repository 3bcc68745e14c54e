"""What a reader should know before trusting a verdict: its cautions, and its small print."""

from collections.abc import Iterator, Sequence

from jaxprimer.lab.check.ratios import CONFIDENCE, outcome, unsteady
from jaxprimer.lab.check.rivals import start_up_hidden
from jaxprimer.lab.check.verdicts import is_race, span
from jaxprimer.lab.records import Comparison, Hardware, Measurement, Sweep
from jaxprimer.lab.words import format_number, listed, named, plural

UNCALLED = "It returned a function. To time that, call it: `lambda: f(x)`, not `lambda: f`."
CURE = "Close other programs, or sample for longer."


def warnings(record: Measurement | Comparison | Sweep) -> tuple[str, ...]:
    if isinstance(record, Measurement):
        noise = [f"Noisy: the median could be out by a quarter or more. {CURE}"]
        return (*_faults(record), *(noise if unsteady(record) else []))
    if isinstance(record, Comparison):
        return (*_all_faults(record), *_surprise(record), *_noise(record))
    rows = [(*_all_faults(c), *_noise(c)) for c in record.comparisons]
    found = {caution: [caution in other for other in rows] for row in rows for caution in row}
    return tuple(
        caution if all(where) else f"{span(record.sizes, where).capitalize()}: {caution}"
        for caution, where in found.items()
    )


def _faults(m: Measurement) -> Iterator[str]:
    """Signs that the figures are not those of a warm call that did the whole job."""
    if m.warm_compilations:
        yield (
            f"JAX compiled {plural(m.warm_compilations, 'time')} in "
            f"{plural(m.calls, 'warm call')}, so these times include compilation."
        )
    if m.returns_nothing:
        yield "The function returned None, so no JAX work was waited for."
    if m.returns_function:
        yield UNCALLED
    if m.folded:
        yield (
            "A compiled function took no input, so XLA may have worked out its answer while "
            "compiling. Pass the arrays in as arguments, as in `lambda: f(x)`."
        )
    if m.first_call > 5 * m.median + 0.001 and not m.compilations and m.numba_compiled is False:
        yield (
            f"The first call took {format_number(m.first_call / m.median)}× as long as a warm one, "
            "and neither JAX nor Numba compiled anything. Warm calls may be doing less work: "
            "check for a changed input or a cached answer."
        )


def _all_faults(c: Comparison) -> Iterator[str]:
    if c.doubt:
        yield c.doubt
    yield from c.notes
    for label, m in c.measurements.items():
        yield from (f"{label}: {fault}" for fault in _faults(m))


def _surprise(c: Comparison) -> Iterator[str]:
    front, _, call = outcome(c)
    if c.expect is not None and front != [c.expect] and call != "doubtful":
        found = "it has no clear lead" if c.expect in front else f"{named(front[0])} beat it"
        yield f"We expected {named(c.expect)} to be fastest, but on this machine {found}."


def _noise(c: Comparison) -> Iterator[str]:
    if is_race(c):
        if outcome(c).call == "noisy":
            yield f"Noisy: the samples cannot tell a tie from a real gap. {CURE}"
    elif labels := [label for label, m in c.measurements.items() if unsteady(m)]:
        yield f"Noisy: the median could be out by a quarter or more for {listed(labels)}. {CURE}"


def footer(record: Measurement | Comparison | Sweep) -> str:
    if isinstance(record, Measurement):
        parts, times = [], [("", record)]
    else:
        rows = record.comparisons if isinstance(record, Sweep) else (record,)
        times = [pair for c in rows for pair in c.measurements.items()]
        parts = list(_agreement(rows))
    if isinstance(record, Sweep):
        parts.insert(0, f"Medians of {min(len(m.samples) for _, m in times)} or more warm samples")
        parts += ["A lead is over the next fastest"] * (
            is_race(rows[0]) and len(record.medians) > 2
        )
    else:
        if isinstance(record, Comparison) and is_race(record):
            one_turn = min(len(m.turns) for _, m in times) == 1
            parts.append(
                "One sample gives no interval"
                if one_turn
                else f"Brackets give {CONFIDENCE:.0%} intervals, for this run alone"
            )
        parts += _start_up(times)
    if dtypes := sorted({d for _, m in times for d in m.dtype.split(", ") if d}):
        parts.append(f"Output in {listed(dtypes)}")
    return ". ".join([*parts, *_held(times, record.hardware), record.hardware.stamp]) + "."


def _agreement(rows: Sequence[Comparison]) -> Iterator[str]:
    c = rows[0]
    if len(c.measurements) == 1:
        return
    if not c.checked:
        yield "Results not compared"
    elif not any(row.doubt for row in rows):
        given = {"rtol": c.rtol, "atol": c.atol}
        limits = [f"{option}={value:g}" for option, value in given.items() if value is not None]
        yield "Results agree" + (f" to {listed(limits)}" if limits else "")
    if not c.ranked:
        yield "Not ranked"


def _start_up(times: Sequence[tuple[str, Measurement]]) -> Iterator[str]:
    hidden = [label for label, m in times if start_up_hidden(m)]
    if times[0][1].cold and any(m.compilations for _, m in times):
        yield "JAX's caches were cleared before each first call"
    if hidden:
        whose = f" for {listed(hidden)}" if len(times) > 1 else ""
        yield f"Start-up was not measured{whose}: JAX had nothing left to compile"


def _held(times: Sequence[tuple[str, Measurement]], machine: Hardware) -> Iterator[str]:
    """The title names the accelerator, so say which results really were there."""
    if machine.backend == "cpu":
        return
    places: dict[str, dict[str, None]] = {}
    for label, m in times:
        places.setdefault(listed(m.device.split(", ")), {})[label] = None
    groups = [
        f"on the {place}" + (f" ({'; '.join(labels)})" if len(places) > 1 else "")
        for place, labels in places.items()
    ]
    yield f"Output held {' and '.join(groups)}"
