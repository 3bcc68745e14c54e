"""Steady states and Jacobians, with the code of the savings and equilibrium lectures."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import compare, peak_memory
from jaxprimer.lab.records import Measurement
from jaxprimer.lab.show.views import median_and_iqr
from jaxprimer.lab.words import format_time

T = 300
REFERENCES = Path(__file__).parents[2] / "tests" / "data"
PEER, DEFAULTS, JAX, SMALL = "sequence-jacobian", "sequence-jacobian, defaults", "JAX", "JAX, small"
BY_HAND = "Numba, by hand"

Times = Mapping[str, Measurement]


class Case:
    """One household, solved by both sides."""

    def __init__(self, lecture: Any, params: dict[str, Any]) -> None:
        self.lecture = lecture
        self.size = f"{params['e_size']} × {params['a_size']:,}"
        self.household = lecture.create_household(**params)
        self.calibration = lecture.library_inputs(self.household)
        self.steady = self.steady_state()
        self.on_host = jax.device_get((self.household, self.steady))
        self.theirs = lecture.library_steady(*self.on_host)
        self.tolerances = self.equal_tolerances()

    def equal_tolerances(self) -> dict[str, float]:
        """The lecture's stopping rule as the peer states it: an absolute change in one step."""
        lecture, household, steady = self.lecture, self.household, self.steady
        c, mass = steady.consumption, steady.distribution
        # The lecture allows 1e-10 of the largest entry, over a leap of 31 steps or 20 years.
        backward, forward = 1e-10 * float(c.max()) / 31, 1e-10 * float(mass.max()) / 20

        @jax.jit
        def one_more_step() -> tuple[Any, Any]:
            moved, _ = lecture.step_forward(household, mass, steady.policy)
            return abs(lecture.update(household, c) - c).max(), abs(moved - mass).max()

        in_policy, in_mass = one_more_step()
        if not (in_policy < backward and in_mass < forward):
            raise ValueError("The lecture's solution does not meet the tolerance set for the peer.")
        return {"backward_tol": backward, "forward_tol": forward}

    def steady_state(self) -> Any:
        return self.lecture.steady_state(self.household)

    def jacobian(self) -> Any:
        return self.lecture.jacobian(self.household, self.steady, T)

    def peer_steady_state(self) -> Any:
        return self.lecture.library_block().steady_state(self.calibration, **self.tolerances)

    def peer_jacobian(self) -> Any:
        return self.lecture.jacobian_library(self.theirs, T)

    def jacobian_by_hand(self) -> Any:
        return self.lecture.jacobian_nb(*self.on_host, T)


def jacobian_error(found: Mapping[str, Any], reference: dict[str, Any]) -> float:
    """The worst gap from the reference, as a share of that matrix's largest entry."""
    entries = np.ix_(reference["dates"], reference["dates"])
    return max(
        float(np.abs(np.asarray(found[name])[entries] - right).max() / np.abs(right).max())
        for name, right in reference["jacobian"].items()
    )


def accuracy(case: Case, reference: dict[str, Any]) -> list[Target]:
    theirs = case.peer_steady_state()
    errors = {
        PEER: (theirs["A"], jacobian_error(case.peer_jacobian(), reference)),
        JAX: (float(case.steady.assets), jacobian_error(case.jacobian(), reference)),
    }
    errors = {k: (abs(assets - reference["assets"]), J) for k, (assets, J) in errors.items()}
    print_table(
        [f"Errors, {case.size}", "Assets", "Jacobians, as a share of the largest entry"],
        ([label, f"{assets:.0e}", f"{J:.0e}"] for label, (assets, J) in errors.items()),
    )
    return [
        Target(f"Error in assets, {case.size}", errors[JAX][0], 1e-6, "", at_most=True),
        Target(f"Error in the Jacobians, {case.size}", errors[JAX][1], 2e-6, "", at_most=True),
    ]


def timed(title: str, candidates: dict[str, Any], **options: Any) -> Times:
    times = compare(candidates, **options).measurements
    print_table(
        [title, "Median", "IQR", "Samples", "First call"],
        (
            [k, *median_and_iqr(m), str(len(m.samples))]
            + [format_time(m.first_call) if k != SMALL else ""]
            for k, m in times.items()
        ),
    )
    return times


def ratio(times: Times, slow: str, fast: str) -> float:
    return times[slow].median / times[fast].median


def against_the_peer(case: Case, **options: Any) -> list[Target]:
    steady = timed(
        f"Steady state, {case.size}",
        {
            PEER: lambda: case.peer_steady_state()["A"],
            DEFAULTS: lambda: case.lecture.library_block().steady_state(case.calibration)["A"],
            JAX: lambda: case.steady_state().assets,
        },
        rtol=1e-6,
        **options,
    )
    both = timed(
        f"Both Jacobians, {case.size}",
        {PEER: case.peer_jacobian, BY_HAND: case.jacobian_by_hand, JAX: case.jacobian},
        atol=1e-4,
        **options,
    )
    return [
        Target(
            "Steady state, time against the peer's", ratio(steady, JAX, PEER), 1.5, at_most=True
        ),
        Target("Steady state, speed-up", ratio(steady, PEER, JAX), 2, required=False),
        Target("Jacobians, speed-up", ratio(both, PEER, JAX), 1.5),
        Target("Jacobians, speed-up", ratio(both, PEER, JAX), 5, required=False),
        Target("Jacobians, against Numba by hand", ratio(both, BY_HAND, JAX), 1, required=False),
    ]


def scaling(small: Case, large: Case, **options: Any) -> list[Target]:
    """The small grid takes turns with the large one, so that both meet the same machine."""
    theirs = large.peer_steady_state()
    jobs = {
        "Steady state": {
            PEER: lambda: large.peer_steady_state()["A"],
            SMALL: lambda: small.steady_state().assets,
            JAX: lambda: large.steady_state().assets,
        },
        "Both Jacobians": {
            PEER: large.peer_jacobian,
            SMALL: small.jacobian,
            JAX: large.jacobian,
        },
    }
    targets = []
    for job, candidates in jobs.items():
        what = f"{job}, {large.size}"
        times = timed(what, candidates, check=False, rank=False, **options)
        targets += [
            Target(
                f"{what}: time against {small.size}", ratio(times, JAX, SMALL), 15, at_most=True
            ),
            Target(f"{what}: speed-up", ratio(times, PEER, JAX), 1, required=False),
        ]
    gap = abs(float(large.steady.assets) - theirs["A"])
    memory = peak_memory({JAX: lambda: (large.steady_state(), large.jacobian())})
    growth = (memory.host[JAX] + memory.device.get(JAX, 0)) / 1e6
    return [
        *targets,
        Target(f"Gap from the peer's assets, {large.size}", gap, 1e-6, "", at_most=True),
        Target(f"Memory growth, {large.size}", growth, 500, " MB", at_most=True),
    ]


def read(name: str) -> dict[str, Any]:
    return json.loads((REFERENCES / f"household_{name}.json").read_text(encoding="utf-8"))


def main(tiny: bool) -> None:
    lecture = load("equilibrium")
    print_heading(f"Households' steady state, and Jacobians for T = {T}")
    coarse, standard = read("3x80"), read("7x500")
    if tiny:
        case = Case(lecture, coarse["params"])
        against_the_peer(case, samples=1)
        judge(accuracy(case, coarse))
        return

    case = Case(lecture, standard["params"])
    speed = against_the_peer(case, cold=True, samples=11)
    errors = accuracy(case, standard) + accuracy(Case(lecture, coarse["params"]), coarse)
    large = Case(lecture, standard["params"] | {"a_size": 5_000})
    judge(errors + speed + scaling(case, large, cold=True, samples=5))
