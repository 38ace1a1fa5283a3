"""Statements of equity, which have dates and movements down the side and the components of equity across the top."""

import re
from collections.abc import Iterator

from msgspec import structs

from filingloop.answering.ask import Ask
from filingloop.answering.evidence import Candidate
from filingloop.answering.naming import naming_terms
from filingloop.documents.text import fold
from filingloop.retrieval.search import RowHit
from filingloop.schemas.document import Document, Table

_TITLE = re.compile(r"statements? of (?:changes in )?(?:[\w'’ ]{0,30})(?:equity|deficit)", re.IGNORECASE)
_TOTAL = re.compile(r"^total(?: (?:stock|share)holders'?)?(?: equity| deficit)?$")
_BALANCE = re.compile(r"^(?:balances?|as at|as of|at|equity)\b")


def is_equity_statement(table: Table) -> bool:
    return bool(_TITLE.search(table.title))


def iterate_equity_rows(document: Document, ask: Ask) -> Iterator[RowHit]:
    """A search misses the total equity in a row "At 31 December" under a heading "Total"."""
    tables = filter(is_equity_statement, document.tables) if "equity" in ask.subject else ()
    return (RowHit(table, row) for table in tables for row in table.rows)


def as_line_item(candidate: Candidate) -> Candidate:
    """A copy for scoring, worded like a row of any other statement.

    A balance takes its name from its column. A movement in the last total column is the whole company's.
    """
    table, row, cell = candidate
    if not is_equity_statement(table) or not cell.period:
        return candidate
    is_total = cell.start == row.cells[-1].start and bool(_TOTAL.match(fold(cell.heading)))
    unheaded = structs.replace(cell, heading="")
    label = fold(row.label)
    if not cell.period.start and _BALANCE.match(label) and not naming_terms(_BALANCE.sub("", label)):
        name = "Total equity" if is_total and not naming_terms(cell.heading) else cell.heading
        return Candidate(table, structs.replace(row, label=name, group=""), unheaded) if name else candidate
    return Candidate(table, row, unheaded) if is_total else candidate
