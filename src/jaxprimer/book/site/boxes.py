"""Timing boxes: from a cell's output to a node of the page."""

from typing import Any

from docutils import nodes
from myst_nb.core.render import MimeData, NbElementRenderer

from jaxprimer.book.site.machines import differences
from jaxprimer.lab.records import Hardware
from jaxprimer.lab.schema import HARDWARE_MIME_TYPE, MIME_TYPE, from_json, validated
from jaxprimer.lab.show.views import view


class timing_box(nodes.General, nodes.Element):
    """Holds `view`, and `recorded`: pairs of a note and a view. No text in it is markup."""


class timing_bars(nodes.General, nodes.Element):
    """Holds `groups`: for each label, a list of (machine number, text, share of the longest)."""


class RecordRenderer:
    """MyST-NB finds this through the entry point in pyproject.toml."""

    mime_priority_overrides = (
        ("*", MIME_TYPE, 1),
        ("*", HARDWARE_MIME_TYPE, 2),
        ("latex", "image/svg+xml", 35),  # latex_writer.py converts it
    )

    @staticmethod
    def handle_mime(renderer: NbElementRenderer, data: MimeData, inline: bool) -> list[Any] | None:
        if data.mime_type == HARDWARE_MIME_TYPE:
            shown = view(validated(Hardware, data.content))
            return [timing_box(view=shown, recorded=[], classes=["hardware"])]
        if data.mime_type != MIME_TYPE:
            return None
        record = from_json(data.content)
        box = renderer.renderer.document.settings.env.config.jaxprimer_book.boxes[record.name]
        recorded = [
            (f"{other.hardware.stamp}. {differences(record.hardware, other.hardware)}", view(other))
            for other in (entry.record for entry in box.recorded)
        ]
        return [
            timing_box(view=view(record), recorded=recorded, ids=[box.anchor], classes=["timing"])
        ]
