"""A label's question, parsed, with what the filing states about its subject: rows, unit and period."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from filingloop.answering.ask import Ask, Change, Expected, read_question
from filingloop.answering.chinese.company import own_names, without_names
from filingloop.answering.chinese.translation import in_language
from filingloop.answering.composing.grammar import lines_in
from filingloop.answering.composing.plans import Goal, Plan, read_plan
from filingloop.answering.evidence import Candidate
from filingloop.answering.findings import Finding
from filingloop.answering.line_items import shipped_items
from filingloop.answering.naming import mentioned_terms, required_terms
from filingloop.answering.timing import place as resolve_period
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.numbers import PERCENT
from filingloop.documents.text import is_chinese
from filingloop.schemas.document import Document, Period, Range
from filingloop.schemas.label import Label


class LabelContext:
    def __init__(self, document: Document, label: Label) -> None:
        self.document, self._label = document, label
        self.is_chinese = is_chinese(document.text)
        question = without_names(label.question, own_names(document)) if self.is_chinese else label.question
        self.ask = in_language(read_question(question, label.type)[0], self.is_chinese)
        self.required_terms = required_terms(self.ask, document)
        self.requested_period = resolve_period(self.ask.when, FiscalCalendar(document.profile))

    @cached_property
    def _plan(self) -> Plan | None:
        return read_plan(self.ask.question, self._label.type) if self.ask.may_be_figure else None

    @property
    def is_computed(self) -> bool:
        return bool(self.ask.change or (self._plan and self._plan.goal is Goal.FIGURE))

    @property
    def expects_percent(self) -> bool:
        return self.ask.expected is Expected.PERCENT or self.ask.change is Change.PERCENT

    @cached_property
    def expects_figure(self) -> bool:
        """Also for "What was X?", if X is a line item. X may otherwise be a name or a clause."""
        if not self.ask.may_be_figure:
            return False
        if self.ask.needs_figure or self.is_computed or self.subject_cells:
            return True
        return any(guess.is_explained for guess in shipped_items().guesses(self.ask))

    @cached_property
    def subject_cells(self) -> list[Candidate]:
        """The cells of the rows that name the question's subject, or an operand of its formula."""
        nodes = self._plan.nodes if self._plan else ()
        subjects = {line.subject for node in nodes for line in lines_in(node, of_every_reading=True)}
        asks = [self.ask, *(self._parse_subject(subject) for subject in subjects)]
        term_sets = [terms for ask in asks if (terms := required_terms(ask, self.document))]
        return [
            Candidate(table, row, cell)
            for table in self.document.tables
            for row in table.rows
            if any(terms <= mentioned_terms(row.label) for terms in term_sets)
            for cell in row.cells
        ]

    def _parse_subject(self, subject: str) -> Ask:
        return in_language(read_question(f"What was {subject}?")[0], self.is_chinese)

    def compute_coverage(self, terms: Collection[str]) -> float:
        """The fraction of the question's required terms that are in `terms`."""
        return len(self.required_terms.intersection(terms)) / max(len(self.required_terms), 1)

    def is_requested(self, period: Period | None) -> bool:
        return bool(self.requested_period and self.requested_period.fits(period))

    def is_displayed(self, span: Range) -> bool:
        """Whether `span` lies in a passage that the reviewer was shown."""
        return any(
            passage.start <= span.start < passage.start + len(passage.text)
            and self.document.text.startswith(passage.text, passage.start)
            for passage in self._label.passages
        )

    def infer_period(self, operands: Sequence[Finding]) -> Period | None:
        """The period of a value that the filing does not print. As for a formula, it is that of the latest operand."""
        periods = [operand.period for operand in operands if operand.period]
        requested = [period for period in periods if self.is_requested(period)]
        if requested or len(periods) > 1:
            return max(requested or periods, key=lambda period: (period.end, period.months))
        has_period = self.ask.when.stated or self.is_computed or self.ask.is_per_share or self.subject_cells
        if not self.requested_period or not has_period:
            return None
        # The filing's own headings have the exact dates of a 52-week year.
        subject_periods = Counter(candidate.cell.period for candidate in self.subject_cells)
        counts = Counter({period: count for period, count in subject_periods.items() if self.is_requested(period)})
        if not counts:
            is_instant = self.ask.when.is_balance or any(not period.start for period in periods)
            cells = (cell for table in self.document.tables for row in table.rows for cell in row.cells)
            counts = Counter(cell.period for cell in cells if cell.period and is_instant == (not cell.period.start))
        months = self.requested_period.months
        fitting = [period for period in counts if period and self.is_requested(period)]
        return max(fitting, key=lambda period: (period.months in (0, *months[:1]), counts[period]), default=None)

    def infer_unit(self, operands: Sequence[Finding]) -> str:
        """The unit of a sum of `operands`, or else of the subject's rows. It is empty if they disagree."""
        units = {operand.unit for operand in operands} or {candidate.cell.unit for candidate in self.subject_cells}
        units -= {"", PERCENT}
        return units.pop() if len(units) == 1 else ""
