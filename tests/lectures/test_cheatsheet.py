"""Every snippet on the cheat sheet runs, and the two sides of a row agree."""

import re

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
import pandas as pd
import pytest
from jax import lax
from scipy import linalg, optimize, special, stats
from tiny_book import ROOT

PAGE = (ROOT / "lectures/cheatsheet.md").read_text("utf-8")
ROWS = re.findall(r"^\| (.+?) \| `(.+?)` \|", PAGE, re.M)


def run(snippet, xp):
    """The value of a snippet, given arrays from the library xp."""
    names = {
        "jax": jax, "jnp": jnp, "jsp": jsp, "lax": lax, "np": np,
        "linalg": linalg, "optimize": optimize,
        "special": special, "stats": stats,
        "x": xp.array([3.0, 0.5, 2.0]),
        "y": xp.array([1.0, 4.0, 2.0]),
        "A": xp.array([[4.0, 1, 0], [2, 5, 1], [0, 3, 6]]),
        "i": xp.array([0, 1, 0]),
        "n": 2,
        "f": lambda x: xp.sum(x**2),
        "g": lambda x, y: x / y + 1,
        "df": pd.DataFrame({"age": [30, 40], "owner": [True, False]}),
        "rng": np.random.default_rng(0),
        "key": jax.random.key(0),
        "sub": jax.random.key(1),
    }  # fmt: skip
    try:
        code = compile(snippet, "<snippet>", "eval")
    except SyntaxError:  # a statement
        code = compile(snippet, "<snippet>", "exec")
    value = eval(code, names)
    jax.effects_barrier()
    return names["x"] if value is None else value


def flat(value):
    return np.concatenate([np.ravel(a) for a in jax.tree.leaves(value)])


def test_no_row_is_missed():
    assert len(ROWS) == PAGE.count("\n| ") - PAGE.count("\n|---") > 40


@pytest.mark.parametrize(("old", "new"), ROWS)
def test_a_row(lecture, old, new):
    jax.config.update("jax_enable_x64", True)  # the fixture puts it back
    found = run(new, jnp)
    if old.startswith("`") and "default_rng" not in old:
        expected, found = flat(run(old[1:-1], np)), flat(found)
        assert found.shape == expected.shape
        assert "rng" in old or np.allclose(found, expected, atol=1e-5)
