"""Run `python -m benchmarks [NAME ...]`. A missed requirement gives exit status 1."""

import argparse
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from benchmarks.report import MissedTarget

FOLDERS = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.ispkg]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = [*FOLDERS, "build"]
    parser.add_argument("names", nargs="*", help=f"from {', '.join(known)}; default: all")
    parser.add_argument("--tiny", action="store_true", help="only check that the code runs")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark called {unknown[0]}")
    names = options.names or (FOLDERS if options.tiny else known)

    if len(names) > 1:  # a process each, because a lecture's settings last as long as its process
        command = [sys.executable, "-m", "benchmarks", *["--tiny"] * options.tiny]
        failed = [name for name in names if subprocess.run([*command, name]).returncode]
        sys.exit(f"Failed or missed a target: {', '.join(failed)}" if failed else 0)
    try:
        importlib.import_module(f"benchmarks.{names[0]}").main(options.tiny)
    except MissedTarget as error:
        sys.exit(f"MISSED in {names[0]}: {error}")


if __name__ == "__main__":
    main()
