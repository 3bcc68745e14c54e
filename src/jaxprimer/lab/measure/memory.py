"""Measure how far memory rises while a function runs."""

import gc
import re
import threading
from collections.abc import Mapping
from pathlib import Path

from jaxprimer.lab.check.leaves import held_on
from jaxprimer.lab.measure.allocator import allocated_bytes, release_free_pages
from jaxprimer.lab.measure.machine import hardware
from jaxprimer.lab.measure.races import check_functions, check_names
from jaxprimer.lab.measure.runtime import new_programs, planned_bytes
from jaxprimer.lab.measure.stopwatch import Function, Stopwatch, settle
from jaxprimer.lab.records import MemoryUse
from jaxprimer.lab.words import listed


def peak_memory(
    candidates: Function | Mapping[str, Function],
    *,
    name: str | None = None,
    title: str | None = None,
) -> MemoryUse:
    """Measure the peak growth in memory during a warm call of one function, or of each in a dict.

    Each is called twice, so that the compiler's own memory is left out.
    """
    functions = {"Call": candidates} if callable(candidates) else candidates
    check_functions(functions)
    check_names(name, title)
    machine = hardware()
    host, device, warnings, estimated = {}, {}, [], []
    for label, function in functions.items():
        call = Stopwatch(function, repr(label), machine).call
        # A device's high-water mark cannot be reset, so it tells only of a call that raises it.
        before_first = _device_mark()
        with new_programs() as compiled:
            on_device = bool(held_on(call()) - {"CPU"})
        first_rise = _device_rise(before_first)
        settle()  # XLA frees its working memory after the result is ready
        gc.collect()
        release_free_pages()
        before_warm = _device_mark()
        host[label], sampled, exact = _watch(call)
        if not exact:
            warnings.append("Host memory was sampled, so a brief peak may be missed.")
        device[label] = _device_rise(before_warm)
        if not device[label] and (on_device or first_rise or sampled):
            device[label] = max(sampled, first_rise or planned_bytes(compiled))
            estimated.append(label)
    if estimated and machine.backend != "cpu":
        warnings.append(
            f"Device memory is an estimate for {listed(estimated)}: the rise in the first call, "
            "which includes the compiler's own, or else the compiler's plan or a sample."
        )
    return MemoryUse(
        name=name,
        title=title,
        hardware=machine,
        host=host,
        device={} if machine.backend == "cpu" else device,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _watch(function: Function) -> tuple[int, int, bool]:
    """Growth on the host and on devices, and whether the host's figure is exact."""
    import psutil

    process, finished = psutil.Process(), threading.Event()
    readings: list[tuple[int, int, int]] = []

    def read() -> None:
        readings.append(
            (process.memory_info().rss, allocated_bytes(), _device_bytes("bytes_in_use"))
        )

    def poll() -> None:
        while not finished.wait(0.001):
            read()

    exact = _reset_high_water_mark()
    read()
    poller = threading.Thread(target=poll)
    poller.start()
    try:
        result = function()
        read()
        del result
    finally:
        finished.set()
        poller.join()
    resident, allocated, device = zip(*readings, strict=True)
    peak = max(*resident, _high_water_mark() if exact else 0)
    return max(peak - resident[0], max(allocated) - allocated[0]), max(device) - device[0], exact


def _device_mark() -> tuple[int, int]:
    return _device_bytes("peak_bytes_in_use"), _device_bytes("bytes_in_use")


def _device_rise(mark: tuple[int, int]) -> int:
    """How far use has risen since the mark, if it has set a new peak, and otherwise zero."""
    earlier_peak, in_use = mark
    peak = _device_bytes("peak_bytes_in_use")
    return peak - in_use if peak > earlier_peak else 0


def _device_bytes(statistic: str) -> int:
    import jax

    return sum((device.memory_stats() or {}).get(statistic, 0) for device in jax.local_devices())


def _reset_high_water_mark() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return _high_water_mark() > 0


def _high_water_mark() -> int:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0
