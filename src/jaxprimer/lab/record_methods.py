"""Give records their verdicts and their display. Importing jaxprimer calls `attach`.

The classes cannot define these themselves, since `check` and `show` import them.
"""

from typing import Any

from jaxprimer.lab import schema
from jaxprimer.lab.check import cautions, verdicts
from jaxprimer.lab.records import Comparison, Hardware, Measurement, MemoryUse, Record, Sweep
from jaxprimer.lab.show.plots import sweep_png
from jaxprimer.lab.show.text import as_markdown, as_text
from jaxprimer.lab.show.views import view


def attach() -> None:
    kinds: list[Any] = [Measurement, Comparison, Sweep, MemoryUse, Hardware]
    for kind in kinds:
        kind.__repr__ = lambda record: as_text(view(record))
        kind._repr_mimebundle_ = _bundle
    measurement, comparison, sweep, *_ = kinds
    measurement.warnings = comparison.warnings = sweep.warnings = property(cautions.warnings)
    comparison.fastest = property(verdicts.fastest)
    sweep.crossovers = property(verdicts.crossovers)
    sweep._ipython_display_ = _table_and_plot


def _bundle(record: Record | Hardware, **_: Any) -> dict[str, Any]:
    """For a notebook: Markdown, with the JSON that the site draws from."""
    if isinstance(record, Hardware):
        stored = {schema.HARDWARE_MIME_TYPE: schema.hardware_to_json(record)}
    else:
        stored = {schema.MIME_TYPE: schema.to_json(record)}
    shown = view(record)
    return {"text/markdown": as_markdown(shown), "text/plain": as_text(shown), **stored}


def _table_and_plot(sweep: Sweep) -> None:
    """A single output could only be one or the other."""
    from IPython.display import Image, display

    display(_bundle(sweep), raw=True)
    display(Image(sweep_png(sweep)))
