"""Records with chosen figures, for tests only."""

from jaxprimer.lab.records import Comparison, Hardware, Measurement, Sweep

MACHINE = Hardware(
    "cpu", ("cpu",), "Test chip", 4, 8 * 10**9, "Test OS", {"jax": "0.0"}, "2000-01-01", None
)


def measurement(*samples, first_call=None, compilations=0, device="CPU", cold=False):
    """One sample for each turn. A single figure stands for five steady turns."""
    samples *= 5 if len(samples) == 1 else 1
    return Measurement(
        hardware=MACHINE,
        first_call=first_call or samples[0],
        samples=samples,
        turns=(1,) * len(samples),
        cold=cold,
        folded=False,
        numba_compiled=False,
        returns_function=False,
        calls=len(samples),
        compilations=compilations,
        warm_compilations=0,
        dtype="float32",
        device=device,
        returns_nothing=False,
    )


def comparison(expect=None, **times):
    measurements = {
        label: time if isinstance(time, Measurement) else measurement(time)
        for label, time in times.items()
    }
    return Comparison(
        hardware=MACHINE,
        measurements=measurements,
        expect=expect,
        checked=True,
        notes=(),
        ranked=True,
        rtol=None,
        atol=None,
        doubt=None,
    )


def swept(**medians):
    rows = [dict(zip(medians, row, strict=True)) for row in zip(*medians.values(), strict=True)]
    return Sweep(
        hardware=MACHINE,
        xlabel="n",
        sizes=tuple(10**power for power in range(1, len(rows) + 1)),
        comparisons=tuple(comparison(**row) for row in rows),
    )
