"""Calling a lecture's functions from outside it."""

import sys
from pathlib import Path

from tiny_book import ROOT, cell

from jaxprimer.book.source import definitions, own_files


def test_definitions_have_their_files_and_what_they_reuse():
    before = Path.cwd(), list(sys.path)
    path = ROOT / "tests/data/lectures/prices.md"
    lecture = definitions(path)
    assert lecture.rate() * lecture.prices.price.sum() == 28
    assert not hasattr(lecture, "only_in_base") and not hasattr(lecture, "secret")
    with own_files(path):
        assert Path("data/prices.csv").exists() and not Path("arrow.svg").exists()
    assert (Path.cwd(), sys.path) == before and "model" not in sys.modules


def test_a_lecture_that_is_reused_twice_runs_once(book):
    book.lecture("a", cell("ran = ['a']", "definition"))
    for name, reuses in {"b": "[a]", "c": "[a]", "d": "[c, b, a]"}.items():
        book.lecture(name, cell(f"ran.append({name!r})", "definition"), reuses=reuses)
    assert definitions(book.root / "lectures/d.md").ran == ["a", "c", "b", "d"]
