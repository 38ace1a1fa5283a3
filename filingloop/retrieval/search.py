"""BM25 within one filing, over its table rows and over windows of its prose."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import bm25s
import numpy as np

from filingloop.documents.sentences import split_sentences
from filingloop.documents.text import is_chinese
from filingloop.documents.windows import cut_windows
from filingloop.models.tokenizer import Tokenizer
from filingloop.retrieval.cues import Cues, score, window_cues
from filingloop.retrieval.terms import Terms, find_terms, label_terms
from filingloop.schemas.document import Document, Range, Row, Table

# Short windows: the ranker's and the reader's time goes by the token, and most answers stand in one sentence.
WINDOW_TOKENS = 128
OVERLAPS = {WINDOW_TOKENS: 40, 256: 80, 480: 128}  # by size; the longer windows are for clauses
_CHINESE_TOKEN = 1.3  # characters. Chinese is cut by these, which spares loading a large tokenizer.

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it turns its own debugging on


class RowHit(NamedTuple):
    table: Table
    row: Row


class _Index:
    def __init__(self, passages: Sequence[Terms]) -> None:
        self._bm25 = bm25s.BM25(method="lucene")
        self._searchable = any(passages)
        if self._searchable:
            self._bm25.index([list(terms) for terms in passages], show_progress=False)

    def best(self, terms: Terms) -> list[int]:
        """The passages that share a term, the best first and equals in the filing's order."""
        if not self._searchable or not terms:
            return []
        scores = self._bm25.get_scores(list(dict.fromkeys(terms)))
        order: list[int] = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)].tolist()
        return order


class FilingSearch:
    """Each index is built when it is first needed."""

    def __init__(self, document: Document, tokenizer: Tokenizer) -> None:
        self.document = document
        self._tokenizer = tokenizer
        self._rows = [RowHit(table, row) for table in document.tables for row in table.rows]
        self._cued: dict[int, list[tuple[Range, Cues]]] = {}

    def rows(self, query: str) -> Iterator[RowHit]:
        return (self._rows[index] for index in self._row_index.best(label_terms(query, loose=True)))

    def prose(self, query: str) -> Iterator[Range]:
        return (self.windows[index] for index in self._window_index.best(label_terms(query, loose=True)))

    def get_window_terms(self, window: Range) -> frozenset[str]:
        """Return the loose terms of one of `windows`."""
        return frozenset(self._window_terms[window])

    def by_cues(self, weights: Mapping[str, float], size: int) -> list[tuple[Range, float]]:
        """Every window of a size with its score, the best first."""
        return sorted(((window, score(weights, cues)) for window, cues in self.cued(size)), key=lambda hit: -hit[1])

    def cued(self, size: int) -> list[tuple[Range, Cues]]:
        if size not in self._cued:
            windows = list(prose_windows(self.document, self._tokenizer, size, OVERLAPS[size]))
            self._cued[size] = [
                (window, window_cues(find_terms(self.document.slice(window)), number, len(windows)))
                for number, window in enumerate(windows)
            ]
        return self._cued[size]

    @cached_property
    def windows(self) -> list[Range]:
        return list(prose_windows(self.document, self._tokenizer, WINDOW_TOKENS, OVERLAPS[WINDOW_TOKENS]))

    @cached_property
    def _row_index(self) -> _Index:
        return _Index([_row_terms(table, row) for table, row in self._rows])

    @cached_property
    def _window_index(self) -> _Index:
        return _Index([self._window_terms[window] for window in self.windows])

    @cached_property
    def _window_terms(self) -> dict[Range, Terms]:
        return {window: find_terms(self.document.slice(window), loose=True) for window in self.windows}


def _row_terms(table: Table, row: Row) -> Terms:
    """The label counts twice. The caption, headings and title count once, and only for what they add."""
    label = label_terms(row.label, loose=True)
    around = (row.group, *{cell.heading for cell in row.cells}, table.title if len(label) < 2 else "")
    added = {term for text in around for term in label_terms(text, loose=True) if not term.isdigit()}
    return label + label + tuple(sorted(added.difference(label)))


def prose_windows(document: Document, tokenizer: Tokenizer, size: int, overlap: int) -> Iterator[Range]:
    """Windows over every stretch of paragraphs. None spans a table."""
    for run in _runs(document.paragraphs):
        text = document.slice(run)
        if is_chinese(text):
            sizes = round(size * _CHINESE_TOKEN), round(overlap * _CHINESE_TOKEN)
            windows = cut_windows(range(1, len(text) + 1), split_sentences(text), *sizes)
            yield from (Range(run.start + window.start, run.start + window.stop) for window in windows)
            continue
        offsets = tokenizer.encode(text).offsets
        for window in cut_windows([end for _, end in offsets], split_sentences(text), size, overlap):
            yield Range(run.start + offsets[window.start][0], run.start + offsets[window.stop - 1][1])


def _runs(paragraphs: Sequence[Range]) -> Iterator[Range]:
    """Stretches of adjoining paragraphs. A long one is ended early, as a tokenizer takes 100 bytes a character."""
    start = None
    for paragraph, following in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        start = paragraph.start if start is None else start
        if following is None or following.start > paragraph.end + 1 or paragraph.end - start > 100_000:
            yield Range(start, paragraph.end)
            start = None
