"""What a ranker learns: from passages that were judged, and from answers, whose rows and windows are relevant."""

from collections import Counter, defaultdict
from itertools import groupby, islice

from msgspec.structs import replace

from filingloop.answering import figures, prose
from filingloop.answering.ask import Ask
from filingloop.answering.evidence import Candidate
from filingloop.answering.filing import Filing
from filingloop.answering.rewording import wordings
from filingloop.answering.teaching.cases import Case, Cases
from filingloop.answering.timing import place
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training.examples import Example, ranking_example
from filingloop.schemas.label import Verdict
from filingloop.schemas.lessons import Lesson
from filingloop.schemas.model import Task

_RIVAL_ROWS = 7
_RIVAL_WINDOWS = 3
_SEARCHED = 50  # hard negatives come from this many of BM25's best
_MOST_NAMES = 3


def lessons(cases: Cases, tokenizer: Tokenizer) -> dict[object, Lesson]:
    """By topic. A row that reviewers chose in two filings, and nearly wherever it stood, becomes a name for it."""
    found: dict[object, Lesson] = {}
    chosen: dict[object, Counter[str]] = defaultdict(Counter)
    for case in cases():
        if case.places or any(passage.relevant for passage in case.label.passages):
            found.setdefault(case.topic, Lesson(question=case.label.question))
        # An operand of a ratio is not its answer.
        if case.cells and (case.ask.change or not case.label.typed):
            chosen[case.topic][figures.row_name(case.cells[0].row)] += 1
    refused: dict[object, Counter[str]] = defaultdict(Counter)
    for case in cases() if chosen else ():
        if case.topic in chosen and (case.cells or case.label.verdict is Verdict.NOT_IN_FILING):
            rows = [row for table in case.filing.document.tables for row in table.rows]
            likely = {figures.row_name(each.row) for each in _rows(case.filing, case.ask)}
            taken = {abs(each.cell.value) for each in case.cells}
            same = {figures.row_name(row) for row in rows if any(abs(cell.value) in taken for cell in row.cells)}
            refused[case.topic].update((likely | chosen[case.topic].keys() & map(figures.row_name, rows)) - same)
    for topic, times in chosen.items():
        names = [name for name, count in times.most_common() if name and count >= max(2, 9 * refused[topic][name])]
        passed = [name for name, count in refused[topic].items() if count > 1 and name not in times]
        found[topic] = replace(found[topic], rows=tuple(names[:_MOST_NAMES]), passed_over=tuple(sorted(passed)))
    return found


def examples(case: Case, lesson: Lesson | None, tokenizer: Tokenizer, counts: Counter[str]) -> list[Example]:
    filing, ask, label = case.filing, case.ask, case.label
    if label.task is Task.RANK:
        return _judged(case, tokenizer)
    found = []
    if case.cells or label.verdict is not Verdict.GIVEN:
        right = [figures.row_passage(cell) for cell in case.cells]
        values = {abs(cell.cell.value) for cell in case.cells}
        rows = _rows(filing, ask)
        also_right = {*right, *(figures.row_passage(each) for each in rows if abs(each.cell.value) in values)}
        rivals = dict.fromkeys(figures.row_passage(each) for each in rows if case.rules_out(each.row))
        others = [text for text in rivals if text not in also_right][:_RIVAL_ROWS]
        found += _grouped(tokenizer, ask.subject, right[:1], others)
    if case.spans or (label.verdict is not Verdict.GIVEN and not found):
        document, hits = filing.document, list(islice(filing.search.prose(ask.subject), _SEARCHED))
        holding = [
            document.slice(window)
            for window in (*hits, *filing.search.windows)
            if any(window.start <= span.start < window.end for span in case.spans)
        ]
        others = [document.slice(window) for window in hits if case.rules_out(window)][:_RIVAL_WINDOWS]
        found += _grouped(tokenizer, prose.reworded(ask, place(ask.when, filing.calendar)), holding[:1], others)
    return found


def _judged(case: Case, tokenizer: Tokenizer) -> list[Example]:
    found = []
    for is_row, group in groupby(sorted(case.label.passages, key=lambda each: each.is_row), lambda each: each.is_row):
        passages = list(group)
        right = [each.text for each in passages if each.relevant]
        others = [each.text for each in passages if not each.relevant and each.text not in right]
        found += _grouped(tokenizer, case.ask.subject if is_row else case.ask.question, right, others[:_RIVAL_ROWS])
    return found


def unlabelled(filing: Filing, ask: Ask, lesson: Lesson | None, tokenizer: Tokenizer) -> list[Example]:
    if len(rows := list(dict.fromkeys(map(figures.row_passage, _rows(filing, ask))))) > 1:
        return _grouped(tokenizer, ask.subject, [], rows[: _RIVAL_ROWS + 1])
    windows = [filing.document.slice(each) for each in islice(filing.search.prose(ask.subject), _RIVAL_WINDOWS + 1)]
    return _grouped(tokenizer, ask.question, [], windows) if len(windows) > 1 else []


def _rows(filing: Filing, ask: Ask) -> list[Candidate]:
    """Those that the ranker is given."""
    if not (ask.may_be_figure and ask.terms and filing.document.tables):
        return []
    return figures.shortlist(filing.search, filing.judge, ask, place(ask.when, filing.calendar)).candidates


def _grouped(tokenizer: Tokenizer, question: str, right: list[str], others: list[str]) -> list[Example]:
    leading: list[str | None] = [*right] if right else [None] * bool(others)
    return [ranking_example(tokenizer, wordings(question), relevant, others) for relevant in leading]
