"""Chooses the tables and the paragraphs that the table model sees for a question."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import islice

from filingloop.answering.ask import Ask
from filingloop.answering.naming import OPTIONAL
from filingloop.answering.reasoning.items import Item, amount_items, read_items, table_items
from filingloop.answering.reasoning.mentions import terms_of
from filingloop.documents.sentences import split_sentences
from filingloop.models.reader import CLAUSE_TOKENS, Reading, Span
from filingloop.retrieval.search import FilingSearch
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.document import Range, Table

_SHORT = 12_000  # characters; a filing this short, with few tables, is an excerpt as it is
_FEW_TABLES = 2
_SEARCHED_ROWS = 60
_COMPARING = re.compile(r"\b(?:\w+est|most|least|higher|lower|years?|average)\b")
_MOST_CELLS = 200
_MOST_AMOUNTS = 40
_READ_WINDOWS = 2
_LONG_PARAGRAPH = 1_200  # characters, of which only the window is read


class Excerpts:
    def __init__(self, search: FilingSearch) -> None:
        self._search, self._document = search, search.document
        self.is_whole = len(self._document.text) <= _SHORT and len(self._document.tables) <= _FEW_TABLES
        self._of_table = cache(lambda start: table_items(self._document, self._tables[start]))
        self._tables = {table.start: table for table in self._document.tables}

    def tables(self, ask: Ask) -> list[Table]:
        """Those whose rows, and then whose titles, have most of the question's words."""
        asked = frozenset(label_terms(_COMPARING.sub(" ", ask.subject))) - OPTIONAL

        def named(table: Table) -> tuple[int, int]:
            texts = {
                text for row in table.rows for text in (row.label, row.group, *(cell.heading for cell in row.cells))
            }
            inside, in_title = frozenset().union(*map(terms_of, texts)), terms_of(table.title)
            return len(asked & (inside | in_title)), len(asked & in_title)

        hits = dict.fromkeys(table.start for table, _ in islice(self._search.rows(ask.subject), _SEARCHED_ROWS))
        return sorted(map(self._tables.__getitem__, hits), key=named, reverse=True)[:_FEW_TABLES]

    def mentions(self, ask: Ask) -> bool:
        """Whether any word of the subject is in the text. The model would make something of any figures."""
        asked = frozenset(label_terms(ask.subject, loose=True)) - OPTIONAL
        return not (self.is_whole and asked and asked.isdisjoint(find_terms(self._document.text, loose=True)))

    def may_lack_scale(self, place: Range) -> bool:
        is_bare = any(item.place == place and item.lacks_scale for item in self.cells(self._document.tables))
        return is_bare and bool(re.search("thousand|[mb]illion", self._document.text, re.IGNORECASE))

    def readings(self, question: str) -> tuple[list[Range], list[Reading]]:
        """For the reader. The prose of a long filing is left to the prose route."""
        passages = self._passages(question)
        return passages, [Reading(question, self._document.slice(each), CLAUSE_TOKENS) for each in passages]

    def _passages(self, question: str) -> list[Range]:
        found: list[Range] = []
        for window in islice(self._search.prose(question), _READ_WINDOWS * self.is_whole):
            touched = [
                each for each in self._document.paragraphs if each.start < window.end and window.start < each.end
            ]
            whole = Range(touched[0].start, touched[-1].end)
            found.append(whole if whole.end - whole.start <= _LONG_PARAGRAPH else window)
        found.sort(key=lambda each: each.start)
        if len(found) == 2 and found[1].start <= found[0].end + 1:
            return [Range(found[0].start, max(each.end for each in found))]
        return found

    def items(self, question: str, tables: Iterable[Table] = (), read: Sequence[tuple[Range, Span]] = ()) -> list[Item]:
        """In a long filing, from `tables` alone."""
        asked = frozenset(label_terms(question, loose=True))
        cells = self.cells(self._document.tables if self.is_whole else tables)
        items = _most_named(cells, asked, _MOST_CELLS) + _most_named(self._amounts, asked, _MOST_AMOUNTS)
        return items + [item for each in read for item in read_items(self._document, *each)]

    def cells(self, tables: Iterable[Table]) -> list[Item]:
        return [item for start in sorted({table.start for table in tables}) for item in self._of_table(start)]

    @cached_property
    def _amounts(self) -> list[Item]:
        document = self._document
        prose = (each for each in document.paragraphs if not any(map(partial(_is_in, each), document.tables)))
        sentences = (each for own in prose for each in split_sentences(document.text, own.start, own.end))
        return [item for each in sentences for item in amount_items(document, each)] if self.is_whole else []


def _is_in(place: Range, table: Table) -> bool:
    return table.start <= place.start < table.end


def _most_named(items: Sequence[Item], asked: frozenset[str], most: int) -> list[Item]:
    """Those whose rows or sentences have most of the question's words, in their own order."""
    if len(items) <= most:
        return list(items)
    named = cache(lambda text: len(asked.intersection(find_terms(text, loose=True))))
    order = sorted(range(len(items)), key=lambda index: -named(f"{items[index].caption} {items[index].label}"))
    return [items[index] for index in sorted(order[:most])]
