"""The sample book's notebooks. To accept a change to them, set JAXPRIMER_UPDATE_SNAPSHOTS=1."""

import base64
import io
import json
import os
import re
from pathlib import Path

import nbformat
import pytest
from PIL import Image
from tiny_book import ROOT

PICTURE = re.compile(r"(?<=data:image/png;base64,)[\w+/=]+")


@pytest.mark.parametrize("name", ["squares", "odd", "prices", "students/prices-student"])
def test_the_whole_notebook(built, name):
    notebook = built.notebook(name)
    nbformat.validate(notebook)
    for part in notebook.cells:  # leave out what is carried; test_setup_cell.py uses it
        part.source = PICTURE.sub("...", part.source)
        if part.source.startswith("# @title Set-up"):
            part.source = "\n".join(re.findall(r"(?m)^# .*", part.source))
    snapshot = ROOT / f"tests/data/notebooks/{Path(name).name}.json"
    if os.environ.get("JAXPRIMER_UPDATE_SNAPSHOTS"):
        snapshot.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8")
    assert nbformat.writes(notebook) + "\n" == snapshot.read_text("utf-8")


def test_a_diagram_travels_as_an_opaque_png_with_its_text(built):
    pictures = PICTURE.findall(json.dumps(built.notebook("prices")))
    assert len(pictures) == 3
    image = Image.open(io.BytesIO(base64.b64decode(pictures[0])))
    assert image.size == (180, 60) and image.getpixel((0, 0)) == (255, 255, 255)
    assert image.getpixel((90, 45)) == (0x00, 0x72, 0xB2)
    assert image.crop((0, 0, 180, 35)).convert("L").getextrema()[0] < 50
