"""An author's mistake stops the build with its file, its line and its cause."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
from made_up import measurement
from tiny_book import HEADER, cell, probing_once, shown

from jaxprimer.book.build import build
from jaxprimer.errors import BookError


@pytest.fixture
def failure(book):
    def message():
        with probing_once(), pytest.raises(BookError) as caught:
            build(book.root)
        assert len(str(caught.value).splitlines()) <= 6 and not book.site.exists()
        return str(caught.value)

    return message


@pytest.mark.parametrize(
    ("code", "tags", "line", "cause"),
    [
        ("def f():\n    return 1 / 0\n\nf()  # here", "hide-input", "# here", "ZeroDivisionError"),
        ("x = 1\nx +* 2", "", "+*", "SyntaxError"),
        ("import os; os._exit(9)", "", "_exit", "kernel died"),
        ("1 + 1", "raises-exception", "1 + 1", "no longer raises"),
        ("renamed[0] = 1", "raises-exception", "renamed", "NameError"),
        ("import warnings; warnings.warn('old')", "", "warn", "UserWarning: old"),
        ("print('x ' * 200_000)", "", "200_000", "400,000 characters of text, and the limit"),
    ],
)
def test_a_failing_cell_fails_every_time(book, failure, code, tags, line, cause):
    book.lecture("one", cell("print('so far so good')"), "Some prose.\n\n", cell(code, tags))
    message = failure()
    assert message.startswith(book.place("one", line) + ":") and cause in message
    assert not list(book.root.glob("_build/.cache/*/*"))  # so that it fails again
    assert "so far so good" in Path(message.split("Full log: ")[1]).read_text("utf-8")


@pytest.mark.parametrize(
    ("code", "name"),
    [("open('data/a b.csv')", "data/a b.csv"), ("import helper", "helper.py")],
)
def test_an_undeclared_file_is_explained(book, failure, code, name):
    book.write(f"lectures/{name}", "")
    book.lecture("one", cell(code))
    message = failure()
    assert message.startswith(book.place("one", code)) and f"files: [{name}]" in message


def test_a_failure_in_reused_code_names_its_own_lecture(book, failure):
    book.lecture("one", cell("1"), reuses="[two]")
    book.lecture("two", "Prose.\n\n", cell("x = 1\n1 / 0", "definition"))
    assert failure().startswith(f"{book.place('two', '1 / 0')}: ZeroDivisionError")


@pytest.mark.parametrize(
    ("needs", "cause"),
    [
        ({"files": "[absent.csv]"}, "absent.csv does not exist"),
        ({"files": "[_static]"}, "is a folder"),
        ({"files": "[../_toc.yml]"}, "not a path within the lecture's folder"),
        ({"files": "[../../outside.csv]"}, "not a path within the lecture's folder"),
        ({"files": f"[{sys.executable!r}]"}, "not a path within the lecture's folder"),
        ({"files": "[big.csv]"}, "2,000,001 bytes"),
        ({"files": "{a: b}"}, "takes a list"),
        ({"file": "[a.csv]"}, "Did you mean files?"),
        ({"requires": "[pip install x]"}, "not a library's name"),
        ({"requires": "['x @ file:///x']"}, "not a library's name"),
        ({"requires": "[no-such-library]"}, "no version is installed"),
        ({"requires": "[numpy<1]"}, "it requires numpy<1"),
        ({"reuses": "[frist]"}, "Did you mean first?"),
        ({"reuses": "[first]"}, "no cell tagged `definition`"),
        ({"reuses": "[one]"}, "circle: one -> one"),
    ],
)
def test_a_wrong_header_is_refused_before_anything_runs(book, failure, needs, cause):
    book.write("lectures/big.csv", "x" * 2_000_001)
    book.lecture("first", cell("1 / 0"))
    book.lecture("one", cell("1"), **needs)
    message = failure()
    assert message.startswith("lectures/one.md:11: ") and cause in message


def test_a_longer_circle(book, failure):
    book.lecture("one", cell("1", "definition"), reuses="[two]")
    book.lecture("two", cell("1", "definition"), reuses="\n    - one")
    circle = "lectures/two.md:12: `reuses` goes in a circle: one -> two -> one."
    assert failure().splitlines()[0] == circle


def test_a_timeout(book, failure):
    book.edit("_config.yml", "timeout: 600", "timeout: 2")
    book.lecture("one", cell("import time; time.sleep(300)"))
    assert failure().startswith(f"{book.place('one', 'sleep')}: this cell timed out after 2 s")


def test_two_records_with_one_name(book, failure):
    same = cell(shown(replace(measurement(1.0), name="same")))
    book.lecture("one", same)
    book.lecture("two", "Prose.\n\n", same)
    message = failure()
    assert book.place("one", "display(") in message and book.place("two", "display(") in message


def test_a_record_without_a_name(book, failure):
    book.lecture("one", cell(shown(measurement(1.0))))
    assert failure().startswith(f"{book.place('one', 'display(')}: give this record a name")


@pytest.mark.parametrize(
    "header",
    [
        "",
        "\n" + HEADER,
        HEADER.replace("format_name: myst", "format_name: mist"),
        HEADER.replace("kernelspec", "kernel_spec"),
        HEADER.replace("  name: python3", "\tname: python3"),
        HEADER.replace("python3\n---", "python3"),
    ],
)
def test_a_missing_or_misread_header(book, failure, header):
    book.lecture("one")
    book.write("lectures/one.md", f"{header}# One\n\n{cell('1')}")
    assert failure().startswith("lectures/one.md:1: it has code cells")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("````{note}\n" + cell("1") + "````\n", "{note}", "would not be executed"),
        (":::{code-cell}\n1\n:::\n", ":::", "would not be executed"),
        (cell("42", "skip-execution"), "42", "plain fence"),
        ("```{margin}\nAside\n```\n", "margin", "the directive {margin}"),
        ("````{note}\n:class: a\n\nOne\ntwo {kbd}`x`\n````\n", "kbd", "the role {kbd}"),
        ("![alt](picture.png)\n", "picture", "does not exist"),
        ("![alt](../../picture.png)\n", "picture", "outside the book"),
        ("![alt](status.md)\n", "status", "not an SVG, PNG or JPEG"),
        ("```{figure} torn.svg\n```\n", "torn", "cannot be drawn"),
        ("![alt][it]\n\n[it]: torn.svg\n", "[alt]", "this form of link"),
        ("One\nand {cite:t}`nobody`.\n", "nobody", "nobody is not in lectures/references.bib"),
    ],
)
def test_markup_that_would_be_lost(book, failure, text, line, cause):
    book.write("lectures/torn.svg", "<svg")
    book.lecture("one", cell("0"), "Prose.\n\n", text)
    message = failure()
    assert message.startswith(book.place("one", line) + ":") and cause in message


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("_toc.yml", "status", "staus", "_toc.yml:5: it lists lectures/staus"),
        ("_toc.yml", "- file: lectures/status", "- fiel: lectures/status", "_toc.yml: "),
        ("_toc.yml", "lectures/status", "lectures/timings", "_toc.yml: "),
        ("_toc.yml", "- file: lectures/status", "\t- file: x", "_toc.yml:5: invalid YAML"),
        ("_config.yml", "timeout: 600", "timeout: long", "_config.yml: execute.timeout"),
    ],
)
def test_mistyped_configuration(book, failure, name, old, new, expected):
    book.edit(name, old, new)
    assert failure().startswith(expected)


def test_a_damaged_bibliography(book, failure):
    book.write("lectures/references.bib", "\n@book{key,\n  title = {Open\n")
    assert failure().startswith("lectures/references.bib: syntax error in line ")


def test_a_file_that_is_not_utf8(book, failure):
    (book.root / "lectures/welcome.md").write_bytes("# Café".encode("cp1252"))
    assert failure().startswith("lectures/welcome.md is not UTF-8")
