"""Small real books, built with the project's own configuration."""

import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import nbformat
from bs4 import BeautifulSoup

from jaxprimer.book.build import build
from jaxprimer.book.prepare import prepare
from jaxprimer.book.source.settings import read_settings
from jaxprimer.errors import BookError
from jaxprimer.lab.schema import FORMAT, MIME_TYPE, to_json
from jaxprimer.run import devices

ROOT = Path(__file__).parents[2]
HEADER = (ROOT / "docs/lecture-template.md").read_text("utf-8").split("\n\n")[0] + "\n\n"


def cell(code, tags=""):
    options = f":tags: [{tags}]\n\n" if tags else ""
    return f"```{{code-cell}} ipython3\n{options}{code}\n```\n\n"


def timed(name):
    return cell(f"from jaxprimer import measure\nmeasure(int, name={name!r}, budget=0.01)")


def shown(record):
    """Code that displays a made-up record, and spares the kernel from importing JAX."""
    return f"display({ {MIME_TYPE: to_json(record)}!r}, raw=True)"


_probe = functools.cache(functools.partial(devices.run_python, environment=dict(os.environ)))


def probing_once():
    """Ask JAX about this machine once in a session, since each answer takes seconds."""
    return mock.patch.object(devices, "run_python", lambda program, _: _probe(program))


class TinyBook:
    def __init__(self, root):
        self.root = root
        self.site = root / "_build/html"
        self.names = []
        shutil.copytree(ROOT / "lectures/_static", root / "lectures/_static")
        for name in ("_config.yml", "lectures/timings.md", "lectures/status.md"):
            shutil.copy(ROOT / name, root / name)
        self.write("lectures/welcome.md", "# Welcome\n")
        self._write_toc()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.root / name).read_text("utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def lecture(self, name, *parts, **needs):
        lines = "".join(f"  {key}: {value}\n" for key, value in needs.items())
        header = HEADER.replace("\n---", f"\njaxprimer:\n{lines}---") if needs else HEADER
        self.write(f"lectures/{name}.md", f"{header}# Lecture {name}\n\n{''.join(parts)}")
        self.list(name)

    def list(self, *names):
        self.names += [name for name in names if name not in self.names]
        self._write_toc()

    def remove(self, name):
        (self.root / f"lectures/{name}.md").unlink()
        self.names.remove(name)
        self._write_toc()

    def _write_toc(self):
        files = "".join(f"- file: lectures/{n}\n" for n in [*self.names, "timings", "status"])
        self.write("_toc.yml", f"format: jb-book\nroot: lectures/welcome\nchapters:\n{files}")

    def place(self, name, text):
        """How a message names the line of a lecture that holds some text."""
        lines = (self.root / f"lectures/{name}.md").read_text("utf-8").split("\n")
        return f"lectures/{name}.md:{next(n for n, s in enumerate(lines, 1) if text in s)}"

    def build(self, ok=True, repository="", **options):
        """Build in this process, which is quicker than `run`, and return what was printed."""
        output = io.StringIO()
        environment = mock.patch.dict(os.environ, GITHUB_REPOSITORY=repository)
        with environment, probing_once(), redirect_stdout(output), redirect_stderr(output):
            try:
                build(self.root, **options)
            except BookError as error:
                print(error)
                assert not ok, output.getvalue()
            else:
                assert ok
        self.output = output.getvalue()
        return self.output

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.root,
            env={**os.environ, "PYTHONUTF8": "1", **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def python(self, *arguments, ok=True, **environment):
        process = self.start(*arguments, **environment)
        output = process.communicate(timeout=600)[0]
        assert (process.returncode == 0) == ok, output
        return output

    def run(self, *arguments, **options):
        return self.python("-m", "jaxprimer", *arguments, **options)

    def jupyter_book(self, **options):
        program = "from jupyter_book.cli.main import main; main()"
        return self.python("-c", program, "build", ".", **options)

    def add_recording(self, name, records):
        recording = {"format": FORMAT, "records": records}
        self.write(f"lectures/_recordings/{name}", json.dumps(recording))

    def page(self, name):
        return (self.site / f"lectures/{name}.html").read_text("utf-8")

    def soup(self, name):
        return BeautifulSoup(self.page(name), "html.parser")

    def notebook(self, name):
        return nbformat.read(self.site / f"notebooks/{name}.ipynb", 4)

    def records(self):
        return json.loads((self.site / "timings.json").read_text("utf-8"))["records"]

    def files(self):
        paths = (path for path in self.site.rglob("*") if path.is_file())
        return {path.relative_to(self.site).as_posix(): path.read_bytes() for path in paths}


def execute(book, **options):
    """The first two steps of a build, without the site."""
    return prepare(read_settings(book.root), book.root / "_build", **options)


def executed(output):
    return re.findall(r"\[\d+/\d+\] (\w+): executed in [\d.]+ s", output)


def printed(prepared):
    return prepared.runs["lectures/one"].outputs[0][0]["text"].strip()
