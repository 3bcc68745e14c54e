"""JAX against each rival in a race: the figures that a box and the scoreboard share."""

import math
from typing import NamedTuple

from jaxprimer.lab.check.ratios import outcome, ratio, standing
from jaxprimer.lab.records import Comparison, Measurement
from jaxprimer.lab.words import format_factor, named, plural

OURS = "JAX"


class Duel(NamedTuple):
    rival: str
    speed: float | None  # how many times as fast JAX is; None when no winner can be named
    result: str
    payback: str
    sentence: str  # says both


def start_up_hidden(m: Measurement) -> bool:
    """Whether JAX did the work with programs that it had compiled before the first call."""
    return m.device != "host" and not m.compilations


def calls_to_repay(winner: Measurement, other: Measurement) -> int | None:
    """Calls after which the winner's total time is the lower. None if start-up was not measured."""
    compiled = winner.compilations or winner.numba_compiled
    if not winner.cold or not compiled or start_up_hidden(other):
        return None
    return _calls_to_pass(winner, other)


def _calls_to_pass(winner: Measurement, other: Measurement) -> int:
    deficit = max(0, winner.first_call - other.first_call)
    return 1 + math.ceil(deficit / (other.median - winner.median))


def when(calls: int) -> str:
    return "at once" if calls == 1 else f"after {plural(calls, 'call')}"


def duels(c: Comparison) -> list[Duel]:
    """One for the first row, and one for each later row that is not a version in JAX."""
    if not c.ranked or OURS not in c.measurements:
        return []
    first, *later = c.measurements
    rivals = [first] * (first != OURS) + [label for label in later if not label.startswith(OURS)]
    return [duel(c, rival) for rival in rivals]


def duel(c: Comparison, rival: str) -> Duel:
    ours, theirs = c.measurements[OURS], c.measurements[rival]
    if outcome(c).call == "doubtful":
        return Duel(rival, None, "no verdict", "–", "")
    front, _, call = standing({rival: theirs, OURS: ours})
    if call != "clear":
        result = f"too {call} to call"
        return Duel(rival, None, result, "–", f"{OURS} against {named(rival)} is {result}.")

    wins = front == [OURS]
    gap = ratio(theirs, ours) if wins else ratio(ours, theirs)
    result = f"{format_factor(gap.value)}× as {'fast' if wins else 'slow'}"
    result += "" if c.checked else ", unchecked"
    calls = calls_to_repay(ours, theirs) if wins else _calls_to_pass(theirs, ours)
    if not ours.cold or not ours.compilations or (wins and not calls):
        payback, clause = "not measured", ""
    elif wins and calls:
        payback = when(calls)
        clause = f", and repays its start-up {payback}"
    elif calls and calls > 1:
        payback = f"up to {plural(calls - 1, 'call')}"
        clause = f", but starts sooner, and is ahead for {payback}"
    else:
        payback, clause = "never", ", and never repays its start-up"
    sentence = f"Against {named(rival)}, {OURS} is {result}{gap.bracket}{clause}."
    return Duel(rival, ratio(theirs, ours).value, result, payback, sentence)
