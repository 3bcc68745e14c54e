"""Write timing boxes and bar charts as LaTeX."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from docutils import nodes

from jaxprimer.book.pdf.columns import lay_out
from jaxprimer.lab.show.plots import COLOURS
from jaxprimer.lab.show.text import View

SHORT = 7  # rows of a table that stays on one page

Encode = Callable[[str], str]


def _encoder(writer: Any) -> Encode:
    return lambda text: str(writer.encode(" ".join(text.split())))


def box(writer: Any, node: nodes.Element) -> None:
    view, text = node["view"], _encoder(writer)
    kept = 8 + min(len(view.rows), SHORT)
    writer.body.append(
        f"\n\n\\keeplines{{{kept}}}{writer.hypertarget_to(node, anchor=True)}"
        f"\\begin{{sphinxadmonition}}{{note}}{{{text(view.title)}}}\n"
        f"{{\\small ({text(view.machine)})}}\\par\\nobreak\n{_body(view, text)}"
    )
    for note, other in node["recorded"]:
        writer.body.append(
            f"\\medskip{{\\small\\itshape Recorded on {text(other.machine)}; {text(note)}}}"
            "\\par\\nobreak\n" + _body(other, text, machine=1)
        )
    writer.body.append("\\end{sphinxadmonition}\n")
    raise nodes.SkipNode


def _bar(share: float | None, machine: int) -> str:
    if share is None:
        return ""
    colour = COLOURS[machine % 6].removeprefix("#")
    return f"\\textcolor[HTML]{{{colour}}}{{\\rule{{{max(share, 0.01):.3f}\\linewidth}}{{1.2ex}}}}"


def _line(cells: Sequence[str], shares: Sequence[float], right: Container[int] = ()) -> str:
    """A row as a line of its own, since a page can break between lines but not in a tabular."""
    boxes = (
        f"\\parbox[t]{{\\dimexpr{share:.3f}\\linewidth-1em}}"
        f"{{\\ragged{'left' if column in right else 'right'}\\strut {cell}\\strut}}"
        for column, (cell, share) in enumerate(zip(cells, shares, strict=True))
    )
    return "\\noindent\\hbox{" + "\\hspace{1em}".join(boxes) + "}\\par"


def _lines(lines: Sequence[str], font: str, kept: Container[int]) -> str:
    """No page breaks after the lines whose numbers are in `kept`."""
    body = "".join(line + "\\nobreak" * (n in kept) + "\n" for n, line in enumerate(lines))
    return f"\\smallskip{{{font}\\parskip=0pt\\lineskip=0pt\n{body}}}\n"


def _body(view: View, text: Encode, machine: int = 0) -> str:
    has_bars = any(row.bar is not None for row in view.rows)
    table = [view.header, *((row.label, *row.cells) for row in view.rows)]
    layout = lay_out(table, room=0.8 if has_bars else 0.96, scale=0.9)
    shares = [*layout.shares, 0.16 if has_bars else 0.03]
    rows = [[*(f"\\textbf{{{text(heading)}}}" for heading in view.header), ""]]
    rows += [[text(r.label), *map(text, r.cells), _bar(r.bar, machine)] for r in view.rows]
    figures = range(1, len(view.header)) if has_bars else ()
    lines = [_line(row, shares, figures) for row in rows]
    kept = range(len(lines)) if len(view.rows) <= SHORT else (0, 1, len(lines) - 1)
    small = [*(f"Caution: {warning}" for warning in view.warnings), view.footer]
    return (
        f"{_lines(lines, layout.font, kept)}{text(view.verdict)}\\par\\nobreak\n"
        f"{{\\footnotesize {text(' '.join(small))}\\par}}\n"
    )


def bars(writer: Any, node: nodes.Element) -> None:
    text = _encoder(writer)
    rows = [
        [text(label) if index == 0 else "", text(value), _bar(share, machine)]
        for label, group in node["groups"].items()
        for index, (machine, value, share) in enumerate(group)
    ]
    lines = [_line(row, (0.44, 0.2, 0.36)) for row in rows]
    writer.body.append("\\par\\nobreak" + _lines(lines, "\\small", (0, len(lines) - 1)))
    raise nodes.SkipNode
