import json
import shutil
from pathlib import Path

import pytest
from shell import git, script, stand_in, start_repository, write
from tiny_book import cell

PAGES_OFF = "The repository does not have a GitHub Pages site."


@pytest.fixture
def site():
    """A whole site, of a book with no files."""
    start_repository()
    site = Path("_build/html")
    for name in ["index.html", ".nojekyll", "timings.json", "lectures/old.html", "the book.pdf"]:
        write(site / name)
    links = ["../notebooks/jit.ipynb", "../the%20book.pdf?v=1", "old.html#top", "#", "mailto:a@b"]
    write(site / "lectures/jit.html", "".join(f'<a class="x" href="{to}">' for to in links))
    write(site / "notebooks/jit.ipynb")
    write(site / "sources.json", json.dumps({"blobs": {}}))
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


def test_only_a_finished_build_of_what_is_committed_is_published(book, monkeypatch):
    def commit():
        git("add", "--all", "lectures", "_config.yml", "_toc.yml")
        git("commit", "--quiet", "--message", "Change")

    def refused():
        """The files that it names."""
        before = git("ls-remote", "origin")
        result = script("publish")
        assert result.returncode == 1 and git("ls-remote", "origin") == before
        return result.stderr.splitlines()[1:]

    monkeypatch.chdir(book.root)
    start_repository()
    git("config", "core.autocrlf", "true")
    git("config", "core.safecrlf", "false")
    write(".gitignore", "*.csv")
    write("lectures/é b.csv")
    Path("lectures/windows.txt").write_bytes(b"a\r\n")
    write("lib/helper.py")
    monkeypatch.setenv("PYTHONPATH", str(book.root / "lib"))
    shutil.copy("lectures/_static/favicon.svg", "icon.svg")
    prose = "Old. ![An icon](../icon.svg)\n\n"
    book.lecture("one", prose, cell("import helper"), files="[é b.csv]")
    commit()
    write("lectures/.DS_Store"), write("notes.txt")
    book.edit("lectures/one.md", "Old", "New")
    book.build()
    assert refused() == ["  icon.svg", "  lectures/one.md", "  lectures/é b.csv", "  lib/helper.py"]

    git("add", "--force", "lectures/é b.csv", "icon.svg", "lib/helper.py")
    commit()
    book.build()
    assert script("publish").returncode == 0

    write("lib/helper.py", "changed = True")
    git("commit", "--quiet", "--all", "--message", "Change")
    assert refused() == ["  lib/helper.py"]
    book.build()

    book.edit("lectures/one.md", "New", "See {doc}`nowhere`")
    book.edit("lectures/_static/site.css", "{", "{ ")
    write("lectures/new.svg")
    Path("lectures/windows.txt").unlink()
    commit()
    changed = ["_static/site.css", "new.svg", "one.md", "windows.txt"]
    assert refused() == [f"  lectures/{name}" for name in changed]
    book.jupyter_book(ok=False)
    assert len(refused()) == len(changed)

    book.edit("lectures/one.md", "{doc}`nowhere`", "this")
    commit()
    book.jupyter_book()
    assert script("publish").returncode == 0
    assert "See this" in git("-C", "origin.git", "show", "gh-pages:lectures/one.html")
