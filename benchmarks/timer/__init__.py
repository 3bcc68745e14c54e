"""Calibrate the timer's verdicts on workloads whose true ratio is known."""

import subprocess
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import compare
from jaxprimer.lab.check.ratios import CONFIDENCE, ratio, standing

TRIALS = 100
KNOWN = 1.3


def _repeated(work: Callable[[], Any], times: int) -> Callable[[], Any]:
    def function() -> Any:
        for _ in range(times):
            result = work()
        return result

    return function


def _calibrate(trials: int) -> dict[str, float]:
    """Shares of the trials, in per cent. NumPy and JAX supply the work in turn."""
    x_np = np.linspace(0, 1, 50_000, dtype=np.float32)
    f, x = jax.jit(lambda x: jnp.exp(-(x**2))), jnp.asarray(x_np)
    works = [lambda: np.exp(-(x_np**2)), lambda: f(x).block_until_ready()]
    rows = []
    for trial in range(trials):
        work = works[trial % 2]
        short, long = _repeated(work, 10), _repeated(work, round(10 * KNOWN))
        same, unlike = compare({"a": short, "b": short}), compare({"a": long, "b": short})
        one, known = (ratio(*c.measurements.values()) for c in (same, unlike))
        rows.append(
            {
                "Against itself: names a winner": same.fastest is not None,
                "Against itself: too noisy to call": standing(same.measurements).call == "noisy",
                "Against itself: the interval covers 1": one.low <= 1 <= one.high,
                f"Ratio of {KNOWN}: finds the winner": unlike.fastest == "b",
                f"Ratio of {KNOWN}: the interval covers it": known.low <= KNOWN <= known.high,
            }
        )
    return {key: 100 * sum(row[key] for row in rows) / trials for key in rows[0]}


def main(tiny: bool) -> None:
    trials = 1 if tiny else TRIALS
    print_heading(f"The timer's verdicts, in {trials} trials")
    quiet = _calibrate(trials)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            busy = _calibrate(trials)
        finally:
            spinner.kill()
    print_table(
        ["Outcome", "Quiet", "One core busy"],
        ([key, f"{quiet[key]:.0f}%", f"{busy[key]:.0f}%"] for key in quiet),
    )
    if tiny:
        return
    false_winners, _, covers_one, found, covers_known = quiet.values()
    coverage = (covers_one + covers_known) / 2
    judge(
        [
            Target("False winners", false_winners, 1, "%", at_most=True),
            Target(f"A ratio of {KNOWN} is found", found, 95, "%"),
            Target(
                "Coverage, off its claim by", abs(coverage - 100 * CONFIDENCE), 4, " points", True
            ),
        ]
    )
