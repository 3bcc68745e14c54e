"""`jaxprimer record`, on notebooks that it runs and on notebooks that were run elsewhere."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from made_up import MACHINE, measurement
from tiny_book import cell, probing_once, shown

from jaxprimer import hardware
from jaxprimer.cli import main
from jaxprimer.lab.schema import MIME_TYPE, to_json
from jaxprimer.run import record_command
from jaxprimer.run.digests import KEPT_YOURS, SETUP_TITLE
from jaxprimer.run.recording_file import FOLDER, read_recording

NOTEBOOKS = Path("_build/html/notebooks")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def command(*arguments, status=0):
        with probing_once():
            returned = main(["record", *map(str, arguments)])
        output = "".join(capsys.readouterr())
        assert returned == status, output
        return output

    return command


def made(name, **changes):
    return replace(measurement(1.0), name=name, **changes)


def notebook(path, lecture, *parts, change=None):
    """As Colab saves one: sources in lines, and no metadata. A part is code or a record."""
    cells = []
    for count, part in enumerate([f"{SETUP_TITLE}\n# Lecture: {lecture}\n", *parts], start=1):
        source, outputs = part, []
        if not isinstance(part, str):
            source, data = shown(part), {MIME_TYPE: to_json(part)}
            outputs = [{"output_type": "display_data", "metadata": {}, "data": data}]
        cell = {"source": source.splitlines(True), "outputs": outputs, "execution_count": count}
        cells.append({"cell_type": "code", "metadata": {}, **cell})
    cells.append({**cells[0], "source": [], "execution_count": None})
    for index, fields in (change or {}).items():
        cells[index].update(fields)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"nbformat": 4, "nbformat_minor": 0, "cells": cells}))
    return Path(path)


def exported(lecture, *parts):
    notebook(NOTEBOOKS / f"{lecture}.ipynb", lecture, *parts)


def saved():
    (path,) = FOLDER.iterdir()
    return sorted(entry.name for entry in read_recording(path).entries)


def test_failures_lose_nothing_else_and_the_command_resumes(command):
    offline = "import os; assert os.environ['JAXPRIMER_INSTALL'] == '0'"
    exported("a", offline, made("a"))
    exported("b", made("b.early"), "x = 1\n1 / 0", made("b.late"))
    exported("c", made("c.early"), "import absent_library", made("c.late"))
    (NOTEBOOKS / "d.ipynb").write_text("{")
    output = command(status=1)
    assert saved() == ["a", "b.early", "c.early"] and "3 lectures did not finish" in output
    assert f"Missing from b: {NOTEBOOKS / 'b.ipynb'}, cell 3, line 2: ZeroDivisionError" in output
    assert "cell 3 needs absent_library, which is not installed" in output
    assert "Missing from d:" in output and "Missing from a" not in output

    exported("a", f"{offline}  # why", made("a"))
    exported("b", made("b.late"))
    output = command("--only", "a", "lectures/b.md")
    assert "a: already recorded" in output and output.endswith("Nothing is missing.\n")
    assert saved() == ["a", "b.late", "c.early"]

    assert "a: 1 record" in command("--only", "a", "--fresh")
    assert saved() == ["a", "b.late", "c.early"]


@pytest.fixture
def ran(monkeypatch):
    """Stand in for the kernel: the notebooks made here already hold their outputs."""
    lectures = []

    def execute(notebook, environment, log, place, timeout):
        if notebook.cells[1].source == "Ctrl-C":
            raise KeyboardInterrupt
        lectures.append(log.name[0])

    monkeypatch.setattr(record_command, "execute", execute)
    return lectures


def test_an_interruption_keeps_the_finished_lectures(command, ran):
    exported("a", made("a"))
    exported("b", "Ctrl-C")
    exported("c", made("c"))
    output = command(status=130)
    assert saved() == ["a"] and "b: it was interrupted" in output and "c: it was not" in output
    exported("b", "x = 1")
    command()
    command()
    assert ran == ["a", "b", "c"] and saved() == ["a", "c"]


def test_another_machine_or_fresh_starts_a_file_of_its_own(command, ran):
    exported("a", made("a"))
    command()
    command("--fresh")
    assert len(list(FOLDER.iterdir())) == 2
    for path in FOLDER.iterdir():
        path.write_text(path.read_text().replace('"machine":"', '"machine":"Another '))
    command()
    assert ran == ["a"] * 3 and len(list(FOLDER.iterdir())) == 3


GPU = replace(MACHINE, backend="gpu", devices=("Card",))


@pytest.mark.parametrize("options", [[], ["--fresh"], ["--only", "a", "--fresh"], ["cpu.ipynb"]])
def test_another_machines_records_are_never_replaced(command, ran, options):
    exported("a", made("a"))
    notebook("cpu.ipynb", "a", made("a"))
    command(notebook("gpu.ipynb", "a", made("a", hardware=GPU)), "--output", "gpu.json")
    before = Path("gpu.json").read_bytes()
    assert "holds records from GPU: Card" in command("--output", "gpu.json", *options, status=1)
    assert Path("gpu.json").read_bytes() == before and not ran


def test_nor_are_they_in_a_file_that_also_holds_this_machines(command, ran):
    exported("a", made("a"))
    here, larger = hardware(), replace(hardware(), cores=999)
    paths = [notebook(n, n, made(n, hardware=m)) for n, m in {"a": here, "b": larger}.items()]
    command(*paths, "--output", "both.json")
    assert "999 cores" in command("--output", "both.json", "--fresh", status=1) and not ran


def test_a_record_goes_stale_with_a_module_from_elsewhere(book, command, monkeypatch, tmp_path):
    module = tmp_path / "mine/helper.py"
    module.parent.mkdir()
    module.write_text("n = 10")
    monkeypatch.setenv("PYTHONPATH", str(module.parent))
    monkeypatch.chdir(book.root)
    book.lecture("one", cell("import helper"), cell(shown(made("a"))))
    book.build()
    command()
    module.write_text("n = 1_000")
    assert "1 record left out" in book.build()
    assert "one: 1 record" in command() and "left out" not in book.build()


@pytest.mark.parametrize("name", ["XLA_FLAGS", "OMP_NUM_THREADS", "JAX_ENABLE_X64", "PJRT_NPROC"])
def test_other_settings_are_never_mixed_into_a_file(command, ran, monkeypatch, name):
    for lecture in "ab":
        exported(lecture, made(lecture, hardware=hardware()))
    command("--only", "a")
    (first,) = FOLDER.iterdir()
    before = first.read_bytes()
    monkeypatch.setenv(name, "7")
    assert "these versions and settings" in command("--output", first, status=1)
    command()
    assert ran == ["a", "a", "b"] and len(list(FOLDER.iterdir())) == 2
    assert first.read_bytes() == before


def test_another_version_of_its_library_runs_a_lecture_again(command, ran, monkeypatch):
    setup = {0: {"source": f"{SETUP_TITLE}\n# Lecture: a\n# Libraries: numba\n"}}
    notebook(NOTEBOOKS / "a.ipynb", "a", made("a"), change=setup)
    counts = []
    for version in ("1", "1", None, "2"):  # on a new Colab runtime, it is absent
        monkeypatch.setattr(
            "jaxprimer.run.notebook_records.installed_version", {"numba": version}.get
        )
        command()
        counts.append(len(ran))
    assert counts == [1, 1, 1, 2]


def test_an_interrupted_fresh_run_keeps_what_it_has_not_replaced(command, ran):
    for name in "abc":
        exported(name, made(name))
    command()
    exported("b", "Ctrl-C")
    command("--fresh", "--output", *FOLDER.iterdir(), status=130)
    assert saved() == ["a", "b", "c"]


def test_the_books_timeout_is_honoured(book, command, monkeypatch):
    book.lecture("one", cell("import os, time; time.sleep(int(os.getenv('P' + 'AUSE', 0)))"))
    book.build()
    book.edit("_config.yml", "timeout: 600", "timeout: 2")
    book.build()
    monkeypatch.chdir(book.root)
    monkeypatch.setenv("PAUSE", "60")
    assert "timed out after 2 s" in command(status=1)


def test_the_output_is_checked_before_anything_runs(command, ran, capsys):
    exported("a", made("a"))
    Path("thesis.json").write_text("{}")
    assert "Nothing can be saved" in command("--output", "thesis.json/a.json", status=1)
    assert "thesis.json cannot be used" in command("--output", "thesis.json", status=1)
    assert "no b.ipynb" in command("--only", "b", status=1)
    assert "cannot be used" in command("--output", "thesis.json", "--fresh", status=1)
    for folder in ("new/", "_build"):
        with pytest.raises(SystemExit):
            command("--output", folder)
        assert "is a folder" in capsys.readouterr().err
    assert not ran and Path("thesis.json").read_text() == "{}"


@pytest.mark.parametrize("name", ["lectures/base.md", "lectures/data/prices.csv", "_config.yml"])
def test_an_edit_since_the_build_asks_for_a_build(copy, command, ran, monkeypatch, name):
    monkeypatch.chdir(copy.root)
    copy.edit(name, "\n", "\n\n")
    output = command("--only", "prices", status=1)
    assert f"{name} changed after the last build. Run `jaxprimer build`" in output and not ran


def test_a_partial_site_is_not_taken_for_the_book(command, ran):
    exported("a", made("a"))
    Path("_build/html/partial.txt").touch()
    assert "partial" in command(status=1)
    command("--only", "a")
    assert ran == ["a"]


def test_a_bare_machine_makes_records_that_the_build_accepts(copy):
    copy.lecture("late", f"```{{code-cell}}\n{shown(made('late'))}\n```\n", reuses="[base]")
    copy.build(only=["late"])
    (ours,) = read_recording(copy.site / "timings.json").entries
    shutil.copytree(copy.site / "notebooks", copy.root / "bare")
    shutil.rmtree(copy.root / "lectures")
    absent = ["sphinx", "myst_nb", "jupyter_book", "yaml", "bs4", "resvg_py", "pybtex"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "from jaxprimer.cli import main; sys.exit(main())"
    )
    copy.python("-c", program, "record", "--notebooks", "bare", "--output", "gpu.json")
    (theirs,) = read_recording(copy.root / "gpu.json").entries
    assert theirs == ours and theirs.preceding


def test_records_are_taken_from_executed_notebooks_and_nothing_is_overwritten(command):
    again = {n: {"execution_count": n + 2} for n in range(3)}  # set-up, and then Run all
    path = notebook("Copy of one (1).ipynb", "one", made("a"), made(None), change=again)
    for _ in range(2):
        command(path)
    first, _second = FOLDER.iterdir()
    (entry,) = read_recording(first).entries
    assert (entry.lecture, to_json(entry.record)) == ("one", to_json(made("a")))

    command(path, notebook("two.ipynb", "two", made("b")), "--only", "two", "--output", first)
    assert [entry.name for entry in read_recording(first).entries] == ["a", "b"]


def test_a_gpu_recording_may_hold_a_lecture_that_kept_to_the_cpu(command):
    on_gpu = made("b", hardware=GPU)
    command(notebook("a", "a", made("a")), notebook("b", "b", on_gpu), "--device", "gpu")
    entries = read_recording(FOLDER / "gpu-card-2000-01-01.json").entries
    assert [entry.record.hardware.backend for entry in entries] == ["cpu", "gpu"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({1: {"execution_count": None}}, "cell 2 (`x = 1`) was never run"),
        ({1: {"execution_count": 4}}, "cell 2 (`x = 1`) was run out of order"),
        ({n: {"execution_count": n + 4} for n in range(3)}, "or more than once"),
        (
            {1: {"outputs": [{"output_type": "error", "ename": "OSError", "traceback": []}]}},
            "cell 2 (`x = 1`) failed with OSError",
        ),
        (
            {0: {"outputs": [{"output_type": "stream", "text": [f"{KEPT_YOURS} a.csv"]}]}},
            "found a file that differs",
        ),
    ],
)
def test_a_notebook_that_was_not_run_straight_through_is_refused(command, change, fault):
    path = notebook("one.ipynb", "one", "x = 1", made("a"), change=change)
    assert fault in command(path, status=1) and not FOLDER.exists()


def test_unusable_notebooks_are_refused(command):
    good = notebook("good.ipynb", "one", made("a"))
    Path("other.json").write_text("{}")
    Path("untyped.ipynb").write_text(good.read_text().replace('"cell_type": "code", ', ""))
    for arguments, cause in [
        ([notebook("bare.ipynb", "one", "x = 1")], "hold no timings"),
        ([good, "--device", "gpu"], "these ran on CPU"),
        ([good, notebook("twin.ipynb", "one", made("a"))], "both hold 'a'"),
        ([good, "--only", "two"], "none of these is its notebook"),
        (["other.json"], "other.json cannot be used: it is not a Jupyter notebook"),
        (["untyped.ipynb"], "untyped.ipynb cannot be used: it is not a Jupyter notebook"),
        ([good, "absent.ipynb"], "absent.ipynb cannot be used: it cannot be read"),
    ]:
        assert cause in command(*arguments, status=1)
    assert not FOLDER.exists()
