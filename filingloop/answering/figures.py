"""The table route: finds the row, takes the column of the period asked for, and weighs the rivals."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.resources import files
from itertools import chain, compress, islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.answering.ask import Ask
from filingloop.answering.basis import BasisIndex, get_basis_index
from filingloop.answering.basis_parsing import Basis
from filingloop.answering.chinese.statements import is_change_column
from filingloop.answering.equity import as_line_item, is_equity_statement, iterate_equity_rows
from filingloop.answering.evidence import Candidate, Judge, Signals
from filingloop.answering.findings import Finding
from filingloop.answering.naming import names_owners, naming_terms, wants_owners_share, without_asides
from filingloop.answering.signs import signed
from filingloop.answering.stubs import complete_period, find_stub_cells, find_transition_doubt, is_stub
from filingloop.answering.timing import Wanted, without_time
from filingloop.documents.calendar import FiscalCalendar, add_months
from filingloop.documents.numbers import last_place
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.text import has_chinese
from filingloop.retrieval.search import FilingSearch
from filingloop.retrieval.terms import by_glossary, label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Cell, Document, Row, Table

SEARCHED_ROWS = 120  # by BM25
RANKED_CELLS = 12  # the best of them by the signals that cost nothing

_EXACT, _ALIKE = 10, 0.3  # as the ranker scores a row, and as its signal
_TOTAL = re.compile(r"\btotal\b")  # a search for it would find every total


class Weights(NamedTuple):
    signals: NDArray[np.float64]
    nothing: float  # the score of "none of these cells"


@cache
def shipped_weights() -> Weights:
    stored = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return Weights(np.array([stored["signals"][name] for name in Signals._fields]), stored["nothing"])


@dataclass
class Shortlist:
    """The cells that might answer one question about one period."""

    ask: Ask
    subject: str  # in the usual words, if it is a usual line item
    candidates: list[Candidate]
    signals: list[Signals]
    passages: dict[int, str]  # for the ranker, by the start of the cell
    doubts: dict[int, str]  # why a cell must not be `answered`, likewise
    target: Wanted | None  # the period that a cell must cover; None if the question takes any

    def pairs(self) -> list[tuple[str, str]]:
        """What the ranker is to score. The period is left out, as the column has settled it."""
        return [(self.subject, self.passages[candidate.cell.start]) for candidate in self.candidates]

    def best_rows(self) -> list[Row]:
        return [self.candidates[index].row for index in np.argsort(-_scores(self.signals), kind="stable")]

    def keep_named(self, is_periodic: bool) -> bool:
        """Keeps only the rows with the very name asked for, if there are any. They need no ranker.

        A periodic report is about one company and period, so its only figure of that name is as good as a usual item.
        """
        if not any(map(_is_exact, self.signals)):
            return False
        self._keep(_is_exact)
        self.add_relevance([_EXACT] * len(self.signals))
        if is_periodic and len(by_figure(self.candidates)) == 1:
            self.signals = [each._replace(is_known=1, known_likeness=1) for each in self.signals]
        return True

    def drop_other_items(self) -> None:
        """A row that both lacks and adds words is another item, unless the ranker takes it for the same."""
        self._keep(lambda each: each.all_covered or each.relevance > _ALIKE or not (each.label_adds or each.is_total))

    def _keep(self, is_kept: Callable[[Signals], object]) -> None:
        self.candidates = list(compress(self.candidates, map(is_kept, self.signals)))
        self.signals = list(filter(is_kept, self.signals))

    def add_relevance(self, scores: list[float]) -> None:
        self.signals = [
            signals._replace(relevance=score / 10) for signals, score in zip(self.signals, scores, strict=True)
        ]


def _is_exact(signals: Signals) -> bool:
    return signals.is_sound and bool(signals.is_named or signals.specific)


class Choice(NamedTuple):
    candidate: Candidate
    value: Decimal | None  # None where its sign is unclear
    confidence: float
    signals: Signals
    rival: float  # the chance of the other figures together
    doubt: str = ""  # why it must not be `answered`
    target: Wanted | None = None  # the period asked for, if the cell covers only a stub of it


def shortlist(search: FilingSearch, judge: Judge, ask: Ask, wanted: Wanted | None) -> Shortlist:
    index = get_basis_index(search)
    request, ask = index.read_request(ask)
    usual = judge.usual(ask)
    subjects = dict.fromkeys([ask.subject, *([usual.reworded(ask).subject] if usual else [])])
    searched = zip_longest(*(search.rows(_TOTAL.sub("", each) or each) for each in subjects))
    calendar = FiscalCalendar(search.document.profile)
    hits = chain(judge.known_rows(ask), chain.from_iterable(searched), iterate_equity_rows(search.document, ask))
    in_period = (
        [Candidate(table, row, cell) for cell in _select_cells(table, row, ask, wanted, request, calendar)]
        for table, row in filter(None, hits)
        if not ask.on_cover or row.start < COVER_CHARACTERS
    )
    originals = {each.cell.start: each for cells in islice(filter(None, in_period), SEARCHED_ROWS) for each in cells}
    # "The Successor period" has dates of its own, unless the question states a length.
    target = None if request.succession and ask.when.dating.days is None else wanted
    weighed = _weigh_by_basis(judge, ask, target, index, request, list(originals.values()))
    order = np.argsort(-_scores([signals for _, signals in weighed]), kind="stable")[:RANKED_CELLS]
    best = [weighed[position] for position in order]
    candidates = [originals[candidate.cell.start] for candidate, _ in best]
    return Shortlist(
        ask,
        list(subjects)[-1],
        candidates,
        [signals for _, signals in best],
        {candidate.cell.start: row_passage(candidate) for candidate, _ in best},
        {
            candidate.cell.start: index.find_doubt(request, candidate)
            or index.find_column_doubt(request, ask, candidate)
            for candidate in candidates
        },
        target,
    )


def _weigh_by_basis(
    judge: Judge, ask: Ask, wanted: Wanted | None, index: BasisIndex, request: Basis, candidates: list[Candidate]
) -> list[tuple[Candidate, Signals]]:
    """Weighs the cells on the requested basis. If none has the name asked for, other rows are weighed with them."""
    matching, mismatched = [], []
    for candidate in candidates:
        if index.find_mismatch(request, candidate):
            mismatched.append(candidate)
        else:
            matching.append(index.neutralize(request, candidate))
    weighed = _weigh(judge, ask, wanted, matching)
    is_found = any(
        _is_exact(signals) and not signals.wrong_kind and not is_equity_statement(candidate.table)
        for candidate, signals in weighed
    )
    is_in_equity = any(is_equity_statement(candidate.table) and signals.covered for candidate, signals in weighed)
    if is_found or not (mismatched or is_in_equity):
        return weighed
    row_starts = {candidate.row.start for candidate in matching}
    other_rows = [candidate for candidate in mismatched if candidate.row.start not in row_starts]
    return _weigh(judge, ask, wanted, [*map(as_line_item, matching), *other_rows])


def _weigh(
    judge: Judge, ask: Ask, wanted: Wanted | None, candidates: list[Candidate]
) -> list[tuple[Candidate, Signals]]:
    usual = judge.usual(ask)
    signals = judge.weigh(ask, wanted, candidates)
    # A row that has the question's very words is not passed over for one that has the usual ones.
    if usual and usual.reworded(ask).terms != ask.terms:
        reworded = judge.weigh(ask, wanted, candidates, usual)
        signals = [
            own if own.same_words and not other.same_words else other
            for own, other in zip(signals, reworded, strict=True)
        ]
    wants_net = "net" in (usual.reworded(ask) if usual else ask).terms
    return _without_variants(ask, wants_net, list(zip(candidates, signals, strict=True)))


def _without_variants(
    ask: Ask, wants_net: bool, weighed: list[tuple[Candidate, Signals]]
) -> list[tuple[Candidate, Signals]]:
    """Drops rows that have the name asked for, where another has a plainly better claim. They would split the vote."""
    lines = [(each, signals) for each, signals in weighed if signals.is_named and not signals.wrong_kind]

    def claim(each: Candidate) -> int:
        """Among net income, the owners' share of it, and net income that is said to include the others' share."""
        if "noncontrol" in ask.terms:
            return not names_owners(each.row.label)
        if names_owners(each.row.label):
            return 3 if wants_owners_share(ask) else 1
        return 0 if "noncontrol" in label_terms(each.row.label) else 2

    claims: dict[int, int] = defaultdict(int)
    for each, _ in lines:
        claims[each.table.start] = max(claims[each.table.start], claim(each))
    best = max((claim(each) for each, signals in lines if signals.in_statement), default=0)
    with_total = {each.table.start for each, signals in lines if signals.asked_total and not signals.is_part}
    with_net = {
        each.table.start
        for each, _ in lines
        if wants_net and _is_net(each.row) and each.cell.period and not each.cell.period.start
    }
    wholes = [(each, signals) for each, signals in lines if signals.in_statement and not signals.is_part]
    with_whole = {each.table.start for each, signals in wholes if signals.is_total or not each.row.group}

    def is_variant(each: Candidate, signals: Signals) -> bool:
        table = each.table.start
        if table in with_net:  # beside its net amount, the plain name is the gross one
            return signals.is_named and not _is_net(each.row)
        return signals.is_named and bool(
            claim(each) < max(claims[table], best)
            or (table in with_total and not signals.is_total)  # net sales, and total revenue
            or (
                signals.is_part and claim(each) < 3 and (table in with_whole or (wholes and not signals.in_statement))
            )  # a segment's
        )

    return [pair for pair in weighed if not is_variant(*pair)]


def _is_net(row: Row) -> bool:
    return "net" in label_terms(row.label)


def choose(found: Shortlist) -> Choice | None:
    """Cells that agree on a figure add up their odds, so a figure that recurs gains on its rivals."""
    if not found.candidates:
        return None
    scores, figures = _scores(found.signals), by_figure(found.candidates)
    pooled = np.array([np.logaddexp.reduce(scores[indexes]) for indexes in figures])
    cells = figures[pooled.argmax()]
    sizes = [abs(each.cell.value) for each in found.candidates]
    is_sound = [
        signals.is_sound and not found.doubts[candidate.cell.start]
        for candidate, signals in zip(found.candidates, found.signals, strict=True)
    ]
    best = max(cells, key=lambda at: (is_sound[at], sizes[at] == sizes[cells[0]], scores[at]))
    odds = np.exp(np.append(pooled, shipped_weights().nothing) - pooled.max())
    candidate = found.candidates[best]
    return Choice(
        candidate,
        signed(found.ask, candidate),
        float(1 / odds.sum()),
        found.signals[best],
        float((odds[:-1].sum() - 1) / odds.sum()),
        found.doubts[candidate.cell.start],
        found.target if found.target and is_stub(candidate.cell, found.target) else None,
    )


def as_finding(document: Document, ask: Ask, choice: Choice) -> Finding | None:
    (_, row, cell), signals = choice.candidate, choice.signals
    if not (signals.covered or signals.loosely_known or signals.is_known):
        return None
    # Under "Changes in assets and liabilities", the row "Inventories" is the effect on cash, and not the change.
    if "chang" in ask.terms and signals.in_label < 1 and not signals.is_known:
        return None
    is_doubted = not signals.is_sound or choice.value is None or ask.when.is_several
    is_doubted = is_doubted or bool(signals.wrong_kind and "to-spend" in ask.verbs)
    if has_chinese(row.label):
        # One more character makes another item, as 非 does of 流动资产.
        is_doubted = is_doubted or not _is_exact(signals) or is_change_column(cell.heading)
        # A prospectus has many tables of other firms and other years.
        is_doubted = is_doubted or not (cell.period or document.profile.period_end or len(document.tables) < 5)
    note = choice.doubt or find_transition_doubt(document, ask, cell)
    finding = Finding(
        text=document.slice(cell),
        confidence=choice.confidence,
        place=cell,
        evidence=document.slice(row),
        value=choice.value,
        unit=cell.unit,
        period=cell.period,
        is_doubted=is_doubted or bool(note),
        note=note,
        rival=choice.rival,
        row=row_name(row),
        is_named=signals.is_named,
        route=Route.FIGURE,
        clues=(
            *(signals.in_statement, signals.is_named, signals.covered, signals.label_adds, signals.recurs),
            *(signals.is_known, signals.known_likeness > 0.9, signals.is_named and signals.in_statement),
        ),
    )
    return complete_period(document, ask, choice.target, choice.candidate, finding) if choice.target else finding


def by_figure(candidates: list[Candidate]) -> list[list[int]]:
    """A summary in millions rounds what the statement has in thousands. The most exact cell of each figure is first."""
    groups: list[list[int]] = []
    for index in sorted(range(len(candidates)), key=lambda index: last_place(candidates[index].cell.value)):
        same = next((each for each in groups if _repeats(candidates[index], candidates[each[0]])), None)
        if same:
            same.append(index)
        else:
            groups.append([index])
    return groups


def _repeats(one: Candidate, exact: Candidate) -> bool:
    value, gap = abs(one.cell.value), abs(abs(one.cell.value) - abs(exact.cell.value))
    is_namesake = one.table is not exact.table and naming_terms(one.row.label) == naming_terms(exact.row.label)
    return not gap or (is_namesake and gap <= min(last_place(value) / 2, value / 200))


def row_name(row: Row) -> str:
    """What a question would call it."""
    needs_caption = not naming_terms(row.label) - naming_terms("basic diluted")
    return _bare_name(f"{row.group * needs_caption} {row.label}")


@by_glossary
def _bare_name(label: str) -> str:
    return " ".join(without_time(without_asides(label)).split())


def row_passage(candidate: Candidate) -> str:
    """A row as a short passage of its own."""
    table, row, _ = candidate
    context = row.group if row.group or len(row.label) > 12 else table.title[-100:]
    return f"{context[:100]} {row.label[:160]}".strip().lower()


def _select_cells(
    table: Table, row: Row, ask: Ask, wanted: Wanted | None, request: Basis, calendar: FiscalCalendar
) -> list[Cell]:
    if wanted and request.succession and ask.when.dating.days is None and not ask.when.dating.month:
        # The predecessor's period ends within the year, and not at its close.
        year_start = add_months(wanted.end, -12)
        cells = [cell for cell in row.cells if cell.period and 7 < (cell.period.end - year_start).days < 373]
        if named := [cell for cell in cells if request.succession in cell.heading.lower()]:
            return named
    if wanted and not any(wanted.fits(cell.period) for cell in row.cells):
        return find_stub_cells(table, row, wanted, calendar) or _in_period(row, ask, wanted)
    return _in_period(row, ask, wanted)


def _in_period(row: Row, ask: Ask, wanted: Wanted | None) -> list[Cell]:
    if wanted is None:
        return list(row.cells)
    cells = [cell for cell in row.cells if wanted.fits(cell.period)]
    cells = [cell for cell in cells if wanted.likeliest().fits(cell.period)] or cells
    if cells or ask.when.is_particular or ask.change:
        return cells
    # A cover page counts its shares after the period's end, and values them half a year before it.
    recent = None if ask.when.stated else add_months(wanted.end, -11)
    headings = Counter(cell.heading for cell in row.cells)
    # Undated figures that nothing tells apart are likely to be years whose headings were lost.
    undated = [cell for cell in row.cells if cell.period is None and headings[cell.heading] == 1]
    return undated + [cell for cell in row.cells if recent and cell.period and cell.period.end > recent]


def _scores(signals: list[Signals]) -> NDArray[np.float64]:
    return np.array(signals, float).reshape(-1, len(Signals._fields)) @ shipped_weights().signals
