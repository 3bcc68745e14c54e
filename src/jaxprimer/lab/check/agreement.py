"""Check that the candidates in a comparison computed the same thing.

Each entry may be out by `atol + rtol * abs(entry)`, as in NumPy. By default, rtol depends on the
float's width and atol is the rounding error to expect around zero. A wider gap is an error, with
one exception: by default, a gap that is small beside its array's largest entry could be rounding
or a fault. That is a doubt, and leaves the race without a winner. So are results that are mostly
NaN or hold nothing finite, and tables whose values match although their labels do not.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from jaxprimer.lab.check.leaves import PYTHON_FLOAT, float_width
from jaxprimer.lab.check.snapshots import Snapshot, Values, split_like

# By float width. 32 bits leaves room for a GPU's reduced-precision matrix products.
TOLERANCE = {64: 1e-8, 32: 1e-3, 16: 5e-2}
ROUNDING = {64: 1e-13, 32: 1e-5, 16: 1e-2}  # around a true zero, as a share of a typical entry
NUMPY_RTOL, NUMPY_ATOL = 1e-5, 1e-8  # beside a given tolerance, the other is never looser than this
UNDERFLOW = {64: 2.3e-308, 32: 1.2e-38, 16: 6.2e-5}

DIFFERENT = (
    "Timing them would compare different computations. Pass rtol=... if they are approximations, "
    "atol=... if values this small count as zero, or check=False if they are meant to differ, as "
    "random draws are."
)
DRIFTED = (
    "A candidate may be changing its input, so that later calls do another job. Give each call a "
    "copy, or pass check=False if the answer is meant to change."
)


class _Disagreement(Exception):
    pass


def check_agreement(
    results: Mapping[str, Snapshot],
    rtol: float | None = None,
    atol: float | None = None,
    advice: str = DIFFERENT,
) -> str | None:
    """Raise ValueError if two results differ. Return a caution if their agreement is in doubt."""
    doubts = []
    for (one, first), (other, second) in combinations(results.items(), 2):
        pair = _Pair(split_like(first, second), split_like(second, first), rtol, atol)
        names = f"{one[0].upper()}{one[1:]} and {other}"
        try:
            doubts += [f"{names} may not agree: {text}." for text in pair.doubts()]
        except _Disagreement as problem:
            raise ValueError(f"{names} do not agree: {problem}. {advice}") from None
    if len(results) > 1 and not _holds_an_answer(next(iter(results.values()))):
        return (
            "The results are mostly NaN, or hold no finite value, so there was little to compare. "
            "Return the answer, or pass check=False."
        )
    return doubts[0] if doubts else None


def _holds_an_answer(result: Snapshot) -> bool:
    arrays = [leaf for leaf in result.values() if isinstance(leaf, Values) and 0 not in leaf.shape]
    if floats := [leaf for leaf in arrays if float_width(leaf.data.dtype)]:
        # Neither a count of iterations nor a setting redeems a solution that is NaN.
        missing = sum(int(np.isnan(leaf.data).sum()) for leaf in floats)
        return 2 * missing <= sum(math.prod(leaf.shape) for leaf in floats) and any(
            leaf.stored is not None or np.isfinite(leaf.data).any() for leaf in floats
        )
    others = (leaf for leaf in result.values() if not isinstance(leaf, Values))
    return bool(arrays) or any(leaf not in (None, (), {}) and not callable(leaf) for leaf in others)


@dataclass
class _Pair:
    first: Snapshot
    second: Snapshot
    rtol: float | None
    atol: float | None

    def doubts(self) -> Iterator[str]:
        if unmatched := sorted(self.first.keys() ^ self.second.keys()):
            raise _Disagreement(f"their structures differ at {unmatched[0]}")
        for place, a in self.first.items():
            b = self.second[place]
            if isinstance(a, Values) and isinstance(b, Values):
                if doubt := self._arrays(place, a, b):
                    yield doubt
            elif isinstance(a, Values) or isinstance(b, Values) or a != b:
                raise _Disagreement(f"{place} is {_sketch(a)} and {_sketch(b)}")

    def _arrays(self, place: str, a: Values, b: Values) -> str | None:
        if a.shape != b.shape:
            raise _Disagreement(f"{place} has shapes {a.shape} and {b.shape}")
        if a.stored is not None and b.stored is not None:
            either = np.union1d(a.stored, b.stored)
            return self._entries(place, a.at(either), b.at(either))
        axes = list(zip(a.labels, b.labels, strict=True)) if a.labels and b.labels else []
        unlike = [(x, y) for x, y in axes if not x.equals(y)]
        if not unlike:
            return self._entries(place, a.dense(), b.dense())

        x, y = unlike[0]
        problem = f"the labels of {place} are {x[:5].tolist()} and {y[:5].tolist()}"
        if all(x.is_unique and y.is_unique and x.isin(y).all() for x, y in unlike):
            order = [range(len(x)) if x.equals(y) else y.get_indexer(x) for x, y in axes]
            try:
                return self._entries(place, a, replace(b, data=b.data[np.ix_(*order)]))
            except _Disagreement as by_label:
                problem = str(by_label)
        try:
            self._entries(place, a, b)
        except _Disagreement:
            raise _Disagreement(problem) from None
        return f"{problem}, although the values match by position"

    def _entries(self, place: str, a: Values, b: Values) -> str | None:
        x, y = a.data.ravel(), b.data.ravel()

        def entry(position: Any) -> str:
            return f"{place}{a.address(position)} is {x[position]!s:.60} and {y[position]!s:.60}"

        u, v, inexact = _floats(x, y)
        exact = np.flatnonzero(~inexact)
        p, q = x[exact], y[exact]
        unequal = exact[(p != q) & ((p == p) | (q == q))]  # a missing value equals another
        if unequal.size and x.dtype.kind in "iu" and y.dtype.kind in "iu":
            i, j = x[unequal].astype(float), y[unequal].astype(float)
            slack = (self.atol or 0) + (self.rtol or 0) * np.minimum(np.abs(i), np.abs(j))
            unequal = unequal[np.abs(i - j).clip(1) > slack]
        if unequal.size:
            raise _Disagreement(f"{entry(unequal[0])} ({unequal.size:,} of {x.size:,} differ)")

        if not (finite := np.isfinite(u) & np.isfinite(v)).all():
            if (odd := ~finite & (u != v) & ~(np.isnan(u) & np.isnan(v))).any():
                raise _Disagreement(f"{entry(odd.argmax())}: a NaN or infinity on one side only")
            u, v = np.where(finite, u, 0), np.where(finite, v, 0)
        with np.errstate(over="ignore"):
            gap = np.abs(u - v)
        width = max(16, min(a.width or 64, b.width or 64, 64))
        rtol, underflow = TOLERANCE[width], UNDERFLOW[width]
        if self.atol is not None:
            rtol, underflow = min(rtol, NUMPY_RTOL), 0
        rtol = rtol if self.rtol is None else self.rtol
        size = np.minimum(np.abs(u), np.abs(v))  # so that the order of the two cannot matter
        suspects = np.flatnonzero(gap > rtol * size + underflow)
        if not suspects.size:
            return None
        excess = gap[suspects].astype(float) - rtol * size[suspects].astype(float)
        worst = entry(suspects[excess.argmax()])
        if self.rtol is not None or self.atol is not None:
            atol = min(self._rounding(width), NUMPY_ATOL) if self.atol is None else self.atol
            if excess.max() > atol:
                raise _Disagreement(f"{worst}, with rtol={rtol:g} and atol={atol:.2g}")
            return None

        rounding, largest = self._rounding(width), float(np.maximum(size, gap).max())
        unlike = gap.max() > rtol * largest  # the whole array is wrong, or else it is all zeros
        if unlike and largest > rounding:
            raise _Disagreement(entry(gap.argmax()))
        # Large neighbours alone do not excuse a gap that a reader would see, such as 1 against -1,
        # and least of all in a lone number, which has no pattern of noise to show.
        excused = min(rounding / 10 if unlike else rounding, rtol if gap.size > 1 else rtol / 100)
        if excess.max() > max(excused, _noise(gap, size, suspects)):
            return f"{worst}. If a gap so small does not matter, pass atol"
        return None

    def _rounding(self, width: int) -> float:
        """The error to expect in an entry that should be zero."""
        sizes, matched = self._magnitudes
        if not sizes.size:
            return 0
        # Distinct values, so that a placeholder such as -1e10 counts once however often it is used.
        typical = float(np.quantile(np.unique(sizes), 0.5, method="lower"))
        # In a result that is mostly zeros, as an identity matrix is, that median is itself
        # rounding error. The smallest entry on which both sides agree then sets the scale.
        real = matched[matched > ROUNDING[width] * min(1, matched.max(initial=0))]
        if real.size >= min(2, sizes.size / 4):
            typical = max(typical, min(1, float(real.min())))
        return ROUNDING[width] * typical

    @cached_property
    def _magnitudes(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of every finite, non-zero float in the results, and of the ones that match."""
        sizes, matched = [np.empty(0)], [np.empty(0)]
        for place, a in self.first.items():
            b = self.second[place]
            if isinstance(a, Values) and isinstance(b, Values):
                other = b if a.data.shape == b.data.shape else a
                u, v, _ = _floats(a.data.ravel(), other.data.ravel())
                size = np.maximum(np.abs(u), np.abs(v))
                usable = np.isfinite(size) & (size > 0)
                sizes.append(size[usable])
                matched.append(size[usable & np.isclose(u, v, rtol=1e-3, atol=0)])
        return np.concatenate(sizes), np.concatenate(matched)


def _noise(gap: np.ndarray, size: np.ndarray, suspects: np.ndarray) -> float:
    """A long sum's rounding touches every entry alike, so the entries that agree show its size."""
    agreeing = np.delete(np.stack([gap, size]), suspects, axis=1)
    gap, size = agreeing[:, agreeing[1] > 0]
    if gap.size < suspects.size:
        return 0
    typical = np.quantile(np.unique(size), 0.5, method="lower")
    return 10 * float(np.mean(gap / size)) * float(typical)


def _floats(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both arrays as floats, and where that applies. Other entries are zero: they must be equal."""
    if object in (x.dtype, y.dtype):
        pairs = zip(x.tolist(), y.tolist(), strict=True)
        inexact = np.array([_are_floats(p, q) for p, q in pairs], bool)
        u, v = np.zeros((2, x.size))
        u[inexact], v[inexact] = x[inexact], y[inexact]
        return u, v, inexact
    if not (float_width(x.dtype) or float_width(y.dtype)):
        return np.zeros(0), np.zeros(0), np.zeros(x.size, bool)
    wide = np.result_type(*(z.dtype if z.dtype.kind in "fc" else float for z in (x, y)), "f4")
    return x.astype(wide, copy=False), y.astype(wide, copy=False), np.ones(x.size, bool)


def _are_floats(p: Any, q: Any) -> bool:
    numbers = isinstance(p, Real) and isinstance(q, Real)
    return numbers and any(isinstance(z, float | np.floating) for z in (p, q))


def _sketch(leaf: Any) -> str:
    if isinstance(leaf, Values):
        return f"an array of shape {leaf.shape}" if leaf.shape else str(leaf.data)
    return f"{leaf!r:.60}"


def width_warning(dtypes: Mapping[str, Mapping[str, Any]]) -> str | None:
    """A sentence, if the candidates return floats of different widths."""
    widths = {
        label: floats
        for label, found in dtypes.items()
        if (floats := {place: bits for place, t in found.items() if (bits := float_width(t))})
    }

    def differ(one: str, other: str) -> bool:
        a, b = widths[one], widths[other]
        if shared := a.keys() & b.keys():
            return any(a[place] != b[place] for place in shared)
        plain = any(t is PYTHON_FLOAT for label in (one, other) for t in dtypes[label].values())
        return not plain and set(a.values()).isdisjoint(b.values())

    if not any(differ(*pair) for pair in combinations(widths, 2)):
        return None
    listed = ", ".join(
        f"{label} {'/'.join(map(str, sorted(set(found.values()))))}-bit"
        for label, found in widths.items()
    )
    return f"Float widths differ ({listed}), so part of any gap is precision."
