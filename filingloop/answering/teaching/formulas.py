"""Learns the arithmetic behind a question from labels that give only its value."""

from collections import Counter, defaultdict

from filingloop.answering.evidence import is_statement
from filingloop.answering.figures import row_name
from filingloop.answering.reasoning import derivations
from filingloop.answering.reasoning.items import Item
from filingloop.answering.teaching.cases import Case, Cases
from filingloop.answering.teaching.table import hinted, stated_figure, tables_of
from filingloop.answering.timing import place
from filingloop.models.table.forms import FORMS
from filingloop.schemas.lessons import Lesson

Pattern = tuple[str, tuple[tuple[str, int], ...]]  # a form, and each operand's row and years back

_LEAST_FILINGS = 3  # in two, some pair of rows gives a rounded value by chance
_LEAST_SHARE = 0.6
_MOST_CELLS = 400


def lessons(cases: Cases) -> dict[object, Lesson]:
    """By topic. Many derivations give one filing's value, and only the right one gives every filing's."""
    filings: dict[object, set[str]] = defaultdict(set)
    for case in cases():
        filings[case.topic] |= {case.label.content} if stated_figure(case) else set()
    fitting: dict[object, dict[Pattern, set[str]]] = defaultdict(lambda: defaultdict(set))
    questions = {}
    for case in cases():
        for pattern in _patterns(case) if len(filings[case.topic]) >= _LEAST_FILINGS else ():
            fitting[case.topic][pattern].add(case.label.content)
            questions[case.topic] = case.label.question
    found = {}
    for topic, patterns in fitting.items():
        counts = Counter({pattern: len(each) for pattern, each in patterns.items()})
        form, operands = best = min(counts, key=lambda each: (-counts[each], len(each[1]), each))
        if counts[best] >= max(_LEAST_FILINGS, _LEAST_SHARE * len(filings[topic])):
            found[topic] = Lesson(question=questions[topic], form=form, operands=operands)
    return found


def _patterns(case: Case) -> set[Pattern]:
    figure, wanted = stated_figure(case), place(case.ask.when, case.filing.calendar)
    if not figure or not wanted or (case.cells and not case.label.typed):
        return set()
    tables = [*tables_of(case), *(each for each in case.filing.document.tables if is_statement(each.title))]
    backs: dict[int, int] = {}
    items: list[Item] = []
    for item in case.filing.excerpts.cells(tables):
        back = next((years for years in range(3) if wanted.likeliest().moved(-12 * years).fits(item.period)), None)
        if back is not None and item.label and len(items) < _MOST_CELLS:
            backs[len(items)] = back
            items.append(item)
    if not items or any(abs(item.value or 0) == abs(figure.value) for item in items):
        return set()  # it is printed, and so for the ranker to learn
    lines = [*derivations.lines_of(items, range(len(items))), tuple(hinted(case, items)[:7])]
    patterns = set()
    for form, operands, *_ in derivations.computing(items, lines, figure, any_pair=True):
        named = [(row_name(cell.row), backs[at]) for at in operands if (cell := items[at].cell)]
        start = FORMS[form].ordered_from
        patterns.add((form, tuple(named if start is None else named[:start] + sorted(named[start:]))))
    return patterns
