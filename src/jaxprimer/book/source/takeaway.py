"""Gather a lecture's `takeaway` cells into a file that can be imported."""

import ast
import builtins
import sys
import textwrap

from jaxprimer.book.source.addresses import Links, code_path
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.errors import BookError, note

POINTER = ("The code to take away is in one file, ", ". Save it beside your script, and import it.")


def _contributors(lecture: Lecture) -> list[Lecture]:
    """The reused lectures whose take-away cells this one's need, and then itself."""
    chosen: list[Lecture] = []
    missing: dict[str, str] = {}
    for owner in reversed([*lecture.reused, lecture]):
        found = owner.mentions("takeaway")
        bound = {mention.name for mention, _ in found if mention.binds}
        if owner is lecture or bound & missing.keys():
            chosen.insert(0, owner)
            wanted = {mention.name: place for mention, place in reversed(found)} | missing
            missing = {name: place for name, place in wanted.items() if name not in bound}
    for name, place in missing.items():
        if not hasattr(builtins, name):
            raise BookError(
                f"{place}: `{name}` is not defined in a cell tagged `takeaway`, "
                f"so {code_path(lecture.name)} would fail."
            )
    return chosen


def check(lecture: Lecture) -> None:
    """Refuse cells that would not work as a file, and point out a helper that is overwritten."""
    for index, cell in lecture.code("takeaway").items():
        try:
            ast.parse(cell.source)
        except SyntaxError as error:
            place = lecture.place(index, error.lineno or 1)
            raise BookError(f"{place}: a `takeaway` cell must be plain Python.") from None
    for mention, place in lecture.mentions("takeaway"):
        if mention.imports.partition(".")[0] == "jaxprimer":
            raise BookError(f"{place}: import jaxprimer in a cell that is not tagged `takeaway`.")
    _contributors(lecture)

    for other in lecture.reused:
        theirs = [mention for mention, _ in other.mentions("takeaway")]
        used = {mention.name for mention in theirs if not mention.binds}
        meanings = {m.name: m.imports or other.name for m in theirs if m.binds and m.name in used}
        for mention, place in lecture.mentions():
            if mention.binds and meanings.get(mention.name, mention.imports) != mention.imports:
                note(f"{place}: this replaces `{mention.name}`, which {other.name}'s solvers use.")


def module_text(lecture: Lecture, address: str | None = None) -> str:
    owners = _contributors(lecture)
    found = (mention for owner in owners for mention, _ in owner.mentions("takeaway"))
    imported = {mention.imports.partition(".")[0] for mention in found}
    libraries = ", ".join(sorted(imported - {"", *sys.stdlib_module_names})) or "only Python"
    about = f"The code to take away from the lecture “{lecture.title}”, which explains it."
    paragraphs = [textwrap.fill(about, 76), address, f"It needs {libraries}."]
    docstring = "\n\n".join(filter(None, paragraphs)).replace("\\", "\\\\").replace('"', r"\"")
    parts = []
    for owner in owners:
        heading = f"# From “{owner.title}”\n\n" if len(owners) > 1 else ""
        cells = (cell.source.strip("\n") for cell in owner.code("takeaway").values())
        parts.append(heading + "\n\n\n".join(cells))
    return f'"""{docstring}\n"""\n\n' + "\n\n\n".join(parts) + "\n"


def pointer_markdown(lecture: Lecture, links: Links) -> str:
    path = code_path(lecture.name)
    url = links.file(path)
    return (f"[`{path}`]({url})" if url else f"`{path}` on the book's site").join(POINTER)
