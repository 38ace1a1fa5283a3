"""What a person needs to see around a place in a filing: its table, or the sentences beside it."""

from collections.abc import Sequence

from filingloop.schemas.document import Document, Range, Slot, Table

AROUND_ROW = 12  # lines on each side, in a long table
_AROUND_PROSE = 400  # characters on each side
_WHOLE_TABLE = 45  # lines


def table_at(document: Document, place: Range) -> Table | None:
    return next((each for each in document.tables if each.start <= place.start and place.end <= each.end), None)


def lines_around(table: Table, lead: Range, around: int = AROUND_ROW) -> list[tuple[Slot, ...]]:
    """The headings, and the lines near the lead with the caption that it stands under."""
    lines = [line for line in table.lines if line]
    if around and len(lines) <= _WHOLE_TABLE:
        return lines
    at = next(number for number, line in enumerate(lines) if line[-1].end > lead.start)
    body = table.rows[0].start if table.rows else table.start
    captions = [number for number, line in enumerate(lines[:at]) if len(line) == 1][-1:]
    return [
        line
        for number, line in enumerate(lines)
        if abs(number - at) <= around or number in captions or (line[0].start < body and number < 6)
    ]


def widened(document: Document, lead: Range, covered: Sequence[Range] = ()) -> Range:
    """To the ends of paragraphs nearby, stopping at tables and at what is shown already."""
    text, taken = document.text, [*document.tables, *covered]
    low = max([0, lead.start - _AROUND_PROSE, *(each.end for each in taken if each.end <= lead.start)])
    high = min([len(text), lead.end + _AROUND_PROSE, *(each.start for each in taken if each.start >= lead.end)])
    start = low and next(
        (at + len(mark) for mark in ("\n", ". ", "。") if (at := text.find(mark, low, lead.start)) >= 0), lead.start
    )
    ends = (at + len(mark.strip()) for mark in ("\n", ". ", "。") if (at := text.rfind(mark, lead.end, high)) >= 0)
    return Range(start, high if high == len(text) else next(ends, lead.end))
