"""What `simulate` pays for choosing its steps, beside `rk4` and Diffrax."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.report import print_heading, print_table
from benchmarks.simulation import with_diffrax
from jaxprimer import compare
from jaxprimer.lab.show.views import median_and_iqr
from jaxprimer.lab.words import format_time

RK4, DIFFRAX = "rk4, 32 steps a day", "Diffrax, adaptive Tsit5"
MATCHED_RTOL = 1e-5  # the loosest power of ten that meets the benchmark's accuracy


def report(
    lecture: SimpleNamespace, betas: Any, gammas: Any, exact: Any, tiny: bool
) -> list[float]:
    """Time an ensemble and one gradient. Return each version's largest relative error."""

    def outbreak(solver: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return lambda *rates: solver(lecture.sir, lecture.start, rates, lecture.days, **options)[1]

    versions = {
        RK4: outbreak(lecture.rk4),
        f"simulate, rtol={MATCHED_RTOL:g}": outbreak(lecture.simulate, rtol=MATCHED_RTOL),
    }
    if not tiny:
        versions["simulate, default rtol"] = outbreak(lecture.simulate)
        versions[DIFFRAX] = with_diffrax.controlled(lecture)
    runs = {k: partial(jax.jit(jax.vmap(f)), betas, gammas) for k, f in versions.items()}
    errors = _race(f"Error control: {len(betas):,} epidemics", runs, exact, 1 if tiny else 5)
    if tiny:
        return errors

    def gradient(infected: Callable[..., Any]) -> Callable[[], Any]:
        slope = jax.jit(jax.grad(lambda rates: jnp.log(infected(*rates)).sum()))
        return partial(slope, jnp.array([2.0, 0.5]))

    versions[DIFFRAX] = with_diffrax.controlled(lecture, reverse=True)
    runs_back = {k: gradient(f) for k, f in versions.items()}
    reference = np.asarray(gradient(outbreak(lecture.rk4, steps=1024))())
    return errors + _race("Error control: the gradient of one epidemic", runs_back, reference, 9)


def _race(title: str, runs: dict[str, Any], exact: Any, samples: int) -> list[float]:
    times = compare(runs, check=False, cold=True, samples=samples).measurements
    errors = {k: float(np.max(np.abs(np.asarray(run()) / exact - 1))) for k, run in runs.items()}
    print_heading(title)
    print_table(
        ["Version", "Median", "IQR", "First call", "Time over rk4's", "Largest relative error"],
        (
            [
                k,
                *median_and_iqr(m),
                format_time(m.first_call),
                f"{m.median / times[RK4].median:.2g}×",
                f"{errors[k]:.1e}",
            ]
            for k, m in times.items()
        ),
    )
    return list(errors.values())
