"""A filing as the passages that the collection is searched in. None crosses a page."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from filingloop.answering.evidence import Judge
from filingloop.answering.line_items import names_of
from filingloop.documents.sentences import split_sentences
from filingloop.documents.tables.lines import SEPARATOR
from filingloop.documents.text import fold, is_chinese
from filingloop.retrieval.lucene import Entry
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.document import Document, Range, Table

LONGEST = 1_200  # characters of English, of which one of Chinese is worth three
EXCERPT = 420  # likewise. The ranker's time goes by the token, so it is shown only a passage's best lines.
_MOST_ROWS, _LONGEST_TITLE = 45, 150
STATEMENTS = {
    "balance": r"balance sheets?|financial (?:position|condition)|资产负债表",
    "income": r"income statements?|statements? of (?:consolidated )?(?:operations|income|earnings|profit)"
    r"|p&l|利润表|损益表",
    "cash": r"cash ?flows? statements?|statements? of (?:consolidated )?cash ?flows?|现金流量表",
}
_FIGURE = re.compile(r"\d[\d,.]{2,}\d")


class Passage(Struct, frozen=True, array_like=True):
    text: str
    title: str
    page: int | None = None
    start: int = 0
    id: str = ""  # of a row of a corpus, which is no filing
    is_table: bool = False
    lines: tuple[str, ...] = ()  # if it is of a primary statement: which, and the names of its rows

    @property
    def whole(self) -> str:
        """With its title, and without a table's figures."""
        body = " ".join(self._units()) if self.is_table else self.text
        return body if body.startswith(self.title) else f"{self.title}\n{body}"

    @property
    def entry(self) -> Entry:
        """A table's figures can be found, and do not count towards its length."""
        if not self.is_table:
            return Entry(find_terms(f"{self.title}\n{self.text}", loose=True))
        terms = [term for line in (self.title, *self._units()) for term in label_terms(line, loose=True)]
        return Entry(terms, (*self.lines, *_FIGURE.findall(self.text)))

    def excerpt(self, weights: Mapping[str, float]) -> str:
        """Its title, and the sentences or rows that have most of these terms, in their own order."""
        units, room = self._units(), _scaled(EXCERPT, self.text)
        title = "" if self.text.startswith(self.title) else self.title[: room // 3]

        def named(at: int) -> float:
            found = sum(weights.get(term, 0) for term in sorted(set(label_terms(units[at], loose=True))))
            return found + (at == 0) * 1e6 * bool(self.id or self.is_table)  # an opening sentence, or the headings

        kept, used = [], len(title)
        for at in sorted(range(len(units)), key=named, reverse=True):
            if used < 0.8 * room:
                kept.append(at)
                used += len(units[at])
        return " ".join([title, *(units[at][:room] for at in sorted(kept))]).strip()[: room * 5 // 4]

    def _units(self) -> list[str]:
        if not self.is_table:
            return [self.text[each.start : each.end] for each in split_sentences(self.text)]
        cells = (line.split(SEPARATOR) for line in self.text.split("\n"))
        worded = (" ".join(each for each in row if re.search(r"[^\W\d]|^(?:19|20)\d\d$", each)) for row in cells)
        return [line for line in worded if line]


def line_mark(name: str) -> str:
    return "line:" + name.replace(" ", "+")


def statement_mark(kind: str) -> str:
    return f"statement:{kind}"


def cut_passages(document: Document) -> list[Passage]:
    judge = Judge(document)
    tables = (each for table in document.tables for each in _of_table(document, table, judge.is_in_statement(table)))
    return sorted([*_of_prose(document), *tables], key=lambda passage: passage.start)


def with_only(document: Document, passages: Sequence[Passage]) -> Document:
    """With no prose but these passages', so that a question is answered from what was found, and from any table."""
    places = [Range(each.start, each.start + len(each.text)) for each in passages]
    paragraphs = (
        each for each in document.paragraphs if any(each.start < own.end and own.start < each.end for own in places)
    )
    return replace(document, paragraphs=tuple(paragraphs))


def _of_table(document: Document, table: Table, is_statement: bool) -> Iterator[Passage]:
    kinds = [statement_mark(kind) for kind, name in STATEMENTS.items() if re.search(name, fold(table.title))]
    lines = [Range(line[0].start, line[-1].end) for line in table.lines if line]
    for at in range(0, len(lines), _MOST_ROWS):
        start, end = lines[at].start, lines[at : at + _MOST_ROWS][-1].end
        names = {line_mark(name) for row in table.rows if start <= row.start < end for name in names_of(row)}
        marks = (*kinds, *sorted(names)) if is_statement else ()
        title = table.title[:_LONGEST_TITLE] if is_statement else table.title[-_LONGEST_TITLE:]
        yield Passage(document.text[start:end], title, document.page_at(start), start, is_table=True, lines=marks)


def _of_prose(document: Document) -> Iterator[Passage]:
    longest, table_starts = _scaled(LONGEST, document.text), [table.start for table in document.tables]

    def stretch(piece: Range) -> tuple[int, int]:
        return document.page_at(piece.start), bisect_right(table_starts, piece.start)

    def is_in_table(place: Range) -> bool:
        before = bisect_right(table_starts, place.start)
        return bool(before) and place.start < document.tables[before - 1].end

    pieces = (
        Range(start, min(start + longest, piece.end))
        for each in document.paragraphs
        if not is_in_table(each)
        for piece in (
            [each] if each.end - each.start <= longest else split_sentences(document.text, each.start, each.end)
        )
        for start in range(piece.start, piece.end, longest)
    )
    for (page, _), run in groupby(pieces, stretch):
        for place in _packed(run, longest):
            title = " ".join(document.section_at(place.start)[-1:])[:_LONGEST_TITLE]
            yield Passage(document.slice(place), title, page, place.start)


def _packed(pieces: Iterable[Range], longest: int) -> Iterator[Range]:
    first, *others = pieces
    start, end = first.start, first.end
    for piece in others:
        if piece.end - start > longest and end - start > longest // 4:
            yield Range(start, end)
            start = piece.start
        end = piece.end
    yield Range(start, end)


def _scaled(characters: int, text: str) -> int:
    return characters // 3 if is_chinese(text) else characters
