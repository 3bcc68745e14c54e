"""Ask the JAX runtime what it has and what it is doing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass
class Compilations:
    count: int = 0


@contextmanager
def count_compilations() -> Iterator[Compilations]:
    """Count the programs that XLA compiles inside a `with` block; read `.count` afterwards."""
    from jax import monitoring

    counter = Compilations()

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
