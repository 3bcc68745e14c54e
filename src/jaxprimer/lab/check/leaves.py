"""Find everything inside a function's result, whatever holds it."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView
from operator import attrgetter, itemgetter
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_PLAIN = (str, bytes, int, float, complex, np.generic, type(None))
_OPAQUE = (type, ModuleType, FunctionType, MethodType, range)

PYTHON_FLOAT = np.dtype(float, metadata={"plain": True})  # equal to float64, but not identical

Step = Callable[[Any], Any]
Child = tuple[str, tuple[Step, ...], Any]


class Leaf(NamedTuple):
    place: str  # such as `result.policy[0]`
    steps: tuple[Step, ...]  # lead to the same place in another result, with no search
    value: Any


def leaves(result: Any, keep_whole: Callable[[Any], bool] = lambda _: False) -> Iterator[Leaf]:
    """Yield each array or plain value.

    `jax.tree.leaves` would stop at a dataclass or any other unregistered object.
    """
    import jax

    def walk(leaf: Leaf, parents: frozenset[int]) -> Iterator[Leaf]:
        value = leaf.value
        # A solver's state may hold a program, with the tracers that made it. It is no result.
        # We go by name, because importing jax.extend would make compiled functions compile again.
        if id(value) in parents or type(value).__name__ in ("Jaxpr", "ClosedJaxpr"):
            return
        whole = isinstance(value, (*_PLAIN, *_OPAQUE, jax.Array)) or keep_whole(value)
        if whole or not (children := _children(value)):
            yield leaf
            return
        parents |= {id(value)}
        for text, steps, child in children:
            yield from walk(Leaf(leaf.place + text, leaf.steps + steps, child), parents)

    return walk(Leaf("result", (), result), frozenset())


def _numbered(items: Any, *steps: Step) -> list[Child]:
    return [(f"[{i}]", (*steps, itemgetter(i)), item) for i, item in enumerate(items)]


def _children(value: Any) -> list[Child] | None:
    import jax

    if isinstance(value, np.ndarray):
        return _numbered(value.flat, attrgetter("flat")) if value.dtype == object else None
    if isinstance(value, Mapping):
        return [(f"[{key!r}]", (itemgetter(key),), child) for key, child in value.items()]
    if _is_table(value):
        return None
    if isinstance(value, list | tuple | deque):
        return _numbered(value)
    if isinstance(value, MappingView):  # such as a dict's values()
        return _numbered(value, list)
    if isinstance(value, Iterator):
        raise TypeError(
            f"The function returned a lazy {type(value).__name__}, so its work has not been done. "
            "Wrap it in list(...)."
        )
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    elif not jax.tree_util.all_leaves([value]):
        return _numbered(jax.tree.leaves(value), jax.tree.leaves)
    elif hasattr(value, "__array__"):  # a pandas object, say: its attributes are internals
        return None
    else:
        slots = [getattr(cls, "__slots__", ()) for cls in type(value).__mro__]
        names = [n for group in slots for n in ([group] if isinstance(group, str) else group)]
        names = [name for name in names if not name.startswith("__")]
    attributes = {name: getattr(value, name) for name in names if hasattr(value, name)}
    attributes |= getattr(value, "__dict__", {})
    return [(f".{name}", (attrgetter(str(name)),), child) for name, child in attributes.items()]


def _is_table(value: Any) -> bool:
    """A list of numbers, or of equally long such lists, is a loop's version of an array."""
    if not isinstance(value, list) or not value:
        return False
    if isinstance(value[0], list):
        return all(_is_table(row) and len(row) == len(value[0]) for row in value)
    return all(isinstance(item, int | float | complex | np.number) for item in value)


def jax_arrays(result: Any) -> list[Leaf]:
    """The JAX arrays in a result that can be waited for."""
    import jax

    found = [leaf for leaf in leaves(result) if isinstance(leaf.value, jax.Array)]
    if any(isinstance(leaf.value, jax.core.Tracer) for leaf in found):
        raise TypeError(
            "The function returned a tracer: it is being timed inside jit, vmap or grad, where "
            "nothing is computed yet. Time the transformed function from outside."
        )
    return [leaf for leaf in found if not leaf.value.is_deleted()]


def held_on(result: Any) -> set[str]:
    """The kinds of device, such as "GPU", that hold a result's JAX arrays."""
    import jax

    devices = {device for leaf in jax_arrays(result) for device in leaf.value.devices()}
    return {(jax.default_backend() if d in jax.devices() else d.platform).upper() for d in devices}


def float_width(dtype: Any) -> int | None:
    """Bits in a float, or in each half of a complex number. None for any other type."""
    import jax.numpy as jnp

    return int(jnp.finfo(dtype).bits) if jnp.issubdtype(dtype, jnp.inexact) else None


def dtypes(result: Any) -> dict[str, Any]:
    """The dtype at each place in a result, found without copying it."""
    import jax

    arrays, plain = {}, {}
    for place, _, value in leaves(result):
        if isinstance(value, jax.Array | np.ndarray | np.generic):
            arrays[place] = value.dtype
        elif isinstance(value, float):
            plain[place] = PYTHON_FLOAT
        elif isinstance(dtype := _table_dtype(value), np.dtype):
            arrays[place] = dtype
    # A Python float beside arrays is usually a setting, and says nothing of the arithmetic.
    return arrays if any(map(float_width, arrays.values())) else arrays | plain


def _table_dtype(table: Any) -> Any:
    if not (_is_table(table) or hasattr(type(table), "__array__")):
        return None
    while isinstance(table, list):
        table = table[0]
    if isinstance(table, float):
        return np.dtype(float)
    if hasattr(table, "columns") and hasattr(table, "dtypes"):  # a DataFrame
        return next((t for t in table.dtypes if isinstance(t, np.dtype) and t.kind == "f"), None)
    return getattr(table, "dtype", None)
