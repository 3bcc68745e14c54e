"""Read a lecture's header: that it is executable, and what it says that the lecture needs."""

import difflib
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from jaxprimer.errors import BookError

KEYS = ("files", "requires", "reuses")
MAX_FILE_BYTES = 2_000_000  # every notebook carries its files and pictures

Items = dict[str, str]  # each item of a list, and the file and line that it is on


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {w}?" for w in difflib.get_close_matches(word, list(known), 1))


def problem(header: str | None) -> str | None:
    """Why a file with this header would not be executed."""
    if header is None:
        return "its first line does not open a `---` header"
    try:
        fields = yaml.safe_load(header)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return "its header is not valid YAML" + (f" near line {mark.line + 2}" if mark else "")

    def field(*keys: str) -> Any:
        value = fields
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    is_myst = field("jupytext", "text_representation", "format_name") == "myst"
    if not is_myst and field("file_format") != "mystnb":
        return "its header lacks `format_name: myst` under `jupytext: text_representation:`"
    if field("kernelspec", "name") != "python3" or not field("kernelspec", "display_name"):
        return "its header lacks `name: python3` or `display_name` under `kernelspec:`"
    return None


def declared(header: str, label: str) -> dict[str, Items]:
    """The lists under `jaxprimer:`. YAML's nodes keep their lines, and `2020` stays text."""

    def place(node: yaml.Node) -> str:
        return f"{label}:{node.start_mark.line + 2}"

    found: dict[str, Items] = {key: {} for key in KEYS}
    fields: Any = yaml.compose(header, yaml.SafeLoader)
    for name, section in fields.value:
        if name.value != "jaxprimer" or not section.value:
            continue
        if not isinstance(section, yaml.MappingNode):
            raise BookError(f"{place(name)}: `jaxprimer:` takes the keys {', '.join(KEYS)}.")
        for key, value in section.value:
            if key.value not in KEYS:
                raise BookError(
                    f"{place(key)}: `{key.value}` is not one of {', '.join(KEYS)}."
                    + suggestion(str(key.value), KEYS)
                )
            for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(item, yaml.ScalarNode):
                    raise BookError(f"{place(item)}: `{key.value}` takes a list, such as [a, b].")
                if item.value:
                    found[key.value][item.value] = place(item)
    return found


def read_file(path: Path, name: str, place: str) -> bytes:
    """The contents of a file that a notebook will carry."""
    if not path.is_file():
        cause = "is a folder: list its files" if path.is_dir() else "does not exist"
        raise BookError(f"{place}: {name} {cause}. Paths are relative to the lecture.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise BookError(
            f"{place}: {name} has {size:,} bytes, and a notebook carries no file "
            f"of more than {MAX_FILE_BYTES:,}."
        )
    return path.read_bytes()


def read_files(items: Items, folder: Path) -> dict[str, bytes]:
    files = {}
    for written, place in items.items():
        name = posixpath.normpath(written)
        inside = (folder / name).resolve().is_relative_to(folder.resolve())
        if not inside or Path(name).is_absolute() or ".." in Path(name).parts:
            raise BookError(
                f"{place}: {written} is not a path within the lecture's folder, which is where a "
                "notebook unpacks its files. Keep the file there, and name it from there."
            )
        files[name] = read_file(folder / name, written, place)
    return files
