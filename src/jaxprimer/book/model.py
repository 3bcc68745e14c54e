"""Everything that is known about a book once its lectures have run."""

from dataclasses import dataclass, field
from typing import Any

from jaxprimer.book.source.addresses import Links
from jaxprimer.book.source.lecture import Lecture
from jaxprimer.book.source.settings import Settings
from jaxprimer.lab.records import Hardware
from jaxprimer.run.cache import Run
from jaxprimer.run.recording_file import Entry, Recording


@dataclass(frozen=True)
class Box:
    """A record of this build, its place on the site, and the same record from other runs."""

    entry: Entry
    page: str
    anchor: str
    place: str  # file and line
    recorded: list[Entry] = field(default_factory=list)


@dataclass
class Book:
    settings: Settings
    links: Links
    hardware: Hardware
    lectures: dict[str, Lecture]  # by page, in reading order
    sources: dict[str, Any]  # the state of its files before anything ran
    recordings: list[Recording]
    only: tuple[str, ...] = ()  # the names that a partial build was given
    left_out: frozenset[str] = frozenset()  # the pages of the lectures that it skips
    runs: dict[str, Run] = field(default_factory=dict)  # by page
    files: dict[str, str] = field(default_factory=dict)  # by lecture, a digest of its files
    boxes: dict[str, Box] = field(default_factory=dict)  # by record name
    has_pdf: bool = False

    @property
    def partial_notice(self) -> str:
        return f"This is a partial build, of {', '.join(self.only)} only."

    def shows(self, recorded: Entry) -> bool:
        """Whether a recorded entry has a box, and came from the code that the box shows."""
        box = self.boxes.get(recorded.name)
        return box is not None and recorded.preceding == box.entry.preceding
