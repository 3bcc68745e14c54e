"""When stored outputs are used, and when a lecture runs again."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from made_up import MACHINE
from tiny_book import cell, execute, executed, printed, probing_once

from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.run import cache, outside_files
from jaxprimer.run.devices import Target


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
        lecture = read_lecture(book.root / "lectures/one.md")
        return cache.cache_file(book.root, lecture.cells(), lecture.files)

    book.write("lectures/a.csv", "1")
    book.write("lectures/b.csv", "1")
    book.lecture("two", cell("x = 1", "definition"), cell("y = 1"), files="[b.csv]")
    book.lecture("one", cell("x"), files="[a.csv]", reuses="[two]")
    seen = [key()]
    book.edit("lectures/two.md", "y = 1", "y = 2")
    assert key() == seen[0]
    for name, old, new in [
        ("a.csv", "1", "2"),
        ("b.csv", "1", "2"),
        ("two.md", "x = 1", "x = 2"),
    ]:
        book.edit(f"lectures/{name}", old, new)
        seen.append(key())
    assert len(set(seen)) == len(seen)


DATA = "os.path.join(os.environ['MY' + 'DATA'], 'da' + 'ta.py')"
USES = {
    "a literal path": "print(open('FOLDER/data.py').read())",
    "a computed path": f"print(open({DATA}).read())",
    "pathlib": f"print(pathlib.Path({DATA}).read_text())",
    "PYTHONPATH": "import data; print('x =', data.x)",
    "a computed import": "print('x =', __import__('da' + 'ta').x)",
    "another program": f"print(subprocess.check_output(['cat', {DATA}], text=True))",
    "a shell escape": f"path = {DATA}\n!cat {{path}}",
    "a shell, and a variable": "print(os.popen('cat ' + os.environ['MYDATA'] + '/data.py').read())",
}


@pytest.mark.parametrize("code", USES.values(), ids=USES)
def test_a_file_outside_the_book_is_watched(book, tmp_path, monkeypatch, capsys, code):
    path = tmp_path / "mine/data.py"
    path.parent.mkdir()
    for name in ("MYDATA", "PYTHONPATH"):
        monkeypatch.setenv(name, str(path.parent))
    code = code.replace("FOLDER", path.parent.as_posix())
    book.lecture("one", cell(f"import os, pathlib, subprocess  # for the data\n{code}"))
    for text in ("x = 1", "x = 22"):
        path.write_text(text)
        with probing_once():
            assert printed(execute(book)) == text
            (path.parent / f".swap {text}").touch()
            assert printed(execute(book)) == text
    output = capsys.readouterr().out
    assert executed(output) == ["one", "one"]
    assert {line for line in output.splitlines() if line.startswith("note:")} == {
        f"note: lectures/one.md:1: a reader will not have {path}. Declare it under `files`."
    }


def test_a_listing_a_variable_and_a_file_that_appears_are_watched(book, tmp_path, monkeypatch):
    for name in "abcd":
        (tmp_path / name).mkdir()
    code = f"""\
import contextlib, os
folder, extra = {tmp_path.as_posix()!r} + '/', ''
with contextlib.suppress(OSError):
    extra = open(folder + 'c/ex' + 'tra').read()
if os.path.exists(folder + 'c/fl' + 'ag'):
    extra = 'flag'
with contextlib.suppress(ImportError):
    from optional import extra
print(len(os.listdir(folder + os.environ['WHICH'])), extra)"""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "d"))
    book.lecture("one", cell(code))
    changes = {
        "0": lambda: monkeypatch.setenv("WHICH", "a"),
        "1": (tmp_path / "a/new.csv").touch,
        "1 here": lambda: (tmp_path / "c/extra").write_text("here"),
        "0 here": lambda: monkeypatch.setenv("WHICH", "b"),
        "0 flag": (tmp_path / "c/flag").touch,
        "0 module": lambda: (tmp_path / "d/optional.py").write_text("extra = 'module'"),
    }
    for expected, change in changes.items():
        change()
        with probing_once():
            assert printed(execute(book)) == expected


def test_a_database_named_by_a_uri_is_watched(book, tmp_path):
    uri = f"'file:{tmp_path}/' + 'a.db?mode=ro'"
    query = f"sqlite3.connect({uri}, uri=True).execute('SELECT * FROM t')"
    book.lecture("one", cell(f"import sqlite3; print(len({query}.fetchall()))"))
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        for rows, change in enumerate(["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]):
            database.execute(change)
            with probing_once():
                assert printed(execute(book)) == str(rows)


def test_a_file_edited_while_its_lecture_runs_is_not_missed(book, tmp_path):
    path = tmp_path / "data.txt"
    path.write_text("old")
    editor = f"import time; time.sleep(0.1); open({str(path)!r}, 'w').write('new')"
    run = f"import subprocess; subprocess.run({[sys.executable, '-c', editor]!r});"
    book.lecture("one", cell(f"print(open({str(path)!r}).read())"), cell(run))
    with probing_once():
        assert [printed(execute(book)) for _ in range(2)] == ["old", "new"]


def test_a_lectures_own_scratch_files_do_not_spoil_its_cache(book, tmp_path, capsys):
    code = f"""\
import pathlib, tempfile
tempfile.TemporaryFile(dir={str(tmp_path)!r}).close()
with tempfile.TemporaryDirectory() as gone:
    for folder in (".", gone, {str(tmp_path)!r}):
        path = pathlib.Path(folder, "scratch")
        for _ in range(2):
            path.write_text("a")
            path.read_text()"""
    book.lecture("one", cell(code))
    with probing_once():
        execute(book)
        (tmp_path / "unrelated").touch()
        execute(book)
    assert executed(capsys.readouterr().out) == ["one"]


@pytest.mark.parametrize(
    "code",
    [
        "Path(FOLDER) / 'helper.py'",
        "folder = FOLDER\nopen(f'{folder}/helper.py')",
        "%time pass\nh5py.File('FOLDER/helper.py')",
    ],
)
def test_an_absolute_path_may_come_in_two_parts(tmp_path, code):
    (tmp_path / "helper.py").touch()
    (tmp_path / "unrelated.csv").touch()
    code = code.replace("FOLDER/", f"{tmp_path}/").replace("FOLDER", repr(str(tmp_path)))
    assert list(outside_files.named([code])) == [str(tmp_path / "helper.py")]


def test_the_fingerprint_covers_hardware_packages_and_timing_code(monkeypatch, tmp_path):
    def fingerprint(machine=MACHINE, **environment):
        return cache.fingerprint(Target(machine, environment))

    seen = [fingerprint()]
    assert fingerprint(replace(MACHINE, date="2001-01-01", commit="abc"), TERM="x") == seen[0]
    seen += [fingerprint(replace(MACHINE, backend="gpu")), fingerprint(XLA_FLAGS="--x")]
    seen += [fingerprint(PYTHONPATH="there"), fingerprint(VECLIB_MAXIMUM_THREADS="1")]
    for version in ("1", "2"):
        installed = [SimpleNamespace(name="matplotlib", version=version)]
        monkeypatch.setattr(cache.metadata, "distributions", installed.copy)
        seen.append(fingerprint())
    monkeypatch.setattr(cache.lab, "__file__", str(tmp_path / "timer.py"))
    for source in ("a = 1", "a = 2"):
        (tmp_path / "measure").mkdir(exist_ok=True)
        (tmp_path / "measure/timer.py").write_text(source)
        seen.append(fingerprint())
    assert len(set(seen)) == len(seen)


def test_only_what_the_code_names_and_its_imports_count_as_the_authors(tmp_path):
    names = ["mine/__init__.py", "mine/core.py", "prices.csv", "font.ttf", "site/lib/prices.py"]
    for name in [*names, "site/lib-1.dist-info/RECORD"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    used = [str(tmp_path / name) for name in names]
    assert outside_files.borrowed(used, "read('prices.csv')") == [tmp_path / "prices.csv"]
    assert outside_files.borrowed(used, "import mine") == [tmp_path / name for name in names[:2]]
