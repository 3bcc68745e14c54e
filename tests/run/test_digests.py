"""Which changes make a record stale."""

import pytest

from jaxprimer.run.digests import SETUP_TITLE, code_digest, files_digest, preceding_digests

CODE = "def f(n):\n    return f'{n:>{n}}é' * 1\nx = f(2)"


def cells(*sources):
    return [{"cell_type": "code", "source": source} for source in sources]


def last(*sources, files=None):
    return list(preceding_digests(cells(*sources), files_digest(files or {})))[-1]


def test_the_stored_digests_never_change():
    assert last(CODE, "%time f(1)", files={"a.csv": b"1\n", "a.py": b"x = 1"}) == "7da4627b00ef8679"
    assert code_digest(cells(CODE)) == "38578eb486795310"


@pytest.mark.parametrize(
    "sources",
    [
        [CODE + "  # why"],
        [CODE.replace("'", '"').replace("f(2)", "f(\n    2,\n)")],
        [CODE.replace(":\n", ':\n    """Pad it."""\n')],
        [f"{SETUP_TITLE}\nanything = 1", *CODE.rsplit("\n", 1), "", "# a remark"],
    ],
)
def test_comments_and_formatting_do_not_count(sources):
    assert last(*sources) == last(CODE)


@pytest.mark.parametrize(
    ("old", "new"), [("1", "1.0"), ("1", "True"), ("1", "0"), (">", "<"), ("\nx", "\n    x")]
)
def test_a_real_change_counts(old, new):
    assert last(CODE.replace(old, new), "x") != last(CODE, "x")


def test_later_cells_do_not_count_and_magics_do():
    assert next(preceding_digests(cells(CODE, "y = 1"), files_digest({}))) == last(CODE)
    assert (
        last("%time f(1)\nx = 1  # why") == last("%time f(1)\nx = 1") != last("%time f(2)\nx = 1")
    )
    assert last("not Python !") != last("nor this !")


def test_a_declared_file_counts_when_it_really_changes():
    def digest(data, module):
        return last(CODE, files={"a.csv": data, "a.py": module})

    same = digest(b"a\n1\n", b"x = 1\n")
    assert digest(b"\xef\xbb\xbfa\r\n1\r\n", b"x=1  # why\r\n") == same
    assert same not in (digest(b"a\n2\n", b"x = 1\n"), digest(b"a\n1\n", b"x = 2\n"))
