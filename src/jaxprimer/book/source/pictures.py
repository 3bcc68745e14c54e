"""Read a lecture's pictures, in a form that a notebook or the PDF can hold."""

import base64
import functools
import io
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import matplotlib
import resvg_py
from bs4 import BeautifulSoup
from PIL import Image

from jaxprimer.book.source import header
from jaxprimer.errors import BookError

HTML_IMAGE = r"<img\s(?:[^<>\"']|\"[^\"]*\"|'[^']*')*>"
TYPES = {".svg": "png", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}  # in a notebook


def is_local(address: str) -> bool:
    return not any(urlsplit(address)[:2])  # it has no scheme and no host


def html_attributes(tag: str) -> dict[str, Any]:
    image = BeautifulSoup(tag, "html.parser").img
    return dict(image.attrs) if image else {}


def svg_as_png(path: Path, zoom: float) -> bytes:
    """Raises ValueError. Matplotlib's fonts give the same picture on every machine."""
    png = resvg_py.svg_to_bytes(
        svg_path=str(path),
        background="white",
        zoom=zoom,
        dpi=96,
        resources_dir=str(path.parent),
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


@functools.lru_cache(maxsize=64)
def _drawn(path: Path, contents: bytes) -> bytes:
    """Colab shows neither attachments nor SVG. The contents are only the cache's key."""
    return svg_as_png(path, 1.5)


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
        if (suffix := path.suffix.lower()) not in TYPES:
            raise BookError(f"{place}: {name} is not an SVG, PNG or JPEG file.")
        try:
            data = _drawn(path, data) if suffix == ".svg" else data
        except ValueError as error:
            raise BookError(f"{place}: {name} cannot be drawn: {error}") from None
        return f"data:image/{TYPES[suffix]};base64,{base64.b64encode(data).decode()}"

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
