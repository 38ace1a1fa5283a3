"""What the table model learns from a label: the derivations that give its answer."""

import re
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from filingloop.answering.ask import read_question
from filingloop.answering.filing import Filing
from filingloop.answering.reasoning import derivations
from filingloop.answering.reasoning.clues import as_input
from filingloop.answering.reasoning.generated import generate
from filingloop.answering.reasoning.items import Item
from filingloop.answering.reasoning.mentions import terms_of
from filingloop.answering.reasoning.particulars import Particulars
from filingloop.answering.teaching.cases import Case
from filingloop.documents.numbers import Figure, find_figures, read_typed
from filingloop.models.table.forms import SCALES, Derivation
from filingloop.models.table.trunk import Input
from filingloop.schemas.document import Table
from filingloop.schemas.label import Verdict

_LIKELY_ITEMS = 10  # whose rows and columns are searched
_MOST_DERIVATIONS = 8


def worked(case: Case, items: Sequence[Item]) -> tuple[Input, list[Derivation]] | None:
    """None where no derivation gives the answer."""
    if not items or not case.label.row:
        return None
    particulars = Particulars(case.ask, case.filing.calendar)
    given = as_input(case.filing.document, particulars, items)
    if case.label.verdict is Verdict.NOT_IN_FILING:
        return given, [Derivation("none")]
    asked = terms_of(particulars.question)
    likeness = np.array([_likeness(item, asked, particulars.years) for item in items])
    found = _derivations(case, items, particulars, np.argsort(-likeness, kind="stable")[:_LIKELY_ITEMS].tolist())
    # Many derivations give a round answer by chance. Those on the rows and years that the question names are kept.
    found.sort(key=lambda each: len(each.operands) / 20 - likeness[list(each.operands)].mean())
    return (given, [_allowed(each, given) for each in found[:_MOST_DERIVATIONS]]) if found else None


def tables_of(case: Case) -> list[Table]:
    """Those that the model would be shown, and those in which a reviewer marked a figure."""
    return [*case.filing.excerpts.tables(case.ask), *(each.table for each in case.cells)]


def stated_figure(case: Case) -> Figure | None:
    """The answer's value, with as many digits as it was given with."""
    row = case.label.row
    if not row or row.value is None:
        return None
    typed = read_typed(row.answer)
    return typed if typed and typed.value == row.value else Figure(row.value, row.unit, None)


def hinted(case: Case, items: Sequence[Item]) -> list[int]:
    """The items that were marked, or whose figures the label's formula has."""
    formula = re.sub(r"\([^()]*page \d+, characters[^()]*\)", "", case.label.row.formula if case.label.row else "")
    numbers = {abs(figure.number) for _, figure in find_figures(formula)}
    return [
        number
        for number, item in enumerate(items)
        if item.value is not None and item.printed is not None
        if {abs(item.value), abs(item.printed)} & numbers
        or any(place.start < item.place.end and item.place.start < place.end for place in case.places)
    ]


def _derivations(case: Case, items: Sequence[Item], particulars: Particulars, likely: list[int]) -> list[Derivation]:
    row, figure, hints = case.label.row, stated_figure(case), hinted(case, items)
    answers = row.answer.split("; ") if row else []
    lines = derivations.lines_of(items, likely)
    if figure and re.search(r"(?i)\bhow many\b", particulars.question) and figure.value in range(1, 13):
        counted = derivations.counting(items, lines, particulars.bound, int(figure.value))
    else:
        counted = []
    quoted = derivations.quoting(case.filing.document, items, answers, (figure and figure.scale) or 0)
    if not figure or (
        quoted and not (row and row.formula) and not re.search("change|differ|average", particulars.question)
    ):
        return counted + quoted
    if len(hints) > 1:
        own = [tuple(each for each in line if each in hints) for line in derivations.lines_of(items, hints)]
        if found := derivations.computing(items, [*own, tuple(hints[:7])], figure, any_pair=True):
            return found
    found = derivations.computing(items, lines, figure, any_pair=len(figure.number.as_tuple().digits) > 3)
    return counted or found + quoted


def _likeness(item: Item, asked: frozenset[str], years: Sequence[int]) -> float:
    label, around = terms_of(item.label), terms_of(item.caption) | terms_of(item.heading)
    in_years = not years or not item.year or min(years) - 1 <= item.year <= max(years)
    named = len(asked & label) / (len(label) + 1) + len(asked & (label | around)) / (len(asked) + 1)
    return named + 0.5 * in_years + 0.2 * (item.year in years) + 0.2 * bool(item.cell)


def _allowed(derivation: Derivation, given: Input) -> Derivation:
    """A scale that the excerpt never names cannot be learned from it."""
    is_known = derivation.scale in SCALES and given.scales[derivation.operands[0], SCALES.index(derivation.scale or 0)]
    return derivation if is_known else derivation._replace(scale=None)


def generated(
    filing: Filing, strangers: Sequence[str], count: int, random: Random
) -> Iterator[tuple[Input, list[Derivation]]]:
    """Up to `count` questions about a filing's tables. In a long filing, another table stands beside each."""
    tables = [table for table in filing.document.tables if len(table.rows) > 1]
    for _ in range(count if tables else 0):
        shown = random.sample(tables, min(len(tables), random.randint(1, 2)))
        if not (made := generate(filing.excerpts.cells(shown[:1]), strangers, random)):
            continue
        (question, (derivation,)), cells = made, filing.excerpts.cells(shown[:1])
        items = filing.excerpts.items(question, shown)
        numbers = {item.place: number for number, item in enumerate(items)}
        if all(cells[each].place in numbers for each in derivation.operands):
            operands = tuple(numbers[cells[each].place] for each in derivation.operands)
            particulars = Particulars(read_question(question)[0], filing.calendar)
            yield as_input(filing.document, particulars, items), _alike(items, derivation._replace(operands=operands))


def _alike(items: Sequence[Item], derivation: Derivation) -> list[Derivation]:
    """The components of a caption are the same in every column."""
    if derivation.form != "spans of label":
        return [derivation]
    rows, columns = [items[each].evidence for each in derivation.operands], {item.column for item in items}
    others = (
        tuple(at for at, item in enumerate(items) if item.evidence in rows and item.column == each) for each in columns
    )
    return list(
        dict.fromkeys([derivation, *(derivation._replace(operands=each) for each in others if len(each) == len(rows))])
    )
