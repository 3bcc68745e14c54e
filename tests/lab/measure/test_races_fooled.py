"""Inputs that could fool the timer. No test here depends on how fast the machine is."""

import functools
import os
import platform
import subprocess
import sys
import textwrap
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numba
import numpy as np
import pytest
from made_up import MACHINE

from jaxprimer import compare, measure, peak_memory, sweep
from jaxprimer.lab.check import leaves
from jaxprimer.lab.measure import memory, stopwatch

quickly = functools.partial(compare, budget=0.001, samples=2)


def test_a_candidate_that_changes_its_input_draws_a_caution(clock):
    guess = np.zeros(3)

    def overwrites():
        clock(0.001 if guess.any() else 0.8)()
        guess[:] = 1
        return 1

    c = compare({"in place": overwrites, "fresh": clock(0.8)})
    (caution,) = c.warnings
    assert caution.startswith("in place: The first call took 800× as long")
    assert "changed input or a cached answer" in caution and "repays" not in repr(c)


@pytest.mark.parametrize("compiler", [jax.jit, numba.njit])
def test_a_first_call_that_compiles_draws_none(clock, compiler):
    f, tick = compiler(lambda x: x + 1), clock(1.0, 0.001)
    rows = {"plain": lambda: clock(0.1)() + 1.0, "compiled": lambda: tick() and f(1.0)}
    c = compare(rows, cold=True)
    assert not [caution for caution in c.warnings if "less work" in caution]
    assert "repays its start-up after 11 calls" in repr(c)


def least_squares():
    import optimistix as optx

    solver = optx.LevenbergMarquardt(1e-4, 1e-4)
    return optx.least_squares(lambda y, _: y**2 - 2, solver, jnp.ones(2))


@pytest.mark.parametrize("make", [lambda: [jnp.ones(3) for _ in range(30)], least_squares])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_search_for_arrays_is_off_the_clock(clock, monkeypatch, make):
    result, work, search = jax.block_until_ready(make()), clock(0.001), clock(0.01)
    monkeypatch.setattr(stopwatch, "jax_arrays", lambda r: search() and leaves.jax_arrays(r))
    c = compare(
        {
            "timer waits": lambda: work() and result,
            "we wait": lambda: work() and jax.block_until_ready(result),
        }
    )
    assert {(m.first_call, m.median) for m in c.measurements.values()} == {(0.001, 0.001)}
    assert "too close to call" in repr(c) and "Results agree" in repr(c) and not c.warnings


def test_a_python_float_beside_arrays_is_no_difference_in_precision():
    x = jnp.ones(3, jnp.float32)
    assert not quickly({"a": lambda: {"x": x, "tol": 1e-6}, "b": lambda: x}, check=False).notes
    assert not quickly({"a": lambda: [x, x], "b": lambda: 0.0}, check=False).notes
    assert quickly({"a": lambda: 1.0, "b": lambda: x[0]}).notes
    assert quickly({"a": lambda: [1.0, 1.0, 1.0], "b": lambda: x}).notes


def test_start_up_is_measured_when_cold_and_otherwise_said_not_to_be():
    f, x = jax.jit(lambda x: x * 7), jnp.ones(3)
    f(x)
    twice = {"a": lambda: f(x), "b": lambda: f(x)}
    assert "Start-up was not measured" in repr(quickly(twice))
    assert "Start-up was not measured" in repr(measure(twice["a"], samples=1))
    cold = quickly(twice, cold=True)
    assert [(m.compilations, m.warm_compilations) for m in cold.measurements.values()] == [
        (1, 0)
    ] * 2
    assert "not measured" not in repr(cold)
    assert measure(twice["a"], cold=True, samples=1).compilations == 1

    g = jax.jit(lambda x: 7 * x)
    assert "not measured for old:" in repr(quickly({"new": lambda: g(x), "old": lambda: f(x)}))


@pytest.mark.parametrize("n", [1, 2, 7, 40])
def test_samples_is_exact(clock, n):
    c = compare({"slow": clock(1.0), "quick": clock(0.001)}, samples=n)
    assert [len(m.samples) for m in c.measurements.values()] == [n, n]
    assert c.measurements["slow"].calls == n and c.fastest == "quick"
    assert len(measure(clock(1.0), samples=n).samples) == n


def test_an_open_verdict_gets_more_samples_within_a_bound(clock):
    disturbed = clock(0.06, 0.06, 0.6, 0.02, 0.06, 0.06)
    c = compare({"a": clock(0.03), "b": disturbed, "far behind": clock(1.0)}, budget=0.2)
    assert c.fastest == "a" and not c.warnings
    assert [len(m.turns) > 5 for m in c.measurements.values()] == [True, True, False]

    wild = compare({"a": clock(0.1), "b": clock(0.1, *[0.03, 0.3] * 50)})
    assert "too noisy to call" in repr(wild) and wild.warnings[0].startswith("Noisy")
    assert 5 < len(wild.measurements["a"].turns) < 30


def test_different_jobs_can_be_left_unranked(clock):
    jobs = {"copy": clock(0.01), "compute": clock(0.1)}
    c, s = compare(jobs, rank=False), sweep(lambda n: jobs, [1, 2], rank=False)
    assert c.fastest is None and not s.crossovers
    for text in repr(c), repr(s):
        assert "astest" not in text and "to call" not in text and "100 ms" in text


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
def test_reused_pages_do_not_hide_growth():
    with jax.default_device(jax.devices("cpu")[0]):
        x = jnp.linspace(0, 1, 2500, dtype=jnp.float32)
        table = jax.jit(lambda x: jnp.cos(x[:, None] * x))  # 25 MB, allocated by XLA's threads
        for _ in range(20):
            table(x).block_until_ready()
        figures = [peak_memory(lambda: table(x)).host["Call"] for _ in range(6)]
    assert figures == pytest.approx([25e6] * 6, rel=0.1)


def in_a_new_process(program, **environment):
    command = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
def test_measuring_memory_leaves_the_allocator_as_it_was():
    """A new process maps a large array afresh, and reuses it once one of that size was freed."""
    faults = in_a_new_process("""
        import ctypes, resource, numpy as np, jaxprimer
        ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # no huge pages, which would blur the count
        jaxprimer.peak_memory(lambda: 1.0)
        for _ in range(3):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            np.ones(3 * 10**6)
            print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    """)
    assert [int(count) > 1000 for count in faults] == [True, True, False]


@pytest.fixture
def holds(monkeypatch):
    """Make functions that hold so many bytes on a device, too briefly to be sampled."""
    statistics = {"bytes_in_use": 100, "peak_bytes_in_use": 100}
    monkeypatch.setattr(memory, "_device_bytes", statistics.get)
    monkeypatch.setattr(memory, "hardware", lambda: replace(MACHINE, backend="gpu"))

    def make(*amounts):
        def function(remaining=iter(amounts)):  # noqa: B008
            peak = max(statistics["peak_bytes_in_use"], 100 + next(remaining))
            statistics["peak_bytes_in_use"] = peak

        return function

    return make


def test_a_brief_peak_on_a_device_is_seen(holds):
    use = peak_memory({"NumPy": holds(0, 0), "a": holds(500, 500), "b": holds(800, 800)})
    assert use.device == {"NumPy": 0, "a": 500, "b": 800}
    (caution,) = use.warnings
    assert "estimate for a and b:" in caution


def test_a_warm_call_that_sets_a_peak_is_exact(holds):
    use = peak_memory(holds(800, 1400))
    assert (use.device["Call"], use.warnings) == (1400, ())


def test_below_an_earlier_peak_the_compilers_plan_stands_in(holds, monkeypatch):
    monkeypatch.setattr(memory, "held_on", lambda result: {"GPU"})
    f, x = jax.jit(lambda x: x[:, None] * x), jnp.ones(100, jnp.float32)
    assert peak_memory(lambda: f(x)).device["Call"] == 40_000


@pytest.mark.parametrize("wrap", [lambda k: k, lambda k: (jnp.ones(2), {"key": k})])
def test_a_result_may_hold_random_keys(wrap):
    key = jax.random.key(0)

    def split():
        return wrap(jax.random.split(key, 10))

    assert measure(split, samples=2).median > 0 and peak_memory(split).host
    assert "Results agree" in repr(quickly({"a": split, "b": split}))


@pytest.mark.parametrize("samples", [1, 2])
@pytest.mark.parametrize("change", [np.sqrt, np.negative])
def test_an_answer_that_drifts_after_the_first_call_is_an_error(clock, change, samples):
    x, copy, tick = np.array([4.0, 9.0]), np.array([4.0, 9.0]), clock(0.01)
    rows = {
        "pure": lambda: tick() and change(copy),
        "in place": lambda: tick() and change(x, out=x),
    }
    with pytest.raises(ValueError, match="last call of 'in place' do not agree.*changing its"):
        compare(rows, samples=samples)


@pytest.mark.parametrize("compiled_earlier", [False, True])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda: f(), lambda f: lambda: f() * 1])
def test_an_answer_worked_out_while_compiling_does_not_win(wrap, compiled_earlier):
    x = np.linspace(0, 1, 4, dtype=np.float32)
    constant = jax.jit(lambda: jnp.sum(jnp.array([0, 1 / 3, 2 / 3, 1], jnp.float32) ** 2))
    if compiled_earlier:
        constant()
    c = quickly({"NumPy": lambda: np.sum(x * x), "JAX": wrap(constant)})
    assert "no verdict" in repr(c) and "JAX: A compiled function took no input" in c.warnings[0]


def test_making_data_from_nothing_is_work():
    key = jax.random.key(0)
    draw, f = jax.jit(lambda: jax.random.normal(key, (999,))), jax.jit(jnp.sum)
    for job in draw, lambda: jnp.arange(99), lambda: jnp.zeros(99), lambda: f(jnp.arange(98)):
        assert not measure(job, samples=1, budget=0.001).folded


def test_a_cold_call_neither_reads_nor_disables_the_cache_on_disk(tmp_path):
    hits = in_a_new_process(
        """
        import jax, jaxprimer
        events = []
        jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
        f = jax.jit(lambda x: x + 1)
        f(1.0)
        jaxprimer.measure(lambda: f(1.0), cold=True, samples=1)
        print(sum(event.endswith("cache_hits") for event in events))
        jax.clear_caches()
        f(1.0)
        print(sum(event.endswith("cache_hits") for event in events))
        """,
        JAX_COMPILATION_CACHE_DIR=str(tmp_path),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
    )
    assert hits == ["0", "1"]


def test_without_a_check_nothing_is_copied():
    results = SimpleNamespace(host=np.ones(5 * 10**6), device=jnp.ones(10**7))
    candidates = {"a": lambda: results.host, "b": lambda: results.device}
    quickly(candidates, check=False)
    tracemalloc.start()
    try:
        quickly(candidates, check=False)
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()


def test_a_donated_input():
    f, x = jax.jit(lambda x: x + 1, donate_argnums=0), jnp.ones(3)
    with pytest.raises((RuntimeError, ValueError), match=r"(?s)'step'.*donated.*x\.copy\(\)"):
        quickly({"step": lambda: f(x)})


def test_timing_under_jit():
    with pytest.raises(TypeError, match=r"(?s)inside jit.*from outside.*'step'"):
        jax.jit(lambda x: quickly({"step": lambda: x + 1}))(1.0)


@pytest.mark.parametrize(
    ("items", "error"), [([1, 1], IndexError), ({"a": 1, "b": 1}, KeyError)], ids=["list", "dict"]
)
def test_a_failure_on_the_third_call_keeps_its_type(items, error):
    with pytest.raises(error, match=r"'greedy', in call 3.*first call worked.*fresh one"):
        quickly({"greedy": getattr(items, "popitem", items.pop)})


@pytest.mark.parametrize("f", [len, lambda: 1, jax.jit(jnp.sin), functools.partial(abs, 1)])
def test_a_forgotten_call(f):
    assert "`lambda: f(x)`" in measure(lambda: f, samples=1).warnings[0]
    with pytest.raises(ValueError, match=r"forgot: It returned a function.*`lambda: f\(x\)`"):
        quickly({"called": lambda: 1.0, "forgot": lambda: f})


def test_in_a_new_process_the_timer_imports_no_unused_library_and_compiles_nothing():
    program = """
import sys, jax, jaxprimer
f = jax.jit(lambda x: x + 1)
c = jaxprimer.compare({"a": lambda: f(1.0), "b": lambda: 2.0}, budget=0.001)
print(c.measurements["a"].warm_compilations)
print(*{"pandas", "scipy.sparse", "numba", "matplotlib"} & sys.modules.keys())
"""
    assert in_a_new_process(program) == ["0"]
