"""Passages laid out as one text for a reviewer, with the way back from that text to the filing's."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from filingloop.annotation.aligned import Piece, aligned_lines
from filingloop.documents.context import AROUND_ROW, lines_around, table_at, widened
from filingloop.schemas.document import Document, Range
from filingloop.schemas.label import InvalidLabel, Mark, Passage

MOST_PASSAGES = 5
_RULE = "━━━"


class Display(Struct, frozen=True):
    text: str
    passages: tuple[Passage, ...]
    pieces: tuple[tuple[int, int, int], ...]  # of the filing that are shown: where in `text`, where in it, how long

    @classmethod
    def of_text(cls, text: str) -> Display:
        return cls(text, (Passage(text),), ((0, 0, len(text)),))

    @classmethod
    def of_hits(cls, hits: Iterable[tuple[str, str]]) -> Display:
        """Each is where it is from, and its text. Nothing in them can be marked."""
        return cls("\n".join(f"{_rule(number, where)}{text}\n" for number, (where, text) in enumerate(hits, 1)), (), ())

    def shown_at(self, place: Range) -> Range | None:
        """Where a place in the filing stands in the text. Of several occurrences, the first that shows most of it."""
        occurrences = self.find_occurrences(place)
        best = max(occurrences, key=lambda parts: sum(part.end - part.start for part in parts), default=None)
        return Range(best[0].start, best[-1].end) if best else None

    def find_occurrences(self, span: Range) -> list[list[Range]]:
        """The parts of each occurrence of `span` in `text`. Passages may overlap, and a wide table repeats labels."""
        occurrences: list[list[Range]] = []
        previous_end = span.end
        for offset, filing_offset, length in self.pieces:
            start, end = max(span.start, filing_offset), min(span.end, filing_offset + length)
            if start < end:
                part = Range(offset + start - filing_offset, offset + end - filing_offset)
                if start < previous_end or _RULE in self.text[occurrences[-1][-1].end : part.start]:
                    occurrences.append([])
                occurrences[-1].append(part)
                previous_end = end
        return occurrences

    def mark(self, start: int, end: int, tag: str = "") -> tuple[int, Mark]:
        """A span of the text as a passage's number and a mark in it, without the spaces around it."""
        span = self.text[start:end]
        start, end = end - len(span.lstrip()), start + len(span.rstrip())
        parts = [
            (first + max(start - shown, 0), first + min(end - shown, length))
            for shown, first, length in self.pieces
            if shown < end and start < shown + length and start < end
        ]
        if not parts:
            raise InvalidLabel("a span holds none of the filing's words")
        return self.build_mark(Range(min(parts)[0], max(parts)[1]), tag)

    def build_mark(self, span: Range, tag: str = "") -> tuple[int, Mark]:
        """`span` is in the filing's offsets. Returns the index of the passage that contains it, and the mark there."""
        for number, passage in enumerate(self.passages):
            first, last = span.start - passage.start, span.end - passage.start
            if first >= 0 and last <= len(passage.text):
                return number, Mark(first, last, tag)
        raise InvalidLabel("a span runs from one passage into another")


def lay_out(document: Document, leads: Sequence[Range], *, in_context: bool) -> tuple[Display, list[Range]]:
    """Also returns the lead of each passage. With `in_context`, it comes with its table or the sentences around it."""
    pieces: list[Piece] = []
    passages: list[Passage] = []
    shown: list[Range] = []
    covered: list[Range] = []
    for lead in leads:
        if len(shown) == MOST_PASSAGES or any(each.start <= lead.start and lead.end <= each.end for each in covered):
            continue
        table = table_at(document, lead)
        if table:
            lines = lines_around(table, lead, AROUND_ROW if in_context else 0)
            body = [Piece(f"{table.title}\n" * bool(table.title)), *aligned_lines(document, table, lines)]
            place = Range(lines[0][0].start, lines[-1][-1].end)
            covered += [Range(line[0].start, line[-1].end) for line in lines]
        else:
            place = widened(document, lead, covered) if in_context else lead
            body = [Piece(document.slice(place), place.start), Piece("\n")]
            covered.append(place)
        shown.append(lead)
        passages.append(Passage(document.slice(place), place.start))
        where = " · ".join([f"page {document.page_at(lead.start)}", *document.section_at(lead.start)[-1:]])
        pieces += [Piece("\n" * bool(pieces) + _rule(len(shown), where)), *body]
    return Display("".join(piece.text for piece in pieces), tuple(passages), tuple(_placed(pieces))), shown


def _rule(number: int, where: str) -> str:
    return f"{_RULE} {f'Passage {number} · {where}'[:100]} {_RULE}\n"


def _placed(pieces: Iterable[Piece]) -> Iterable[tuple[int, int, int]]:
    offset = 0
    for text, start in pieces:
        if start is not None:
            yield offset, start, len(text)
        offset += len(text)
