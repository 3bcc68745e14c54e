"""Running the Makefile's scripts as programs, against stand-ins and local repositories."""

import subprocess
import sys
from pathlib import Path

from tiny_book import ROOT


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


def start_repository():
    """In this folder, with a local bare one as its origin."""
    git("init", "--quiet", "--bare", "origin.git")
    git("init", "--quiet")
    git("config", "user.name", "Author")
    git("config", "user.email", "author@example.org")
    git("commit", "--quiet", "--allow-empty", "--message", "Start")
    git("remote", "add", "origin", "origin.git")
