"""Write figures and lists as words."""

import math
from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def named(label: str) -> str:
    """In a sentence, a label such as "JAX, eager" would read as two."""
    return f"“{label}”" if ", " in label or " and " in label else label


def listed(labels: Sequence[str]) -> str:
    *others, last = map(named, labels)
    return f"{', '.join(others)} and {last}" if others else last


def format_time(seconds: float, spread: float | None = None) -> str:
    """Two significant digits, or three where the spread is below the second."""
    digits = 2
    if spread is not None and seconds > 0 and spread < 10 ** (math.floor(math.log10(seconds)) - 1):
        digits = 3
    return _with_unit(seconds, digits, ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")))


def format_bytes(count: float) -> str:
    # Resident memory moves by a few pages on its own, so smaller figures would be noise.
    return "< 1 MB" if count < 1e6 else _with_unit(count, 3, ((1e9, "GB"), (1e6, "MB")))


def format_number(value: float, digits: int = 2) -> str:
    """Round to significant digits, without an exponent."""
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0:
        return "0"
    return f"{rounded:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def format_factor(factor: float) -> str:
    """A ratio of times, with a third digit where it is close to 1."""
    return format_number(factor, 3 if 1 <= factor < 2 else 2)


def _with_unit(value: float, digits: int, units: tuple[tuple[float, str], ...]) -> str:
    rounded = float(f"{value:.{digits}g}")
    size, unit = next((pair for pair in units if rounded >= pair[0]), units[-1])
    return f"{format_number(rounded / size, digits)} {unit}"
