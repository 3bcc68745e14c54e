"""Ask the JAX runtime what devices it has, and what it has compiled."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any


@contextmanager
def count_compilations() -> Iterator[SimpleNamespace]:
    """Count the programs that XLA compiles inside a `with` block; read `.count` afterwards."""
    from jax import monitoring

    counter = SimpleNamespace(count=0)

    def count(event: str, duration_secs: float, **_: Any) -> None:
        counter.count += event.endswith("backend_compile_duration")

    monitoring.register_event_duration_secs_listener(count)
    try:
        yield counter
    finally:
        monitoring.unregister_event_duration_listener(count)


@contextmanager
def watch_numba() -> Iterator[Callable[[], bool]]:
    """Yield a test of whether Numba compiled, or loaded compiled code, inside the block."""
    if "numba" not in sys.modules:
        yield lambda: "numba" in sys.modules
        return
    from numba.core.event import install_recorder

    with install_recorder("numba:compiler_lock") as recorder:
        yield lambda: bool(recorder.buffer)


def devices_present() -> dict[str, Any]:
    """Map a label to each local device, CPUs first: "CPU", "GPU", or "GPU 0", "GPU 1"."""
    import jax

    found = {}
    for backend in dict.fromkeys(["cpu", jax.default_backend()]):
        try:
            devices = jax.local_devices(backend=backend)
        except RuntimeError:  # JAX_PLATFORMS can leave the CPU out
            continue
        for index, device in enumerate(devices):
            found[backend.upper() + (f" {index}" if len(devices) > 1 else "")] = device
    return found


def _live_programs() -> list[Any]:
    clients = {device.client for device in devices_present().values()}
    return [program for client in clients for program in client.live_executables()]


@contextmanager
def new_programs() -> Iterator[list[Any]]:
    """Yield a list that, after the block, holds the programs compiled in it."""
    earlier, new = {id(program): program for program in _live_programs()}, list[Any]()
    yield new
    new += [program for program in _live_programs() if id(program) not in earlier]


@contextmanager
def nothing_compiled() -> Iterator[None]:
    """Inside the block, JAX finds no program in memory or in its cache on disk."""
    import jax
    from jax.experimental.compilation_cache.compilation_cache import reset_cache

    jax.clear_caches()
    enabled = jax.config.values["jax_enable_compilation_cache"]
    jax.config.update("jax_enable_compilation_cache", False)
    reset_cache()  # JAX reads the setting only once
    try:
        yield
    finally:
        jax.config.update("jax_enable_compilation_cache", enabled)
        reset_cache()


def folded(function: Callable[[], Any], compiled: list[Any]) -> bool:
    """Whether the call runs a program whose data are all constants, which XLA may have used up.

    `compiled` holds what its first call compiled. A jitted function of no arguments may have been
    compiled earlier, so we also look for one among the names that `function` uses.
    """
    import jax

    named = [function]
    with suppress(TypeError, ValueError):  # only a plain function has names to look up
        used = inspect.getclosurevars(function)
        named += [*used.nonlocals.values(), *used.globals.values()]
    return (bool(compiled) and all(map(_constant, compiled))) or any(
        _constant(f.lower().compile().runtime_executable())
        for f in named
        if type(f) is type(jax.jit(abs)) and not inspect.signature(f).parameters
    )


def _constant(program: Any) -> bool:
    if program.get_compiled_memory_stats().argument_size_in_bytes:
        return False
    # A program that counts (an iota) makes its own data, as `arange` and random draws do.
    return "iota(" not in program.hlo_modules()[0].to_string()


def planned_bytes(programs: list[Any]) -> int:
    """The most that the compiler set aside for one of these programs, beyond its inputs."""
    plans = [program.get_compiled_memory_stats() for program in programs]
    sizes = (p.temp_size_in_bytes + p.output_size_in_bytes - p.alias_size_in_bytes for p in plans)
    return int(max(sizes, default=0))
