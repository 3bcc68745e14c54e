"""Make a virtual environment from a file of pins, unless it is already up to date."""

# Keep to syntax that Python 3.6 accepts, so that an old Python reaches the advice below.
import argparse
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

PROMPT = "jaxprimer"  # saved in pyvenv.cfg, where it marks an environment as ours to erase


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def run(cure: str, *command: object) -> None:
    if subprocess.run([str(part) for part in command]).returncode:
        sys.exit(cure)


def create(folder: Path, stamp: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(
            f"Python 3.11 or newer is needed, but {sys.executable} is "
            f"{platform.python_version()}. Name another one, as in: make PYTHON=python3.13"
        )
    config = read(folder / "pyvenv.cfg")
    if not config and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        sys.exit(f"{folder} is not a virtual environment. Remove it, or set VENV to a new folder.")
    stamp.unlink(missing_ok=True)
    if config and f"prompt = {PROMPT!r}" not in config:
        print(f"Installing into your existing environment, {folder}", flush=True)
        cure = f"{folder} does not work. Remove it and try again."
        if not interpreter(folder).exists():
            sys.exit(cure)
        run(cure, interpreter(folder), "-m", "ensurepip")
        return
    print(f"Making {folder} with Python {platform.python_version()}", flush=True)
    base = getattr(sys, "_base_executable", sys.executable)  # ours may be inside the folder
    cure = f"Could not make {folder}. On Debian and Ubuntu, install python3-venv."
    run(cure, base, "-m", "venv", "--clear", "--prompt", PROMPT, folder)


def interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def cuda_builds(folder: Path) -> "list[str]":
    """Those that are installed, or that an unfinished install has yet to put back."""
    plugins = " ".join(p.name for p in folder.glob("lib/*/site-packages/jax_cuda*_plugin-*"))
    found = re.findall(r"jax[_\[](cuda\d+)", plugins + read(folder / "installed-pins"))
    return [f"jax[{cuda}]" for cuda in sorted(set(found))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pins", type=Path)
    parser.add_argument("--project", type=Path, help="a pyproject.toml to install, editable")
    parser.add_argument("--this-python", action="store_true", help="remake if another made it")
    args = parser.parse_args()
    folder = args.folder.resolve()
    pip = [interpreter(folder), "-m", "pip", "install", "--disable-pip-version-check", "--quiet"]
    failed = "The installation failed. The next run will try again."

    # A stamp is written only after its step, so an interrupted step runs again.
    # It holds the folder because an environment that has been moved no longer works.
    stamp = folder / "installed-pins"
    wanted = f"{folder}\n{args.pins.read_text(encoding='utf-8')}"
    made_with, _, installed = read(stamp).partition("\n")
    other_python = args.this_python and made_with != platform.python_version()
    # A new Python or a move needs a new environment. New pins keep whatever else was installed.
    remake = (
        other_python or not installed.startswith(f"{folder}\n") or not interpreter(folder).exists()
    )
    if remake or installed != wanted:
        cuda = cuda_builds(folder)
        if remake:
            create(folder, stamp)
        # Until pip has finished, the stamp holds the folder and the CUDA builds, and no pins.
        made_with = platform.python_version() if remake else made_with
        stamp.write_text("\n".join([made_with, str(folder), *cuda, ""]), encoding="utf-8")
        print("Installing", args.pins, *cuda, "(which can take a few minutes)", flush=True)
        run(failed, *pip, "--requirement", args.pins, *cuda)
        stamp.write_text(f"{made_with}\n{wanted}", encoding="utf-8")

    if args.project:
        stamp = folder / "installed-project"
        project = args.project.resolve()
        wanted = f"{project}\n{read(project)}"
        if read(stamp) != wanted:
            stamp.write_text("")
            run(failed, *pip, "--no-deps", "--editable", project.parent)
            stamp.write_text(wanted, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
