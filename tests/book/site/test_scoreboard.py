"""The front page's chart of where JAX pays, and what the site says of GPUs and recordings."""

from dataclasses import replace

import pytest
from made_up import MACHINE, comparison, measurement
from tiny_book import cell, shown

from jaxprimer.book.site.scoreboard import disagree
from jaxprimer.book.site.side_by_side import differences
from jaxprimer.lab.schema import to_json

GPU = replace(MACHINE, backend="gpu", devices=("Test card",))
WELCOME = "# Welcome\n\n```{scoreboard}\nwin\nloss\n```\n\n```{gpu-status}\n```\n"


def race(ours, name="win", device="CPU", **about):
    """JAX's first call takes 2 s, and so does Numba's."""
    times = {
        "SciPy": measurement(1.0, device="host", cold=True),
        "Slow <b>": measurement(0.5, device="host", cold=True),
        "Numba": replace(
            measurement(0.05, first_call=2.0, device="host", cold=True), numba_compiled=True
        ),
        "JAX": measurement(ours, first_call=2.0, compilations=1, device=device, cold=True),
        "JAX, tuned": measurement(0.001, first_call=2.0, compilations=1, device=device, cold=True),
    }
    return replace(comparison(**times), name=name, title=f"The {name}", **about)


def texts(parent, selector):
    return [node.text for node in parent.select(selector)]


def chart(soup):
    return [
        [text for text in texts(row, ":scope > *") if text]
        for row in soup.select(".score-race .score-row")
    ]


@pytest.fixture
def board(book):
    book.lecture("one", cell(shown(race(0.1))), cell(shown(race(1.5, "loss"))))
    book.write("lectures/welcome.md", WELCOME)
    book.build()
    return book


def test_the_chart_has_the_script_and_the_fastest_rival_and_each_figure_is_in_its_box(board):
    soup, boxes = board.soup("welcome"), board.soup("one").select(".admonition.timing")
    assert chart(soup) == [
        ["SciPy 1.00 s", "10× as fast", "after 3 calls"],
        ["Numba 50.0 ms", "2.0× as slow", "never"],
        ["SciPy 1.00 s", "1.50× as slow", "never"],
        ["Numba 50.0 ms", "30× as slow", "never"],
    ]
    assert texts(soup, ".score-place") == [f"{MACHINE.label}; jax 0.0"]
    bars = soup.select(".score-bar")
    assert [bar["class"][1] for bar in bars] == ["faster", "slower", "slower", "slower"]
    assert [bar["style"] for bar in bars[:2]] == ["width:40.4%", "width:12.2%"]  # of 1/30 to 10

    links = [f"lectures/{a['href']}" for a in soup.select(".score-race a")]
    assert links == [record["url"] for record in board.records()]
    for table, box in zip(soup.select("details .scoreboard"), boxes, strict=True):
        assert texts(table, "td:first-child") == list(race(0.1).measurements)
        assert all(figure in box.text for figure in texts(table, "td"))
    for page in "welcome", "status":
        assert "No figure in this book was measured on a GPU." in board.soup(page).text

    board.write("lectures/welcome.md", "# Welcome\n\n```{scoreboard}\nabsent\n```\n")
    assert "No lecture shows a ranked comparison named 'absent'" in board.build(ok=False)


def test_a_gpu_recording_adds_a_group_but_not_for_a_race_pinned_to_the_cpu(board):
    win, loss = board.records()
    on_gpu = win | to_json(race(0.01, device="GPU", hardware=GPU))
    pinned = loss | to_json(race(0.1, "loss", hardware=replace(GPU, versions={"jax": "0.1"})))
    board.add_recording("gpu.json", [on_gpu, pinned])
    board.build()

    soup = board.soup("welcome")
    assert texts(soup, ".score-place") == [f"{MACHINE.label}; jax 0.0", f"{GPU.label}; jax 0.0"]
    assert [row[1] for row in chart(soup)[4:]] == ["100× as fast", "5.0× as fast"]
    for page in "welcome", "status":
        assert "on a GPU: 1 of 2 in recordings (Test card)." in board.soup(page).text
    (note,) = texts(soup, "p.timing-summary")
    assert "jax (0.1 against 0.0 here)" in note and note.endswith("for The loss.")
    recorded = texts(board.soup("one"), ".timing-recorded summary")[1]
    assert f"Recorded on {MACHINE.label};" in recorded and "0.1 against 0.0" in recorded


def test_a_race_in_doubt_has_no_bar_and_keeps_its_caution(book):
    doubtful = race(0.1, doubt="They may differ.")
    book.lecture("one", cell(shown(doubtful)), cell(shown(replace(doubtful, name="loss"))))
    book.write("lectures/welcome.md", WELCOME)
    book.build()
    soup = book.soup("welcome")
    assert {row[1] for row in chart(soup)} == {"no verdict"} and not soup.select(".score-bar")
    assert "Caution: They may differ." in soup.select_one("details.score-tables").text


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [(0.2, 0.25, False), (0.2, 0.31, True), (0.31, 0.2, True), (0.85, 1.2, True)],
)
def test_runs_disagree_on_the_winner_or_by_half(here, there, expected):
    assert disagree(race(here), race(there)) is expected


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"date": "2001-01-01"}, "any gap is between two runs"),
        ({"cpu": "Other chip", "cores": 8}, "in its processor and its number of cores."),
        ({"versions": {"jax": "0.1", "numba": "1"}}, "in jax (0.1 against 0.0 here)."),
    ],
)
def test_a_recording_says_what_differs(change, said):
    assert said in differences(MACHINE, replace(MACHINE, **change))
