"""The notebook that records the whole book, fetched as a reader would, on a mock of Colab."""

import os
import shutil
import zipfile
from dataclasses import replace
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest
from browser_checks import serve
from bs4 import BeautifulSoup
from made_up import measurement
from shell import git, script, start_repository
from tiny_book import TinyBook, cell, shown

from jaxprimer.run.kernel import CellError, execute
from jaxprimer.run.recording_file import FOLDER, read_recording

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

COLAB = {
    "files.py": """\
import os, shutil

def download(path):
    shutil.copy(path, os.environ["DOWNLOADS"])
""",
    "drive.py": """\
import os

def mount(path):
    if not os.path.isdir(os.environ["DRIVE"]):
        raise ValueError("mount failed")
    if not os.path.exists(path):
        os.symlink(os.environ["DRIVE"], path)
""",
}

# Lecture b meets whichever mishap a test names.
MISHAP = """\
import os, signal, time
mishap = os.environ.get("MISHAP")
assert mishap != "error", "no good here"
if mishap == "stop button":
    os.kill(int(os.environ["NOTEBOOK"]), signal.SIGINT)
    time.sleep(300)
if mishap == "runtime lost":
    os.killpg(int(os.environ["NOTEBOOK"]), signal.SIGKILL)
    os._exit(1)"""


def made(name):
    return cell(shown(replace(measurement(1.0), name=name)))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    book = TinyBook(tmp_path_factory.mktemp("recorder") / "book")
    book.write("lectures/a.txt", "data")
    book.lecture("a", cell("open('a.txt').close()"), made("a"), files="[a.txt]")
    book.lecture("b", made("b.early"), "## More\n\n", cell(MISHAP), made("b.late"))
    book.lecture("c", made("c"))
    book.build(repository="owner/name")
    return book


@pytest.fixture(scope="module")
def fetched(site):
    """The status page's link to Colab, and the notebook behind its other link."""
    get = build_opener(ProxyHandler({})).open
    with serve(site.site) as (address, _), get(f"{address}lectures/status.html") as page:
        colab, download = BeautifulSoup(page.read(), "html.parser").select(".notebook-links a")
        with get(urljoin(page.url, download["href"])) as notebook:
            return colab["href"], notebook.read().decode()


@pytest.fixture
def run_all(fetched, tmp_path):
    """Run the notebook in a new session, and return what it showed and whether it stopped."""
    (tmp_path / "mock/google/colab").mkdir(parents=True)
    for name, source in COLAB.items():
        (tmp_path / "mock/google/colab" / name).write_text(source)
    for name in ("content", "downloads", "drive/MyDrive"):
        (tmp_path / name).mkdir(parents=True)

    def run_all(device="cpu", drive=False, **environment):
        text = fetched[1].replace(r"\"gpu\"", repr(device))
        notebook = nbformat.reads(text.replace("drive = False", f"drive = {drive}"), 4)
        runtime = f"import os; os.chdir({str(tmp_path / 'content')!r})\n"
        runtime += "os.environ['NOTEBOOK'] = str(os.getpid())"
        notebook.cells.insert(0, nbformat.v4.new_code_cell(runtime))
        environment = {
            **os.environ,
            "PYTHONPATH": str(tmp_path / "mock"),
            "DOWNLOADS": str(tmp_path / "downloads"),
            "DRIVE": str(tmp_path / "drive"),
            **environment,
        }
        try:
            execute(notebook, environment, tmp_path / "log", lambda *_: "")
        except CellError:
            return (tmp_path / "log").read_text("utf-8"), True
        return (tmp_path / "log").read_text("utf-8"), False

    return run_all


def test_colab_finds_the_notebook_on_the_published_branch(site, fetched, monkeypatch):
    monkeypatch.chdir(site.root)
    start_repository()
    git("add", "lectures", "_config.yml", "_toc.yml")
    git("commit", "--quiet", "--message", "Add the book")
    site.build(repository="owner/name")
    assert script("publish").returncode == 0
    link, text = fetched
    place = link.removeprefix("https://colab.research.google.com/github/owner/name/blob/")
    published = git("-C", "origin.git", "show", place.replace("/", ":", 1))
    assert published == (site.site / "record-the-book.ipynb").read_text("utf-8").strip()
    notebook = nbformat.reads(text, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.accelerator == "GPU"
    assert "https://github.com/owner/name/issues/new" in notebook.cells[-1].source


def test_without_a_gpu_it_says_so_before_anything_else(run_all, tmp_path):
    output, stopped = run_all(device="gpu", drive=True, CUDA_VISIBLE_DEVICES="", PATH="")
    assert stopped and "This runtime has no GPU" in output and "Traceback" not in output
    assert not any((tmp_path / "content").iterdir())


def test_it_survives_a_stop_and_a_failure_and_the_build_accepts_its_file(run_all, site, tmp_path):
    output, stopped = run_all(MISHAP="stop button")
    assert stopped and "[1/3] a: 1 record" in output and "Choose Run all to resume" in output

    output, stopped = run_all(MISHAP="error", drive=True, DRIVE="refused")
    assert not stopped and "Google Drive is not available (mount failed)" in output
    assert "a: already recorded" in output and "c: 1 record" in output
    number = next(n for n, c in enumerate(site.notebook("b").cells, 1) if c.source == MISHAP)
    assert f"b.ipynb, cell {number}, line 3: AssertionError: no good here" in output
    assert "2 of 3 lectures ran to the end.\nThese did not: b." in output
    with zipfile.ZipFile(tmp_path / "downloads/logs.zip") as logs:
        assert logs.namelist() == ["b.ipynb.log"] and b"Traceback" in logs.read("b.ipynb.log")

    output, stopped = run_all(drive=True)
    assert not stopped and output.count("already recorded") == 2 and "3 of 3 lectures" in output
    (recording,) = (tmp_path / "downloads").glob("*.json")
    (site.root / FOLDER).mkdir()
    shutil.copy(recording, site.root / FOLDER)
    assert "left out" not in site.build(repository="owner/name")
    assert site.page("b").count("Recorded on") == 2
    assert {e.name for e in read_recording(recording).entries} == {"a", "b.early", "b.late", "c"}


def test_with_google_drive_it_resumes_on_a_new_runtime(run_all, tmp_path):
    _, stopped = run_all(drive=True, MISHAP="runtime lost")
    assert stopped
    shutil.rmtree(tmp_path / "content")
    (tmp_path / "content").mkdir()
    output, stopped = run_all(drive=True)
    assert not stopped and "a: already recorded" in output and "3 of 3 lectures" in output
    assert [path.suffix for path in (tmp_path / "downloads").iterdir()] == [".json"]
