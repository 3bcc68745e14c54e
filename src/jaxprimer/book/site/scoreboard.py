"""The front page's scoreboard: JAX against its rivals in each of the races that it names."""

import posixpath
from collections.abc import Iterator

from docutils import nodes

from jaxprimer.book.model import Box
from jaxprimer.book.site import scoreboard_chart
from jaxprimer.book.site.reports import BookDirective, paragraph, table
from jaxprimer.book.site.side_by_side import differences
from jaxprimer.lab.check.placement import on_accelerator, ran_on
from jaxprimer.lab.check.rivals import OURS, duel, duels
from jaxprimer.lab.records import Comparison
from jaxprimer.lab.show.views import median_and_iqr, view
from jaxprimer.lab.words import format_time

HEADER = ("Version", "Warm call", "First call", "JAX is", scoreboard_chart.PAYBACK)
APART = 1.5  # two runs' ratios disagree if one is this many times the other


def place(race: Comparison) -> str:
    return f"{ran_on(race)}; jax {race.hardware.versions.get('jax', 'of unknown version')}"


def disagree(here: Comparison, there: Comparison) -> bool:
    """Whether two runs name different winners against some rival, or very different ratios."""
    theirs = {found.rival: found.speed for found in duels(there)}
    return any(
        (ours > 1) != (other > 1) or max(ours / other, other / ours) >= APART
        for found in duels(here)
        if (ours := found.speed) and (other := theirs.get(found.rival))
    )


def _device(race: Comparison) -> tuple[str, ...]:
    return race.hardware.devices if on_accelerator(race) else ()


def _races(box: Box) -> list[Comparison]:
    """This build's, then the recorded ones."""
    records = [entry.record for entry in (box.entry, *box.recorded)]
    return [record for record in records if isinstance(record, Comparison) and duels(record)]


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


class Scoreboard(BookDirective):
    """Each line names a comparison with the usual script first, and a version labelled JAX."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        boxes = list(self._boxes())
        if not boxes:
            return [paragraph("This partial build leaves out the lectures that fill this chart.")]
        places: dict[str, list[tuple[Box, Comparison]]] = {}
        for box in boxes:
            # A recording joins the board if it ran on another kind of device.
            by_device: dict[tuple[str, ...], Comparison] = {}
            for race in _races(box):
                by_device.setdefault(_device(race), race)
            for race in by_device.values():
                places.setdefault(place(race), []).append((box, race))

        chart = scoreboard_chart.chart(
            {at: [(self._href(box), race) for box, race in jobs] for at, jobs in places.items()}
        )
        return [
            _html(chart),
            _html('<details class="score-tables"><summary>The times behind the chart</summary>'),
            *(node for jobs in places.values() for job in jobs for node in self._table(*job)),
            _html("</details>"),
            *self._disagreements(boxes),
        ]

    def _boxes(self) -> Iterator[Box]:
        for name in filter(None, map(str.strip, self.content)):
            box = self.book.boxes.get(name)
            if box is None and self.book.left_out:
                continue
            if box is None or box.entry.record not in _races(box):
                raise self.error(
                    f"No lecture shows a ranked comparison named {name!r}, "
                    f"with another tool first and a version labelled {OURS}."
                )
            yield box

    def _href(self, box: Box) -> str:
        page = posixpath.relpath(box.page, posixpath.dirname(self.env.docname) or ".")
        return f"{page}.html#{box.anchor}"

    def _table(self, box: Box, race: Comparison) -> list[nodes.Node]:
        rows = []
        for label, m in race.measurements.items():
            found = None if label == OURS else duel(race, label)
            verdict = (found.result, found.payback) if found else ("", "")
            rows.append((label, median_and_iqr(m)[0], format_time(m.first_call), *verdict))
        board = table(HEADER, rows)
        board["classes"].append("scoreboard")
        return [
            paragraph(self.box_link(box), f" ({place(race)})", kind="score-job"),
            board,
            *(paragraph(f"Caution: {text}", kind="timing-summary") for text in view(race).warnings),
        ]

    def _disagreements(self, boxes: list[Box]) -> Iterator[nodes.Node]:
        """Recordings from the same kind of device are not on the board, so say where they part."""
        runs: dict[str, list[str | nodes.Node]] = {}
        for box in boxes:
            here, *recorded = _races(box)
            for there in recorded:
                if _device(there) == _device(here) and disagree(here, there):
                    opening = (
                        f"A recording was made on {ran_on(there)}. "
                        f"{differences(here.hardware, there.hardware)} "
                        "It finds another winner, or a very different ratio, for "
                    )
                    runs.setdefault(opening, []).extend(["; ", self.box_link(box)])
        for opening, links in runs.items():
            yield paragraph(opening, *links[1:], ".", kind="timing-summary")
