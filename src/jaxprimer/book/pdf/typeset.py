"""Typeset the LaTeX that Sphinx writes."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from jaxprimer.errors import BookError

PDF_NAME = "jax-primer.pdf"
PLACE = "jaxprimer place: "  # starts a line of the log, before each block of a page
MARGIN = 60  # points that text may overshoot by, and still be on the paper
INSTALL = (
    "On Debian or Ubuntu: apt-get install texlive-xetex texlive-latex-extra "
    "texlive-fonts-recommended tex-gyre lmodern fonts-dejavu latexmk\n"
    "Elsewhere, install TeX Live, MacTeX or MiKTeX, with xelatex, latexmk and the DejaVu fonts."
)


def require_tex() -> None:
    if missing := [program for program in ("xelatex", "latexmk") if not shutil.which(program)]:
        raise BookError(f"--pdf needs TeX, and {' and '.join(missing)} cannot be found.\n{INSTALL}")


def typeset(folder: Path, log_path: Path) -> Path:
    (source,) = folder.glob("*.tex")
    done = subprocess.run(
        ["latexmk", "-norc", "-xelatex", "-interaction=nonstopmode", "-halt-on-error", source.name],
        cwd=folder,
        env={**os.environ, "max_print_line": "10000"},  # or the log wraps its lines
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    transcript = source.with_suffix(".log")
    log = (transcript.read_bytes() if transcript.exists() else done.stdout).decode(errors="replace")
    log_path.parent.mkdir(parents=True, exist_ok=True)
    log_path.write_text(log, encoding="utf-8")
    if done.returncode:
        found = re.search(r"^! .*(\n.*){0,3}", log, re.M)
        cause = found[0].strip() if found else "latexmk failed."
        advice = f"\n{INSTALL}" if re.search("not found|cannot be", cause) else ""
        place = _place(log, found.start() if found else 0)
        raise BookError(
            f"{place}TeX could not make the PDF.\n{cause}{advice}\nFull log: {log_path}"
        )
    if losses := list(dict.fromkeys(_losses(log))):
        raise BookError("\n".join([*losses[:10], f"Full log: {log_path}"]))
    return source.with_suffix(".pdf")


def _losses(log: str) -> Iterator[str]:
    """TeX still succeeds when it drops a character, or sets text beyond the paper."""
    for found in re.finditer(r"Missing character: There is no (\S+)", log):
        yield f"{_place(log, found.start())}the PDF's fonts lack {found[1]}."
    for found in re.finditer(r"Overfull \\.box \((\d+)\.\d+pt too (\w+)", log):
        if int(found[1]) > MARGIN:
            what = "this, or the block before it," if found[2] == "high" else "this"
            yield f"{_place(log, found.start())}{what} is too {found[2]} for a page of the PDF."


def _place(log: str, position: int) -> str:
    start = log.rfind(PLACE, 0, position)
    return "" if start < 0 else log[start + len(PLACE) : log.index("\n", start)] + ": "
