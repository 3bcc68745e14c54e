import dataclasses
import getpass
import itertools
import json
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxprimer import compare, count_compilations, hardware, measure, peak_memory, sweep
from jaxprimer.lab.measure import memory
from jaxprimer.lab.measure.machine import usable_cores
from jaxprimer.lab.schema import from_json, to_json


def test_first_call_is_kept_apart(clock):
    m = measure(clock(2.0, 0.004))
    assert (m.first_call, m.median, m.iqr) == (2.0, 0.004, 0)
    assert set(m.samples) == {0.004}


def test_slow_calls_get_the_minimum_count_and_short_ones_are_batched(clock):
    assert len(measure(clock(10.0)).samples) == 5
    short = measure(clock(1e-5), budget=0.1)
    assert len(short.samples) <= 30
    assert short.calls == pytest.approx(10_000, rel=0.01)
    assert short.median == pytest.approx(1e-5)


def test_candidates_alternate(clock):
    order, tick = [], clock(0.1)
    compare({label: lambda label=label: order.append(label) or tick() for label in "ab"})
    assert "".join(label for label, _ in itertools.groupby(order)) == "ab" * 7  # first and last too


@dataclasses.dataclass
class Plain:
    value: object


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


def cyclic(value):
    holder = SimpleNamespace(value=value)
    holder.itself = holder
    return holder


@jax.jit
def slow(x):
    return jax.lax.fori_loop(0, 20, lambda _, x: jnp.tanh(x @ x), x)


def moving(value, places=itertools.count()):  # noqa: B008
    return {"done": ONE, next(places): value}


ONE = jnp.ones(1)
WRAPS = [Plain, Slotted, cyclic, moving, lambda x: x, lambda x: {1: [ONE, Plain(x)]}]


@pytest.mark.parametrize("wrap", WRAPS)
def test_every_array_is_ready_before_the_next_call(wrap):
    x, results, ready = jnp.ones((300, 300)), [], []

    def function():
        ready.extend(result.is_ready() for result in results[-1:])
        results.append(slow(x))
        return wrap(results[-1])

    measure(function, budget=0.01)
    assert len(ready) >= 5 and all(ready)


def test_a_warm_call_that_compiles_is_flagged():
    x = jnp.ones(3)
    bad = measure(lambda: jax.jit(lambda x: x + 1)(x), budget=0.01)
    assert any("include compilation" in warning for warning in bad.warnings)
    f = jax.jit(lambda x: x + 2)
    good = measure(lambda: f(x), budget=0.01)
    assert (good.compilations, [w for w in good.warnings if "compil" in w]) == (1, [])


def test_compilation_counters_nest():
    x = jnp.ones(3)
    with count_compilations() as outer:
        jax.jit(lambda x: x * 3)(x)
        with count_compilations() as inner:
            jax.jit(lambda x: x * 4)(x)
    assert (outer.count, inner.count) == (2, 1)


def test_a_result_of_none_is_flagged():
    assert "returned None" in measure(lambda: None, budget=0.01).warnings[0]


def test_disagreement_is_an_error_unless_opted_out():
    candidates = {"a": lambda: 1.0, "b": lambda: 1.001}
    with pytest.raises(ValueError, match="'a' and 'b' do not agree"):
        compare(candidates)
    assert "Results not compared" in repr(compare(candidates, check=False, budget=0.01))
    assert "Results agree" in repr(compare(candidates, rtol=0.01, budget=0.01))


def test_a_shared_output_buffer_cannot_hide_a_disagreement():
    out = np.zeros(3)
    with pytest.raises(ValueError, match="do not agree"):
        compare({"a": lambda: np.add(0, 1.0, out=out), "b": lambda: np.add(0, 2.0, out=out)})


def test_different_float_widths_are_flagged():
    c = compare({"a": lambda: np.ones(3), "b": lambda: np.ones(3, np.float32)}, budget=0.01)
    assert "a 64-bit, b 32-bit" in c.warnings[0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: measure(np.ones(2)), TypeError, "lambda: f"),
        (lambda: measure(int, budget=0), ValueError, "budget"),
        (lambda: measure(int, name=3), TypeError, "name"),
        (lambda: measure(lambda: map(abs, [1])), TypeError, "lazy map"),
        (lambda: compare([int]), TypeError, "dict"),
        (lambda: compare({}), ValueError, "no candidates"),
        (lambda: compare({1: int}), TypeError, "label"),
        (lambda: compare({"a": int}, expect="b"), ValueError, "not one of"),
        (lambda: compare({"a": int}, rtol=float("nan")), ValueError, "rtol"),
        (lambda: compare({"a": int}, atol=-1), ValueError, "atol"),
        (lambda: compare({"a": int}, atol="0.1"), ValueError, "atol"),
        (lambda: compare({"a": int}, samples=0), ValueError, "samples"),
        (lambda: measure(int, samples=2.5), ValueError, "samples"),
        (lambda: compare({"a": int}, expect="a", rank=False), ValueError, "rank=False"),
        (lambda: sweep(lambda n: {"a": int}, [2, 1]), ValueError, "increasing"),
        (lambda: sweep(lambda n: {"a": int}, [0, 1]), ValueError, "positive"),
        (lambda: sweep(lambda n: {str(n): int}, [1, 2]), ValueError, "labels at size 2"),
        (lambda: peak_memory(3), TypeError, "dict"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_sweep_finds_the_crossover(clock):
    result = sweep(lambda n: {"linear": clock(n * 1e-4), "flat": clock(0.03)}, 10 ** np.arange(4))
    assert result.crossovers == [(100, 1000, "linear", "flat")]
    stored = to_json(result)
    assert to_json(from_json(json.loads(json.dumps(stored, sort_keys=True)))) == stored


@pytest.mark.parametrize("exact", [True, False])
def test_peak_memory_sees_a_temporary_array(monkeypatch, exact):
    def temporary():
        array = np.ones(10**7)
        time.sleep(0.2)
        return array[0]

    if not exact:
        monkeypatch.setattr(memory, "_reset_high_water_mark", lambda: False)
    use = peak_memory({"large": temporary, "small": lambda: 1.0})
    assert 70e6 < use.host["large"] < 100e6
    assert use.host["small"] < 5e6
    assert exact or "sampled" in use.warnings[0]


def test_a_record_names_no_host_user_or_path():
    data = to_json(measure(lambda: jnp.ones(2, jnp.float32), budget=0.01))
    assert data["hardware"]["versions"]["jax"] == jax.__version__
    assert data["dtype"] == "float32"
    for private in (socket.gethostname(), getpass.getuser(), str(Path.home()), str(Path.cwd())):
        assert private not in json.dumps(data)
    assert hardware().label in repr(hardware())


def test_usable_cores_follows_a_container_quota(tmp_path):
    quota = tmp_path / "cpu.max"
    quota.write_text("50000 100000")
    assert usable_cores(quota) == 1
    quota.write_text("max 100000")
    assert usable_cores(quota) == usable_cores(tmp_path / "absent")
