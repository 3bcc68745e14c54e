"""Help Sphinx to find the files that a page's pictures name."""

import re
from pathlib import Path
from urllib.parse import unquote

from docutils import nodes
from sphinx.application import Sphinx

from jaxprimer.book.source.pictures import HTML_IMAGE, html_attributes, is_local


def unquote_images(app: Sphinx, document: nodes.document) -> None:
    """MyST percent-encodes a space or an accent, and Sphinx then looks for a file of that name."""
    for image in document.findall(nodes.image):
        if is_local(image["uri"]) and not image["uri"].startswith("/"):
            image["uri"] = unquote(image["uri"])


def adopt_html_images(app: Sphinx, document: nodes.document) -> None:
    """Let Sphinx know of each `<img>` that names a file beside the page, so that it is copied.

    MyST's `html_image` would fail on one that names a file of the built site, as in `_static`.
    """
    folder = Path(app.env.doc2path(app.env.docname)).parent
    for raw in list(document.findall(nodes.raw)):
        if raw.get("format") != "html" or "output" in raw["classes"]:
            continue
        parts: list[nodes.Node] = []
        for number, text in enumerate(re.split(f"({HTML_IMAGE})", raw.astext(), flags=re.I)):
            attributes = html_attributes(text) if number % 2 else {}
            name = unquote(attributes.get("src", ""))
            if is_local(name) and (folder / name).is_file():
                kept = {k: v for k, v in attributes.items() if k in ("alt", "width", "height")}
                parts.append(nodes.image(uri=name, **kept))
            elif text:
                parts.append(nodes.raw("", text, format="html"))
        if any(isinstance(part, nodes.image) for part in parts):
            raw.replace_self(parts)
