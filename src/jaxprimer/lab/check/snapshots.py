"""Copy the values in a result to the host, however they are stored."""

import math
import sys
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from jaxprimer.lab.check.leaves import float_width, leaves


@dataclass(frozen=True)
class Values:
    data: np.ndarray
    shape: tuple[int, ...]
    width: int | None  # bits in its narrowest float
    stored: np.ndarray | None = None  # for a sparse array, the flat index of each datum, sorted
    labels: tuple[Any, ...] = ()  # for a pandas object, an Index for each axis

    def at(self, indices: np.ndarray) -> "Values":
        """A sparse array's entries at sorted flat indices, which include its own."""
        assert self.stored is not None
        data = np.zeros(len(indices), self.data.dtype)
        data[np.searchsorted(indices, self.stored)] = self.data
        return replace(self, data=data, stored=indices)

    def dense(self) -> "Values":
        if self.stored is None:
            return self
        return _plain(self.at(np.arange(math.prod(self.shape))).data.reshape(self.shape))

    def address(self, position: int) -> str:
        """How a reader would index the datum at a flat position."""
        flat = position if self.stored is None else self.stored[position]
        index = [int(i) for i in np.unravel_index(flat, self.shape)]
        if self.labels:
            names = (
                axis[i : i + 1].tolist()[0] for axis, i in zip(self.labels, index, strict=True)
            )
            return f".loc[{', '.join(map(repr, names))}]"
        return str(index) if index else ""


Snapshot = dict[str, Any]  # by place: Values, or any other leaf as it is


def snapshot(result: Any) -> Snapshot:
    """Copy a result, before a later call can overwrite or donate it."""
    import jax

    copies = {}
    for place, _, leaf in leaves(result, keep_whole=_is_sparse):
        if isinstance(leaf, jax.Array):
            if leaf.is_deleted():
                continue
            if jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key):
                leaf = jax.random.key_data(leaf)
        if _is_sparse(leaf):
            leaf = _sparse(leaf)
        elif _is(leaf, "pandas", "Series", "DataFrame"):
            leaf = _labelled(leaf)
        elif np.ma.is_masked(leaf):  # what a mask hides is missing
            leaf = _plain(np.where(leaf.mask, np.nan, leaf.data))
        elif isinstance(leaf, Number | list) or hasattr(leaf, "__array__"):
            leaf = _plain(np.array(leaf))
        copies[place] = leaf
    return copies


def split_like(result: Snapshot, other: Snapshot) -> Snapshot:
    """Take an array apart where the other result has a sequence, so that (1, 2) equals [1, 2]."""
    split: Snapshot = {}
    for place, leaf in result.items():
        if isinstance(leaf, Values) and leaf.shape and f"{place}[0]" in other:
            rows = enumerate(leaf.dense().data)
            split |= {f"{place}[{index}]": _plain(np.asarray(row)) for index, row in rows}
        else:
            split[place] = leaf
    return split


def _is(value: Any, library: str, *classes: str) -> bool:
    """A result can hold a library's objects only if it is imported already."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, c) for c in classes))


def _is_sparse(value: Any) -> bool:
    if _is(value, "jax.experimental.sparse", "BCOO", "BCSR"):
        return not value.n_batch and not value.n_dense
    return _is(value, "scipy.sparse", "spmatrix", "sparray")


def _plain(array: np.ndarray) -> Values:
    return Values(array, array.shape, float_width(array.dtype))


def _sparse(matrix: Any) -> Values:
    if hasattr(matrix, "tocoo"):
        entries = matrix.tocoo()
        index, data = np.column_stack(entries.coords), entries.data
    else:
        entries = matrix.to_bcoo() if hasattr(matrix, "to_bcoo") else matrix
        index, data = np.asarray(entries.indices), np.asarray(entries.data)
    inside = (index < matrix.shape).all(axis=1)  # JAX pads with indices that are out of bounds
    flat = np.ravel_multi_index(tuple(index[inside].T), matrix.shape)
    stored, position = np.unique(flat, return_inverse=True)
    sums = np.zeros(len(stored), data.dtype)
    np.add.at(sums, position, data[inside])
    return Values(sums, tuple(matrix.shape), float_width(data.dtype), stored)


def _labelled(table: Any) -> Values:
    data = np.array(table)
    width = float_width(data.dtype)
    if data.dtype == object:  # columns of several types; None, NA and NaT all mean missing
        data[np.asarray(table.isna())] = np.nan
    if table.ndim == 2:
        floats = [t for t in table.dtypes if isinstance(t, np.dtype) and t.kind == "f"]
        width = min((8 * t.itemsize for t in floats), default=width)
    return Values(data, data.shape, width, labels=tuple(table.axes))
