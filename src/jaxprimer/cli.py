"""The `jaxprimer` command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from jaxprimer.errors import BookError


def _name(lecture: str) -> str:
    """A shell completes `jit` as `lectures/jit.md`."""
    return Path(lecture).name.removesuffix(".md").removesuffix(".ipynb")


def _file(path: str) -> Path:
    if path.endswith(("/", os.sep)) or os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path} is a folder. Name a file, such as gpu.json.")
    return Path(path)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jaxprimer", description="Build and time A JAX Primer.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.add_argument(
            "--device",
            choices=["auto", "cpu", "gpu"],
            default="auto",
            help="auto leaves the choice to JAX; cpu and gpu fail rather than fall back",
        )
        return subparser

    names: dict[str, Any] = dict(nargs="+", action="extend", type=_name, default=[], metavar="NAME")
    build = command("build", "Execute the lectures and write the site to _build/html.")
    build.add_argument("--pdf", action="store_true", help="add the book as a PDF (needs TeX)")
    build.add_argument("--fresh", action="store_true", help="execute cached lectures again")
    build.add_argument("--only", help="a partial site, with these lectures alone", **names)

    command("doctor", "Check that JAX works, and diagnose a GPU that it cannot see.")

    record = command("record", "Save this machine's timings, for the site to show beside its own.")
    record.add_argument(
        "executed",
        nargs="*",
        type=Path,
        metavar="EXECUTED.ipynb",
        help="take the timings from notebooks that were run elsewhere, and run nothing",
    )
    record.add_argument(
        "--notebooks",
        type=Path,
        metavar="DIR",
        help="the exported notebooks to run (default: _build/html/notebooks)",
    )
    record.add_argument(
        "--output", type=_file, metavar="FILE", help="default: a file in lectures/_recordings"
    )
    record.add_argument("--fresh", action="store_true", help="measure again, and do not resume")
    record.add_argument("--only", help="these lectures alone", **names)
    return parser


def _run(options: argparse.Namespace) -> None:
    # Imported here, because `record` and `doctor` must work where Sphinx is not installed.
    if options.command == "build":
        from jaxprimer.book.build import build

        build(Path.cwd(), options.device, pdf=options.pdf, fresh=options.fresh, only=options.only)
    elif options.command == "doctor":
        from jaxprimer.run.doctor import doctor

        doctor(options.device)
    elif options.executed:
        from jaxprimer.run.record_command import take

        take(options.executed, options.device, options.output, options.only)
    else:
        from jaxprimer.run.record_command import record

        record(options.notebooks, options.device, options.output, options.only, options.fresh)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="replace", line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        _run(options)
    except (BookError, OSError) as error:
        print(f"\nerror: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    return 0
