"""The sample book's notebooks. To accept a change to them, set JAXPRIMER_UPDATE_SNAPSHOTS=1."""

import base64
import io
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
from PIL import Image
from tiny_book import ROOT, cell

from jaxprimer.book.notebook.setup_cell import setup_cell
from jaxprimer.book.source import definitions, own_files
from jaxprimer.book.source.parsing import read_lecture

PICTURE = re.compile(r"(?<=data:image/png;base64,)[\w+/=]+")
# Takes the installed package out of reach, as on Colab.
HIDE = (
    "import pathlib, sys\n"
    "sys.path[:] = [p for p in sys.path if not any(pathlib.Path(p).glob('jaxprimer/*.py'))]\n"
)


def run_alone(sources, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-"],
        input="\n".join([HIDE, *sources]),
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", **environment},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("name", ["squares", "odd", "prices", "students/prices-student"])
def test_the_whole_notebook(built, name):
    notebook = built.notebook(name)
    nbformat.validate(notebook)
    for part in notebook.cells:  # leave out what is carried; the tests below use it
        part.source = PICTURE.sub("...", part.source)
        if part.source.startswith("# @title Set-up"):
            part.source = re.sub(r"(?m)^    'lab/.*\n", "", part.source)
            part.source = re.sub(r"(?m)^(    '.*?\.(py|csv)': ).*", r"\1...", part.source)
    snapshot = ROOT / f"tests/data/notebooks/{Path(name).name}.json"
    if os.environ.get("JAXPRIMER_UPDATE_SNAPSHOTS"):
        snapshot.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8")
    assert nbformat.writes(notebook) + "\n" == snapshot.read_text("utf-8")


def test_a_diagram_travels_as_an_opaque_png_with_its_text(built):
    pictures = PICTURE.findall(json.dumps(built.notebook("prices")))
    assert len(pictures) == 3
    image = Image.open(io.BytesIO(base64.b64decode(pictures[0])))
    assert image.size == (180, 60) and image.getpixel((0, 0)) == (255, 255, 255)
    assert image.getpixel((90, 45)) == (0x00, 0x72, 0xB2)
    assert image.crop((0, 0, 180, 35)).convert("L").getextrema()[0] < 50


def test_a_notebook_runs_alone_and_writes_nothing(built, tmp_path):
    show = "import jaxprimer; print(jaxprimer.__file__)"
    error, location = run_alone([*code(built.notebook("odd")), show], tmp_path)
    assert error == r"ValueError: 'a\nb'"
    assert Path(location).parents[1].name.startswith("jaxprimer-")
    assert not list(tmp_path.iterdir()) and not Path(location).exists()


def test_a_notebook_brings_its_files_and_overwrites_none(built, tmp_path):
    assert run_alone(code(built.notebook("prices")), tmp_path) == ["total 28.0"]
    (tmp_path / "model.py").write_text("RATE = 1\n")
    warning, total = run_alone(code(built.notebook("students/prices-student")), tmp_path)
    assert warning.startswith("Keeping your own model.py") and total == "total 4.0"


def test_only_a_missing_library_is_installed_and_jax_is_held(book, tmp_path):
    book.write("pip.py", "import sys\nsys.exit(f'{sys.argv[-1]} {open(sys.argv[-2]).read()}')")

    def set_up(requires, **environment):
        book.lecture("one", cell("1"), requires=requires)
        source = setup_cell(read_lecture(book.root / "lectures/one.md"), None).source
        return run_alone([source, "print('next cell')"], book.root, **environment)

    assert set_up("[PyYAML]") == set_up("[absent]", JAXPRIMER_INSTALL="0") == ["next cell"]
    first, *asked, failure, last = set_up("[PyYAML, absent>=2]")
    assert (first, last) == ("Installing absent>=2", "next cell") and "failed" in failure
    library, *held = " ".join(asked).split()
    assert library == "absent>=2"
    assert {f"{name}=={version(name)}" for name in ("jax", "jaxlib", "numpy")} <= set(held)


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
