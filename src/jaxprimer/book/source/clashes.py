"""Keep apart the names that two reused lectures both define."""

import builtins
import copy
import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from jaxprimer.book.source.global_names import renamed
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.errors import BookError


def keep_apart(lectures: Sequence[Lecture], label: str) -> tuple[Lecture, ...]:
    """The lectures, in a form that can share one namespace.

    The last to define a name keeps it, and an earlier one's becomes NAME_LECTURE. A lecture that
    redefines a name from one that it reuses goes on sharing it, as it does when it runs alone.
    """
    uses: dict[str, dict[str, str]] = {}  # by lecture and name: a place that mentions it
    binds: dict[str, dict[str, str]] = {}  # by lecture and name: what it is bound to
    origin: dict[str, dict[str, str]] = {}  # by lecture and name: the lecture that introduced it
    ancestors = {lecture.name: [a.name for a in lecture.ancestors] for lecture in lectures}
    for lecture in lectures:
        own = lecture.name
        found = lecture.mentions("definition")
        uses[own] = {mention.name: place for mention, place in reversed(found)}
        binds[own] = {mention.name: mention.imports or own for mention, _ in found if mention.binds}
        inherited = {name: origin[a][name] for a in ancestors[own] for name in binds[a]}
        origin[own] = dict.fromkeys(binds[own], own) | inherited

    for one, other in itertools.permutations(uses, 2):
        if one in ancestors[other] or other in ancestors[one]:
            continue
        for name in sorted(binds[one].keys() & uses[other].keys()):
            first = origin[one][name]
            shared = first == origin[other].get(name) and binds[one][name] != binds[first][name]
            if shared or (name not in origin[other] and hasattr(builtins, name)):
                raise BookError(
                    f"{label} cannot reuse both {one} and {other}: {uses[one][name]} redefines "
                    f"`{name}`, which {uses[other][name]} uses. Give it another name in {one}."
                )

    last = {name: origin[own][name] for own in binds for name in binds[own]}
    disputed = {n for n in last if len({bound[n] for bound in binds.values() if n in bound}) > 1}
    apart = []
    for lecture in lectures:
        names = {
            name: re.sub(r"\W", "_", f"{name}_{first}")
            for name, first in origin[lecture.name].items()
            if name in disputed and first != last[name]
        }
        apart.append(_with_names(lecture, names) if names else lecture)
    return tuple(apart)


def _with_names(lecture: Lecture, names: dict[str, str]) -> Lecture:
    notebook = copy.deepcopy(lecture.notebook)
    for index, cell in lecture.code("definition").items():
        notebook.cells[index].source = renamed(cell.source, names)
    return replace(lecture, notebook=notebook)
