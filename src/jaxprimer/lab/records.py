"""What measuring yields: raw figures and nothing else. Times are seconds per call.

record_methods.py supplies each `ClassVar`, as a property, and the way that a record shows itself.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from jaxprimer.lab.words import plural


@dataclass(frozen=True)
class Within:
    """The range that pydantic allows on reading. A notebook may lack it, so it is not imported."""

    ge: float
    le: float

    def __get_pydantic_core_schema__(self, kind: type, schema_of: Any) -> Any:
        return schema_of(kind) | vars(self)


Count = Annotated[int, Within(0, 2**62)]
Positive = Annotated[float, Within(1e-30, 1e30)]
Tolerance = Annotated[float, Within(0, 1.7e308)]


@dataclass(frozen=True)
class Hardware:
    backend: str
    devices: tuple[str, ...]
    cpu: str
    cores: Count
    memory_bytes: Count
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

    first_call: Positive
    samples: tuple[Positive, ...]
    turns: tuple[Count, ...]  # how many of the samples each turn took
    calls: Count  # warm ones
    cold: bool  # the first call could reuse nothing that JAX had compiled
    compilations: Count  # by JAX, during the first call
    numba_compiled: bool | None  # during the first call; None if that was not watched
    warm_compilations: Count
    dtype: str  # of the result
    device: str  # the kinds that hold the result, or "host"
    returns_nothing: bool
    returns_function: bool
    folded: bool  # a program took no input, so XLA may have done its work while compiling
    warnings: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        if not self.samples or 0 in self.turns or sum(self.turns) != len(self.samples):
            raise ValueError("it has no samples, or its turns do not add up to them")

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
    rtol: Tolerance | None
    atol: Tolerance | None
    doubt: str | None  # why the check cannot say that they agree
    notes: tuple[str, ...]  # other cautions, which the figures would not show
    warnings: ClassVar[tuple[str, ...]]
    fastest: ClassVar[str | None]

    def __post_init__(self) -> None:
        if not self.measurements:
            raise ValueError("it has no measurements")


@dataclass(frozen=True, kw_only=True)
class Sweep(Record):
    """The same comparison at several sizes."""

    xlabel: str
    sizes: tuple[Annotated[int, Within(1, 10**30)] | Positive, ...]
    comparisons: tuple[Comparison, ...]
    warnings: ClassVar[tuple[str, ...]]
    crossovers: ClassVar[list[Any]]

    def __post_init__(self) -> None:
        labels = {tuple(c.measurements) for c in self.comparisons}
        if len(labels) != 1 or not 2 <= len(self.sizes) == len(self.comparisons):
            raise ValueError("it needs one comparison per size, each with the same labels")

    @property
    def medians(self) -> dict[str, list[float]]:
        """For each label, its median at each size."""
        labels = self.comparisons[0].measurements
        return {key: [c.measurements[key].median for c in self.comparisons] for key in labels}


@dataclass(frozen=True, kw_only=True)
class MemoryUse(Record):
    """How far memory rose during a warm call of each function, in bytes."""

    host: dict[str, Count]
    device: dict[str, Count]  # empty without an accelerator
    warnings: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.host or (self.device and self.device.keys() != self.host.keys()):
            raise ValueError("it needs a figure for each label")
