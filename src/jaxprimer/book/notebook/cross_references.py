"""Look up a cross-reference's title and address in what Sphinx has resolved."""

from typing import Any
from urllib.parse import quote, unquote

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import docname_join
from sphinxcontrib.bibtex.citation_target import parse_citation_targets

from jaxprimer.book.model import Book
from jaxprimer.book.notebook.markdown import Reference
from jaxprimer.lab.show.text import escape_markdown


class References:
    """Those of one page."""

    def __init__(self, app: Sphinx, book: Book, page: str) -> None:
        self.env, self.builder, self.book, self.page = app.env, app.builder, book, page
        self.links = book.links
        self.exercises = getattr(app.env, "sphinx_exercise_registry", {})
        self.unknown: dict[str, None] = {}  # the targets that a partial build lets pass

    def resolve(self, role: str, target: str) -> Reference:
        kind, _, form = role.partition(":")
        if kind == "cite":
            return self._citation(form or "p", target)
        lookup = {
            "doc": self._document,
            "ref": self._label,
            "numref": self._numbered,
            "eq": self._equation,
            "link": self._link,
            "solution": self._solution,
        }
        if found := lookup[role](target):
            return found
        if not self.book.only:
            raise ValueError(f"{target!r} is not a page, a file, a label or an equation.")
        self.unknown[target] = None
        return Reference(escape_markdown(target))

    def _link(self, target: str) -> Reference | None:
        path, _, anchor = unquote(target).partition("#")
        if not path:
            return self._label(anchor) or self._heading(self.page, anchor)
        if anchor:
            return self._heading(docname_join(self.page, path.removesuffix(".md")), anchor)
        return self._document(path) or self._file(path) or self._label(path)

    def _document(self, target: str) -> Reference | None:
        name = docname_join(self.page, target.removesuffix(".md"))
        if name not in self.env.titles:
            return None
        return Reference(escape_markdown(self.env.titles[name].astext()), self.links.page(name))

    def _heading(self, page: str, slug: str) -> Reference | None:
        if not (found := self.env.metadata.get(page, {}).get("myst_slugs", {}).get(slug)):
            return None
        _, anchor, title = found
        return Reference(escape_markdown(title), self.links.page(page, anchor))

    def _file(self, target: str) -> Reference | None:
        name = self.env.relfn2path(target, self.page)[0]
        if name not in self.env.dlfiles:
            return None
        unpacked = quote(target) if target in self.book.lectures[self.page].files else None
        url = self.links.file(f"_downloads/{self.env.dlfiles[name][1]}") or unpacked
        return Reference(escape_markdown(target), url)

    def _numbered(self, target: str) -> Reference | None:
        page, anchor = self.env.domaindata["std"]["anonlabels"].get(target.lower(), ("", ""))
        for kind, numbers in self.env.toc_fignumbers.get(page, {}).items():
            if anchor in numbers:
                title = self.env.config.numfig_format[kind] % numbers[anchor][0]
                return Reference(title, self.links.page(page, anchor))
        return None

    def _label(self, target: str) -> Reference | None:
        std = self.env.domaindata["std"]
        if target in self.exercises and (found := self._numbered(target)):
            return found
        if target.lower() not in std["anonlabels"]:
            return None
        page, anchor = std["anonlabels"][target.lower()]
        title = std["labels"].get(target.lower(), [target])[-1] or "Exercise"
        return Reference(escape_markdown(title), self.links.page(page, anchor))

    def _solution(self, exercise: str) -> Reference | None:
        """The number of an exercise, and the address of its solution on this page."""
        found = self._label(exercise)
        for label, entry in self.exercises.items():
            if entry["docname"] == self.page and entry["node"].get("target_label") == exercise:
                solution = self._label(label)
                return found and solution and Reference(found.title, solution.url)
        return found

    def _equation(self, target: str) -> Reference | None:
        if target not in self.env.domaindata["math"]["objects"]:
            return None
        name, number = self.env.domaindata["math"]["objects"][target]
        if name == self.page:
            return Reference(f"({number})")
        return Reference(f"({number}) of {self.env.titles[name].astext()}", self.links.page(name))

    def _citation(self, form: str, target: str) -> Reference:
        domain: Any = self.env.get_domain("cite")
        keys = [cited.key for cited in parse_citation_targets(target)]
        cited = [citation for citation in domain.citations if citation.key in keys]
        if not cited:
            raise ValueError("no page in _toc.yml has a {bibliography} to cite from.")
        text = domain.resolve_xref(
            self.env, self.page, self.builder, form, target, addnodes.pending_xref(), nodes.inline()
        ).astext()
        url = self.links.page(cited[0].bibliography_key.docname, cited[0].citation_id)
        entries = (citation.formatted_entry.text.render_as("markdown") for citation in cited)
        return Reference(escape_markdown(text), url, tuple(" ".join(e.split()) for e in entries))
