"""What measuring yields: raw figures and nothing else. Times are seconds per call.

methods.py supplies each `ClassVar`, as a property, and the way that a record shows itself.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from jaxprimer.lab.words import plural


@dataclass(frozen=True)
class Hardware:
    backend: str
    devices: tuple[str, ...]
    cpu: str
    cores: int
    memory_bytes: int
    system: str
    versions: dict[str, str]
    date: str
    commit: str | None

    @property
    def label(self) -> str:
        """The machine in a few words, accelerators first."""
        host = f"{self.cpu}, {plural(self.cores, 'core')}"
        if self.backend == "cpu":
            return f"CPU: {host}"
        kinds = [kind if n == 1 else f"{n} × {kind}" for kind, n in Counter(self.devices).items()]
        return f"{self.backend.upper()}: {', '.join(kinds)} (host: {host})"

    @property
    def stamp(self) -> str:
        """The versions that bear most on a timing, and the date."""
        shown = [f"{p} {self.versions[p]}" for p in ("jax", "numpy") if p in self.versions]
        return ", ".join([*shown, self.date])


@dataclass(frozen=True, kw_only=True)
class Record:
    hardware: Hardware
    name: str | None = None
    title: str | None = None


@dataclass(frozen=True, kw_only=True)
class Measurement(Record):
    """Times of one function."""

    first_call: float
    samples: tuple[float, ...]
    turns: tuple[int, ...]  # how many of the samples each turn took
    calls: int  # warm ones
    cold: bool  # the first call could reuse nothing that JAX had compiled
    compilations: int  # by JAX, during the first call
    numba_compiled: bool | None  # during the first call; None if that was not watched
    warm_compilations: int
    dtype: str  # of the result
    device: str  # the kinds that hold the result, or "host"
    returns_nothing: bool
    returns_function: bool
    folded: bool  # a program took no input, so XLA may have done its work while compiling
    warnings: ClassVar[tuple[str, ...]]

    @property
    def median(self) -> float:
        return float(np.median(self.samples))

    @property
    def quartiles(self) -> tuple[float, float]:
        lower, upper = np.percentile(self.samples, [25, 75])
        return float(lower), float(upper)

    @property
    def iqr(self) -> float:
        lower, upper = self.quartiles
        return upper - lower


@dataclass(frozen=True, kw_only=True)
class Comparison(Record):
    """Times of several functions that were run in turn."""

    measurements: dict[str, Measurement]
    ranked: bool  # False when they do different jobs
    expect: str | None  # the predicted winner
    checked: bool  # their results were compared
    rtol: float | None
    atol: float | None
    doubt: str | None  # why the check cannot say that they agree
    notes: tuple[str, ...]  # other cautions, which the figures would not show
    warnings: ClassVar[tuple[str, ...]]
    fastest: ClassVar[str | None]


@dataclass(frozen=True, kw_only=True)
class Sweep(Record):
    """The same comparison at several sizes."""

    xlabel: str
    sizes: tuple[float, ...]
    comparisons: tuple[Comparison, ...]
    warnings: ClassVar[tuple[str, ...]]
    crossovers: ClassVar[list[Any]]

    @property
    def medians(self) -> dict[str, list[float]]:
        """For each label, its median at each size."""
        labels = self.comparisons[0].measurements
        return {key: [c.measurements[key].median for c in self.comparisons] for key in labels}


@dataclass(frozen=True, kw_only=True)
class MemoryUse(Record):
    """How far memory rose during a warm call of each function, in bytes."""

    host: dict[str, int]
    device: dict[str, int]  # empty without an accelerator
    warnings: tuple[str, ...]
