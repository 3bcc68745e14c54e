"""Turn figures into sentences that claim no more than the figures support."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from jaxprimer.lab.check.ratios import Standing, outcome, ratio
from jaxprimer.lab.check.rivals import OURS, calls_to_repay, duel, duels, when
from jaxprimer.lab.records import Comparison, Measurement, Sweep
from jaxprimer.lab.words import (
    format_bytes,
    format_factor,
    format_number,
    format_time,
    listed,
    named,
    plural,
)


class Crossover(NamedTuple):
    below: float  # the last size at which `before` led
    above: float  # the first size at which `after` led
    before: str  # where several share a lead, the one with the lowest median
    after: str


def is_race(c: Comparison) -> bool:
    return c.ranked and len(c.measurements) > 1


def fastest(c: Comparison) -> str | None:
    """The label of the fastest candidate, or None when no winner can be named."""
    front, _, call = outcome(c)
    return front[0] if c.ranked and call == "clear" else None


def ranking(c: Comparison) -> str:
    times = c.measurements
    if len(times) == 1:
        return first_call(*times.values())
    if not c.ranked:
        return ""
    front, behind, call = outcome(c)
    if call == "doubtful":
        return "There is no verdict, since the versions may not have done the same work."
    name, best = named(front[0]), times[front[0]]
    if call == "clear":
        head = f"{name} is fastest{', as expected' if c.expect == front[0] else ''}"
    else:
        head = f"{listed(front)} are too {call} to call"
        widest = max(ratio(times[label], best).high for label in front)
        head += f": the gap is at most {format_factor(widest)}×" if len(best.turns) > 1 else ""

    if duels(c):
        others = [label for label in times if label != OURS and not {label, OURS} <= set(front)]
        between = "\n" if len(others) > 1 else " "  # a line for each rival
        return between.join([f"{head}.", *(duel(c, label).sentence for label in others)])
    gaps = " and ".join(
        f"{format_factor(gap.value)}×{gap.bracket} as fast as {named(label)}"
        for label in dict.fromkeys(behind[:1] + behind[-1:])
        for gap in [ratio(times[label], best)]
    )
    if call != "clear":
        return f"{head}. {name} is {gaps}." if behind else f"{head}."
    # A reader weighs JAX's start-up against doing without JAX.
    rival = next((label for label in behind if not times[label].compilations), behind[0])
    if calls := calls_to_repay(best, times[rival]):
        return f"{head}: {gaps}. Against {named(rival)}, it repays its start-up {when(calls)}."
    return f"{head}: {gaps}."


def first_call(m: Measurement) -> str:
    warm = f"A warm call takes {format_time(m.median, m.iqr)}."
    if not m.compilations:
        return warm if m.device == "host" else f"{warm} JAX compiled nothing in the first call."
    compiled = f"{warm} The first call compiled {plural(m.compilations, 'program')}"
    if m.first_call < 1.1 * m.median:
        return f"{compiled}, in too little time to show beside the work."
    return f"{compiled} and took {format_number(m.first_call / m.median)}× as long."


def row_winner(c: Comparison) -> str:
    """A sweep's word on one size."""
    front, behind, call = outcome(c)
    if call == "doubtful":
        return "no verdict"
    if call == "clear":
        lead = ratio(c.measurements[behind[0]], c.measurements[front[0]])
        return f"{front[0]}, by {format_factor(lead.value)}×"
    return f"too {call} to call" + (f": {listed(front)}" if behind else "")


def _changes(sweep: Sweep) -> Iterator[tuple[float, float, list[str], list[str]]]:
    """The lead has passed when none of those in front was in front at some earlier size."""
    earlier: list[tuple[float, list[str]]] = []
    for size, c in zip(sweep.sizes, sweep.comparisons, strict=True):
        front = outcome(c).front
        beaten = [(below, labels) for below, labels in earlier if set(labels).isdisjoint(front)]
        if beaten and c.ranked:
            below, before = beaten[-1]
            yield below, size, before, front
            earlier = []
        earlier.append((size, front))


def crossovers(sweep: Sweep) -> list[Crossover]:
    """Each change of leader, with the two sizes that bracket it."""
    return [Crossover(a, b, before[0], after[0]) for a, b, before, after in _changes(sweep)]


def lead(sweep: Sweep) -> str:
    if len(sweep.medians) == 1:
        times = [m for c in sweep.comparisons for m in c.measurements.values()]
        (low, at_low), *_, (high, at_high) = sorted(
            zip(times, sweep.sizes, strict=True), key=lambda pair: pair[0].median
        )
        return (
            f"A call takes from {format_time(low.median, low.iqr)} (at {at_low:,}) "
            f"to {format_time(high.median, high.iqr)} (at {at_high:,})."
        )
    if not sweep.comparisons[0].ranked:
        return ""
    if passes := [
        f"from {listed(before)} to {listed(after)} between {below:,} and {above:,}"
        for below, above, before, after in _changes(sweep)
    ]:
        return f"The lead passes {', then '.join(passes)}."
    return _without_crossover(sweep.sizes, [outcome(c) for c in sweep.comparisons])


def _without_crossover(sizes: Sequence[float], rows: Sequence[Standing]) -> str:
    winner = next((named(row.front[0]) for row in rows if row.call == "clear"), "")
    starts = {
        "clear": f"{winner} is fastest",
        "close": "The lead is too close to call",
        "noisy": "The lead is too noisy to call",
        "doubtful": "There is no verdict",
    }
    calls = [row.call for row in rows]
    if len(set(calls)) == 1:
        ending = ": no crossover in this range." if winner else "."
        return f"{starts[calls[0]]} in every row{ending}"
    return " ".join(
        f"{start} {span(sizes, [found == call for found in calls])}."
        for call, start in starts.items()
        if call in calls
    )


def span(sizes: Sequence[float], chosen: Sequence[bool]) -> str:
    """Some of a sweep's sizes, with neighbours joined: "up to 100 and at 10,000"."""
    phrases = []
    for wanted, pairs in groupby(zip(sizes, chosen, strict=True), key=lambda pair: pair[1]):
        run = [size for size, _ in pairs]
        if wanted and len(run) == 1:
            phrases.append(f"at {run[0]:,}")
        elif wanted:
            start = "up" if run[0] == sizes[0] else f"from {run[0]:,}"
            phrases.append(f"{start} to {run[-1]:,}")
    return listed(phrases)


def memory(totals: Mapping[str, int]) -> str:
    most = max(totals, key=totals.__getitem__)
    if totals[most] < 1e6:
        return "Memory grew by less than 1 MB."
    if len(totals) == 1:
        return f"Memory grew by {format_bytes(totals[most])}."

    def near(level: int) -> list[str]:
        return [key for key, n in totals.items() if abs(n - level) <= max(1e6, 0.1 * level)]

    high, least = near(totals[most]), min(totals.values())
    if len(high) == len(totals):
        return "The versions use about the same memory."
    low = [label for label in near(least) if label not in high]
    return (
        f"Most memory: {listed(high)} ({format_bytes(totals[most])}). "
        f"Least: {listed(low)} ({format_bytes(least)})."
    )
