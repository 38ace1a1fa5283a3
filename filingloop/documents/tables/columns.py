"""The headings that stand over each figure."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from filingloop.documents.dates import UNDATED, Dating, days_in, read_dating
from filingloop.documents.scales import SILENT, ScaleNote, read_scale_note
from filingloop.documents.tables.lines import Entry, Kind, Line
from filingloop.documents.text import fold

_DUE = re.compile(r"\b(?:due|matur\w+|thereafter|expir\w+)\b")


class Column(NamedTuple):
    heading: str
    dating: Dating
    note: ScaleNote


@dataclass
class Headings:
    """One stack of heading lines. A table may start another further down, for its next period or measure."""

    lines: list[Line] = field(default_factory=list)
    body: list[Line] = field(default_factory=list)
    earlier: Headings | None = None
    _columns: dict[tuple[int, int], Column] = field(default_factory=dict)

    def above(self, entry: Entry) -> Column:
        key = entry.left, entry.right
        if key not in self._columns:
            self._columns[key] = self._read(entry)
        return self._columns[key]

    def _read(self, entry: Entry) -> Column:
        texts = [text for line in self.lines if (text := self._over(line, entry))]
        heading = " ".join(texts)
        # Lines are read together, as a date may wrap; where that names two years, the lowest line decides.
        dating = read_dating(heading)
        for text in reversed(texts):
            dating = dating.over(read_dating(text))
        if any(_DUE.search(fold(cell.text)) for line in self.lines for cell in line.values) and not dating.month:
            dating = UNDATED  # the years in which payments fall due
        beside = (cell.text for line in self.lines for cell in line.values if not heading.isascii())
        if dating.days is None and dating.years_back is not None and any("年初至" in each for each in beside):
            dating = dating._replace(days=days_in(3))  # beside the year to date, 本报告期 is the quarter
        note = SILENT
        for text in (heading, *texts):
            note = note.over(read_scale_note(text))
        if self.earlier and all(len(line.values) == 1 for line in self.lines):
            # One heading across the table changes the period or the measure; the columns stay what they were.
            before = self.earlier.above(entry)
            kept = before.heading if not dating.names_year else self.earlier.undated(entry)
            heading, dating, note = f"{heading} {kept}".strip(), dating.over(before.dating), note.over(before.note)
        elif self.earlier and dating == UNDATED and all(_is_repeated(line) for line in self.lines):
            dating = self.earlier.above(entry).dating  # a line of units, such as "p | p", leaves the periods alone
        elif self.earlier and dating.names_year and len(self.lines) < len(self.earlier.lines):
            dating = dating.over(UNDATED._replace(days=self.earlier.above(entry).dating.days))
        return Column(heading, dating, note)

    def undated(self, entry: Entry) -> str:
        texts = (self._over(line, entry) for line in self.lines)
        return " ".join(text for text in texts if text and not read_dating(text).names_year)

    def _over(self, line: Line, entry: Entry) -> str:
        best = max(line.values, key=lambda heading: _overlap(heading, entry))
        if _overlap(best, entry) > 0:
            return best.normalized
        # A heading may stand over just the column of "$" signs, which most rows leave empty.
        if best.right == entry.left:
            under = (other for row in self.body[:8] for other in row.values if _overlap(best, other) > 0)
            return best.normalized if all(_overlap(other, entry) > 0 for other in under) else ""
        return ""


def _is_repeated(line: Line) -> bool:
    return len({entry.text for entry in line.values}) == 1


def _overlap(one: Entry, other: Entry) -> int:
    return min(one.right, other.right) - max(one.left, other.left)


def stack_headings(lines: list[Line]) -> list[Headings]:
    """For each line, the stack of headings that it belongs to or stands under."""
    current = Headings()
    stacks = []
    for line in lines:
        if line.kind is Kind.HEADING:
            if current.body:
                keeps_columns = current.earlier and all(len(above.values) == 1 for above in current.lines)
                current = Headings(earlier=current.earlier if keeps_columns else current)
            current.lines.append(line)
        elif line.kind is Kind.FIGURES:
            current.body.append(line)
        stacks.append(current)
    return stacks
