"""Train the networks lecture's model on the digits, beside scikit-learn and Numba."""

from pathlib import Path

import jax

from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import compare
from jaxprimer.lab.show.views import median_and_iqr
from jaxprimer.lab.words import format_time

DIGITS = Path(__file__).parents[2] / "lectures/data/networks-digits.csv.gz"


def main(tiny: bool) -> None:
    epochs = 2 if tiny else 30
    lecture = load("networks")
    print_heading(f"A 64-32-10 network on 1,280 digits, {epochs} epochs of 40 steps")
    data, held_out = lecture.read_digits(DIGITS)
    key = jax.random.key(0)
    candidates = {
        "scikit-learn": lambda: lecture.with_sklearn(data, held_out, epochs),
        "Numba, by hand": lambda: lecture.with_numba(data, held_out, epochs),
        "JAX": lambda: lecture.with_jax(key, data, held_out, epochs),
    }
    samples, atol = (1, 0.1) if tiny else (15, 0.02)
    times = compare(candidates, cold=True, samples=samples, atol=atol).measurements
    percent = {label: 100 * float(train()) for label, train in candidates.items()}
    print_table(
        ["Version", "Median", "IQR", "First call", "Held-out accuracy"],
        (
            [k, *median_and_iqr(m), format_time(m.first_call)] + [f"{percent[k]:.1f}%"]
            for k, m in times.items()
        ),
    )
    if tiny:
        return
    gain = {label: m.median / times["JAX"].median for label, m in times.items()}
    judge(
        [
            Target("Held-out accuracy", percent["JAX"], 97, "%"),
            Target("JAX against scikit-learn", gain["scikit-learn"], 5),
            Target("JAX against scikit-learn", gain["scikit-learn"], 20, required=False),
            Target("JAX against Numba by hand", gain["Numba, by hand"], 1, required=False),
        ]
    )
