"""How sure a gap between two times is, and so who leads. docs/timing.md gives the method."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from jaxprimer.lab.records import Comparison, Measurement
from jaxprimer.lab.words import format_factor

CONFIDENCE = 0.95
CLEAR = 1.1  # the least ratio that makes a winner
SURE = 1.05  # the least that its interval must stay above
CLOSE = 1.25  # an interval that allows a wider gap than this is noisy
UNMISTAKABLE = 2.0  # enough for a winner when there is no interval, and to stop sampling a loser


class Ratio(NamedTuple):
    """How many times as long one function takes as another."""

    value: float
    low: float  # 0 and infinity when there was only one turn
    high: float

    @property
    def bounded(self) -> bool:
        return self.high < math.inf

    @property
    def bracket(self) -> str:
        return f" ({format_factor(self.low)} to {format_factor(self.high)})" if self.bounded else ""

    @property
    def clear(self) -> bool:
        if not self.bounded:
            return self.value >= UNMISTAKABLE
        return self.value >= CLEAR and self.low >= SURE

    @property
    def open(self) -> bool:
        """Whether it could still be either a tie or a gap that matters."""
        return not self.clear and (self.high > CLOSE or self.low < 1 / CLOSE)


class Standing(NamedTuple):
    front: list[str]  # the winner alone, or those that share the lead; by median, as is the rest
    behind: list[str]
    call: Literal["clear", "close", "noisy", "doubtful"]


def _log_turns(m: Measurement) -> np.ndarray:
    """One figure for each turn: samples within a turn share its disturbances."""
    turns = np.split(np.array(m.samples), np.cumsum(m.turns)[:-1])
    return np.log([np.median(turn) for turn in turns])


def _interval(value: float, logs: np.ndarray) -> Ratio:
    """Tukey and McLaughlin's interval for a trimmed mean, which one disturbed turn cannot spoil."""
    from scipy.special import stdtrit

    n, cut = len(logs), len(logs) // 6
    if n < 2:
        return Ratio(value, 0, math.inf)
    kept = np.sort(logs)[cut : n - cut]
    winsorised = np.clip(logs, kept[0], kept[-1])
    error = math.sqrt(winsorised.var() * n / (len(kept) * (len(kept) - 1)))
    reach = float(stdtrit(len(kept) - 1, (1 + CONFIDENCE) / 2)) * error
    # The value is a ratio of the medians in the table, and its interval must hold it.
    low, high = np.exp(np.clip([kept.mean() - reach, kept.mean() + reach], -200, 200))
    return Ratio(value, min(value, float(low)), max(value, float(high)))


def ratio(slow: Measurement, fast: Measurement) -> Ratio:
    """Turns are paired by round, so that a drift in the machine's speed cancels."""
    rounds = min(len(slow.turns), len(fast.turns))
    logs = _log_turns(slow)[:rounds] - _log_turns(fast)[:rounds]
    return _interval(slow.median / fast.median, logs)


def unsteady(m: Measurement) -> bool:
    """Whether noise leaves a median that is read by itself in doubt."""
    spread = _interval(1, _log_turns(m) - math.log(m.median))
    return spread.bounded and spread.open


def standing(times: Mapping[str, Measurement]) -> Standing:
    best, *others = order = sorted(times, key=lambda label: times[label].median)
    gaps = [ratio(times[label], times[best]) for label in others]
    # Nobody is left behind while a slower candidate shares the lead.
    count = 1 + max((i for i, gap in enumerate(gaps, start=1) if not gap.clear), default=0)
    if any(gap.open for gap in gaps):
        return Standing(order[:count], order[count:], "noisy")
    return Standing(order[:count], order[count:], "clear" if count == 1 else "close")


def outcome(c: Comparison) -> Standing:
    """The standing, unless the candidates may not have done the same work."""
    if c.doubt or any(m.folded for m in c.measurements.values()):
        return Standing(list(c.measurements), [], "doubtful")
    return standing(c.measurements)


def undecided(times: Mapping[str, Measurement], ranked: bool) -> list[str]:
    """The labels that need more turns before their box can be read with confidence."""
    if not ranked or len(times) == 1:
        return [label for label, m in times.items() if unsteady(m)]
    front, _, call = standing(times)
    if call != "noisy":
        return []
    return [label for label, m in times.items() if ratio(m, times[front[0]]).low < UNMISTAKABLE]
