"""Judge a cell's outputs, and make them fit for a page."""

import itertools
import re

from bs4 import BeautifulSoup
from nbformat import NotebookNode
from nbformat.v4 import new_output

from jaxprimer.lab.schema import HARDWARE_MIME_TYPE, MIME_TYPE
from jaxprimer.run.kernel import shows_error, without_colour

MAX_CHARACTERS = 100_000  # of text from one cell
# Numba's remark on an old system library, and tqdm's, on importing NumPyro without ipywidgets.
_ABOUT_THE_MACHINE = re.compile("TBB threading layer|IProgress not found")


def problem(cell: NotebookNode) -> str | None:
    errors = [output for output in cell.outputs if output.output_type == "error"]
    if shows_error(cell) and not errors:
        return "this cell is tagged raises-exception, but it no longer raises an error."
    for error in errors:
        if not shows_error(cell):  # raised while displaying a result, which does not stop a cell
            return f"{error.ename}: {error.evalue}"
        if error.ename in ("NameError", "SyntaxError") and error.ename not in cell.source:
            return (
                f"this cell raises {error.ename}: {error.evalue}. "
                "If that is the error to show, name it in a comment."
            )
    # Other text on stderr is the chatter of drivers and compilers, and goes only to the log.
    stderr = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
    for warning in re.findall(r"\b\w*Warning: .*", stderr):
        if not _ABOUT_THE_MACHINE.search(warning):
            return f"warnings fail the build. {warning[:600]}"
    return None


def excess(outputs: list[NotebookNode]) -> str | None:
    size = 0
    for output in outputs:
        data = output.get("data", {})
        size += len(output.get("text") or output.get("evalue") or "")
        size += max(len(data.get(kind, "")) for kind in ("text/plain", "text/markdown"))
    if size > MAX_CHARACTERS:
        return f"this cell shows {size:,} characters of text, and the limit is {MAX_CHARACTERS:,}."
    return None


def tidy(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Join printed text, drop tracebacks, and keep this machine's paths off the page."""
    shown = (output for output in outputs if output.get("name") != "stderr")
    tidied = []
    for kind, group in itertools.groupby(shown, lambda output: output.output_type):
        if kind == "stream":
            text = _as_on_a_terminal(without_colour("".join(output.text for output in group)))
            if text := _without_paths(text).rstrip():
                tidied.append(new_output("stream", name="stdout", text=text + "\n"))
        else:
            tidied += map(_error if kind == "error" else _display, group)
    return tidied


def _as_on_a_terminal(text: str) -> str:
    """Keep the last step of a progress report."""
    lines = []
    for line in text.split("\n"):
        first, *rest = line.rstrip("\r").rpartition("\r")[2].split("\b")
        characters = list(first)
        for part in rest:
            characters[-1:] = part
        lines.append("".join(characters))
    return "\n".join(lines)


def _without_paths(text: str) -> str:
    # Trying only the start of each word keeps the time linear.
    path = r"""(?<![^\s'"(])[^\s'"(]*"""
    text = re.sub(path + r"ipykernel_\d+[/\\]\d+\.py", "<cell>", text)
    return re.sub(path + r"[/\\]site-packages[/\\]", "", text)


def _error(output: NotebookNode) -> NotebookNode:
    message = _without_paths(output.evalue)
    traceback = [f"{output.ename}: {message}"]
    return new_output("error", ename=output.ename, evalue=message, traceback=traceback)


def _display(output: NotebookNode) -> NotebookNode:
    data = output.data
    if boxes := {kind: data[kind] for kind in (MIME_TYPE, HARDWARE_MIME_TYPE) if kind in data}:
        output.data = boxes
    elif "text/html" in data:
        # The PDF shows the plain text, which for a styled table is only the object's name.
        if re.fullmatch(r"<.*>", data.get("text/plain", "<>")):
            data["text/plain"] = _html_as_text(data["text/html"])
        if "<table" in data["text/html"]:
            data["text/html"] = f'<div class="table-output" tabindex="0">{data["text/html"]}</div>'
    return output


def _html_as_text(html: str) -> str:
    soup = BeautifulSoup(html, "html.parser")
    for table in soup.find_all("table"):
        rows = [[c.get_text().strip() for c in r.find_all(["th", "td"])] for r in table("tr")]
        widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        table.replace_with("\n".join(["", *lines, ""]))
    return soup.get_text().strip("\n")
