"""The things in a filing that the table model can point at: cells, figures in sentences, and what the reader read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum

from filingloop.answering.amounts import amounts_in
from filingloop.answering.evidence import Candidate
from filingloop.documents.dates import YEAR, find_years
from filingloop.documents.numbers import PERCENT, read_figure
from filingloop.documents.scales import read_scale_note
from filingloop.documents.sentences import split_sentences
from filingloop.documents.text import fold
from filingloop.models.reader import Span
from filingloop.models.table.forms import Facet
from filingloop.schemas.document import Document, Period, Range, Row, Slot, Table

_YEAR = re.compile(rf"(?<![\d,.$]){YEAR}(?![\d%]|[,.]\d\d\d)|\bFY ?'?\d\d\b")
_MARKS = re.compile(r"(?: ?(?:\((?:\d\d?|[a-z])\)|[*:†‡⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾]| \.)|(?<=[a-z]{4})\d(?:,\d)?)+$")
_LISTED = re.compile(r"(?:[,;] (?:and |or )?| and | as well as )(?![^()]*\))(?!\d{4}\b)")
_WORDS_BEFORE, _WORDS_AFTER = 90, 50  # characters beside a figure in a sentence, that may name it


class Kind(IntEnum):
    CELL = 0
    AMOUNT = 1
    READ = 2  # the reader's span
    CLAUSE = 3  # that span, to the end of its sentence
    SENTENCE = 4
    LISTED = 5  # one of the things that the span lists


@dataclass(frozen=True)
class Item:
    kind: Kind
    place: Range
    evidence: Range  # its row or sentence
    # For a figure in a sentence, these are the words before it, the sentence, and the words after it.
    label: str = ""
    caption: str = ""
    heading: str = ""
    year: int | None = None
    value: Decimal | None = None
    printed: Decimal | None = None  # its number before any scale
    unit: str = ""
    period: Period | None = None
    facets: dict[Facet, Range] = field(default_factory=dict)  # but for itself
    cell: Candidate | None = None
    column: int = 0  # among the table's columns of figures, or the sentence's figures; from 1
    margin: float = 0  # the reader's

    @property
    def lacks_scale(self) -> bool:
        """A sum or a count in a table, that is taken as it is printed."""
        return bool(self.cell) and self.value == self.printed and self.unit != PERCENT and "/" not in self.unit


def table_items(document: Document, table: Table) -> list[Item]:
    rows, items = {row.start: row for row in table.rows}, []
    above: list[Slot] = []
    rights = sorted({slot.right for line in table.lines if line[0].start in rows for slot in line[1:]})
    for line in table.lines:
        if not (row := rows.get(line[0].start)):
            above += line
            continue
        slots, of_row = {slot.start: slot for slot in line}, _row_facets(document, row, above)
        for cell in row.cells:
            slot = slots[cell.start]
            over = [each for each in reversed(above) if each.left < slot.right and slot.left < each.right]
            over = [each for each in over if document.slice(each) in cell.heading]
            facets = of_row | _column_facets(document, over)
            year = _year(document, facets[Facet.YEAR]) if Facet.YEAR in facets else cell.period and cell.period.end.year
            figure = read_figure(document.slice(cell), document.decimal_comma)
            items.append(
                Item(
                    Kind.CELL,
                    cell,
                    row,
                    row.label,
                    row.group,
                    cell.heading,
                    year or None,
                    cell.value,
                    figure.number if figure else cell.value,
                    cell.unit,
                    cell.period,
                    facets,
                    Candidate(table, row, cell),
                    rights.index(slot.right) + 1 if slot.right in rights else 0,
                )
            )
    return items


def _row_facets(document: Document, row: Row, above: Sequence[Slot]) -> dict[Facet, Range]:
    facets = {}
    if caption := next((each for each in reversed(above) if row.group.endswith(document.slice(each))), None):
        facets[Facet.CAPTION] = _without_marks(document, caption)
    if row.label and document.text.startswith(row.label, row.start):
        facets[Facet.LABEL] = _without_marks(document, Range(row.start, row.start + len(row.label)))
    return facets | _year_facet(document, list(reversed(facets.values())))


def _column_facets(document: Document, over: Sequence[Slot]) -> dict[Facet, Range]:
    """`over` has the headings from the lowest up."""
    names = [
        each for each in over if read_scale_note(document.slice(each)).amounts is None and each.end > each.start + 1
    ]
    names.sort(key=lambda each: bool(_YEAR.fullmatch(document.slice(each))))
    return _year_facet(document, over) | ({Facet.HEADING: _without_marks(document, names[0])} if names else {})


def _year_facet(document: Document, places: Sequence[Range]) -> dict[Facet, Range]:
    for place in places:
        if years := list(_YEAR.finditer(document.text, place.start, place.end)):
            return {Facet.YEAR: Range(*years[-1].span())}
    return {}


def _year(document: Document, place: Range) -> int | None:
    return next(iter(find_years(fold(document.slice(place)))), None)


def _without_marks(document: Document, place: Range) -> Range:
    return Range(place.start, place.start + (len(_MARKS.sub("", document.slice(place))) or place.end - place.start))


def amount_items(document: Document, sentence: Range) -> Iterator[Item]:
    amounts, text = amounts_in(document, sentence), document.text
    years = [Range(*match.span()) for match in _YEAR.finditer(text, sentence.start, sentence.end)]
    for place, figure, unit in amounts:
        alike = [each.place for each in amounts if each.unit == unit]
        position = alike.index(place)
        # "$5 million and $4 million in 2024 and 2023": the figures and the years stand in the same order.
        in_order = years[position % len(years)] if years and len(alike) % len(years) == 0 else None
        year = in_order or min(years, key=lambda each: abs(each.start - place.end), default=None)
        yield Item(
            Kind.AMOUNT,
            place,
            sentence,
            text[max(place.start - _WORDS_BEFORE, sentence.start) : place.start],
            document.slice(sentence),
            text[place.end : min(place.end + _WORDS_AFTER, sentence.end)],
            _year(document, year) if year else None,
            figure.value,
            figure.number,
            unit,
            facets={Facet.YEAR: year} if year else {},
            column=position + 1,
        )


def read_items(document: Document, passage: Range, span: Span) -> Iterator[Item]:
    """The reader tends to stop short, so longer and shorter cuts of its span are offered too."""
    if span.start == span.end:
        return
    place = Range(passage.start + span.start, passage.start + span.end)
    sentences = split_sentences(document.text, passage.start, passage.end)
    touched = [each for each in sentences if each.start < place.end and place.start < each.end]
    sentence = Range(touched[0].start, touched[-1].end)
    end = max(sentence.end - document.slice(sentence).endswith("."), place.end)
    cuts = {sentence: Kind.SENTENCE, Range(place.start, end): Kind.CLAUSE, place: Kind.READ}
    marks = [at for match in _LISTED.finditer(document.text, place.start, place.end) for at in match.span()]
    edges = [place.start, *marks, place.end] if 0 < len(marks) < 16 else []
    cuts |= {
        Range(start, stop): Kind.LISTED for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop
    }
    for cut, kind in cuts.items():
        before = document.text[max(cut.start - _WORDS_BEFORE, sentence.start) : cut.start]
        yield Item(kind, cut, sentence, before, document.slice(sentence), document.slice(cut), margin=span.margin)
