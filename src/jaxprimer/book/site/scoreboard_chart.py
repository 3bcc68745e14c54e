"""The scoreboard's chart. It is HTML, styled by pages.css, so that it reflows on a phone."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from jaxprimer.lab.check.rivals import Duel, duels
from jaxprimer.lab.records import Comparison
from jaxprimer.lab.show.views import median_and_iqr, view

PAYBACK = "Ahead, counting start-up"
ROLES = {"script": "the usual script", "peer": "its fastest other rival"}


def charted(race: Comparison) -> list[Duel]:
    first, *others = duels(race)
    return [first, *sorted(others, key=lambda duel: race.measurements[duel.rival].median)[:1]]


def chart(places: Mapping[str, Sequence[tuple[str, Comparison]]]) -> str:
    """For each place, its races and the addresses of their boxes. All share one log scale."""
    logs = [
        math.log10(duel.speed)
        for jobs in places.values()
        for _, race in jobs
        for duel in charted(race)
        if duel.speed
    ]
    low, high = min([-1, *logs]), max([1, *logs])
    key = " and ".join(f'<span class="{role}">{text}</span>' for role, text in ROLES.items())
    parts = [
        f'<div class="score-chart mathjax_ignore" style="--level:{-low / (high - low):.1%}">'
        f'<p class="score-key">JAX against {key}. The scale is logarithmic.</p>'
    ]
    for place, jobs in places.items():
        parts.append(
            f'<p class="score-place">{escape(place)}</p><div class="score-row score-head">'
            '<span>Rival, and its time</span><span class="score-track">'
            "<span>slower</span><span>faster</span></span>"
            f"<b>Once warm, JAX is</b><span>{PAYBACK}</span></div>"
        )
        for href, race in jobs:
            shown = view(race)
            caution = " <small>has a caution</small>" * bool(shown.warnings)
            rows = (
                _row(race, duel, role, high - low)
                for duel, role in zip(charted(race), ROLES, strict=False)
            )
            parts.append(
                f'<div class="score-race"><p><a href="{escape(href)}">{escape(shown.title)}</a>'
                f"{caution}</p>{''.join(rows)}</div>"
            )
    return "".join([*parts, "</div>"])


def _row(race: Comparison, duel: Duel, role: str, decades: float) -> str:
    bar = ""
    if duel.speed:
        side = "faster" if duel.speed > 1 else "slower"
        width = abs(math.log10(duel.speed)) / decades
        bar = f'<span class="score-bar {side}" style="width:{width:.1%}"></span>'
    time = median_and_iqr(race.measurements[duel.rival])[0]
    return (
        f'<div class="score-row {role}"><span>{escape(duel.rival)} <small>{time}</small></span>'
        f'<span class="score-track">{bar}</span><b>{duel.result}</b>'
        f"<span>{duel.payback}</span></div>"
    )
