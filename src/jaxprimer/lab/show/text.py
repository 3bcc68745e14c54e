"""Write a View as text or Markdown."""

import re
from dataclasses import dataclass

BAR_WIDTH = 12


@dataclass(frozen=True)
class Row:
    label: str
    cells: tuple[str, ...]
    bar: float | None = None  # length as a share of the longest


@dataclass(frozen=True)
class View:
    """What every rendering of a result says. All of it is plain text, never markup."""

    title: str
    machine: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    verdict: str = ""
    warnings: tuple[str, ...] = ()
    footer: str = ""


def escape_markdown(text: str) -> str:
    """Make text show literally in a notebook, whatever it holds."""
    text = re.sub(r"([\\`*_\[\]|~#])", r"\\\1", " ".join(text.split()))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # MathJax runs after Markdown and pairs up dollars, but never across an element.
    return text.replace("$", r"<span>\$</span>")


def _table(view: View) -> list[list[str]]:
    table = [list(view.header), *([row.label, *row.cells] for row in view.rows)]
    if any(row.bar is not None for row in view.rows):
        bars = ["█" * round((row.bar or 0) * BAR_WIDTH) or "▏" for row in view.rows]
        for line, bar in zip(table, ["", *bars], strict=True):
            line.append(bar)
    return table


def _remarks(view: View) -> list[str]:
    cautions = [f"Caution: {warning}" for warning in view.warnings]
    remarks = [*view.verdict.splitlines(), *cautions, view.footer]
    return [remark for remark in remarks if remark]


def as_text(view: View) -> str:
    table = _table(view)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    return "\n".join([f"{view.title} ({view.machine})", *lines, *_remarks(view)])


def as_markdown(view: View) -> str:
    table = ["| " + " | ".join(map(escape_markdown, line)) + " |" for line in _table(view)]
    table.insert(1, "|" + ":--|" * len(_table(view)[0]))
    heading = f"**{escape_markdown(view.title)}** ({escape_markdown(view.machine)})"
    return "\n\n".join([heading, "\n".join(table), *map(escape_markdown, _remarks(view))])
