"""Read a lecture's pictures, in a form that a notebook or the PDF can hold."""

from __future__ import annotations

import base64
import functools
import io
import mimetypes
import re
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import matplotlib
import resvg_py
from bs4 import BeautifulSoup
from PIL import Image

from jaxprimer.book.source import header
from jaxprimer.errors import BookError

HTML_IMAGE = r"<img\s(?:[^<>\"']|\"[^\"]*\"|'[^']*')*>"
SUFFIXES = (".svg", ".png", ".jpg", ".jpeg")  # what all three outputs can show


def is_local(address: str) -> bool:
    return not re.match(r"[a-z][a-z0-9+.-]*:|//", address, re.I)


def html_attributes(tag: str) -> dict[str, Any]:
    image = BeautifulSoup(tag, "html.parser").img
    return dict(image.attrs) if image else {}


@functools.lru_cache(maxsize=64)
def svg_as_png(svg: bytes, folder: Path, zoom: float) -> bytes:
    """Raises ValueError. Matplotlib's fonts give the same picture on every machine."""
    png = resvg_py.svg_to_bytes(
        svg.decode("utf-8-sig"),
        background="white",
        zoom=zoom,
        dpi=96,
        resources_dir=str(folder),
        skip_system_fonts=True,
        font_dirs=[str(Path(matplotlib.get_data_path(), "fonts/ttf"))],
        font_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        sans_serif_family="DejaVu Sans",
        monospace_family="DejaVu Sans Mono",
    )
    saved = io.BytesIO()  # again, with the resolution from which TeX takes its size
    Image.open(io.BytesIO(png)).convert("RGB").save(saved, "png", dpi=(96 * zoom, 96 * zoom))
    return saved.getvalue()


def data_address(path: Path, data: bytes) -> str:
    """A picture as Colab can show it: it ignores attachments, and SVG in any form."""
    kind = mimetypes.guess_type(path.name)[0]
    if path.suffix.lower() == ".svg":
        kind, data = "image/png", svg_as_png(data, path.parent, 1.5)
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


class Pictures:
    """Puts those of one lecture inside its notebook."""

    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self.root = folder, root
        self.notes: list[str] = []  # harmless mistakes, each with its place

    def address(self, written: str, alt: str, place: str) -> str:
        """An address that holds the picture itself."""
        if not alt:
            self.notes.append(f"{place}: this picture has no alt text.")
        if not is_local(written):
            return written
        name = unquote(written)
        path = self.root / name[1:] if name.startswith("/") else self.folder / name
        if not path.resolve().is_relative_to(self.root.resolve()):
            raise BookError(f"{place}: {name} is outside the book.")
        data = header.read_file(path, name, place)
        if path.suffix.lower() not in SUFFIXES:
            raise BookError(f"{place}: {name} is not an SVG, PNG or JPEG file.")
        try:
            return data_address(path, data)
        except ValueError as error:
            raise BookError(f"{place}: {name} cannot be drawn: {error}") from None

    def tag(self, written: str, place: str) -> str:
        attributes = html_attributes(written)
        try:
            address = self.address(attributes.get("src", ""), attributes.get("alt", ""), place)
        except BookError as error:  # not fatal, since it may name a file of the built site
            self.notes.append(str(error))
            return written
        pairs = {**attributes, "src": address}.items()
        kept = (f'{k}="{escape(v)}"' for k, v in pairs if k in ("src", "alt", "width", "height"))
        return f"<img {' '.join(kept)}>"
