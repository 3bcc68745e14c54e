"""Find where a cell uses or binds a global name, and rename those places."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Named = ast.Name | ast.alias | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Mention(NamedTuple):
    name: str
    node: Named
    binds: bool
    imports: str = ""  # the dotted name of what it binds, in an import


def mentions(source: str) -> list[Mention]:
    """Those of global names. A cell that is not plain Python has none."""
    try:
        return list(_globals(ast.parse(source), set(), set()))
    except SyntaxError:
        return []


def _own(node: ast.AST) -> Iterator[Mention]:
    if isinstance(node, ast.Name):
        yield Mention(node.id, node, not isinstance(node.ctx, ast.Load))
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield Mention(node.name, node, True)
    elif isinstance(node, ast.Import):
        for alias in node.names:
            meaning = alias.name if alias.asname else alias.name.partition(".")[0]
            yield Mention(alias.asname or meaning, alias, True, meaning)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield Mention(alias.asname or alias.name, alias, True, f"{node.module}.{alias.name}")


def _in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, Function | Comprehension | ast.ClassDef):
            yield from _in_scope(ast.iter_child_nodes(node))


def _locals(body: Iterable[ast.AST]) -> set[str]:
    nodes = list(_in_scope(body))
    bound = {mention.name for node in nodes for mention in _own(node) if mention.binds}
    return bound - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _globals(node: ast.AST, local: set[str], enclosing: set[str]) -> Iterator[Mention]:
    """`enclosing` is `local` without a class's attributes, which its methods do not see."""
    yield from (mention for mention in _own(node) if mention.name not in local)
    inside: list[ast.AST] = []
    inner = enclosing
    if isinstance(node, Function):
        inside = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        arguments = {a.arg for a in ast.iter_child_nodes(node.args) if isinstance(a, ast.arg)}
        inner = enclosing = enclosing | arguments | _locals(inside)
    elif isinstance(node, ast.ClassDef):
        inside = [*node.body]
        inner = enclosing | _locals(inside)
    elif isinstance(node, ast.ExceptHandler | ast.match_case):
        captures = [node] if isinstance(node, ast.ExceptHandler) else ast.walk(node.pattern)
        caught = {getattr(capture, "name", "") for capture in captures}
        local, enclosing = local | caught, enclosing | caught
    elif isinstance(node, Comprehension):
        first, *others = node.generators
        yield from _globals(first.iter, local, enclosing)
        inner = enclosing | _locals(loop.target for loop in node.generators)
        results = [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.comprehension)]
        for part in [*results, *first.ifs, *others]:
            yield from _globals(part, inner, inner)
        return
    for child in ast.iter_child_nodes(node):
        yield from _globals(child, inner if child in inside else local, enclosing)


def renamed(source: str, names: Mapping[str, str]) -> str:
    """The source with some global names changed, and every line where it was."""
    lines = source.encode().split(b"\n")  # the parser counts columns in bytes
    found = [mention for mention in mentions(source) if mention.name in names]
    for old, node, _, _ in sorted(found, key=lambda m: -m.node.col_offset):
        line, start, new = lines[node.lineno - 1], node.col_offset, names[old]
        if isinstance(node, ast.alias):
            # `import a.b` binds a, but `import a.b as c` would bind a.b.
            extra = f", {old}" if "." in node.name and not node.asname else ""
            rest = f"{node.name}{extra} as {new}".encode() + line[node.end_col_offset :]
        else:
            rest = re.sub(rf"\b{old}\b", new, line[start:].decode(), count=1).encode()
        lines[node.lineno - 1] = line[:start] + rest
    text = b"\n".join(lines).decode()
    return re.sub(
        r"(?m)^\s*global .*",
        lambda line: re.sub(r"\w+", lambda word: names.get(word[0], word[0]), line[0]),
        text,
    )
