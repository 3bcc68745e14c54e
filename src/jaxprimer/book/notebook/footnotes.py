"""A notebook has no footnotes, so each goes at the foot of the cell that refers to it."""

import itertools

_EDGE = "\ue004"  # on both sides of a label, until the text has been cut into cells


def placeholder(label: str) -> str:
    return f"{_EDGE}{label}{_EDGE}"


class Footnotes:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # by label
        self._numbers: dict[str, str] = {}

    def number(self, lecture: str) -> None:
        """As on the site, a label that is a number keeps it, and the rest count on in order."""
        labels = dict.fromkeys(s for s in lecture.split(_EDGE)[1::2] if s in self.texts)
        free = (number for number in map(str, itertools.count(1)) if number not in labels)
        self._numbers = {label: label if label.isdigit() else next(free) for label in labels}

    def fill_in(self, cell: str) -> str:
        parts, feet = cell.split(_EDGE), {}
        for position in range(1, len(parts), 2):
            label = parts[position]
            if label in self._numbers:
                parts[position] = f"<sup>{self._numbers[label]}</sup>"
                feet[label] = f"{parts[position]} {self.texts[label].replace(_EDGE, '')}"
            else:
                parts[position] = f"[^{label}]"
        return "\n\n".join(["".join(parts), *feet.values()])
