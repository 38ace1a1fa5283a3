"""The schedule route: amounts that fall due in a future year, from a table with one row for each year."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from filingloop.answering.ask import Ask, Expected, subject_of
from filingloop.answering.evidence import Candidate
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.answering.modifiers import find_modifiers
from filingloop.answering.naming import FILLER, NEUTRAL, OPTIONAL, mentioned_terms, naming_terms
from filingloop.answering.validation.scale import check_scale
from filingloop.documents.dates import days_in, find_years
from filingloop.documents.text import fold
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Row, Table

_CONFIDENCE = 0.97
_MIN_YEAR_COUNT = 3
_TITLE_CHARACTERS = 220  # the end of a title is the sentence that introduces the table
_COUNTS = {word: count for count, word in enumerate(["one", "two", "three", "four", "five"], 1)}
_COUNT = rf"(?P<count>[1-5]|{'|'.join(_COUNTS)})"
_AFTER = re.compile(
    rf"\b(?:after|beyond|in more than) (?:{_COUNT} years|(?:fiscal )?(?P<year>20\d\d))\b|\bthereafter\b"
)
_RELATIVE_YEAR = re.compile(
    rf"\bin year {_COUNT}\b|\b(?:(?:in|within|during|over) the )?next (?:(?:fiscal )?year|(?:twelve|12) months)\b"
)
_OPEN_RANGE = re.compile(r"\b(?:by|before|through|until|from|since) (?:the end of )?(?:fiscal )?20\d\d")
_YEAR_LABEL = re.compile(r"(?:due in |fiscal |year |fy ?)*(20\d\d)\W*")
_THEREAFTER_LABEL = re.compile(
    r"(?:20\d\d (?:and|&) )?(?:thereafter|beyond|later years)\W*|after (?:fiscal )?20\d\d\W*"
)
# Words that every schedule implies. A question and a table use them interchangeably.
_DUE_TERMS = frozenset(find_terms("matures due repayments payments payable principal"))
_IMPLIED_TERMS = _DUE_TERMS.union(find_terms("expected estimated scheduled future annual will contractual minimum"))
# In a title, these make the table a schedule of something other than what a question names without them.
_OTHER_SUBJECTS = frozenset(find_terms("interest amortization lease securities receivable income receive"))
_PART_TERMS = frozenset(find_terms("secured unsecured subsidiary foreign domestic"))


class _Target(NamedTuple):
    year: int
    is_after: bool  # the amount due after `year`, and not in it
    terms: frozenset[str]  # of the subject


def extract_from_schedule(filing: Filing, ask: Ask) -> Finding | None:
    """Return the scheduled amount that `ask` requests. It is doubted where several schedules fit."""
    target = _parse_target(filing, ask)
    if not target:
        return None
    document = filing.document
    candidates = [candidate for table in document.tables for candidate in _match_table(table, target)]
    if not candidates:
        return None
    table, row, cell = candidates[0]
    is_unique = len({abs(candidate.cell.value) for candidate in candidates}) == 1
    finding = Finding(
        text=document.slice(cell),
        confidence=_CONFIDENCE if is_unique else 1 / len(candidates),
        place=cell,
        evidence=document.slice(row),
        value=abs(cell.value),
        unit=cell.unit,
        period=None if target.is_after else filing.calendar.ending(filing.calendar.close(target.year), days_in(12)),
        rival=0 if is_unique else 1 - 1 / len(candidates),
        source="layout",
        route=Route.SCHEDULE,
    )
    if not is_unique:
        return finding.with_mismatch("several schedules fit the question, with different amounts")
    added = find_modifiers(table.title[-_TITLE_CHARACTERS:]) & _PART_TERMS
    if added - target.terms:
        return finding.with_mismatch("the schedule may cover only a part of what the question asks for")
    return finding.with_mismatch(cell.ambiguity or check_scale(filing, ask, finding))


def _parse_target(filing: Filing, ask: Ask) -> _Target | None:
    """Return None unless `ask` requests an amount for one future year, or for the years after one."""
    calendar, text = filing.calendar, fold(ask.question)
    is_amount = ask.expected in (Expected.NUMBER, Expected.ANYTHING) and not ask.change
    if not is_amount or not calendar.period_end or calendar.is_interim or ask.when.dating.quarter:
        return None
    years = set(find_years(text))
    match = _AFTER.search(text) or _RELATIVE_YEAR.search(text)
    if match and match.groupdict().get("year"):
        year = int(match["year"])
    elif match and years <= {calendar.current_year}:
        default_count = 5 if match.re is _AFTER else 1
        year = calendar.current_year + int(_COUNTS.get(match["count"], match["count"] or default_count))
    elif not match and len(years) == 1 and not ask.when.is_balance and not _OPEN_RANGE.search(text):
        year = min(years)
    else:
        return None
    subject = subject_of(match.re.sub(" ", text) if match else text)
    terms = frozenset(label_terms(subject)) - FILLER - OPTIONAL
    # Without such a word, "debt in 2028" may mean the balance.
    if year <= calendar.current_year or not (terms & _IMPLIED_TERMS or "amort" in terms):
        return None
    return _Target(year, bool(match and match.re is _AFTER), terms - _IMPLIED_TERMS - {"long_term"})


def _match_table(table: Table, target: _Target) -> Iterator[Candidate]:
    row = _find_row(table, target)
    if not row or not target.terms:
        return
    title = mentioned_terms(table.title[-_TITLE_CHARACTERS:]) | mentioned_terms(row.group)
    headings = {cell: naming_terms(cell.heading) - _IMPLIED_TERMS - NEUTRAL - {"long_term"} for cell in row.cells}
    named = [cell for cell in row.cells if headings[cell] and headings[cell] <= target.terms]
    for cell in named or [cell for cell in row.cells if not headings[cell]]:
        context = headings[cell] if target.terms <= headings[cell] else title | headings[cell]
        if cell.unit.isupper() and target.terms <= context and not (context & _OTHER_SUBJECTS) - target.terms:
            yield Candidate(table, row, cell)


def _find_row(table: Table, target: _Target) -> Row | None:
    """Return the row of `table` for `target`, if the table lists consecutive years once."""
    labels = [fold(row.label) for row in table.rows]
    year_rows = [
        (int(match[1]), index) for index, label in enumerate(labels) if (match := _YEAR_LABEL.fullmatch(label))
    ]
    years = [year for year, _ in year_rows]
    if len(years) < _MIN_YEAR_COUNT or years != list(range(years[0], years[0] + len(years))):
        return None
    index = dict(year_rows).get(target.year)
    if index is None or not target.is_after:
        return None if index is None else table.rows[index]
    is_last_year = target.year == years[-1] and index + 1 < len(labels)
    return table.rows[index + 1] if is_last_year and _THEREAFTER_LABEL.fullmatch(labels[index + 1]) else None
