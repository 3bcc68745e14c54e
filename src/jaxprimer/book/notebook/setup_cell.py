"""The set-up cell, which gives a notebook what the reader's machine lacks."""

import base64
import functools
import zlib
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode
from packaging.requirements import Requirement

import jaxprimer
from jaxprimer.book.notebook.code_cells import collapsed
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.run.digests import KEPT_YOURS, SETUP_TITLE, files_digest

HELPERS = """\
# Supplies the book's timing helpers if jaxprimer is not installed. It downloads
# nothing, and unpacks them into a temporary folder.
def _set_up(sources):
    import atexit, importlib.util, os, pathlib, shutil, sys, tempfile

    os.environ["JAXPRIMER_COMMIT"] = {commit!r}
    found = importlib.util.find_spec("jaxprimer")
    if found and found.origin:
        return
    folder = tempfile.mkdtemp(prefix="jaxprimer-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, source in sources.items():
        path = pathlib.Path(folder, "jaxprimer", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
    sys.path.append(folder)


_set_up({items})"""

FILES = """\
# Puts the lecture's files in the working folder. It overwrites none of yours.
def _unpack(files):
    import base64, importlib, pathlib, zlib

    for name, packed in files.items():
        path, data = pathlib.Path(name), zlib.decompress(base64.b64decode(packed))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        elif path.read_bytes() != data:
            print(f"{kept} {{name}}, which differs from the book's. Rename it to get ours.")
    importlib.invalidate_caches()


_unpack({items})"""

LIBRARIES = """\
# Installs the libraries that are missing, and leaves JAX, NumPy and SciPy as they are.
# To install nothing, set the environment variable JAXPRIMER_INSTALL to 0.
def _install(libraries):
    import importlib, os, pathlib, re, subprocess, sys, tempfile
    from importlib.metadata import distributions

    missing = [text for name, text in libraries.items() if not any(distributions(name=name))]
    if not missing or os.environ.get("JAXPRIMER_INSTALL") == "0":
        return
    print("Installing", *missing)
    fixed = re.compile(r"jax|jaxlib|jax[-_]cuda.*|numpy|scipy")
    names = {{d.name for d in distributions() if fixed.fullmatch(d.name or "")}}
    with tempfile.TemporaryDirectory() as folder:
        pins = pathlib.Path(folder, "pins.txt")
        pins.write_text("".join(f"{{n}}=={{importlib.metadata.version(n)}}\\n" for n in names))
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", str(pins)]
        done = subprocess.run([*pip, *missing], capture_output=True, text=True, errors="replace")
    importlib.invalidate_caches()
    if done.returncode:
        print(done.stderr[-1000:].strip())
        print("The installation failed. The cells that do not need it will still run.")


_install({items})"""


def setup_cell(lecture: Lecture, commit: str | None) -> NotebookNode:
    heading = f"{SETUP_TITLE}\n# Lecture: {lecture.name}\n"
    parts = [HELPERS.format(commit=commit or "", items=_helpers())]
    if lecture.files:
        heading += f"# Files: {files_digest(lecture.files)}\n"
        packed = {
            name: base64.b64encode(zlib.compress(data)).decode()
            for name, data in lecture.files.items()
        }
        parts.append(FILES.format(kept=KEPT_YOURS, items=_literal(packed)))
    if lecture.requires:
        libraries = {Requirement(text).name: text for text in lecture.requires}
        parts.append(LIBRARIES.format(items=_literal(libraries)))
    return collapsed(heading + "\n\n\n".join(parts))


def _literal(items: Mapping[str, str]) -> str:
    return "{\n" + "".join(f"    {key!r}: {value!r},\n" for key, value in items.items()) + "}"


@functools.cache
def _helpers() -> str:
    package = Path(jaxprimer.__file__).parent
    paths = [package / "__init__.py", *sorted(package.glob("lab/**/*.py"))]
    return _literal({p.relative_to(package).as_posix(): p.read_text("utf-8") for p in paths})
