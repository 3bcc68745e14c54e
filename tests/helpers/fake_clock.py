import itertools
from types import SimpleNamespace

import pytest

from jaxprimer.lab.measure import stopwatch


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to, so that no test depends on the machine's speed."""
    state = SimpleNamespace(now=0.0)

    def takes(*durations):
        remaining = itertools.chain(durations, itertools.repeat(durations[-1]))

        def function():
            state.now += next(remaining)
            return 1

        return function

    fake = SimpleNamespace(perf_counter=lambda: state.now, process_time=lambda: 0, sleep=float)
    monkeypatch.setattr(stopwatch, "time", fake)
    return takes
