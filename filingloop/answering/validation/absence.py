"""Checks that a filing really lacks an answer before a cell becomes `no_answer`.

A route that finds nothing proves little: it may have expected another type, period or wording. So `no_answer` needs a
filing that was wholly read, in a supported language, with no row or passage on the subject for the period.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from filingloop.answering.ask import Ask
from filingloop.answering.composing.definitions import named_in
from filingloop.answering.filing import Filing
from filingloop.answering.modifiers import find_modifiers
from filingloop.answering.naming import OPTIONAL, mentioned_terms, required_terms
from filingloop.answering.prose import is_read_whole
from filingloop.answering.timing import Wanted, place
from filingloop.documents.dates import find_dates, normalize_dates
from filingloop.documents.text import fold
from filingloop.schemas.document import Document, Range, Row, Table

_SEARCH_DEPTH = 60  # BM25 hits for each query
_MAX_SAMPLE_WORDS = 3_000
_MIN_SAMPLE_WORDS = 150
_MIN_ENGLISH_SHARE = 0.04  # of `_ENGLISH_WORDS` among all words; English prose has about 0.15
_ENGLISH_WORDS = frozenset(("the", "and", "of", "to", "for"))


class Objection(NamedTuple):
    note: str
    span: Range | None = None  # the row or passage that may hold the answer


def check_readable(filing: Filing) -> Objection | None:
    """Return an objection if the answer may be in content that no model has read."""
    if filing.document.note:
        return Objection("no answer was found, but part of the filing was not read")
    if not filing.is_chinese and not _is_english(filing.document):
        return Objection("no answer was found, but the filing is in neither English nor Chinese")
    return None


def check_absent(filing: Filing, ask: Ask) -> Objection | None:
    """Return an objection if a row or passage is on the subject of `ask`, for its period."""
    period = place(ask.when, filing.calendar) if ask.when.is_particular else None
    if ask.since and ask.since.is_particular:
        period = place(ask.since, filing.calendar)  # a change is absent where its base period is
    if _is_computable(filing.document, ask, period):
        return Objection("no answer was found, but it may be worked out from other rows; name them in the question")
    for query, terms, min_matches in _list_subjects(filing, ask):
        for table, row in islice(filing.search.rows(query), _SEARCH_DEPTH):
            texts = {table.title, row.group, row.label, *(cell.heading for cell in row.cells)}
            is_on_subject = len(terms.intersection(frozenset().union(*map(mentioned_terms, texts)))) >= min_matches
            if is_on_subject and _may_cover_period(filing.document, table, row, period):
                return Objection("no answer was found, but this row is on the subject", Range(row.start, row.end))
        for window in islice(filing.search.prose(query), _SEARCH_DEPTH):
            text = filing.document.slice(window)
            if ask.needs_figure and not re.search(r"\d", text):
                continue
            is_on_subject = len(terms & filing.search.get_window_terms(window)) >= min_matches
            if is_on_subject and _may_mention_period(filing.document, text, period):
                return Objection("no answer was found, but this passage is on the subject", window)
    if period and ask.when.dating.day and (span := _find_row_for_day(filing.document, period)):
        return Objection("no answer was found, but this row has the date", span)
    # The names of line items were learned from SEC filings. UK accounts, for one, call inventories "stocks".
    document = filing.document
    if not period and document.tables and not document.profile.form and filing.judge.usual(ask):
        return Objection("no answer was found, but the filing may use another name for the item")
    return None


def _is_computable(document: Document, ask: Ask, period: Wanted | None) -> bool:
    """Return whether `ask` names a margin or a formula, which no filing need print, for a period that has figures."""
    question = fold(ask.question)
    if not ask.may_be_figure or not (
        named_in(question) or re.search(r"\bmargin\b|\b(?:defined|calculated) as", question)
    ):
        return False
    cells = (cell for table in document.tables for row in table.rows for cell in row.cells)
    return any(period is None or period.fits(cell.period) for cell in cells)


def _list_subjects(filing: Filing, ask: Ask) -> Iterator[tuple[str, frozenset[str], int]]:
    """Yield a query, its terms and how many must match: for the question, then for each other name of its item."""
    required = required_terms(ask, filing.document)
    # Filings word a modifier in many ways: "domestic" may be "United States".
    modifiers = find_modifiers(ask.question)
    terms = required - modifiers or frozenset(ask.terms) - modifiers or required
    # A number is printed beside most of its name. A clause may share one word with the question, and not be retrieved.
    may_be_missed = not ask.may_be_figure and not is_read_whole(filing.document)
    yield ask.subject, terms, 1 if may_be_missed else len(terms) // 2 + 1
    for guess in filing.judge.guesses(ask):
        for wording in guess.item.wordings if guess.is_explained else ():
            terms = frozenset(term for term in wording.split() if not term.startswith("to-")) - OPTIONAL
            if len(terms) > 1:
                yield wording.replace("_", " "), terms, len(terms)


def _may_cover_period(document: Document, table: Table, row: Row, period: Wanted | None) -> bool:
    if period is None or any(period.fits(cell.period) for cell in row.cells):
        return True
    # A printed year that dates no cell is a row of a schedule, or a heading that was not understood.
    periods = (cell.period for other in table.rows for cell in other.cells)
    is_understood = any(other and other.end.year == period.end.year for other in periods)
    return not is_understood and re.search(rf"(?<![\d,.]){period.year}(?![\d,.]\d)", document.slice(table)) is not None


def _find_row_for_day(document: Document, period: Wanted) -> Range | None:
    """Return a row whose label is the day of `period`, as in a contract's table of payments, which has no subject."""
    for table in document.tables:
        for row in table.rows:
            if period.end in find_dates(normalize_dates(fold(row.label), document.date_order)):
                return Range(row.start, row.end)
    return None


def _may_mention_period(document: Document, text: str, period: Wanted | None) -> bool:
    if period is None:
        return True
    # Without a dated table, the statements may have been read as paragraphs, apart from their headings.
    has_dated_table = any(cell.period for table in document.tables for row in table.rows for cell in row.cells)
    return str(period.year) in (text if has_dated_table else document.text)


def _is_english(document: Document) -> bool:
    paragraphs = (document.slice(span).lower() for span in document.paragraphs)
    words = list(islice((word for text in paragraphs for word in re.findall(r"[^\W\d]+", text)), _MAX_SAMPLE_WORDS))
    english_count = sum(word in _ENGLISH_WORDS for word in words)
    return len(words) < _MIN_SAMPLE_WORDS or english_count >= _MIN_ENGLISH_SHARE * len(words)
