"""The stopwatch: call functions, wait for their results, and collect samples."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from jaxprimer.lab.check import ratios
from jaxprimer.lab.check.leaves import Leaf, dtypes, held_on, jax_arrays
from jaxprimer.lab.measure import runtime
from jaxprimer.lab.records import Hardware, Measurement

FEWEST_ROUNDS, USUAL_ROUNDS, MOST_ROUNDS = 5, 10, 60
SAMPLES_PER_TURN = 3  # at most
OVERTIME = 6  # budgets that an open verdict may add

Function = Callable[[], Any]


@dataclass
class Stopwatch:
    """Collects the samples of one function."""

    function: Function
    label: str
    machine: Hardware
    first: dict[str, Any] = field(default_factory=dict)  # what the first call showed
    dtypes: dict[str, Any] = field(default_factory=dict)
    warm_compilations: int = 0
    calls: int = 0
    samples: list[float] = field(default_factory=list)
    turns: list[int] = field(default_factory=list)
    _made: int = 0  # calls of any kind
    # Where the last search found arrays. Before any search, we guess that the result is one.
    _arrays: list[Leaf] = field(default_factory=lambda: [Leaf("result", (), None)])
    _irregular: bool = False  # results differ in layout, so each must be searched

    def start(self, cold: bool = False) -> Any:
        """Time the first call and return its result."""
        import jax

        for array in jax.live_arrays():  # making the inputs is no part of the call
            with suppress(Exception):  # nor is another computation's failure
                array.block_until_ready()
        with (
            runtime.nothing_compiled() if cold else nullcontext(),
            runtime.new_programs() as new,
            runtime.count_compilations() as compiled,
            runtime.watch_numba() as numba_compiled,
            self._blamed(),
        ):
            seconds, result = self._call(search=True)
        self._irregular = False
        self.dtypes = dtypes(result)
        self.first = {
            "first_call": _trim(seconds),
            "cold": cold,
            "compilations": compiled.count,
            "numba_compiled": numba_compiled(),
            "dtype": ", ".join(sorted({str(dtype) for dtype in self.dtypes.values()})),
            "device": ", ".join(sorted(held_on(result))) or "host",
            "folded": runtime.folded(self.function, new),
            "returns_nothing": result is None,
            "returns_function": callable(result) and not self.dtypes,
        }
        return result

    def call(self) -> Any:
        """Make a call that is not timed, and wait for its result."""
        with self._blamed():
            return self._call(search=True)[1]

    def take_turn(self, seconds: float, most: int = SAMPLES_PER_TURN) -> None:
        """Add at least one sample. Short calls are batched: a sample is their mean."""
        began, before = time.perf_counter(), len(self.samples)
        with runtime.count_compilations() as compiled, self._blamed():
            for _ in range(most):
                batch_end = time.perf_counter() + seconds / most
                total, calls = 0.0, 0
                while not calls or time.perf_counter() < batch_end:
                    taken, result = self._call(search=not calls or self._irregular)
                    # A function that returns less frees the rest on the clock, so this counts too.
                    freeing = time.perf_counter()
                    del result
                    total += taken + time.perf_counter() - freeing
                    calls += 1
                self.samples.append(_trim(total / calls))
                self.calls += calls
                if time.perf_counter() - began >= seconds:
                    break
        self.turns.append(len(self.samples) - before)
        self.warm_compilations += compiled.count

    def _call(self, search: bool) -> tuple[float, Any]:
        """The clock stops when the last array is ready, and not when it has been found.

        JAX goes on computing during a search, so its time cannot simply be subtracted. Instead we
        go straight to where the arrays were last time, and search afterwards.
        """
        function, clock = self.function, time.perf_counter
        self._made += 1
        start = clock()
        result = function()
        end, awaited = clock(), set()
        try:
            for number, leaf in enumerate(self._arrays):
                array = result
                for step in leaf.steps:
                    array = step(array)
                if not number or not _known_ready(array):
                    array.block_until_ready()
                    end = clock()
                awaited.add(leaf.place)
        except Exception:  # a different layout; if the computation failed, the search raises too
            search = True
        if search:
            found = jax_arrays(result)
            for leaf in found:
                late = leaf.place not in awaited and not _known_ready(leaf.value)
                leaf.value.block_until_ready()
                if late:
                    end = clock()
            self._irregular |= [a.place for a in found] != [a.place for a in self._arrays]
            self._arrays = [leaf._replace(value=None) for leaf in found]
        return end - start, result

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Say which function failed and when, and keep the error's type for those who catch it."""
        try:
            yield
        except Exception as error:
            advice = f"This came from {self.label}, in call {self._made} of the timer's."
            if "been deleted" in str(error):
                advice += (
                    " An input was donated to an earlier call. Give each call a copy, "
                    "as in `lambda: f(x.copy())`, or feed each result back in."
                )
            elif self._made > 1:
                advice += (
                    " The first call worked, so the function may be using up or changing its "
                    "input. Give each call a fresh one."
                )
            if error.args == (str(error),):  # Colab's IPython does not show notes
                error.args = (f"{error}\n{advice}",)
            else:
                error.add_note(advice)
            raise

    def measurement(self, **about: Any) -> Measurement:
        return Measurement(
            hardware=self.machine,
            samples=tuple(self.samples),
            turns=tuple(self.turns),
            calls=self.calls,
            warm_compilations=self.warm_compilations,
            **self.first,
            **about,
        )


def _known_ready(array: Any) -> bool:
    return hasattr(array, "is_ready") and array.is_ready()  # an array of random keys cannot say


def alternate(
    watches: Mapping[str, Stopwatch], budget: float, samples: int | None, ranked: bool = True
) -> None:
    """Give the candidates turns, so that a drift in the machine's speed hits them all."""

    def play(labels: list[str]) -> None:
        for label in labels:
            if len(watches) > 1:
                settle()
            watches[label].take_turn(budget / USUAL_ROUNDS, 1 if samples else SAMPLES_PER_TURN)

    playing, began, allowance = list(watches), time.perf_counter(), budget * len(watches)
    for rounds in range(1, (samples or USUAL_ROUNDS) + 1):
        play(playing)
        if not samples and rounds >= FEWEST_ROUNDS and time.perf_counter() - began >= allowance:
            break
    if samples:
        return

    now = time.perf_counter()
    deadline = now + max(now - began, OVERTIME * allowance)
    for _ in range(MOST_ROUNDS - rounds):
        wanted = ratios.undecided({k: watch.measurement() for k, watch in watches.items()}, ranked)
        # One that has sat out a round stays out, since turns are paired by their number.
        playing = [label for label in playing if label in wanted]
        if not playing or time.perf_counter() >= deadline:
            return
        play(playing)


def settle(pause: float = 0.005, patience: int = 30) -> None:
    """Wait for BLAS and OpenMP threads, which spin after a call and would take cores."""
    for _ in range(patience):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 4:
            return


def _trim(seconds: float) -> float:
    # Four digits keep recordings small. A coarse clock can read zero, and ratios divide by this.
    return float(f"{max(seconds, 1e-9):.4g}")
