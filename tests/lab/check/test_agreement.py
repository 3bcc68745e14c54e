import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from jax.experimental.sparse import BCOO
from scipy import sparse

from jaxprimer import compare, sweep
from jaxprimer.lab.check.agreement import check_agreement
from jaxprimer.lab.check.rivals import duels
from jaxprimer.lab.check.snapshots import snapshot

seeded = settings(derandomize=True, deadline=None, database=None)
magnitudes = st.floats(1e-20, 1e20)
floats = arrays(np.float64, array_shapes(), elements=magnitudes | magnitudes.map(lambda x: -x))


def agree(a, b):
    try:
        check_agreement({"a": snapshot(a), "b": snapshot(b)})
    except ValueError:
        return False
    return True


@seeded
@given(floats)
def test_rounding_to_a_narrower_type_agrees(x):
    assert agree(x, x.astype(np.float32)) and agree(x.astype(np.float32), x)


@seeded
@given(floats, st.integers(0), st.sampled_from([(np.float64, 1e-6), (np.float32, 1e-2)]))
def test_one_wrong_entry_is_caught_at_any_scale(x, index, case):
    dtype, error = case
    wrong = x.copy()
    wrong.flat[index % x.size] += error * np.abs(x).max()
    assert not agree(x.astype(dtype), wrong.astype(dtype))


@seeded
@given(floats, st.integers(0), st.sampled_from([np.nan, np.inf, -np.inf]))
def test_a_special_value_must_be_on_both_sides(x, index, special):
    y = x.copy()
    y.flat[index % x.size] = special
    assert agree(y, y.copy()) and not agree(x, y) and not agree(y, x)


@seeded
@given(st.integers(-(2**62), 2**62))
def test_integers_must_be_equal(n):
    assert agree(n, np.int64(n)) and not agree(np.int64(n), np.int64(n + 1))


@dataclasses.dataclass
class Result:
    value: object


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (np.array([1.0, 1e-17]), np.array([1.0, -1e-17]), True),
        (np.array([np.inf, 1.0]), np.array([np.inf, 2.0]), False),
        (np.ones(3), np.ones((3, 1)), False),
        (np.ones(0), np.ones(0), True),
        ((1, 2.0), [1, 2.0], True),
        ((1, 2), (1, 2, 3), False),
        ((1e12, 0.5), (1e12, 0.7), False),
        ([1.0, 1e-17], [1.0, -1e-17], True),
        ([1.0, 2.0], np.array([1.0, 2.0]), True),
        ([[1, 2], [3, 4]], np.array([[1, 2], [3, 5]]), False),
        ({"x": 1, "y": 2}, {"y": 2, "x": 1}, True),
        (Result(np.ones(2)), Result(jnp.ones(2)), True),
        (Result(1.0), Result(2.0), False),
        (1 + 1j, 1 - 1j, False),
        ("a", "b", False),
        (None, 0.0, False),
        (jnp.full(2, 1.1, jnp.bfloat16), np.full(2, 1.1), True),
        (jax.random.key(0), jax.random.key(0), True),
        (jax.random.key(0), jax.random.key(1), False),
    ],
)
def test_cases(a, b, expected):
    assert agree(a, b) == agree(b, a) == expected


def outcome(a, b, **tolerances):
    """The same whichever comes first."""
    found = set()
    for pair in (a, b), (b, a):
        try:
            doubt = check_agreement(dict(zip("ab", map(snapshot, pair), strict=True)), **tolerances)
        except ValueError:
            found.add("error")
        else:
            found.add("caution" if doubt else "agree")
    (only,) = found
    return only


def changed(x, index, value):
    x = np.array(x)
    x[index] = value
    return x


scales = st.sampled_from([1e-20, 1e-6, 1.0, 1e6, 1e15])
types = st.sampled_from([np.float64, np.float32, np.complex128, np.complex64])
seeds = st.integers(0, 2**32)
nests = st.lists(
    st.sampled_from([Result, lambda x: {"x": x, "n": 3}, lambda x: (x, "text"), lambda x: [x]]),
    max_size=3,
).map(lambda wraps: lambda x: functools.reduce(lambda x, wrap: wrap(x), wraps, x))


@seeded
@given(seeds, scales, types, nests, st.integers(1, 40))
def test_huge_entries_hide_no_other(seed, scale, dtype, nest, placeholders):
    x = np.random.default_rng(seed).uniform(1, 2, 50) * max(scale, 1e-3)
    x = changed(x, slice(placeholders), -1e12 * x[0]).astype(dtype)
    assert outcome(nest(x), nest(x.copy())) == "agree"
    assert outcome(nest(x), nest(changed(x, -1, 1.1 * x[-1]))) == "caution"


@seeded
@given(seeds, scales, types, nests, st.booleans())
def test_rounding_agrees_even_around_zero(seed, scale, dtype, nest, with_nan):
    rng = np.random.default_rng(seed)
    x = changed(rng.normal(size=50), slice(10), 0)
    x[-1] = np.nan if with_nan else 1
    y = x + 2 * np.finfo(dtype).eps * rng.uniform(-1, 1, 50)
    assert outcome(nest((scale * x).astype(dtype)), nest((scale * y).astype(dtype))) == "agree"


RAMP = changed(np.linspace(0, 1, 1000, dtype=np.float32), 0, -1e10)
CONSUMPTION = np.linspace(1e-4, 5, 1000, dtype=np.float32)
TAIL = np.exp(-np.linspace(0, 45, 200))
WEIGHTS = np.array([0.7, -1.2, 2.0])
SQUARE = np.random.default_rng(0).normal(size=(9, 9)) + 5 * np.eye(9)
DENSE = np.array([[1.0, 0, 2], [0, 3, 0]])
UNSORTED = sparse.csr_matrix(([2.0, 1.0, 3.0, 0.0], [2, 0, 1, 2], [0, 2, 4]), (2, 3))
VAST = sparse.coo_array(([1.0, 1.0], ([5, 5], [10**6, 10**6])), (10**7, 10**7))
FRAME = pd.DataFrame({"town": ["a", None, "c"], "n": [1, 2, 3], "x": [0.1, np.nan, 0.3]})
DATES = pd.Series(pd.to_datetime(["2000-01-01", None]))
SERIES = pd.Series([1.0, 2.0], ["a", "b"])
NANS = np.full(3, np.nan)

CASES = {
    "one huge entry": (RAMP, changed(RAMP, slice(1, None), 0), "caution"),
    "a steep function": (-1 / CONSUMPTION, -1 / CONSUMPTION * (CONSUMPTION <= 0.3), "caution"),
    "a lost tail": (TAIL, TAIL * (TAIL > 1e-12), "caution"),
    "a tail by subtraction": (TAIL, 1 - (1 - TAIL), "caution"),
    "underflow": (TAIL**9, (TAIL**9).astype(np.float32), "agree"),
    "all NaN": (NANS, NANS, "caution"),
    "all NaN, with a count": ((NANS, 100), (NANS, 100), "caution"),
    "all infinite": (np.inf, np.inf, "caution"),
    "nothing": (None, None, "caution"),
    "empty": (np.ones(0), np.ones(0), "caution"),
    "a zero bias": ({"w": WEIGHTS, "b": 1e-18}, {"w": WEIGHTS, "b": -1.6e-18}, "agree"),
    "a small bias": ({"w": WEIGHTS, "b": 1e-9}, {"w": WEIGHTS, "b": 2e-9}, "error"),
    "mostly zeros": (np.eye(9), SQUARE @ np.linalg.inv(SQUARE), "agree"),
    "unsorted indices": (sparse.csr_matrix(DENSE), UNSORTED, "agree"),
    "sparse and dense": (DENSE, UNSORTED, "agree"),
    "JAX's sparse": (BCOO.fromdense(DENSE, nse=5), UNSORTED.tocsc(), "agree"),
    "sparse, different": (sparse.csr_matrix(changed(DENSE, (1, 0), 1)), UNSORTED, "error"),
    "too large to be dense": (VAST, sparse.coo_array(([2.0], ([5], [10**6])), VAST.shape), "agree"),
    "text and NaN": (FRAME, FRAME.copy(), "agree"),
    "rounding in a mixed frame": (FRAME, FRAME.assign(x=FRAME.x.astype("float32")), "agree"),
    "nullable columns": (FRAME, FRAME.convert_dtypes(), "agree"),
    "other text": (FRAME, FRAME.assign(town=["a", "b", "c"]), "error"),
    "other numbers": (FRAME, FRAME.assign(x=[0.1, np.nan, 0.4]), "error"),
    "another order": (FRAME, FRAME.iloc[::-1, ::-1], "agree"),
    "missing dates": (DATES, DATES.copy(), "agree"),
    "swapped labels": (SERIES, SERIES.set_axis(["b", "a"]), "caution"),
    "other labels": (SERIES, SERIES.set_axis(["c", "d"]), "caution"),
    "labels on one side": (SERIES, SERIES.to_numpy(), "agree"),
}


@pytest.mark.parametrize("case", CASES)
def test_values_are_compared_entry_by_entry(case):
    a, b, expected = CASES[case]
    assert outcome(a, b) == expected


def test_an_error_gives_the_place_both_values_and_the_cure():
    a, b = (changed(np.zeros((2, 3)), (1, 2), x) for x in (1.1542e-11, 1.1537e-11))
    with pytest.raises(ValueError, match=r"\['r'\]\[1, 2\] is 1.1542e-11 and 1.1537e-11.*atol"):
        check_agreement({"a": snapshot({"r": a}), "b": snapshot({"r": b})})
    with pytest.raises(ValueError, match=r"result.loc\['b'\] is 2.0 and 3.0"):
        check_agreement({"a": snapshot(SERIES), "b": snapshot(SERIES + [0, 1])})
    assert outcome(a, b, atol=1e-14) == "agree" and outcome(a, b, atol=1e-15) == "error"
    assert outcome(5, 7, atol=2) == "agree" and outcome(5, 8, atol=2) == "error"


@seeded
@given(seeds, scales, st.sampled_from([0, 1e-6, 0.1]), st.sampled_from([0, 1e-3, 1e3]))
def test_rtol_and_atol_are_numpys(seed, scale, rtol, atol):
    rng = np.random.default_rng(seed)
    a = scale * 10 ** rng.uniform(-8, 8, 3)
    b = a + rng.uniform(-1.3, 1.3, 3) * (atol + rtol * a)
    close = np.allclose(a, b, rtol, atol) and np.allclose(b, a, rtol, atol)
    assert outcome(a, b, rtol=rtol, atol=atol) == ("agree" if close else "error")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("large", [[1e7], [1e7, 2e7, 3e7], np.linspace(1e15, 2e15, 99)])
def test_one_is_never_minus_one(large, dtype):
    a, b = (np.array([*large, x], dtype) for x in (1, -1))
    assert outcome(a, b, rtol=1e-6) == outcome(a, b, atol=1e-6) == "error"
    assert outcome(a, b) != "agree" and outcome((a[:-1], a[-1]), (b[:-1], b[-1])) != "agree"


def test_an_option_left_out_is_no_looser_than_numpys_and_integers_take_both():
    assert outcome(*CASES["a zero bias"][:2], rtol=1e-6) == "agree"
    assert outcome(*CASES["a zero bias"][:2], rtol=1e-6, atol=0) == "error"
    assert outcome(*CASES["a small bias"][:2], rtol=1e-6) == "error"
    assert outcome(1000, 1001, rtol=0.01) == "agree" and outcome(10, 11, rtol=0.01) == "error"


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    "job",
    [
        lambda n, x: x @ x,
        lambda n, x: n.cumsum(x),
        lambda n, x: n.fft.fft(x),
        lambda n, x: n.linalg.inv(x),
        lambda n, x: x - n.mean(x),
        lambda n, x: x - n.mean(x, axis=0),
    ],
)
def test_two_libraries_round_differently_and_agree(job, scale):
    x = (scale * np.random.default_rng(0).normal(size=(300, 300))).astype(np.float32)
    with jax.default_device(jax.devices("cpu")[0]):
        assert outcome(job(np, x), job(jnp, jnp.asarray(x))) == "agree"


@pytest.mark.parametrize("case", ["one huge entry", "all NaN", "swapped labels"])
def test_a_doubt_leaves_no_winner(clock, case):
    a, b, _ = CASES[case]
    quick, slow = clock(0.001), clock(0.1)
    candidates = {"a": lambda: slow() and a, "JAX": lambda: quick() and b}
    c, s = compare(candidates, expect="JAX", cold=True), sweep(lambda n: candidates, [1, 2])
    assert c.fastest is None and [duel.speed for duel in duels(c)] == [None]
    for result in c, s:
        assert len(result.warnings) == 1 and "no verdict" in repr(result)
        assert not any(word in repr(result) for word in ("Results agree", "is fastest", "×"))


WEALTH = np.linspace(1, 2, 100, dtype=np.float32)
DIVERGED, UNSOLVED = np.array([1, np.nan, np.nan]), {"v": np.full(9, np.nan), "beta": 0.95}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((1e5 * WEALTH, np.float32(4e-4)), (1e5 * WEALTH, np.float32(-4e-4)), "caution"),
        ((1e9 * WEALTH.astype(float), 1e-9), (1e9 * WEALTH.astype(float), 5e-9), "caution"),
        ((WEALTH, np.float32(1.9e-6)), (WEALTH, np.float32(2.4e-6)), "agree"),  # a residual
        ((WEALTH, np.float32(1e-6)), (WEALTH, np.float32(9e-6)), "caution"),
        ((WEALTH, np.float32(1e-4)), (WEALTH, np.float32(9e-4)), "error"),
        (UNSOLVED, UNSOLVED, "caution"),
        (DIVERGED, DIVERGED, "caution"),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0]), "error"),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 3], mask=[0, 1]), "agree"),
        ({"a": WEALTH}.values(), (jnp.asarray(WEALTH),), "agree"),
    ],
)
def test_one_part_of_a_result_does_not_vouch_for_another(a, b, expected):
    assert outcome(a, b) == expected


@pytest.mark.parametrize(
    ("a", "b"), [(np.float32(1000), np.float32(1000.9)), (np.float16(1e-5), np.float16(-4e-5))]
)
def test_atol_alone_is_no_looser_than_in_numpy(a, b):
    assert not np.allclose(np.float64(a), np.float64(b), atol=1e-9)
    assert outcome(a, b, atol=1e-9) == "error"
