import subprocess

import pytest

from jaxprimer.book.source.addresses import Links, find_links
from jaxprimer.book.source.settings import Settings
from jaxprimer.errors import BookError


def links(root, remote=None, **config):
    if remote:
        subprocess.run(["git", "init", "-q", root], check=True)
        subprocess.run(["git", "-C", root, "remote", "add", "origin", remote], check=True)
    return find_links(Settings(root, config, ()))


@pytest.mark.parametrize(
    ("remote", "repository"),
    [
        ("git@github.com:Me/my.book.git", "Me/my.book"),
        ("ssh://git@github.com/Me/book", "Me/book"),
        ("https://user:secret@github.com/Me/book.git/", "Me/book"),
        ("https://notgithub.com/Me/book", None),
        ("../book", None),
    ],
)
def test_remotes(tmp_path, remote, repository):
    assert links(tmp_path, remote).repository == repository


def test_configuration_beats_the_environment_which_beats_a_remote(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "Env/book")
    found = links(tmp_path, "git@github.com:Remote/book")
    assert found == Links("Env/book", "https://env.github.io/book/")
    found = links(tmp_path, repository={"url": "https://github.com/Me/me.github.io"})
    assert found == Links("Me/me.github.io", "https://me.github.io/")
    assert links(tmp_path, html={"baseurl": "https://a.example/b"}).site == "https://a.example/b/"


def test_a_repository_that_colab_cannot_open_is_an_error(tmp_path):
    with pytest.raises(BookError, match="repository.url"):
        links(tmp_path, repository={"url": "https://a.example/b/c"})
