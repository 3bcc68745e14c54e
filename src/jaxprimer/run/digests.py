"""Identify the code and the files that a record came from. See docs/recordings.md.

Recordings store these digests, so they must not change between releases or Python versions.
"""

import ast
import functools
import hashlib
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager, leading_empty_lines

# How the cells that the exporter adds to a notebook begin.
SETUP_TITLE = "# @title Set-up: run this first"
REUSED_TITLE = "# @title Definitions from"
KEPT_YOURS = "Keeping your own"  # what the set-up cell prints if it cannot unpack a file


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(cells: Iterable[Any]) -> str:
    """Identify the text of an exported notebook's code, set-up and empty cells aside."""
    sources = ["".join(cell["source"]).strip() for cell in cells if cell["cell_type"] == "code"]
    kept = (source for source in sources if source and not source.startswith(SETUP_TITLE))
    return digest([[line.rstrip() for line in source.splitlines()] for source in kept])


@functools.cache
def statements(source: str) -> list[ast.stmt]:
    """A cell's syntax trees. A syntax error, shown on purpose, becomes one that holds its text."""
    magics = TransformerManager()
    magics.cleanup_transforms = [leading_empty_lines]  # the others vary with IPython's version
    try:
        with warnings.catch_warnings(action="ignore"):  # the kernel reports these
            return ast.parse(magics.transform_cell(source)).body
    except (SyntaxError, ValueError):
        return [ast.Return(ast.Constant(source.strip()))]


def _meaning(node: Any) -> Any:
    """A syntax tree without docstrings, or the empty fields that each Python adds to."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {key: value for key, value in ast.iter_fields(node) if value not in (None, [])}
    if isinstance(node, ast.JoinedStr):  # Python 3.12 pads a format with empty strings
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    return [type(node).__name__, {key: _meaning(value) for key, value in fields.items()}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def files_digest(files: Mapping[str, bytes]) -> str:
    """Identify declared files. Git may change their line endings, and a module is code."""
    found = {}
    for name, data in files.items():
        data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        if name.endswith(".py"):
            found[name] = digest(_meaning(statements(data.decode(errors="backslashreplace"))))
        else:
            found[name] = hashlib.sha256(data).hexdigest()
    return digest(found)


def preceding_digests(cells: Iterable[Any], files: str) -> Iterator[str]:
    """For each cell of an exported notebook, identify the files and the code up to its end."""
    state = files
    for cell in cells:
        if cell["cell_type"] == "code" and not cell["source"].startswith(SETUP_TITLE):
            for statement in _meaning(statements(cell["source"])):
                state = digest([state, statement])
        yield state


def setup_field(source: str, name: str) -> str | None:
    """A `# Name: value` line of a set-up cell. Colab renames a copy, and may drop metadata."""
    found = re.search(rf"^# {name}: (.+)", source, re.M)
    return found[1].strip() if found else None
