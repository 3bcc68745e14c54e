"""Reused lectures that define the same name do not break each other."""

import pytest
from tiny_book import cell

from jaxprimer.book.notebook.code_cells import exported_code
from jaxprimer.book.source import definitions
from jaxprimer.book.source.global_names import renamed
from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.errors import BookError


def combined(book, reuses, **lectures):
    for name, code in lectures.items():
        code, *needs = [code] if isinstance(code, str) else code
        header = {"reuses": f"[{', '.join(needs)}]"} if needs else {}
        book.lecture(name, cell(code, "definition"), **header)
    book.lecture("top", cell("pass", "definition"), reuses=reuses)
    return definitions(book.root / "lectures/top.md")


def with_helper(name, scale):
    return f"scale = {scale}\ndef helper(): return scale\ndef from_{name}(): return helper()"


@pytest.mark.parametrize(("reuses", "last"), [("[a, b]", 2), ("[b, a]", 1)])
def test_each_keeps_its_own_functions_and_data(book, reuses, last):
    top = combined(book, reuses, a=with_helper("a", 1), b=with_helper("b", 2))
    assert (top.from_a(), top.from_b(), top.helper()) == (1, 2, last)
    notebook = {}
    for code in exported_code(read_lecture(book.root / "lectures/top.md")):
        exec(code.source, notebook)
    assert (notebook["from_a"](), notebook["from_b"]()) == (1, 2)


def test_imports_clash_too_unless_they_are_the_same(book):
    top = combined(
        book,
        "[a, b]",
        a="import json, os.path\nfrom math import sqrt\ndef f(): return sqrt(4), os.path.sep",
        b="import json\nfrom cmath import sqrt\nos = 'mine'\ndef g(): return sqrt(-4), os",
    )
    assert type(top.f()[0]) is float and top.g() == (2j, "mine")
    assert top.sqrt_a(9) == 3 and not hasattr(top, "json_a")


def test_a_lecture_follows_the_one_that_it_reuses(book):
    top = combined(
        book,
        "[middle, b]",
        a=with_helper("a", 1),
        middle=("scale = 10\ndef from_middle(): return helper() + 1", "a"),
        b=with_helper("b", 2),
    )
    assert (top.from_a(), top.from_middle(), top.from_b()) == (10, 11, 2)


def test_a_lecture_that_is_built_on_a_clash_can_itself_be_reused(book):
    both = ("def from_both(): return helper()", "a", "b")
    top = combined(book, "[both, c]", both=both, **{n: with_helper(n, ord(n)) for n in "abc"})
    assert (top.from_a(), top.from_b(), top.from_both(), top.from_c()) == (97, 98, 98, 99)


@pytest.mark.parametrize(
    ("lectures", "name"),
    [
        ({"base": "n = 1", "a": ("n = 2", "base"), "b": ("def f(): return n", "base")}, "n"),
        ({"a": "def sum(x): return 0", "b": "def f(): return sum([1])"}, "sum"),
    ],
)
def test_what_cannot_be_kept_apart_is_refused(book, lectures, name):
    with pytest.raises(BookError, match=rf"a\.md:\d+ redefines `{name}`, which b\.md:\d+ uses"):
        combined(book, "[a, b]", **lectures)


def test_an_error_in_renamed_code_has_its_true_line(book):
    with pytest.raises(ZeroDivisionError) as raised:
        combined(book, "[a, b]", a="n = 0\n1 / n  # here", b="n = 1")
    assert book.place("a", "# here").endswith(f":{raised.traceback[-1].lineno + 1}")


@pytest.mark.parametrize(
    "expected",
    [
        "NEW = 1; print('é x', NEW, f'{NEW}', NEW.x, dict(x=NEW))  # x",
        "def f(x, y=NEW): return x + (lambda: x)()",
        "def f():\n    x = 1\n    return x",
        "def f():\n    global NEW\n    NEW += 1",
        "@jit(NEW)\ndef NEW(a: NEW): return NEW(a)",
        "[x for x in NEW if x], [NEW for y in z], {x: x for y in z for x in y}",
        "class A(NEW):\n    x: int\n    y = x\n    def f(self): return NEW",
        "try: NEW\nexcept E as x: print(x)",
        "for NEW in z: print(NEW)",
    ],
)
def test_only_the_global_is_renamed(expected):
    assert renamed(expected.replace("NEW", "x"), {"x": "NEW"}) == expected
