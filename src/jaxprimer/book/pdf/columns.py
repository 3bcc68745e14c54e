"""Choose the widths of a table's columns, which TeX cannot do for one that spans pages."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

LINE, LETTER, GAP = 440, 6.2, 14  # in points: a line, a generous letter, and between columns
SMALLEST = 0.5  # of the text's size. A table that is still too wide fails the build.


class Layout(NamedTuple):
    scale: float  # of the font and the gaps
    shares: list[float]  # of the line, gaps included
    lines: list[int]  # roughly how many each row fills

    @property
    def font(self) -> str:
        return f"\\fontsize{{{10 * self.scale:.1f}}}{{{12 * self.scale:.1f}}}\\selectfont"


def lay_out(rows: Sequence[Sequence[str]], room: float = 1, scale: float = 1) -> Layout:
    """As a browser does: each column fits its longest word, and wordier ones share the rest."""
    columns = list(zip(*rows, strict=True))
    most = [_width(column) for column in columns]
    least = [_width([word for cell in column for word in _words(cell)]) for column in columns]
    scale = max(SMALLEST, min(scale, room * LINE / sum(least)))
    spare, wanted = max(0, room * LINE / scale - sum(least)), sum(most) - sum(least)
    granted = min(1, spare / wanted) if wanted else 0
    widths = [a + granted * (b - a) for a, b in zip(least, most, strict=True)]
    lines = [
        math.ceil(max(_width([cell]) / width for cell, width in zip(row, widths, strict=True)))
        for row in rows
    ]
    return Layout(scale, [width * scale / LINE for width in widths], lines)


def _words(cell: str) -> list[str]:
    return [cell] if len(cell) < 10 else re.split(r"(?<=_)|\s", cell)  # `12 ms` stays whole


def _width(texts: Sequence[str]) -> float:
    return LETTER * max(map(len, texts)) + GAP
