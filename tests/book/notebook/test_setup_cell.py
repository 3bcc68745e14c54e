"""A notebook stands alone: its first cell brings the timer, its files and its libraries."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from tiny_book import cell

from jaxprimer.book.notebook.setup_cell import setup_cell
from jaxprimer.book.source.parsing import read_lecture
from jaxprimer.run.digests import KEPT_YOURS, setup_field

# Takes the installed package out of reach, as on Colab.
HIDE = (
    "import pathlib, sys\n"
    "sys.path[:] = [p for p in sys.path if not any(pathlib.Path(p).glob('jaxprimer/*.py'))]\n"
)


def run_alone(sources, folder, ok=True, **environment):
    done = subprocess.run(
        [sys.executable, "-"],
        input="\n".join([HIDE, *sources]),
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", **environment},
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode == 0) == ok, done.stderr
    return (done.stdout if ok else done.stderr).splitlines()


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def set_up(book, *cells, **needs):
    book.lecture("one", *map(cell, cells or ["1"]), **needs)
    return setup_cell(read_lecture(book.root / "lectures/one.md"), None, "").source


@pytest.mark.parametrize("before", ["", "sys.path.insert(0, '../old'); import jaxprimer"])
def test_a_notebook_uses_its_own_timer_and_writes_nothing(built, tmp_path, before):
    for folder in ("old/jaxprimer", "work"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "old/jaxprimer/__init__.py").touch()
    show = "import jaxprimer; print(jaxprimer.__file__)"
    error, location = run_alone([before, *code(built.notebook("odd")), show], tmp_path / "work")
    assert error == r"ValueError: 'a\nb'"
    assert Path(location).parents[1].name.startswith("jaxprimer-")
    assert not list((tmp_path / "work").iterdir()) and not Path(location).exists()


def test_running_the_cell_again_keeps_the_timer(book, tmp_path):
    again = [set_up(book), "import jaxprimer; print(jaxprimer.__file__, id(jaxprimer))"]
    first, second = run_alone(again * 2, tmp_path)
    assert first == second


def test_a_notebook_brings_its_files_and_overwrites_none(built, tmp_path):
    assert run_alone(code(built.notebook("prices")), tmp_path) == ["total 28.0"]
    (tmp_path / "model.py").write_text("RATE = 1\n")
    warning, total = run_alone(code(built.notebook("students/prices-student")), tmp_path)
    assert warning.startswith("Keeping your own model.py") and total == "total 4.0"
    assert KEPT_YOURS in warning  # by which `record` refuses such a run


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os, pandas as pd, numba.typed", "numba pandas"),
        ("def f():\n    from sklearn.svm import SVC", "scikit-learn"),
        ("%%time\nimport sequence_jacobian", "sequence-jacobian"),
        ("script = 'import optax'", "optax"),
        ("importlib.import_module('yaml')", "pyyaml"),
        ("from jaxprimer import compare", "jax matplotlib numpy psutil scipy"),
        ("import model", "statsmodels"),
        ("# import pandas\nprint('we import it')\nimport not_installed", ""),
    ],
)
def test_libraries_are_found_from_the_imports(book, source, expected):
    book.write("lectures/model.py", "import statsmodels.api")
    book.lecture("base", cell(source, "definition"), files="[model.py]" * ("model" in source))
    assert setup_field(set_up(book, reuses="[base]"), "Libraries") == (expected or None)


def test_a_library_installed_from_a_folder_is_not_sought_on_pypi(book, tmp_path, monkeypatch):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("jaxprimer.book.source.libraries._providers", lambda: {"mine": ["mine"]})
    assert setup_field(set_up(book, "import mine"), "Libraries") == "mine"
    (tmp_path / "mine-1.dist-info/direct_url.json").write_text("{}")
    assert setup_field(set_up(book, "import mine"), "Libraries") is None


@pytest.mark.parametrize(
    ("name", "found", "needed"),
    [("jax", "0.7.2", ">=0.10.2"), ("optax", "0.1", ">=0.2"), ("sequence_jacobian", "2", "==1")],
)
def test_an_unsuitable_version_is_named(book, tmp_path, name, found, needed):
    (tmp_path / f"{name}-{found}.dist-info").mkdir()
    (tmp_path / f"{name}-{found}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {found}")
    *_, error, cure = run_alone([set_up(book, f"import {name}")], tmp_path, ok=False)
    name = name.replace("_", "-")
    assert f'needs "{name}{needed}' in error and f"found {name} {found}." in error
    assert f'%pip install "{name}{needed}' in cure


def test_only_a_missing_library_is_installed_and_jax_is_held(book, tmp_path):
    book.write("pip.py", "import sys\nsys.exit(f'{sys.argv[-1]} {open(sys.argv[-2]).read()}')")

    def run(requires, **environment):
        source = set_up(book, requires=requires)
        return run_alone([source, "print('next cell')"], book.root, **environment)

    assert run("[PyYAML]") == run("[absent]", JAXPRIMER_INSTALL="0") == ["next cell"]
    first, *asked, failure, last = run("[PyYAML, absent>=2]")
    assert (first, last) == ("Installing absent>=2", "next cell") and "failed" in failure
    library, *held = " ".join(asked).split()
    assert library == "absent>=2"
    assert {f"{name}=={version(name)}" for name in ("jax", "jaxlib", "numpy")} <= set(held)


def test_an_old_version_that_is_still_imported_asks_for_a_restart(book, tmp_path):
    old = "import numpy; numpy.__version__ = '1.26.4'"
    *_, error, cure = run_alone([old, set_up(book, "import numpy")], tmp_path, ok=False)
    assert "found numpy 1.26.4" in error and "restart the kernel" in cure
