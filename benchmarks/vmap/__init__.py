"""Maximise a function on a 10,000 × 10,000 grid, with the code of the vmap lecture."""

import jax
import numpy as np

from benchmarks.lectures import load
from benchmarks.report import Target, judge, print_heading, print_table
from jaxprimer import compare, peak_memory
from jaxprimer.lab.show.views import median_and_iqr

SIZE = 10_000
NUMBA, INSIDE, BATCHED = "Numba", "vmap, maximum inside", "lax.map in batches"
TWO_STEPS = "vmap, the last maximum outside jit"


def main(tiny: bool) -> None:
    size = 200 if tiny else SIZE
    lecture = load("vmap")
    print_heading(f"Grid maximisation, {size:,} × {size:,}, on the CPU")
    grid_np = np.linspace(-3, 3, size)
    # The targets are the CPU's: a GPU's compiler can fuse every table away.
    grid = jax.device_put(grid_np, jax.devices("cpu")[0])
    candidates = {
        NUMBA: lambda: lecture.grid_max_numba(grid_np),
        INSIDE: lambda: lecture.grid_max_inside(grid),
        TWO_STEPS: lambda: lecture.grid_max_two_steps(grid),
        BATCHED: lambda: lecture.grid_max_batched(grid),
    }
    times = compare(candidates, budget=0.01 if tiny else 2).measurements
    memory = peak_memory(candidates)
    growth = {k: memory.host[k] / 1e6 for k in candidates}
    print_table(
        ["Version", "Median", "IQR", "Samples", "Memory growth"],
        (
            [k, *median_and_iqr(m), str(len(m.samples))] + [f"{growth[k]:.0f} MB"]
            for k, m in times.items()
        ),
    )
    if tiny:
        return
    batched = times[BATCHED].median
    judge(
        [
            Target("Batches against the maximum inside", times[INSIDE].median / batched, 3),
            Target("Batches against Numba", times[NUMBA].median / batched, 3),
            Target("Memory growth of batches", growth[BATCHED], 50, " MB", at_most=True),
        ]
    )
