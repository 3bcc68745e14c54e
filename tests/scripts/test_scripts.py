"""The scripts behind the Makefile, run as programs against stand-ins and local repositories."""

import os
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from tiny_book import ROOT, cell

PAGES_OFF = "The repository does not have a GitHub Pages site."

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


def script(name, *arguments):
    command = [sys.executable, ROOT / "scripts" / f"{name}.py", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in result.stderr
    return result


def write(path, text=""):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def stand_in(name, body):
    write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).strip()


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    folder = tmp_path / "my book é"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("report", "cuda"),
    [
        ("580.65.06, 7.5", 13),
        ("590.44, 12.0", 13),
        ("580.65.06, 7.0", 12),
        ("580.65.06, 9.0\n580.65.06, 6.1", 12),
        ("580.65.06, [N/A]", 12),
        ("575.57.08, 9.0", 12),
        ("525.60.13, 7.5", 12),
    ],
)
def test_cuda_suits_the_driver_and_every_gpu(report, cuda):
    stand_in("nvidia-smi", f"echo '{report}'")
    result = script("install_cuda", "--dry-run")
    assert result.returncode == 0
    assert f"jax[cuda{cuda}]=={version('jax')}" in result.stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo '520.61.05, 8.6'", "has 520"),
        ("echo 'Driver/library version mismatch'; exit 18", "version mismatch"),
        ("echo 'No devices were found'", "no GPU"),
        (None, "not found"),
    ],
)
def test_an_unusable_gpu_is_an_error(body, cause, monkeypatch):
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    if body:
        stand_in("nvidia-smi", body)
    result = script("install_cuda", "--dry-run")
    assert result.returncode == 1
    assert cause in result.stderr


@pytest.fixture
def site(monkeypatch):
    """A whole site, in a repository whose origin is a local bare one."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "--quiet", "--bare", "origin.git")
    git("init", "--quiet")
    git("config", "user.name", "Author")
    git("config", "user.email", "author@example.org")
    git("commit", "--quiet", "--allow-empty", "--message", "Start")
    git("remote", "add", "origin", "origin.git")
    site = Path("_build/html")
    for name in ["index.html", ".nojekyll", "timings.json", "lectures/old.html", "the book.pdf"]:
        write(site / name)
    links = ["../notebooks/jit.ipynb", "../the%20book.pdf?v=1", "old.html#top", "#", "mailto:a@b"]
    write(site / "lectures/jit.html", "".join(f'<a class="x" href="{to}">' for to in links))
    write(site / "notebooks/jit.ipynb")
    return site


def published():
    return git("-C", "origin.git", "ls-tree", "-r", "--name-only", "gh-pages").splitlines()


def test_publishing_again_drops_removed_pages_and_keeps_the_domain(site):
    write(site / "CNAME", "book.example.org")
    assert script("publish").returncode == 0
    assert {".nojekyll", "lectures/old.html", "notebooks/jit.ipynb"} <= set(published())

    (site / "CNAME").unlink()
    (site / "lectures/old.html").unlink()
    write(site / "lectures/jit.html")
    assert script("publish").returncode == 0
    assert "lectures/old.html" not in published()
    assert git("-C", "origin.git", "show", "gh-pages:CNAME") == "book.example.org"
    assert git("-C", "origin.git", "rev-list", "--count", "gh-pages") == "1"


@pytest.mark.parametrize(
    "lost", ["index.html", ".nojekyll", "lectures/old.html", "notebooks/jit.ipynb", "the book.pdf"]
)
def test_an_incomplete_site_leaves_the_published_one_alone(site, lost):
    script("publish")
    (site / lost).unlink()
    result = script("publish")
    assert result.returncode == 1
    assert Path(lost).name in result.stderr
    assert lost in published()


def test_checking_pushes_nothing(site):
    assert script("publish", "--check").returncode == 0
    assert git("ls-remote", "origin") == ""


def test_a_refused_push_fails_with_the_reason(site):
    write("origin.git/hooks/pre-receive", "#!/bin/sh\necho protected; exit 1\n").chmod(0o755)
    result = script("publish")
    assert result.returncode == 1
    assert "protected" in result.stderr


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ("", 0, "Pushed"),
        ("echo 'gh: Not Found (HTTP 404)' >&2; exit 1", 0, "Settings > Pages"),
        (f"echo 'gh: {PAGES_OFF} (HTTP 403)' >&2; exit 1", 0, "Settings > Pages"),
        ("echo 'gh: Resource not accessible by integration (HTTP 403)' >&2; exit 1", 1, "HTTP 403"),
    ],
)
def test_pages_is_asked_to_deploy(site, answer, status, message):
    stand_in("gh", f'echo "$@" > asked\n{answer}')
    result = script("publish", "--deploy", "owner/book")
    assert result.returncode == status
    assert message in result.stdout + result.stderr
    assert "POST repos/owner/book/pages/builds" in Path("asked").read_text()


def test_publishing_waits_for_the_checks_and_no_pull_request_reaches_the_gpu():
    texts = {path.stem: path.read_text() for path in ROOT.glob(".github/workflows/*.yml")}
    publish = yaml.load(texts["publish"], yaml.BaseLoader)
    jobs = publish["jobs"]
    assert set(publish["on"]) == {"push", "workflow_dispatch"}
    assert jobs["check"]["uses"].endswith("/check.yml")
    assert (jobs["build"]["needs"], jobs["publish"]["needs"]) == ("check", "build")
    assert [name for name, text in texts.items() if "GPU_RUNNER" in text] == ["publish"]
    assert not [name for name, text in texts.items() if "ubuntu-latest" in text]


@pytest.mark.parametrize("broken", ["apt-get", "latexmk"])
def test_the_workflow_keeps_a_whole_site_and_the_log_when_the_pdf_fails(book, broken):
    jobs = yaml.safe_load((ROOT / ".github/workflows/publish.yml").read_text())["jobs"]
    steps = {step.get("name"): step for step in jobs["build"]["steps"]}
    assert steps["Add the PDF"]["continue-on-error"] and "if" not in jobs["publish"]

    book.lecture("one", cell("1"))
    (book.root / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/install_system.sh", book.root / "scripts")
    build = f'"{sys.executable}" -m jaxprimer build'
    stand_in("make", f'if [ "$1" = pdf ]; then {build} --pdf; else {build}; fi')
    stand_in("sudo", 'exec "$@"')
    for program in ("apt-get", "dpkg-query", "latexmk", "xelatex"):
        stand_in(program, "echo ! Broken >&2; exit 1" if program == broken else "")

    def status(step):
        command = ["bash", "-eo", "pipefail", "-c", steps[step]["run"]]
        return subprocess.run(command, cwd=book.root, capture_output=True).returncode

    assert status("Build the site") == 0 and status("Add the PDF") == 1
    assert script("publish", "--check", book.site).returncode == 0
    assert "jax-primer.pdf" not in book.page("one")
    log = (book.root / "_build/logs/make-pdf.txt").read_text()
    assert "! Broken" in log and "executed" not in log


@pytest.mark.parametrize("is_whole", [True, False])
def test_actionlint_is_fetched_without_conda_and_its_checksum_is_checked(is_whole, monkeypatch):
    tools = ["bash", "cp", "mkdir", "sha256sum", "tar", "gzip"]
    if not all(map(shutil.which, tools)):
        pytest.skip("this needs GNU's tools")
    write("release/actionlint", "#!/bin/sh\necho linted\n").chmod(0o755)
    archive = Path(shutil.make_archive("release", "gztar", "release", "actionlint"))
    text = (ROOT / "scripts/actionlint.sh").read_text()
    if is_whole:
        text = re.sub("sha256=.*", f"sha256={sha256(archive.read_bytes()).hexdigest()}", text)
    stand_in("uname", "echo Linux x86_64")
    stand_in("curl", 'while [ "$1" != --output ]; do shift; done; cp release.tar.gz "$2"')
    for tool in tools:
        Path("bin", tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    result = subprocess.run(["bash", "-c", text], capture_output=True, text=True)
    assert (result.returncode == 0) == ("linted" in result.stdout) == is_whole


def test_lecture_findings_name_the_line():
    template = (ROOT / "docs/lecture-template.md").read_text()
    cell = "```{code-cell} ipython3\n:tags: [hide-input]\n\n"
    cell += f"print(unknown)\nprint('{'x ' * 36}')\nlen( 'a' ) == 1\n```\n"
    lines = (template + cell).splitlines()
    write("good.md", template)
    write("bad.md", template + cell)
    write("prose.md", "# No code\n")
    result = script("lint_lectures", "good.md", "bad.md", "prose.md")
    line = lines.index("print(unknown)") + 1
    assert result.returncode == 1
    assert [found.split()[:2] for found in result.stdout.splitlines()] == [
        [f"bad.md:{line}:", "F821"],
        [f"bad.md:{line + 1}:", "E501"],
    ]


def test_the_linter_knows_the_names_that_a_lecture_reuses():
    template = (ROOT / "docs/lecture-template.md").read_text()
    header = template.split("\n\n")[0].replace("\n---", "\njaxprimer:\n  reuses: [base]\n---")
    text = f"{header}\n\n# Next\n\n```{{code-cell}} ipython3\nprint(jnp)\nprint(unknown)\n```\n"
    write("base.md", template)
    write("next.md", text)
    line = text.splitlines().index("print(unknown)") + 1
    found = script("lint_lectures", "next.md").stdout
    assert found == f"next.md:{line}: F821 Undefined name `unknown`\n"


def test_an_environment_is_remade_until_an_install_finishes():
    write("pins.txt", "--no-index\n")
    assert "Making" in script("make_venv", "env", "pins.txt").stdout
    assert script("make_venv", "env", "pins.txt").stdout == ""

    leftover = write("env/leftover")
    write("pins.txt", "--no-index\n./absent.whl\n")
    assert script("make_venv", "env", "pins.txt").returncode == 1
    assert not leftover.exists()
    assert not Path("env/installed-pins").exists()


def test_a_folder_that_is_not_an_environment_is_not_erased():
    thesis = write("work/thesis.tex")
    result = script("make_venv", "work", write("pins.txt"))
    assert "not a virtual environment" in result.stderr
    assert thesis.exists()
