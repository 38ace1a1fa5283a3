"""Finds the figures that a plan names, and works its answer out."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from filingloop.answering.ask import Ask, Expected, read_question
from filingloop.answering.changes import cell_beside, check_change
from filingloop.answering.composing import doubts
from filingloop.answering.composing.comparisons import OPPOSITE, Goal, names_loss
from filingloop.answering.composing.completeness import check_operand
from filingloop.answering.composing.grammar import COMPOUNDED, Disputed, Either, Line, Node, Within, lines_in
from filingloop.answering.composing.plans import Plan
from filingloop.answering.findings import NO_ANSWER_BELOW, PLAIN, Finding
from filingloop.answering.places import cell_at
from filingloop.answering.signs import signed
from filingloop.answering.timing import place
from filingloop.answering.working import MOST_OPERANDS, Operand, compared, computed
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import YEAR_TO_DATE
from filingloop.documents.numbers import DOLLAR, PERCENT
from filingloop.models.table.expression import Expression, evaluate, leaves, percent, renumbered
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Range

Finder = Callable[[Ask], Generator[Any, Any, Finding | None]]

_INCOMPLETE = 0.19  # the confidence of a formula that lacks an operand; a printed figure of its name outranks it


class _Found(NamedTuple):
    expression: Expression  # its leaves count in the composer's findings
    note: str = ""  # why it needs a person


class Composer:
    def __init__(self, document: Document, calendar: FiscalCalendar, find: Finder) -> None:
        self._document, self._calendar, self._find = document, calendar, find
        self._findings: list[Finding] = []
        self._by_line: dict[Line, int | None] = {}
        self._to_date = False

    def answer(self, plan: Plan) -> Generator[Any, Any, Finding | None]:
        parts = []
        for node in plan.nodes:
            parts.append((yield from self._resolved(node)))
        found = [each for each in parts if each]
        if len(found) < (2 if plan.is_open else len(parts)):
            return self._report_missing_operand(plan)
        used = list(dict.fromkeys(leaf for each in found for leaf in leaves(each.expression)))
        if not 0 < len(used) <= MOST_OPERANDS:
            return None
        sources = [self._findings[each] for each in used]
        if plan.goal is Goal.FIGURE and isinstance(found[0].expression, int):
            note = plan.doubt or found[0].note
            return replace(sources[0], is_doubted=True, note=note) if note else sources[0]
        lengths = {each.period.months for each in sources if each.period} - {0}
        if len(lengths) > 1 and self._calendar.is_interim and not self._to_date:
            # A quarterly report has its cash flows only for the year to date.
            self._to_date, self._by_line = True, {}
            return (yield from self.answer(plan))
        finding = self._worked(plan, [renumbered(each.expression, used.index) for each in found], sources)
        if not finding:
            return None
        notes = [plan.doubt, *(each.note for each in found), finding.note, *(each.note for each in sources)]
        notes.append(_check_part_year(plan, sources))
        note = next(filter(None, notes), "")
        return replace(
            finding,
            confidence=self._confidence(used),
            rival=min(sum({each.row: each.rival for each in sources}.values()), 1 - self._confidence(used)),
            is_doubted=finding.is_doubted or bool(note) or len(lengths) > 1 or any(each.is_doubted for each in sources),
            note=note,
            source=sources[0].source,
            route=Route.FORMULA,
            clues=(min(len({each.row for each in sources}), 5) / 5,),
        )

    def _report_missing_operand(self, plan: Plan) -> Finding | None:
        """The filing has some rows of the usual formula, so that a person may be able to work it out from others."""
        if not (plan.is_named or plan.is_defined) or not self._findings:
            return None
        first = self._findings[0]
        return Finding(
            text="",
            confidence=_INCOMPLETE,
            place=first.place,
            evidence=first.evidence,
            source=first.source,
            is_doubted=True,
            note=doubts.MISSING_OPERAND,
            route=None,
        )

    def _worked(self, plan: Plan, expressions: Sequence[Expression], sources: Sequence[Finding]) -> Finding | None:
        operands = [Operand(each.value, each.unit, each.period, each.place, self._around(each)) for each in sources]
        if plan.goal is Goal.FIGURE:
            return self._compute_figure(plan, expressions[0], operands)
        results = [computed(self._document, each, operands) for each in expressions]
        is_choice = plan.goal in (Goal.LARGEST, Goal.SMALLEST)
        if not all(results) or (is_choice and not all(list(leaves(each)) for each in expressions)):
            return None
        values = [each.value or Decimal(0) for each in results if each]
        if plan.goal is Goal.EACH:
            texts = (
                sources[at].text if isinstance(at, int) else own.text
                for at, own in zip(expressions, results, strict=True)
                if own
            )
            return compared(self._document, "[{}]", expressions, operands, "; ".join(texts))
        goal, note = _orient_goal(plan, values, expressions)
        if goal in (Goal.ABOVE, Goal.BELOW):
            holds = values[0] > values[1] if goal is Goal.ABOVE else values[0] < values[1]
            pattern = " > " if goal is Goal.ABOVE else " < "
            finding = compared(self._document, "{}", expressions, operands, "yes" if holds else "no", pattern)
            if results[0] and not self._is_comparable(plan.unit, results[0].unit):
                note = doubts.UNIT
            cells = [[sources[leaf].place for leaf in leaves(expression)] for expression in expressions]
            return replace(finding, note=note, is_doubted=finding.is_doubted or cells[0] == cells[1])
        pick = max if goal is Goal.LARGEST else min
        options = [sources[next(leaves(expression))] for expression in expressions]
        names = [
            str(self._calendar.year_of(option.period.end)) if plan.of_years and option.period else option.row
            for option in options
        ]
        text = names[values.index(pick(values))]
        finding = compared(self._document, f"{pick.__name__}({{}})", expressions, operands, text)
        is_named = names.count(text) == 1 and (plan.of_years or all(isinstance(each, int) for each in expressions))
        is_doubted = finding.is_doubted or values.count(pick(values)) > 1 or not is_named
        return replace(finding, note=note, is_doubted=is_doubted)

    def _compute_figure(self, plan: Plan, expression: Expression, operands: Sequence[Operand]) -> Finding | None:
        finding = computed(self._document, expression, operands)
        if not finding:
            return None
        if plan.unit and finding.unit != plan.unit:
            return replace(finding, note=doubts.UNIT)
        match expression:
            case ("*", ("/", ("-", _, base), divisor), "100") if base == divisor:
                is_relative = True
            case ("-", _, base) | ("*", ("-", _, base), "100"):
                is_relative = False
            case _:
                return finding
        item = computed(self._document, base, operands)
        if not item or len({line.when for line in lines_in(plan.nodes[0])}) == 1:
            return finding  # a difference of two items, and not a change
        return replace(finding, note=check_change(plan.question, finding, is_relative, item.unit))

    def _is_comparable(self, threshold_unit: str | None, unit: str) -> bool:
        """Whether a figure in `unit` can be compared with a threshold. `threshold_unit` is None if there is none."""
        if threshold_unit is None or threshold_unit == unit:
            return True
        if PERCENT in (threshold_unit, unit):
            return False
        currency = self._document.dollar if threshold_unit == DOLLAR else threshold_unit
        return not threshold_unit or currency == unit.removesuffix("/share")

    def _around(self, finding: Finding) -> Range:
        start = self._document.text.find(finding.evidence, max(finding.place.end - len(finding.evidence), 0))
        return Range(start, start + len(finding.evidence))

    def _confidence(self, used: Sequence[int]) -> float:
        """A row that gives several years is as sure as it is for one."""
        return math.prod({self._findings[each].evidence: self._findings[each].confidence for each in used}.values())

    def _is_one_cell(self, one: Expression, other: Expression) -> bool:
        return (
            isinstance(one, int) and isinstance(other, int) and self._findings[one].place == self._findings[other].place
        )

    def _weight(self, found: _Found) -> float:
        return math.prod(
            {self._findings[at].evidence: self._findings[at].weight for at in leaves(found.expression)}.values()
        )

    def _resolved(self, node: Node) -> Generator[Any, Any, _Found | None]:
        if isinstance(node, str):
            return _Found(node)
        if isinstance(node, Line):
            if node not in self._by_line:
                self._by_line[node] = yield from self._looked_up(node)
            return None if (number := self._by_line[node]) is None else _Found(number)
        if isinstance(node, Disputed):
            found = yield from self._resolved(node.node)
            return found and found._replace(note=found.note or node.note)
        if isinstance(node, Within):
            return (yield from self._resolve_part(node))
        if isinstance(node, Either):
            best, most = None, 0.0
            for option in node.options:
                if (found := (yield from self._resolved(option))) and (own := self._weight(found)) > most:
                    best, most = found, own
                if most >= PLAIN:
                    break
            return best
        left = yield from self._resolved(node[1])
        right = left and (yield from self._resolved(node[2]))
        if left and right and self._is_one_cell(left.expression, right.expression):
            return None  # two names have found the same figure, so one of them is wrong
        if not left or not right:
            return None
        both = left.expression, right.expression
        expression = self._compounded(*both) if node[0] == COMPOUNDED else (node[0], *both)
        return _Found(expression, left.note or right.note) if expression else None

    def _resolve_part(self, node: Within) -> Generator[Any, Any, _Found | None]:
        part = yield from self._resolved(node.node)
        whole = part and (yield from self._resolved(node.whole))
        if not part or not whole:
            return part
        part_finding, whole_finding = (self._findings[next(leaves(each.expression))] for each in (part, whole))
        candidate = cell_at(self._document, part_finding.place)
        cells = [cell for row in candidate.table.rows for cell in row.cells] if candidate else []
        has_whole = any(abs(cell.value) == abs(whole_finding.value or 0) for cell in cells)
        return part if has_whole else part._replace(note=doubts.OTHER_TABLE)

    def _compounded(self, new: Expression, old: Expression) -> Expression | None:
        """A yearly rate of growth has no meaning from or to a loss."""
        values = [each.value or Decimal(0) for each in self._findings]
        later, earlier = (self._findings[next(leaves(each), 0)].period if values else None for each in (new, old))
        years = round((later.end - earlier.end).days / 365.25 * 4) / 4 if later and earlier else 0
        with suppress(ArithmeticError):
            if years > 0 and min(evaluate(new, values), evaluate(old, values)) > 0:
                return percent(("-", ("**", ("/", new, old), ("/", "1", f"{years:g}")), "1"))
        return None

    def _looked_up(self, line: Line) -> Generator[Any, Any, int | None]:
        when = line.when
        if self._to_date and when.dating.days is None:
            when = replace(when, dating=when.dating._replace(days=YEAR_TO_DATE))
        ask = read_question(f"What was {line.subject}?")[0]
        ask = replace(ask, when=when, change=None, expected=ask.expected if ask.needs_figure else Expected.NUMBER)
        finding = self._in_same_row(line, ask) or ((yield from self._find(ask)) if ask.terms else None)
        if not finding or finding.value is None or finding.confidence < NO_ANSWER_BELOW:
            return None
        is_flow = when.is_balance and finding.period and finding.period.start  # and so has no opening balance
        note = finding.note or check_operand(self._document, line, finding)
        self._findings.append(replace(finding, is_doubted=True, note=note) if is_flow or note else finding)
        return len(self._findings) - 1

    def _in_same_row(self, line: Line, ask: Ask) -> Finding | None:
        """The years of one item are taken from one row, so that they are on the same basis."""
        wanted = place(ask.when, self._calendar)
        for other, number in self._by_line.items():
            if other.subject == line.subject and number is not None and wanted:
                known = self._findings[number]
                if (candidate := cell_at(self._document, known.place)) and (
                    cell := cell_beside(candidate, wanted.likeliest())
                ):
                    value = signed(ask, candidate._replace(cell=cell))
                    return replace(known, text=self._document.slice(cell), place=cell, value=value, period=cell.period)
        return None


def check_answer(document: Document, plan: Plan | None, finding: Finding | None) -> str:
    """Returns why `finding`, from any route, cannot be trusted as the answer to `plan`, or ""."""
    if not plan:
        return ""
    if plan.doubt:
        return plan.doubt
    if not finding or not finding.text or finding.note or finding.formula or not plan.is_named:
        return ""
    if plan.unit and finding.unit != plan.unit:
        return doubts.MISSING_OPERAND  # a margin's amount was found in place of the margin
    first = next(lines_in(plan.nodes[0]), None)
    return check_operand(document, first, finding) if first and not first.is_implied else ""


def _check_part_year(plan: Plan, sources: Sequence[Finding]) -> str:
    """Returns a note if a return, a turnover or a count of days would be worked out from less than a year."""
    months = {source.period.months for source in sources if source.period}
    is_implied = any(line.is_implied for node in plan.nodes for line in lines_in(node, of_every_reading=True))
    return doubts.PART_YEAR if is_implied and 0 in months and 0 < max(months) < 12 else ""


def _orient_goal(plan: Plan, values: Sequence[Decimal], expressions: Sequence[Expression]) -> tuple[Goal, str]:
    """Returns the comparison to make of the signed `values`, and a note if none is certain.

    A larger loss has a lower value, so the goal is reversed where every figure is a loss.
    """
    subjects = [line.subject for node in plan.nodes for line in lines_in(node)]
    if not any(map(names_loss, subjects)):
        return plan.goal, ""
    are_rows = all(isinstance(expression, int) for expression in expressions)
    if are_rows and all(map(names_loss, subjects)) and max(values) < 0:
        return OPPOSITE[plan.goal], ""
    return plan.goal, doubts.NEGATIVE
