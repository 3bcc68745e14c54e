"""Timing boxes, from a cell's output to HTML. lectures/_static/timing.css styles them."""

from html import escape
from typing import Any

from docutils import nodes
from myst_nb.core.render import MimeData, NbElementRenderer

from jaxprimer.book.site.side_by_side import differences
from jaxprimer.lab.records import Hardware
from jaxprimer.lab.schema import HARDWARE_MIME_TYPE, MIME_TYPE, from_json, validated
from jaxprimer.lab.show.text import Row, View
from jaxprimer.lab.show.views import WINNER, view

MACHINE_COLOURS = 6  # as many as timing.css defines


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


def box_html(writer: Any, node: nodes.Element) -> None:
    view = node["view"]
    anchor = "".join(f' id="{escape(name)}"' for name in node["ids"][:1])
    writer.body.append(
        f'<div class="admonition {node["classes"][0]} mathjax_ignore"{anchor}>'
        f'<p class="admonition-title"><span>{escape(view.title)}</span> '
        f'<span class="timing-machine">{escape(view.machine)}</span></p>{_body(view)}'
    )
    for note, other in node["recorded"]:
        writer.body.append(
            '<details class="timing-recorded"><summary>'
            f'<span class="timing-machine">Recorded on {escape(other.machine)}; {escape(note)}'
            f"</span> {_verdict(other)}</summary>{_body(other, recorded=True)}</details>"
        )
    writer.body.append("</div>\n")
    raise nodes.SkipNode


def _verdict(view: View) -> str:
    first, *rest = escape(view.verdict).split("\n")
    return first + "".join(f' <span class="timing-rival">{line}</span>' for line in rest)


def _bar(share: float, machine: int = 0) -> str:
    colour = f"machine-{machine % MACHINE_COLOURS}"
    return f'<span class="timing-bar {colour}" style="width:{share:.1%}"></span>'


def _row(row: Row, with_bar: bool, machine: int) -> str:
    bar = f'<td class="timing-track">{_bar(row.bar or 0, machine)}</td>' if with_bar else ""
    cells = "".join(f"<td>{escape(cell)}</td>" for cell in row.cells)
    return f'<tr><th scope="row">{escape(row.label)}</th>{bar}{cells}</tr>'


def _table(view: View, machine: int) -> str:
    with_bars = sum(row.bar is not None for row in view.rows) > 1  # one bar compares nothing
    header = [f'<th scope="col">{escape(text)}</th>' for text in view.header]
    if with_bars:
        header.insert(1, '<td class="timing-track"></td>')
    rows = "".join(_row(row, with_bars, machine) for row in view.rows)
    kind = ' class="timing-winners"' if view.header[-1] == WINNER else ""
    return (
        f'<div class="timing-table" tabindex="0"><table{kind}>'
        f"<thead><tr>{''.join(header)}</tr></thead>"
        f"<tbody>{rows}</tbody></table></div>"
    )


def _body(view: View, recorded: bool = False) -> str:
    """A recording's verdict is already in its summary, and its bars have another colour."""
    remarks = [
        ("verdict", "" if recorded else _verdict(view)),
        *(("caution", f"<b>Caution:</b> {escape(warning)}") for warning in view.warnings),
        ("footer", escape(view.footer)),
    ]
    paragraphs = (f'<p class="timing-{kind}">{html}</p>' for kind, html in remarks if html)
    return _table(view, machine=int(recorded)) + "".join(paragraphs)


def bars_html(writer: Any, node: nodes.Element) -> None:
    writer.body.append('<div class="timing-bars mathjax_ignore">')
    for label, group in node["groups"].items():
        lines = "".join(
            f'<div><span class="timing-track">{_bar(share, machine)}</span>'
            f"<span>{escape(text)}</span></div>"
            for machine, text, share in group
        )
        writer.body.append(f"<div>{escape(label)}</div><div>{lines}</div>")
    writer.body.append("</div>\n")
    raise nodes.SkipNode
