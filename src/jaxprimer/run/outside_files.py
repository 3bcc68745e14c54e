"""What a lecture used beyond its own folder: files, folders and environment variables."""

import ast
import json
import os
import re
import sys
import sysconfig
import zoneinfo
from collections.abc import Iterable
from pathlib import Path

from jaxprimer.run.digests import digest, statements

WATCHER = Path(__file__).with_name("watcher.py")
# These describe the machine and its packages, which the cache's fingerprint covers.
_LIBRARIES = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), WATCHER.parents[1]]
_LIBRARIES += zoneinfo.TZPATH
_IGNORED = (sys.executable, *(f"{path}{os.sep}" for path in ("/proc", "/sys", "/dev", *_LIBRARIES)))


def state(name: str) -> str:
    """That of a path, or of `$VARIABLE`. It is empty for one that is absent."""
    try:
        if name.startswith("$"):
            return digest(os.environ.get(name[1:]))
        if os.path.isdir(name):
            return digest(sorted(n for n in os.listdir(name) if n[0] != "." and n != "__pycache__"))
        found = os.stat(name)
    except (OSError, ValueError):
        return ""
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def opened(log: Path) -> dict[str, str]:
    """The state of each path that the kernel read."""
    entries = [json.loads(line) for line in log.read_text("utf-8").splitlines()]
    written = {path for path, writes, _ in entries if writes}
    states = {}
    for path, writes, when in entries:
        path = re.sub(r"__pycache__.([^.]+)\.[^/\\]+\.pyc$", r"\1.py", path)
        if not writes and not (path + os.sep).startswith(_IGNORED):
            edited = os.path.isfile(path) and os.stat(path).st_ctime_ns > when
            states[path] = "edited meanwhile" if edited and path not in written else state(path)
    return states


def named(sources: Iterable[str]) -> dict[str, str]:
    """The variables and files in the code's strings: compiled code opens a file unwatched."""
    nodes = (node for source in sources for s in statements(source) for node in ast.walk(s))
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    variables = texts & set(os.environ) - {"_"}
    texts |= {os.environ[name] for name in variables}
    roots = {os.path.expanduser(text) for text in texts if text[:2] == "~/" or os.path.isabs(text)}
    paths = roots | {
        os.path.join(folder, text.lstrip("/\\"))
        for folder in filter(os.path.isdir, roots)
        for text in texts
    }
    files = (path for path in paths if os.path.isfile(path) and not path.startswith(_IGNORED))
    return {name: state(name) for name in [*files, *(f"${name}" for name in variables)]}


def borrowed(used: Iterable[str], code: str) -> list[Path]:
    """The author's own modules and data among what was used, as against a library's files."""
    words = set(re.findall(r"\w+", code))
    paths = map(Path, sorted(filter(os.path.isfile, used)))
    own = [p for p in paths if not any(any(folder.glob("*.dist-info")) for folder in p.parents)]
    names = ((p, p.parent.name if p.stem == "__init__" else p.stem) for p in own)
    spelt = {path for path, name in names if words.issuperset(re.findall(r"\w+", name))}
    imports = any(path.suffix == ".py" for path in spelt)  # such a module may import others
    return [path for path in own if path in spelt or (imports and path.suffix == ".py")]
