import re
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
import yaml
from shell import script, stand_in, write
from tiny_book import ROOT, cell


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
