"""Where an answer stands, as the report shows it: a passage or a table, with the words marked."""

from msgspec import Struct

from filingloop.documents.context import lines_around, table_at, widened
from filingloop.schemas.document import Document, Range, Slot


class Grid(Struct, frozen=True):
    title: str
    lines: tuple[tuple[tuple[str, int, int], ...], ...]  # each text, its first column and the first past it; or a gap


class Citation(Struct, frozen=True, omit_defaults=True):
    label: str  # an operand, as the formula has it
    page: int
    section: str
    text: tuple[str, ...] = ()  # before the mark, in it and after it
    grid: int | None = None  # among the filing's
    marked: tuple[tuple[int, int], ...] = ()  # by line, and by place in the line


class Citations:
    """Of one filing. Its answers share their tables."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._numbers: dict[tuple[int, ...], int] = {}
        self.grids: list[Grid] = []

    def cite(self, place: Range, label: str = "") -> Citation:
        document = self._document
        where = label, document.page_at(place.start), "".join(document.section_at(place.start)[-1:])
        if not (table := table_at(document, place)) or not any(
            line[-1].end > place.start for line in table.lines if line
        ):
            around = widened(document, place)
            edges = (around.start, place.start), (place.start, place.end), (place.end, around.end)
            return Citation(*where, text=tuple(document.text[start:end] for start, end in edges))
        lines = _with_gaps(lines_around(table, place))
        if (key := tuple(line[0].start for line in lines if line)) not in self._numbers:
            self._numbers[key] = len(self.grids)
            texts = (tuple((document.slice(each), each.left, each.right) for each in line) for line in lines)
            self.grids.append(Grid(table.title, tuple(texts)))
        marked = (
            (number, at)
            for number, line in enumerate(lines)
            for at, slot in enumerate(line)
            if slot.start < place.end and place.start < slot.end
        )
        return Citation(*where, grid=self._numbers[key], marked=tuple(marked))


def _with_gaps(lines: list[tuple[Slot, ...]]) -> list[tuple[Slot, ...]]:
    """An empty line stands where some were left out."""
    found = lines[:1]
    for line in lines[1:]:
        found += [(), line] if line[0].start > found[-1][-1].end + 1 else [line]
    return found
