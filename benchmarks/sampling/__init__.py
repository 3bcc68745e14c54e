"""Effective draws per second from the sampling lecture's `sample`, beside NumPyro's NUTS."""

from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from numpyro.diagnostics import effective_sample_size

from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from benchmarks.sampling import with_numpyro
from benchmarks.sampling.cases import Array, Case, eight_schools, others, regression
from jaxprimer import compare
from jaxprimer.lab.words import format_time

CHAINS, DRAWS, WARMUP = 16, 1000, 500
OURS = "Lecture"


def effective_draws(draws: Array) -> float:
    """For the worst mean or variance, by NumPyro's own estimator."""
    squares = (draws - draws.mean(axis=(0, 1))) ** 2
    return min(effective_sample_size(draws).min(), effective_sample_size(squares).min())


def run(
    lecture: SimpleNamespace,
    case: Case,
    tiny: bool,
    vectorised: bool,
    metrics: dict[str, dict[str, Any]] = with_numpyro.DIAGONAL,
) -> list[Target]:
    draws, warmup = (50, 50) if tiny else (DRAWS, WARMUP)
    start = np.random.default_rng(0).normal(size=(CHAINS, len(case.mean)))
    key = jax.random.key(0)
    candidates = {
        way + metric: sampler
        for metric, options in metrics.items()
        for way, sampler in with_numpyro.samplers(
            case.logdensity, start, draws, warmup, vectorised, options
        ).items()
    }
    # Neither side's diagnostics are timed.
    ours = jax.jit(lambda key, start: lecture.sample(key, case.logdensity, start, draws, warmup))
    candidates[OURS] = lambda: np.asarray(ours(key, start).draws)
    # Each case is a new function, so its first calls compile without cold=True, which would
    # make NumPyro compile for each of its rows.
    times = compare(candidates, check=False, rank=False, samples=1 if tiny else 3).measurements

    rows, rates, errors = [], {}, {}
    for label, sampler in candidates.items():
        found, time = sampler(), times[label]
        ess, errors[label] = effective_draws(found), case.error(found)
        rates[label] = ess / time.median
        rows.append(
            [label, format_time(time.median, time.iqr), format_time(time.first_call)]
            + [f"{ess:,.0f}", f"{rates[label]:,.0f}", f"{errors[label]:.1%}"]
        )
    print(f"### {case.name}\n")
    print_table(["Sampler", "Median", "First call", "ESS", "ESS a second", "Worst error"], rows)

    best = max(rates.keys() - {OURS}, key=lambda label: rates[label])
    gain = rates[OURS] / rates[best]
    return [
        Target(f"{case.name}: worst error", 100 * errors[OURS], 5, "%", at_most=True),
        Target(f"{case.name}: NumPyro's worst error", 100 * errors[best], 5, "%", True, False),
        Target(f"{case.name}: against NumPyro's best", gain, 2),
        Target(f"{case.name}: against NumPyro's best", gain, 10, required=False),
    ]


def main(tiny: bool) -> None:
    lecture = load("sampling")
    print_heading("Sampling")
    schools, rest = eight_schools(lecture), others()
    if tiny:
        jax.config.update("jax_disable_most_optimizations", True)  # compiling is all the work
        run(lecture, schools, tiny, vectorised=False)
        return
    targets = run(lecture, schools, tiny, vectorised=True)
    for case in rest:
        # The lecture's metric is dense, so NumPyro gets one too where there are correlations.
        dense = with_numpyro.DENSE if case.name == "Correlated" else {}
        targets += run(lecture, case, tiny, vectorised=False, metrics=with_numpyro.DIAGONAL | dense)
    targets += run(lecture, regression(), tiny, vectorised=False, metrics=with_numpyro.DENSE)
    judge(targets)
