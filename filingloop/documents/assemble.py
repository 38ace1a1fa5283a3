"""Writes a reader's blocks out as one text, and works out what they mean."""

from collections.abc import Iterable, Iterator, Sequence

from filingloop.documents.blocks import Block, Grid, PageBreak, Paragraph, Part, Unread, join_cells, move_facts
from filingloop.documents.captions import pair_captions
from filingloop.documents.dates import normalize_dates
from filingloop.documents.notation import Notation, adapt_to_grid, detect_notation, is_prose_ambiguous
from filingloop.documents.profile import COVER_CHARACTERS, complete_profile, read_cover
from filingloop.documents.scales import SILENT, ScaleNote, read_dollar
from filingloop.documents.sections import Outline
from filingloop.documents.tables.draft import Draft
from filingloop.documents.tables.lines import SEPARATOR, Line, holds_figures, is_headings_of, read_lines
from filingloop.documents.tables.surroundings import draft_table, lend_scale, note_below, read_convention, settle_scales
from filingloop.documents.tables.table import read_table
from filingloop.schemas.document import Document, Fact, Profile, Range
from filingloop.schemas.errors import UnreadableFiling


def assemble(blocks: Iterable[Block]) -> Document:
    blocks = _rejoin_headings(blocks)
    writer = _Writer(detect_notation(blocks))
    for block in blocks:
        match block:
            case Paragraph():
                writer.add_paragraph(block)
            case Grid():
                writer.add_grid(block)
            case PageBreak():
                writer.break_page(block)
            case Part():
                writer.add_part(block)
            case Unread():
                writer.unread_reasons.append(block.reason)
            case Profile():
                writer.stated.append(block)
    return writer.finish()


def _rejoin_headings(blocks: Iterable[Block]) -> list[Block]:
    """Some writers put a table's headings in a table of their own, just above it."""
    joined: list[Block] = []
    for block in blocks:
        above = joined[-1] if joined else None
        if isinstance(block, Grid) and isinstance(above, Grid) and is_headings_of(above, block):
            joined[-1] = Grid(above.rows + block.rows)
        else:
            joined.append(block)
    return joined


class _Writer:
    def __init__(self, notation: Notation) -> None:
        self._notation = notation
        self.stated: list[Profile] = []
        self.unread_reasons: list[str] = []
        self._lines: list[str] = []
        self._length = 0
        self._page_starts = [0]
        self._unreadable: list[int] = []
        self._outline = Outline()
        self._paragraphs: list[Range] = []
        self._facts: list[Fact] = []
        self._drafts: list[Draft] = []
        self._conventions: list[ScaleNote] = []  # the one in force at each table
        self._convention = SILENT
        self._heading = ""
        self._previous: Draft | None = None
        self._since_table: list[Paragraph] = []
        self._new_page = False

    def add_paragraph(self, paragraph: Paragraph) -> None:
        text = paragraph.text
        if self._outline.add_paragraph(text, paragraph.heading, self._length):
            self._heading = normalize_dates(text, self._notation.date_order)
        if self._previous and not self._since_table and self._previous.note.amounts is None:
            self._previous.note = self._previous.note.over(note_below(text))
        self._since_table.append(Paragraph(normalize_dates(text, self._notation.date_order), paragraph.heading))
        self._paragraphs.append(Range(self._length, self._length + len(text)))
        self._write(text, paragraph.facts)

    def add_grid(self, grid: Grid) -> None:
        lines = read_lines(grid, adapt_to_grid(self._notation, grid))
        if not holds_figures(lines):
            for paragraph in _as_paragraphs(lines):
                self.add_paragraph(paragraph)
            return
        for line in lines:
            offset = self._length
            for entry in line.entries:
                entry.start = offset
                offset += len(entry.text) + len(SEPARATOR)
            if line.is_wordy or (len(lines) < 5 and len(line.label) > 50):  # such a row reads as a sentence
                self._paragraphs.append(Range(line.start, line.end))
            self._write(*join_cells(line.entries, SEPARATOR))
        self._previous = draft_table(lines, self._since_table, self._heading, self._previous, self._new_page)
        self._drafts.append(self._previous)
        self._convention = read_convention(self._since_table) or self._convention
        self._conventions.append(self._convention)
        self._since_table, self._new_page = [], False

    def break_page(self, page: PageBreak) -> None:
        if page.unreadable:
            self._unreadable.append(len(self._page_starts))
        self._page_starts.append(self._length)
        self._new_page = True
        self._convention = read_convention(self._since_table) or self._convention
        # A title is not parted from its table, though a lead-in may be.
        self._since_table = [
            each for each in self._since_table[-4:] if each.text.endswith((":", "：")) or each is self._since_table[-1]
        ]

    def add_part(self, part: Part) -> None:
        if self._length > self._page_starts[-1]:
            self._page_starts.append(self._length)
        self._outline.add_part(part.title, self._length)
        self._heading, self._previous, self._since_table, self._convention = "", None, [], SILENT

    def finish(self) -> Document:
        text = "\n".join(self._lines)
        reasons = list(dict.fromkeys(self.unread_reasons))
        if not text:
            default = "it is a scan with no text; run OCR on it first" if self._unreadable else "the file holds no text"
            raise UnreadableFiling("; ".join(reasons) or default)
        if len(self._drafts) == 1 and len(self._page_starts) == 1:
            lend_scale(self._drafts[0], (text[each.start : each.end] for each in self._paragraphs))
        settle_scales(self._drafts, self._conventions)
        stated = [*self.stated, read_cover(normalize_dates(text[:COVER_CHARACTERS], self._notation.date_order))]
        profile, calendar = complete_profile(stated, [draft.datings() for draft in self._drafts], text)
        dollar = read_dollar(text)
        return Document(
            text=text,
            profile=profile,
            page_starts=tuple(start for start in self._page_starts if start < len(text)),
            sections=self._outline.sections(len(text)),
            paragraphs=tuple(self._paragraphs),
            tables=tuple(read_table(draft, calendar, dollar, self._notation) for draft in self._drafts),
            facts=tuple(self._facts),
            note="; ".join(filter(None, [_unreadable_note(self._unreadable), *reasons])),
            dollar=dollar,
            decimal_comma=self._notation.decimal_comma,
            has_ambiguous_decimal_mark=is_prose_ambiguous(
                self._notation, (text[span.start : span.end] for span in self._paragraphs)
            ),
            date_order=self._notation.date_order,
        )

    def _write(self, text: str, facts: Sequence[Fact]) -> None:
        if facts:
            self._facts += move_facts(facts, self._length)
        self._lines.append(text)
        self._length += len(text) + 1


def _as_paragraphs(lines: list[Line]) -> Iterator[Paragraph]:
    """The text of a table used for layout. A cover page prints each caption under its value; they are rejoined."""
    rows = [line.entries for line in lines]
    number = 0
    while number < len(rows):
        columns, used = pair_captions(rows[number : number + 4]) or ([rows[number]], 1)
        for entries in columns:
            is_list_item = len(entries) == 2 and len(entries[0].text) < 10
            text, facts = join_cells(entries, " " if is_list_item or used > 1 else SEPARATOR)
            yield Paragraph(text, facts=facts)
        number += used


def _unreadable_note(pages: list[int]) -> str:
    if not pages:
        return ""
    listed = ", ".join(map(str, pages[:10])) + (f" and {len(pages) - 10} more" if len(pages) > 10 else "")
    return f"no text could be read on page{'s' if len(pages) > 1 else ''} {listed}"
