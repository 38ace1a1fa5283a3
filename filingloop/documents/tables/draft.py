"""A table as it stands on the page, before its figures are given a meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from filingloop.documents.dates import UNDATED, Dating, read_dating
from filingloop.documents.scales import SILENT, ScaleNote, read_scale_note
from filingloop.documents.tables.columns import Column, Headings, stack_headings
from filingloop.documents.tables.detached import assign_columns
from filingloop.documents.tables.lines import Entry, Kind, Line
from filingloop.documents.tables.periods import row_dating
from filingloop.documents.text import fold

_TOTAL = re.compile(r"total\b|net cash\b|[合小总總][计計]|.*[合小总總][计計]$", re.IGNORECASE)
# A Chinese statement prints every prescribed line, so a row without figures is an empty item unless it ends in a colon.
_PRESCRIBED = re.compile("(?:资产负债|利润|损益|现金流量)表|非经常性损益")
_MAX_MONTH_DAYS = 45  # a fiscal month may have five or six weeks
_NO_COLUMN = Column("", UNDATED, SILENT)


class Place(NamedTuple):
    """A row of figures, with what the captions above it say."""

    line: Line
    stack: Headings
    group: str
    dating: Dating
    note: ScaleNote


@dataclass
class Draft:
    """`title`, `dating` and `note` come from the text around it, and are completed from its own top rows."""

    lines: list[Line]
    title: str
    dating: Dating
    note: ScaleNote
    series: str | None = None  # the heading under which "the following tables" share one scale

    def __post_init__(self) -> None:
        self._carried: list[tuple[Entry, Column]] = []
        first_row = next(number for number, line in enumerate(self.lines) if line.kind is Kind.FIGURES)
        top = self.lines[:first_row]
        self.detached: list[Column] = []  # headings from a line of text above it
        self._detached_by_position: dict[tuple[int, int], Column] = {}
        # Captions above the last heading line, and the corner beside the headings, speak of the whole table.
        self._body = max((number + 1 for number, line in enumerate(top) if line.kind is Kind.HEADING), default=0)
        own = [line.label for line in top[: self._body] if line.label]
        titles = (text for text in own if read_scale_note(text).amounts is None or len(text) > 60)
        self.title = " ".join([self.title, *titles]).strip()
        self.dating = read_dating(" ".join(own)).over(self.dating)
        notes = [" ".join(own), *(line.label for line in top)]
        notes += [line.values[0].text for line in top if len({entry.text for entry in line.values}) == 1]
        for text in reversed(notes):
            self.note = read_scale_note(text).over(self.note)
        self.places = list(self._places())
        self._fullest = max(self.places, key=lambda place: len(place.line.figures))

    def carry_on(self, previous: Draft) -> None:
        """Takes over the headings of the table on the page before, if this is the rest of it."""
        last = previous.places[-1].stack
        here, there = self._fullest.line.figures, max((line.figures for line in last.body), key=len)
        if not self._body and len(here) == len(there):
            # The columns are matched in order, since their positions may have moved.
            self._carried = [(entry, previous.column(last, other)) for entry, other in zip(here, there, strict=True)]
            self.title, self.dating, self.note = previous.title, previous.dating, self.note.over(previous.note)

    def attach_headings(self, columns: list[Column]) -> None:
        """Uses `columns` if the table's own headings name no year."""
        if not any(dating.names_year for dating in self.columns_dated()):
            pairs = assign_columns(self.lines, columns)
            self._detached_by_position = {(entry.left, entry.right): column for entry, column in pairs}
            if any(self._detached_by_position[entry.left, entry.right] != column for entry, column in pairs):
                self._detached_by_position = {}  # the rows disagree on the period of a position
            self.detached = columns if self._detached_by_position else []

    def column(self, stack: Headings, entry: Entry) -> Column:
        if detached := self._detached_by_position.get((entry.left, entry.right)):
            return detached._replace(note=stack.above(entry).note) if stack.lines else detached
        if stack.lines:
            return stack.above(entry)
        under = (column for other, column in self._carried if other.left < entry.right and entry.left < other.right)
        return next(under, _NO_COLUMN)

    def columns_dated(self) -> list[Dating]:
        """What the headings over its fullest row say of their periods."""
        line, stack, *_ = self._fullest
        return [self.column(stack, entry).dating for entry in line.figures]

    def datings(self) -> list[Dating]:
        """The same, completed from the title."""
        return [dating.over(self.dating) for dating in self.columns_dated()]

    def _places(self) -> Iterator[Place]:
        group, dating, note = "", UNDATED, SILENT
        after_caption, is_prescribed = False, _PRESCRIBED.search(fold(self.title))
        for line, stack in list(zip(self.lines, stack_headings(self.lines), strict=True))[self._body :]:
            if line.kind is Kind.FIGURES:
                if 0 < (dating.days or 0) < _MAX_MONTH_DAYS and _TOTAL.match(line.label):
                    dating = UNDATED  # the total of a table by month is for all of its months
                yield Place(line, stack, group, dating, note)
                if not line.label or _TOTAL.match(line.label):
                    group = ""
            elif is_prescribed and line.kind is Kind.CAPTION and not line.label.endswith((":", "：")):
                continue
            elif line.label:
                group = f"{group} {line.label}" if after_caption and len(group) < 200 else line.label
                stated = read_dating(line.label) if len(line.label) < 90 else UNDATED
                if stated.month or stated.days is not None or row_dating(line.label).year:
                    dating = stated.over(dating) if after_caption or not stated.names_year else stated
                note = read_scale_note(group).over(ScaleNote(shares=note.shares))
            elif line.kind is Kind.HEADING:
                group, dating = "", UNDATED
            after_caption = line.kind is Kind.CAPTION
