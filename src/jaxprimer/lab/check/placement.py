"""Where a record's work ran. A machine that has a GPU can still run a job on its CPU."""

from dataclasses import replace

from jaxprimer.lab.records import Comparison, Measurement, MemoryUse, Record, Sweep


def _held_on(record: Record) -> set[str]:
    """The kinds of device that held JAX's results: none, if all came back as NumPy or Python."""
    if isinstance(record, Measurement):
        return set(record.device.split(", ")) - {"host"}
    if isinstance(record, Comparison):
        return set().union(*map(_held_on, record.measurements.values()))
    if isinstance(record, Sweep):
        return set().union(*map(_held_on, record.comparisons))
    assert isinstance(record, MemoryUse)
    return {record.hardware.backend.upper() if any(record.device.values()) else "CPU"}


def on_accelerator(record: Record) -> bool:
    return record.hardware.backend != "cpu" and bool(_held_on(record) - {"CPU"})


def ran_on(record: Record) -> str:
    """The hardware's label, without its accelerator if the work was pinned to the CPU."""
    pinned = _held_on(record) == {"CPU"}
    return (replace(record.hardware, backend="cpu") if pinned else record.hardware).label
