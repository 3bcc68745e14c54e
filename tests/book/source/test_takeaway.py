"""A lecture's `takeaway` cells become a file that can be imported."""

import runpy

import pytest
from tiny_book import TinyBook, cell

from jaxprimer.book.source import takeaway
from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.errors import BookError

SUMMARY = "## Summary\n\n- A point.\n\n## Exercises\n\nNone.\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    book = TinyBook(tmp_path_factory.mktemp("takeaway") / "book")
    double = "import math\n\ndef double(x):\n    return math.fsum([x, x])"
    book.lecture("base", cell(double, "takeaway"), cell("data = 3", "definition"))
    book.lecture("aside", cell("def unrelated():\n    return 0", "takeaway"))
    book.lecture(
        "top",
        cell("def quadruple(x):\n    return double(double(x))", "takeaway"),
        cell("print(quadruple(data), unrelated())"),
        SUMMARY,
        reuses="[base, aside]",
    )
    book.edit("lectures/top.md", "# Lecture top", '# Quotes """ and \\N')
    book.lecture("plain", cell("x = 1", "definition"), SUMMARY)
    book.build(repository="Someone/fork")
    return book


def test_the_file_holds_what_the_cells_need_and_no_more(site):
    names = runpy.run_path(str(site.site / "code/top.py"))
    assert names["quadruple"](2) == 8
    assert {name for name in names if name[0] != "_"} == {"math", "double", "quadruple"}
    assert 'Quotes """ and \\N' in names["__doc__"]
    assert "https://someone.github.io/fork/lectures/top.html" in names["__doc__"]
    written = sorted(path.name for path in (site.site / "code").iterdir())
    assert written == ["aside.py", "base.py", "top.py"]


def test_the_page_and_the_notebook_say_where_it_is(site):
    link = "a[href='../code/top.py']"
    page = site.soup("top")
    assert page.select_one(f".notebook-links {link}") and page.select_one(f"#summary {link}")
    assert "(https://someone.github.io/fork/code/top.py)" in site.notebook("top").cells[2].source
    assert "plain.py" not in site.page("plain") + str(site.notebook("plain"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f():\n    return data  # here", "`data` is not defined in a cell tagged `takeaway`"),
        ("x = 1\nfrom jaxprimer import compare  # here", "import jaxprimer in a cell that is not"),
        ("x = 1\n%time x  # here", "a `takeaway` cell must be plain Python"),
    ],
)
def test_a_cell_that_would_not_work_in_a_file_is_refused(book, code, message):
    book.lecture("one", cell("data = 1", "definition"), cell(code, "takeaway"))
    assert f"{book.place('one', '# here')}: {message}" in book.build(ok=False)


def test_what_a_reused_lecture_does_not_offer_cannot_be_taken_away(book):
    book.lecture("base", cell("data = 1", "definition"))
    book.lecture("top", cell("def f():\n    return data", "takeaway"), reuses="[base]")
    with pytest.raises(BookError, match="`data` is not defined"):
        takeaway.check(read_lecture(book.root / "lectures/top.md"))


def test_replacing_a_reused_solvers_helper_is_pointed_out(book, capsys):
    solver = "import math\ndef helper():\n    return math.pi\ndef solve():\n    return helper()"
    book.lecture("base", cell(solver, "takeaway"))
    book.lecture("top", cell("import math\nhelper = 3  # here\nother = solve"), reuses="[base]")
    takeaway.check(read_lecture(book.root / "lectures/top.md", "lectures/top.md"))
    said = "".join(capsys.readouterr())
    assert f"{book.place('top', '# here')}: this replaces `helper`" in said
    assert said.count("this replaces") == 1
