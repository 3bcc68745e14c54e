"""Say on a lecture's page where its file of code is."""

from urllib.parse import quote

from docutils import nodes
from sphinx.application import Sphinx

from jaxprimer.book.model import Book
from jaxprimer.book.source.addresses import code_path
from jaxprimer.book.source.takeaway import POINTER


def add_pointers(app: Sphinx, doctree: nodes.document) -> None:
    """At the end of the summary and, in the PDF, which has no row of links, below the title."""
    book: Book = app.config.jaxprimer_book
    lecture = book.lectures.get(app.env.docname)
    if not lecture or not lecture.code("takeaway"):
        return
    path = code_path(lecture.name)
    name = nodes.literal(text=path)
    where: list[nodes.Node] = [name, nodes.Text(" on the book's site")]
    if app.builder.format == "html":
        url = "../" * app.env.docname.count("/") + quote(path)
        where = [nodes.reference("", "", name, refuri=url, internal=True)]
    elif app.builder.format == "latex" and (address := book.links.file(path)):
        where = [nodes.reference("", address, refuri=address)]
    before, after = map(nodes.Text, POINTER)
    pointer = nodes.paragraph("", "", before, *where, after)
    for number, section in enumerate(doctree.findall(nodes.section)):
        if number == 0 and app.builder.format == "latex":
            section.insert(1, pointer.deepcopy())
        elif section[0].astext() == "Summary":
            section.append(pointer.deepcopy())
