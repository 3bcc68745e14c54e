"""Time the fitting lecture's bootstrap beside SciPy, and score its solver on NIST's problems.

Set NIST_DIR to a folder that holds the files listed in nist.py, such as BoxBOD.dat.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.fitting import nist, with_scipy
from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import compare
from jaxprimer.lab.show.views import median_and_iqr
from jaxprimer.lab.words import format_time

LOOP, BY_HAND = "SciPy", "NumPy, batched, with a Jacobian by hand"
SIMPLE, JAX = "JAX, simple_fit", "JAX"


def bootstrap(lecture: SimpleNamespace, size: int) -> list[Target]:
    t, y = lecture.t, lecture.y
    best = jax.device_get(lecture.fit(lecture.model, lecture.start, t, y))
    flat = np.asarray(lecture.ravel_pytree(best.params)[0])
    fitted = lecture.model_np(t, *flat)
    block = ((t - t[0]) // 4).astype(int)
    records = lecture.resample(np.random.default_rng(0), fitted, y - fitted, block, size)

    @jax.jit
    def refit(params: Any, t: Any, records: Any) -> Any:
        """The lecture's refit, with the solver that readers take away."""
        fit_one = partial(lecture.fit, lecture.model, params, t, tol=1e-4)
        return jax.lax.map(fit_one, records, batch_size=25)

    def growth(solver: Any, records: Any) -> Any:
        return solver(best.params, t, records).params["growth"]

    solvers: dict[str, Callable[[Any], Any]] = {
        LOOP: partial(lecture.refit_scipy, flat),
        BY_HAND: partial(lecture.refit_by_hand, flat),
        SIMPLE: partial(growth, lecture.refit),
        JAX: partial(growth, refit),
    }
    # Every refit must agree to a thousandth of the formula's standard error.
    allowed = 1e-3 * float(best.standard_errors["growth"])
    candidates = {label: partial(solver, records) for label, solver in solvers.items()}
    times = compare(candidates, cold=True, samples=3, atol=allowed).measurements
    print(f"### {size:,} bootstrap refits\n\nAll agree on the growth to {allowed:.0e}.\n")
    print_table(
        ["Version", "Median", "IQR", "First call"],
        ([k, *median_and_iqr(m), format_time(m.first_call)] for k, m in times.items()),
    )
    gain = {label: m.median / times[JAX].median for label, m in times.items()}
    failures = np.count_nonzero(~np.asarray(refit(best.params, t, records).converged))
    return [
        Target("Refits that did not converge", int(failures), 0, "", at_most=True),
        Target("Against a loop over least_squares", gain[LOOP], 10),
        Target("simple_fit against that loop", times[LOOP].median / times[SIMPLE].median, 10),
        Target("Against a loop over least_squares", gain[LOOP], 50, required=False),
        Target("Against NumPy with a Jacobian by hand", gain[BY_HAND], 1, required=False),
    ]


def _residuals(name: str, problem: nist.Problem, params: Any) -> Any:
    return nist.MODELS[name](np, params, problem.x) - problem.y


def accuracy(lecture: SimpleNamespace, files: list[Path]) -> list[Target]:
    rows = []
    right = np.zeros(3, int)  # ours, SciPy's defaults, SciPy tuned
    false_claims = 0
    for path in files:
        problem, model = nist.read(path), partial(nist.MODELS[path.stem], jnp)
        fit = jax.jit(partial(lecture.fit, model))
        residuals = partial(_residuals, path.stem, problem)
        for number, start in enumerate(problem.starts, 1):
            *ours, converged = fit(start, problem.x, problem.y)
            peers = [with_scipy.fit(residuals, start, tuned) for tuned in (False, True)]
            scores = [
                (nist.digits(params, problem.params), nist.digits(errors, problem.standard_errors))
                for params, errors in [ours, *peers]
            ]
            passed = [params >= 6 and errors >= 3 for params, errors in scores]
            false_claims += bool(converged) and not passed[0]
            right += [passed[0] and bool(converged), *passed[1:]]
            cells = [f"{params:.1f}, {errors:.1f}" for params, errors in scores]
            rows.append([f"{path.stem}, start {number}", str(bool(converged)), *cells])
    print("### NIST's problems: correct digits in the parameters, and in their standard errors\n")
    print_table(
        ["Problem", "Converged", "fit", "SciPy's defaults", "SciPy tuned"],
        [*rows, ["Fits with six and three", "", *map(str, right)]],
    )
    return [
        Target("NIST fits that are right", right[0], 28, ""),
        Target("NIST fits that are wrong, but converged", false_claims, 0, "", at_most=True),
    ]


def nist_files() -> list[Path]:
    if not (folder := os.environ.get("NIST_DIR")):
        return []
    files = [Path(folder, f"{name}.dat") for name in nist.MODELS]
    if absent := [path.name for path in files if not path.is_file()]:
        sys.exit(f"NIST_DIR is {folder}, which lacks {', '.join(absent)}.")
    return files


def main(tiny: bool) -> None:
    files = nist_files()
    lecture = load("fitting")
    print_heading("Fitting a curve")
    targets = bootstrap(lecture, 5 if tiny else 1000)
    if files:
        targets += accuracy(lecture, files[:1] if tiny else files)
    else:
        print("Skipped NIST's problems: set NIST_DIR to a folder of their .dat files.\n")
    if not tiny:
        judge(targets)
