"""Imports flow one way, between modules and between folders."""

import ast
import graphlib

import pytest
from tiny_book import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("src/jaxprimer/**/*.py")
}


def imported(path):
    nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    names = ((node.module, f"{node.module}.{alias.name}") for node in nodes for alias in node.names)
    return {inner if inner in MODULES else outer for outer, inner in names} & MODULES.keys()


IMPORTS = {module: imported(path) for module, path in MODULES.items()}


def reached(start):
    found = {module for module in MODULES if f"{module}.".startswith(f"jaxprimer.{start}.")}
    assert found
    while more := {other for module in found for other in IMPORTS[module]} - found:
        found |= more
    return found


def test_there_is_no_import_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


@pytest.mark.parametrize(
    ("part", "barred"),
    [
        ("lab", "run book errors"),
        ("lab.records", "lab.measure lab.check lab.show"),
        ("lab.check", "lab.measure lab.show"),
        ("lab.measure", "lab.show"),
        ("run", "book"),
        ("book.source", "book.model book.execute book.notebook book.site book.pdf"),
        ("book.execute", "book.notebook book.site book.pdf"),
        ("book.notebook", "book.site book.pdf"),
        ("book.pdf", "book.site"),
    ],
)
def test_a_part_reaches_nothing_above_it(part, barred):
    above = tuple(f"jaxprimer.{name}" for name in barred.split())
    assert not [module for module in reached(part) if module.startswith(above)]
