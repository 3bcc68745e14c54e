"""The notebook that records the whole book on Colab, and the status page's links to it.

It carries the lectures and the command, so that it needs no address and cannot differ from the
site that it came from.
"""

import base64
import inspect
import json
import lzma
from html import escape
from pathlib import Path

from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.util.docutils import SphinxDirective

from jaxprimer.book.notebook import setup_functions
from jaxprimer.book.notebook.code_cells import collapsed
from jaxprimer.book.notebook.export import notebook_of
from jaxprimer.book.notebook.setup_cell import call, package_files
from jaxprimer.book.source.addresses import Links
from jaxprimer.book.source.libraries import TIMER, with_versions
from jaxprimer.run.disk import read_json
from jaxprimer.run.recording_file import FOLDER

PATH = "record-the-book.ipynb"  # not in notebooks/, where `record` would take it for a lecture

OPENING = """\
# Record the book on a GPU

Choose **Runtime > Run all**, and leave this tab open. The notebook runs every lecture, and ends \
by downloading one file of timings. A lecture that fails is named, and the others still run.

It installs the libraries that a lecture lacks, and leaves JAX, CUDA, NumPy and SciPy as they are.

**If you are disconnected**, reconnect and choose **Run all** again: finished lectures are \
skipped. Colab erases its disk when it takes a runtime back. To resume even then, tick \
`save_to_drive` before you run, and allow access to your Google Drive."""

UNPACK = """\
# @title Unpack the lectures
{install}

{supply}

import base64, json, lzma
_supply("", json.loads(lzma.decompress(base64.b64decode({packed!r}))))
from jaxprimer.run.colab import hand_over, record_book"""

RECORD = """\
save_to_drive = False  # @param {type:"boolean"}
recording = record_book("gpu", save_to_drive)"""

CLOSING = """\
## Contribute the file

Attach the `.json` file to {issue}, or add it to `{folder}` in a pull request. The next build \
shows its timings beside the site's own. The file holds timings, hardware, versions and the date, \
and nothing about you.

If a lecture failed, please attach `logs.zip` as well. If no download began, run the last cell \
again."""


def export(notebooks: Path, links: Links) -> NotebookNode:
    issue = "an issue in the book's repository"
    if links.repository:
        issue = f"[a new issue](https://github.com/{links.repository}/issues/new)"
    needed = with_versions([*TIMER, "filelock", "nbclient", "pydantic"])
    install, supply = (
        call(setup_functions._install, needed),
        inspect.getsource(setup_functions._supply),
    )
    cells = [
        new_markdown_cell(OPENING),
        collapsed(UNPACK.format(install=install, supply=supply, packed=_packed(notebooks))),
        new_code_cell(RECORD),
        new_code_cell("hand_over(recording)"),
        new_markdown_cell(CLOSING.format(issue=issue, folder=FOLDER.as_posix())),
    ]
    return notebook_of(cells, colab={"gpuType": "T4"})


def _packed(notebooks: Path) -> str:
    """The package without `book`, and the exported notebooks without their prose and pictures."""
    files = dict(package_files("*.py", "lab/**/*.py", "run/**/*.py"))
    for path in sorted(notebooks.glob("*.ipynb")):
        notebook = read_json(path)
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                cell["source"] = ""  # emptied, not dropped: messages give a cell's number
        files[path.name] = json.dumps(notebook)
    return base64.b64encode(lzma.compress(json.dumps(files, sort_keys=True).encode())).decode()


class RecorderLinks(SphinxDirective):
    """The notebook's links, as a row like a lecture's, or in the PDF as an address."""

    def run(self) -> list[nodes.Node]:
        links: Links = self.config.jaxprimer_book.links
        colab = links.colab(PATH)
        if self.env.app.builder.format != "html":
            where = nodes.Text(f"{PATH}, on the book's site")
            address = nodes.reference("", colab, refuri=colab) if colab else where
            return [nodes.paragraph("", "", nodes.Text("The notebook is "), address)]
        root = "../" * self.env.docname.count("/")
        row = f'<a href="{root}{PATH}" download>Download the notebook</a>'
        if colab:
            row = f'<a href="{escape(colab)}">Open in Colab</a> {row}'
        else:
            row += " Open it in Colab with File → Upload notebook."
        return [nodes.raw("", f'<p class="notebook-links">{row}</p>', format="html")]
