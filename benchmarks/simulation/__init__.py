"""Simulate 10,000 epidemics with the simulation lecture's code, SciPy, Diffrax and Numba."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from benchmarks.simulation import error_control, with_diffrax, with_numba
from jaxprimer import compare
from jaxprimer.lab.show.views import median_and_iqr
from jaxprimer.lab.words import format_time

LOOP, STACKED = "SciPy, a loop", "SciPy, one large system"
PLAIN, VECTORISED, JAX = "Numba, plain", "Numba, vectorised", "JAX, rk4"
ADAPTIVE, FIXED = "Diffrax, adaptive Tsit5", "Diffrax, fixed-step Dopri8"
ACCURACY = 2e-6


def main(tiny: bool) -> None:
    lecture = load("simulation")
    every = 500 if tiny else 1
    betas, gammas = lecture.betas[::every].copy(), lecture.gammas[::every].copy()
    print_heading(f"{len(betas):,} simulated epidemics")
    exact = lecture.ensemble_stacked(betas, gammas, rtol=1e-13)

    def error_of(result: Any) -> float:
        return float(np.max(np.abs(np.asarray(result) / exact - 1)))

    # A stacked system controls one average error, so the tolerance that it needs depends on the
    # outbreaks in it. It gets the loosest that is accurate enough.
    for rtol in (1e-6, 1e-7, 1e-8):
        stacked = partial(lecture.ensemble_stacked, rtol=rtol)
        if error_of(stacked(betas, gammas)) < ACCURACY:
            break

    # The loop compiles nothing, and is too slow to run twice.
    began = time.perf_counter()
    results: dict[str, Any] = {LOOP: lecture.ensemble_scipy(betas, gammas)}
    loop_time = time.perf_counter() - began

    def run(label: str, solver: Callable[..., Any]) -> Any:
        results[label] = solver(betas, gammas)
        return results[label]

    solvers = {
        STACKED: stacked,
        PLAIN: with_numba.plain(lecture),
        VECTORISED: lecture.ensemble_nb,
        ADAPTIVE: with_diffrax.adaptive(lecture),
        FIXED: with_diffrax.fixed(lecture),
        JAX: lecture.ensemble,
    }
    candidates = {label: partial(run, label, solver) for label, solver in solvers.items()}
    # Each result is checked against the reference below, entry by entry.
    times = compare(candidates, check=False, cold=True, samples=1 if tiny else 9).measurements
    errors = {label: error_of(result) for label, result in results.items()}
    rows = [[LOOP, "-", "-", format_time(loop_time)]] + [
        [k, *median_and_iqr(m), format_time(m.first_call)] for k, m in times.items()
    ]
    print_table(
        ["Version", "Median", "IQR", "First call", "Largest relative error"],
        ([*row, f"{errors[row[0]]:.1e}"] for row in rows),
    )
    controlled = error_control.report(lecture, betas, gammas, exact, tiny)
    inaccurate = sum(not error < ACCURACY for error in [*errors.values(), *controlled])
    targets = [Target(f"Versions with an error over {ACCURACY:g}", inaccurate, 0, "", True)]
    if not tiny:
        gain = {label: m.median / times[JAX].median for label, m in times.items()}
        targets += [
            Target("rk4 against a loop over solve_ivp", loop_time / times[JAX].median, 500),
            Target("rk4 against one large system in SciPy", gain[STACKED], 1, required=False),
            Target("rk4 against the faster Diffrax", min(gain[ADAPTIVE], gain[FIXED]), 1),
            Target("rk4 against plain Numba", gain[PLAIN], 1),
            Target("rk4 against vectorised Numba", gain[VECTORISED], 1, required=False),
        ]
    judge(targets)
