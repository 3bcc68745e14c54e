"""Time one function, several, or several over a range of sizes."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from jaxprimer.lab.check.agreement import DRIFTED, check_agreement, width_warning
from jaxprimer.lab.check.cautions import UNCALLED
from jaxprimer.lab.check.snapshots import Snapshot, snapshot
from jaxprimer.lab.measure.machine import hardware
from jaxprimer.lab.measure.stopwatch import Function, Stopwatch, alternate, settle
from jaxprimer.lab.records import Comparison, Measurement, Sweep


def measure(
    function: Function,
    *,
    name: str | None = None,
    title: str | None = None,
    budget: float = 0.25,
    cold: bool = False,
    samples: int | None = None,
) -> Measurement:
    """Time a function of no arguments, such as `lambda: f(x)`, waiting for its result.

    The first call is reported apart, and with `cold=True` it includes JAX's compilation. Warm calls
    are then sampled for about `budget` seconds, or exactly `samples` times.
    """
    check_functions({"The first argument": function})
    check_names(name, title)
    _check_effort(budget, samples)
    machine = hardware()  # also starts JAX, which is no part of the first call
    watch = Stopwatch(function, "the function being timed", machine)
    watch.start(bool(cold))
    alternate({"": watch}, budget, samples)
    return watch.measurement(name=name, title=title)


def compare(
    candidates: Mapping[str, Function],
    *,
    name: str | None = None,
    title: str | None = None,
    expect: str | None = None,
    check: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    rank: bool = True,
    budget: float = 0.25,
    cold: bool = False,
    samples: int | None = None,
) -> Comparison:
    """Time labelled functions in turn, for about `budget` seconds each, or `samples` times.

    Their first and last results are compared entry by entry, unless `check=False`; `rtol` and
    `atol` are those of `numpy.allclose`. `expect` names the label that you predict to be fastest,
    and `rank=False` names no winner, for functions that do different jobs. With `cold=True`, each
    first call includes JAX's compilation, and the box says how many calls repay it.
    """
    check_functions(candidates)
    check_names(name, title)
    _check_effort(budget, samples)
    rtol, atol = _tolerance("rtol", rtol), _tolerance("atol", atol)
    if expect is not None and expect not in candidates:
        raise ValueError(f"expect={expect!r} is not one of the labels {list(candidates)}.")
    if expect is not None and not rank:
        raise ValueError("expect names a winner, so it cannot go with rank=False.")

    machine = hardware()
    watches = {label: Stopwatch(f, repr(label), machine) for label, f in candidates.items()}
    agreed, doubt = _first_calls(watches, bool(cold), check, rtol, atol)
    alternate(watches, budget, samples, rank)
    if agreed is not None:
        later = _last_calls(watches, agreed, budget, rtol, atol)
        doubt = doubt or later
    precision = width_warning({label: watch.dtypes for label, watch in watches.items()})
    return Comparison(
        name=name,
        title=title,
        hardware=machine,
        measurements={label: watch.measurement(title=label) for label, watch in watches.items()},
        ranked=bool(rank),
        expect=expect,
        checked=bool(check),
        rtol=rtol,
        atol=atol,
        doubt=doubt,
        notes=(precision,) if precision else (),
    )


def _first_calls(
    watches: Mapping[str, Stopwatch],
    cold: bool,
    check: bool,
    rtol: float | None,
    atol: float | None,
) -> tuple[Snapshot | None, str | None]:
    """Make each first call. Return the result if they were compared, and any doubt about it."""
    results = {}
    for label, watch in watches.items():
        settle()
        result = watch.start(cold)
        if check and len(watches) > 1:
            results[repr(label)] = snapshot(result)
        del result
    try:
        doubt = check_agreement(results, rtol, atol)
    except ValueError:
        for label, watch in watches.items():
            if watch.first["returns_function"]:
                raise ValueError(f"The results do not agree. {label}: {UNCALLED}") from None
        raise
    for watch in list(watches.values())[:-1]:
        if cold and watch.first["compilations"]:  # a later candidate's clearing took its programs
            watch.call()
    return next(iter(results.values()), None), doubt


def _last_calls(
    watches: Mapping[str, Stopwatch],
    agreed: Snapshot,
    budget: float,
    rtol: float | None,
    atol: float | None,
) -> str | None:
    """Check that each candidate still gives the answer on which the first calls agreed."""
    doubts = []
    for label, watch in watches.items():
        # Twice where that is cheap, since a change of sign or of order undoes itself.
        for _ in range(2 if watch.samples[-1] < budget else 1):
            pair = {
                "the first calls": agreed,
                f"the last call of {label!r}": snapshot(watch.call()),
            }
            doubts.append(check_agreement(pair, rtol, atol, DRIFTED))
    return next(filter(None, doubts), None)


def sweep(
    candidates_for: Callable[[Any], Mapping[str, Function]],
    sizes: Iterable[float],
    *,
    name: str | None = None,
    title: str | None = None,
    xlabel: str = "Size",
    check: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    rank: bool = True,
    budget: float = 0.05,
) -> Sweep:
    """Run `compare(candidates_for(size))` at each size, and find where the lead changes."""
    check_names(name, title, xlabel)
    if not callable(candidates_for):
        raise TypeError("sweep needs a function that takes a size and returns {label: function}.")
    values = list(sizes)
    for size in values:
        _check_positive("Each size", size)
    points = tuple(int(size) if isinstance(size, Integral) else float(size) for size in values)
    if len(points) < 2 or list(points) != sorted(set(points)):
        raise ValueError(f"sweep needs two or more sizes in increasing order, not {points}.")

    comparisons: list[Comparison] = []
    for size in points:
        try:
            comparison = compare(
                candidates_for(size), check=check, rtol=rtol, atol=atol, rank=rank, budget=budget
            )
        except ValueError as error:
            error.add_note(f"This happened at size {size}.")
            raise
        if comparisons and list(comparison.measurements) != list(comparisons[0].measurements):
            raise ValueError(f"The labels at size {size} differ from those at size {points[0]}.")
        comparisons.append(comparison)
    return Sweep(
        name=name,
        title=title,
        hardware=comparisons[0].hardware,
        xlabel=xlabel,
        sizes=points,
        comparisons=tuple(comparisons),
    )


def check_functions(candidates: Mapping[str, Function]) -> None:
    if not isinstance(candidates, Mapping):
        raise TypeError(f"Expected a dict of label: function, not {type(candidates).__name__}.")
    if not candidates:
        raise ValueError("There are no candidates to measure.")
    for label, function in candidates.items():
        if not isinstance(label, str) or not label.strip():
            raise TypeError(f"Each label must be a non-empty string, not {label!r}.")
        if not callable(function):
            raise TypeError(
                f"{label} must be a function, not {type(function).__name__}: "
                "write `lambda: f(x)` in place of `f(x)`."
            )


def check_names(*names: str | None) -> None:
    for name in names:
        if name is not None and (not isinstance(name, str) or not name.strip()):
            raise TypeError(f"A name or title must be a non-empty string, not {name!r}.")


def _tolerance(option: str, value: Any) -> float | None:
    if value is None:
        return None
    number = isinstance(value, Real) or getattr(value, "shape", None) == ()
    if not number or not 0 <= value < math.inf:
        raise ValueError(f"{option} must be a finite number, zero or more, not {value!r}.")
    return float(value)


def _check_effort(budget: float, samples: Any) -> None:
    _check_positive("budget", budget)
    whole = isinstance(samples, Integral) and not isinstance(samples, bool)
    if samples is not None and not (whole and samples >= 1):
        raise ValueError(f"samples must be a whole number, 1 or more, not {samples!r}.")


def _check_positive(what: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{what} must be a positive number, not {value!r}.")
