"""What a second build executes, keeps and removes."""

import json
import re
import shutil
import signal
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from made_up import MACHINE, measurement
from tiny_book import TinyBook, cell, probing_once, shown

from jaxprimer.book.execute.lectures import cache_file
from jaxprimer.book.prepare import prepare
from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.book.source.settings import read_settings
from jaxprimer.run import cache
from jaxprimer.run.devices import Target
from jaxprimer.run.disk import exclusive


def timed(name):
    return cell(shown(replace(measurement(time.time()), name=name)))


def execute(book, **options):
    """The first two steps of a build, without the site."""
    return prepare(read_settings(book.root), book.root / "_build", **options)


def executed(output):
    return re.findall(r"\[\d+/\d+\] (\w+): executed in [\d.]+ s", output)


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


def printed(prepared):
    return prepared.runs["lectures/one"].outputs[0][0]["text"].strip()


def test_other_devices_or_fresh_execute_again(book, monkeypatch, capsys):
    book.lecture("one", cell("import jax; print('devices:', jax.device_count('cpu'))"))
    with probing_once():
        execute(book)
        execute(book, fresh=True)
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "3")
    assert printed(execute(book)) == "devices: 3"
    assert executed(capsys.readouterr().out) == ["one"] * 3


def test_all_that_a_header_declares_is_in_the_cache_key(book):
    def key():
        return cache_file(book.root, read_lecture(book.root / "lectures/one.md"))

    book.write("lectures/a.csv", "1")
    book.write("lectures/b.csv", "1")
    book.lecture("two", cell("x = 1", "definition"), cell("y = 1"), files="[b.csv]")
    book.lecture("one", cell("x"), files="[a.csv]", requires="[numpy]", reuses="[two]")
    seen = [key()]
    book.edit("lectures/two.md", "y = 1", "y = 2")
    assert key() == seen[0]
    for name, old, new in [
        ("a.csv", "1", "2"),
        ("b.csv", "1", "2"),
        ("two.md", "x = 1", "x = 2"),
        ("one.md", "[numpy]", "[scipy]"),
    ]:
        book.edit(f"lectures/{name}", old, new)
        seen.append(key())
    assert len(set(seen)) == len(seen)


def test_a_file_opened_by_its_absolute_path_is_watched(book, capsys):
    path = book.root / "lectures/data.csv"
    book.lecture("one", cell(f"print(open({str(path)!r}).read())"))
    for text in ("old", "newer"):
        path.write_text(text)
        with probing_once():
            assert printed(execute(book)) == printed(execute(book)) == text
    output = capsys.readouterr().out
    assert executed(output) == ["one", "one"] and f"a reader will not have {path}" in output


@pytest.mark.parametrize(
    "code",
    [
        "Path(FOLDER) / 'helper.py'",
        "folder = FOLDER\nopen(f'{folder}/helper.py')",
        "sys.path.append(FOLDER)\n%time pass\nfrom helper import f",
    ],
)
def test_an_absolute_path_may_come_in_two_parts(tmp_path, code):
    (tmp_path / "helper.py").touch()
    (tmp_path / "unrelated.csv").touch()
    cells = [SimpleNamespace(source=code.replace("FOLDER", repr(str(tmp_path))))]
    assert list(cache.outside_files(cells)) == [str(tmp_path / "helper.py")]


def test_the_fingerprint_covers_hardware_packages_and_timing_code(monkeypatch, tmp_path):
    def fingerprint(machine=MACHINE, **environment):
        return cache.fingerprint(Target(machine, environment))

    seen = [fingerprint()]
    assert fingerprint(replace(MACHINE, date="2001-01-01", commit="abc"), TERM="x") == seen[0]
    seen += [fingerprint(replace(MACHINE, backend="gpu")), fingerprint(XLA_FLAGS="--x")]
    for version in ("1", "2"):
        installed = [SimpleNamespace(name="matplotlib", version=version)]
        monkeypatch.setattr(cache.metadata, "distributions", installed.copy)
        seen.append(fingerprint())
    monkeypatch.setattr(cache.lab, "__file__", str(tmp_path / "timer.py"))
    for source in ("a = 1", "a = 2"):
        (tmp_path / "timer.py").write_text(source)
        seen.append(fingerprint())
    assert len(set(seen)) == len(seen)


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
