"""What a second build executes, keeps and removes."""

import json
import re
import shutil
import signal
import sys
import time
from dataclasses import replace

import psutil
import pytest
from made_up import measurement
from tiny_book import TinyBook, cell, execute, executed, printed, probing_once, shown

from jaxprimer.book.build import build
from jaxprimer.cli import main
from jaxprimer.errors import BookError
from jaxprimer.run.disk import exclusive


def timed(name):
    return cell(shown(replace(measurement(time.time()), name=name)))


def test_only_what_changed_is_executed_and_nothing_is_left_behind(book):
    book.lecture("one", "Old prose.\n\n", timed("one.a"))
    book.lecture("two", timed("two.old"))
    output = book.build()
    assert executed(output) == ["one", "two"]
    assert output.strip().endswith(str(book.site / "index.html"))
    first = book.records()[0]

    book.edit("lectures/one.md", "Old prose", "New prose")
    book.edit("lectures/one.md", "ipython3\n", "ipython3\n:tags: [hide-input]\n\n")
    output = book.build()
    assert executed(output) == [] and "[2/2] two: cached" in output
    assert "New prose" in book.page("one") and "tag_hide-input" in book.page("one")

    book.lecture("two", timed("two.new"))
    assert executed(book.build()) == ["two"]
    assert "two.new" in book.page("timings") and "two.old" not in book.page("timings")
    assert book.records()[0] == first

    book.remove("two")
    book.lecture("three", timed("three.a"))
    for rebuild in (book.jupyter_book, book.build):
        rebuild()
        files = book.files()
        assert not [name for name in files if "two" in name or b"two.new" in files[name]]
        assert [record["name"] for record in book.records()] == ["one.a", "three.a"]


def test_failures_and_warnings_leave_the_last_good_site(book):
    book.lecture("one", cell("print('good')"))
    book.build()
    good = book.files()

    book.lecture("one", cell("1 / 0"))
    for output in (book.run("build", ok=False), book.jupyter_book(ok=False)):
        assert book.place("one", "1 / 0") in output and "Traceback" not in output
    assert book.files() == good

    book.lecture("one", cell("print('good')"), "See {doc}`nowhere`.\n")
    for _ in range(2):
        assert "nowhere" in book.build(ok=False)
    assert book.files() == good
    for _ in range(2):
        assert "nowhere" in book.jupyter_book(ok=False)
    assert book.files() == good


def test_a_site_that_is_not_ours_is_never_replaced(book, tmp_path):
    other = tmp_path / "other"
    for folder in (other, book.root):
        (folder / "_build/html").mkdir(parents=True)
        (folder / "_build/html/index.html").write_text("mine")
        (folder / "_build/html/timings.json").write_text("{}")
        with pytest.raises(BookError, match="a site that jaxprimer did not make"):
            build(folder)
    assert "did not make" in book.jupyter_book(ok=False)

    (other / "_config.yml").write_text("title: Mine")
    with pytest.raises(BookError, match="another kind of book"):
        build(other)
    for folder in (other, book.root):
        assert [path.name for path in (folder / "_build").iterdir()] == ["html"]
        assert (folder / "_build/html/index.html").read_text() == "mine"


def test_commands_inside_a_book_use_that_book_and_ignore_hidden_files(book, monkeypatch, capsys):
    book.lecture("one", timed("one.a"))
    junk = b"\x00\x05\x16\x07\xff Mac OS X"
    (book.root / "lectures/_recordings").mkdir()
    (book.root / "lectures/_recordings/._gpu.json").write_bytes(junk)
    monkeypatch.chdir(book.root / "lectures/_static")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with probing_once():
        assert main(["build"]) == 0
        (book.site / "notebooks/._one.ipynb").write_bytes(junk)
        assert main(["record"]) == 0
    assert f"Building the book in {book.root}\n" in capsys.readouterr().out
    assert "Recorded on" not in book.page("one") and "cached" in book.build()
    assert "Recorded on" in book.page("one") and list(book.root.rglob("_build")) == [
        book.site.parent
    ]


def test_one_build_reports_every_failing_lecture_and_keeps_the_logs(book):
    logs = book.root / "_build/logs"
    book.lecture("raises", cell("def divide():\n    return 1 / 0\n\ndivide()"))
    book.lecture("dies", cell("import os; os._exit(9)"))
    book.lecture("good", timed("taken"))
    book.lecture("clashes", timed("taken"))
    output = book.build(ok=False)
    report = (logs / "failures.txt").read_text("utf-8")
    assert output.endswith(report) and not book.site.exists()
    for cause in ("ZeroDivisionError", "the kernel died", "'taken' is already used"):
        assert cause in report
    assert report.endswith("3 lectures failed: raises, dies, clashes.\n")
    assert re.search(r"(?s)Traceback.*return 1 / 0", (logs / "raises.log").read_text("utf-8"))
    assert "os._exit(9)" in (logs / "dies.log").read_text("utf-8")

    for name in ("raises", "dies", "clashes"):
        book.remove(name)
    assert "good: cached" in book.build() and not (logs / "failures.txt").exists()


def test_every_mistake_that_needs_no_execution_is_reported_at_once(book):
    book.lecture("one", cell("1", "definition"), files="[absent.csv]")
    book.lecture("two", cell("2"), reuses="[one]")
    book.lecture("three", cell("3"), "A {kbd}`key`.\n")
    output = book.build(ok=False)
    assert output.count("absent.csv") == output.count("{kbd}") == 1
    assert output.endswith("3 lectures failed: one, two, three.\n")


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_build_leaves_no_kernel_and_resumes(book, name, capsys):
    marker = book.root / "pid"
    book.lecture("one", cell("1"))
    book.lecture(
        "two",
        cell(
            f"import os, pathlib, time\nmarker = pathlib.Path({str(marker)!r})\n"
            "if not marker.exists():\n    marker.write_text(str(os.getpid()))\n    time.sleep(300)"
        ),
    )
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    process = book.start("-m", "jaxprimer", "build")
    until(lambda: marker.exists() and marker.read_text())
    assert "already running" in book.build(ok=False)

    process.send_signal(getattr(signal, name))
    assert "Traceback" not in process.communicate(timeout=120)[0]
    assert process.returncode != 0
    until(lambda: has_ended(int(marker.read_text())))
    with probing_once(), exclusive(book.root / "_build"):
        execute(book)
    assert executed(capsys.readouterr().out) == ["two"]


def test_windows_files_odd_folders_and_jupyter_book_give_the_same_site(tmp_path):
    plain, odd = TinyBook(tmp_path / "plain"), TinyBook(tmp_path / "mon café [2]")
    for book in (plain, odd):
        shutil.copy(book.root / "lectures/_static/favicon.svg", book.root / "lectures/an icon.svg")
        prose = "Some $x$.\n\n```{note}\n![An icon](<an icon.svg>)\n```\n"
        book.lecture("one", prose, cell("print('é', 6 * 7)"), requires="[numpy]")
    for path in [*odd.root.glob("*.yml"), *odd.root.glob("lectures/*.md")]:
        path.write_text(path.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    plain.jupyter_book()
    odd.run("build")

    ours, theirs = odd.files(), plain.files()
    assert ours.keys() == theirs.keys() and "é 42" in odd.page("one")
    for name in ("lectures/one.html", "lectures/welcome.html", "notebooks/one.ipynb"):
        assert ours[name] == theirs[name]


def test_a_users_kernelspec_is_ignored(book, tmp_path, monkeypatch):
    spec = tmp_path / "kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    book.lecture("one", cell("import sys; print(sys.prefix)"))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    with probing_once():
        assert printed(execute(book)) == sys.prefix
