"""Time the investment lecture's solvers beside their rivals, and check every answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from benchmarks.investment.baselines import direct, discrete_dp, with_numba, with_numpy
from benchmarks.lectures import load
from benchmarks.race import race
from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import peak_memory
from jaxprimer.lab.measure.stopwatch import Function
from jaxprimer.lab.records import Measurement
from jaxprimer.lab.show.views import median_and_iqr

SMALL, MEDIUM, LARGE = "100 × 25", "100 × 150", "1000 × 150"
MODELS: dict[str, dict[str, float]] = {
    SMALL: {},
    MEDIUM: {"r": 0.01, "z_size": 150},
    LARGE: {"r": 0.01, "z_size": 150, "y_size": 1000},
}
REFERENCES = Path(__file__).parents[2] / "tests" / "data"
METHODS = ("VFI", "OPI m=10", "OPI m=100", "HPI")
SCRIPT, FIRST = "Script in NumPy", "Our first version"


@dataclass(frozen=True)
class Outcome:
    time: Measurement
    iterations: int
    wrong_choices: int
    value_error: float  # as a share of the largest entry
    converged: bool

    @property
    def exact(self) -> bool:
        return self.converged and self.wrong_choices == 0 and self.value_error <= 1e-5


def solvers(name: str, source: Any, model: Any) -> dict[str, Function]:
    calls = source.vfi, partial(source.opi, m=10), partial(source.opi, m=100), source.hpi
    return {f"{name} {k}": partial(f, model) for k, f in zip(METHODS, calls, strict=True)}


def candidates(lecture: SimpleNamespace, size: str) -> dict[str, Function]:
    model = lecture.create_model(**MODELS[size])
    model_np = jax.device_get(model)
    found = solvers("Lecture", lecture, model)
    found |= solvers("Numba", with_numba.solvers(lecture), model_np)
    found |= solvers("NumPy", with_numpy, model_np)
    if size != LARGE:  # there these try so many choices that a solve can take a minute
        found[SCRIPT] = partial(lecture.opi_np, model_np)
        found |= solvers(FIRST, direct, model)
    if size == SMALL:  # at the next size its sparse transition matrix takes 2.7 GB
        found["DiscreteDP HPI"] = partial(discrete_dp.hpi, discrete_dp.prepare(model_np))
    return found


def reference(lecture: SimpleNamespace, size: str) -> tuple[Any, Any]:
    """DiscreteDP's stored answer, or else one confirmed by trying every choice in every state."""
    if size != LARGE:
        stored = json.loads(
            (REFERENCES / f"investment_{size.replace(' × ', 'x')}.json").read_text()
        )
        return np.array(stored["policy"]), np.array(stored["value"])
    model = lecture.create_model(**MODELS[size])
    value = np.asarray(lecture.hpi(model, tol=1e-14).value)
    Tv, policy = jax.device_get(lecture.bellman(model, value, lecture.search_running))
    if not abs(Tv - value).max() < 1e-13 * abs(value).max():
        raise RuntimeError(f"The reference value at {size} does not solve the Bellman equation.")
    return policy, value


def run(lecture: SimpleNamespace, size: str) -> dict[str, Outcome]:
    right_policy, right_value = reference(lecture, size)
    outcomes = {}
    for label, (time, result) in race(candidates(lecture, size)).items():
        policy, value, iterations, converged = jax.device_get(tuple(result))
        wrong = int(np.count_nonzero(policy != right_policy))
        error = abs(value - right_value).max() / abs(right_value).max()
        outcomes[label] = Outcome(time, int(iterations), wrong, error, bool(converged))
    print(f"### {size}\n")
    print_table(
        ["Solver", "Median", "IQR", "Samples", "Iterations", "Wrong choices", "Value error"],
        (
            [label, *median_and_iqr(o.time)]
            + [str(len(o.time.samples)), f"{o.iterations}{'' if o.converged else ' (cap)'}"]
            + [str(o.wrong_choices), f"{o.value_error:.0e}"]
            for label, o in outcomes.items()
        ),
    )
    return outcomes


def working_memory(lecture: SimpleNamespace, size: str) -> float:
    """The largest growth in any solver, in MB."""
    use = peak_memory(solvers("Lecture", lecture, lecture.create_model(**MODELS[size])))
    return max(use.host[label] + use.device.get(label, 0) for label in use.host) / 1e6


def targets(results: Mapping[str, Mapping[str, Outcome]]) -> list[Target]:
    def fastest(size: str, prefix: str) -> float:
        return min(o.time.median for k, o in results[size].items() if k.startswith(prefix))

    def gain(size: str, rival: str, method: str = "") -> float:
        return fastest(size, f"{rival} {method}") / fastest(size, f"Lecture {method}")

    ours = [o for table in results.values() for k, o in table.items() if k.startswith("Lecture")]
    growth = fastest(LARGE, "Lecture") / fastest(MEDIUM, "Lecture")
    return [
        Target("Lecture solves that are inexact", sum(not o.exact for o in ours), 0, "", True),
        *(
            Target(f"{method or 'Fastest'} against our first version, {MEDIUM}", value, limit)
            for method, limit in [("HPI", 12), ("OPI m=100", 10), ("VFI", 1.8), ("", 20)]
            for value in [gain(MEDIUM, FIRST, method)]
        ),
        Target(
            f"Fastest against the script, {MEDIUM}",
            fastest(MEDIUM, SCRIPT) / fastest(MEDIUM, "Lecture"),
            10,
            required=False,
        ),
        *(
            Target(f"Fastest against Numba, {size}", gain(size, "Numba"), 1, required=False)
            for size in (MEDIUM, LARGE)
        ),
        Target("Time for ten times the states", growth, 15, at_most=True, required=False),
    ]


def main(tiny: bool) -> None:
    lecture = load("investment")
    print_heading("Investment model")
    if tiny:
        run(lecture, SMALL)
        return
    memory = [
        Target(f"Working memory, {size}", working_memory(lecture, size), 50, " MB", True, required)
        for size, required in [(MEDIUM, True), (LARGE, False)]
    ]
    judge(targets({size: run(lecture, size) for size in MODELS}) + memory)
