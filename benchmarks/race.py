"""Time candidates in turn, when some are too slow for the five samples that `compare` takes."""

import time
from collections.abc import Mapping
from typing import Any

from jaxprimer import hardware
from jaxprimer.lab.measure.stopwatch import Function, Stopwatch
from jaxprimer.lab.records import Measurement

ROUNDS = 7
TURN = 0.2  # seconds; a turn is always at least one call
BUDGET = 12.0  # seconds of warm calls, after which a candidate sits out
PAUSE = 0.15  # seconds for the last candidate's BLAS threads to stop spinning


def race(candidates: Mapping[str, Function]) -> dict[str, tuple[Measurement, Any]]:
    """Each candidate's times, and the result of its first call."""
    machine = hardware()
    watches = {label: Stopwatch(function, label, machine) for label, function in candidates.items()}
    results = {label: watch.start() for label, watch in watches.items()}
    for _ in range(ROUNDS):
        for watch in watches.values():
            if sum(watch.samples) < BUDGET:
                time.sleep(PAUSE)
                watch.take_turn(TURN)
    return {k: (watch.measurement(), results[k]) for k, watch in watches.items()}
