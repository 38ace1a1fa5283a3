"""What a format's reader hands over: paragraphs, grids and page breaks, in reading order.

Readers report what is printed and where. What it means (headings of columns, periods, scales, sections) is worked
out once for all formats, by `assemble`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from filingloop.schemas.document import Fact, Profile


@dataclass(slots=True)
class Paragraph:
    text: str  # without line breaks, so hard-wrapped lines are joined
    heading: bool = False  # set apart as a title: bold, large, centred or marked up as one
    facts: Sequence[Fact] = ()  # with offsets into this text


@dataclass(slots=True)
class GridCell:
    text: str
    column: int
    span: int = 1  # a heading spans all the columns that it stands over
    rows: int = 1
    facts: Sequence[Fact] = ()


@dataclass(slots=True)
class Grid:
    """Rows of cells, headings included. Empty cells are left out; "$" and ")" may have cells of their own."""

    rows: list[list[GridCell]]


@dataclass(slots=True)
class PageBreak:
    """The end of a page."""

    unreadable: bool = False  # the page that ends here holds something, such as a scan, that gave no text


@dataclass(slots=True)
class Part:
    """The start of a document within the file: an exhibit of a submission, or a worksheet."""

    title: str


@dataclass(slots=True)
class Unread:
    """Content that the reader detected but could not convert to text. It prevents `no_answer` for the document."""

    reason: str  # appended to `Document.note`; names the cause and, where there is one, the remedy


# A Profile among the blocks is what the file's own metadata states. It outranks what the cover page is read to say.
Block = Paragraph | Grid | PageBreak | Part | Unread | Profile


class Tagged(Protocol):
    text: str
    facts: Sequence[Fact]


def join_cells(cells: Sequence[Tagged], separator: str) -> tuple[str, Sequence[Fact]]:
    """The cells' text as one, with the offsets of their facts moved to match."""
    if len(cells) == 1:
        return cells[0].text, cells[0].facts
    facts, offset = [], 0
    for cell in cells:
        facts += move_facts(cell.facts, offset)
        offset += len(cell.text) + len(separator)
    return separator.join(cell.text for cell in cells), facts


def move_facts(facts: Sequence[Fact], offset: int) -> list[Fact]:
    return [replace(fact, start=fact.start + offset, end=fact.end + offset) for fact in facts]
