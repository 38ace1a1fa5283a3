"""A person's answer as a row of the sheet, with the value, unit and period that the filing gives it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from msgspec import structs

from filingloop.answering.findings import Finding, in_full
from filingloop.answering.label_context import LabelContext
from filingloop.answering.marked import CONTEXT, in_words, marked_at, uncited
from filingloop.answering.marked_span import read_figures, read_span
from filingloop.answering.places import cell_at, is_overlapping, marked_places
from filingloop.answering.prefill import (
    check_guess_is_replaced,
    check_operand_marks,
    keep_guess_mark,
    remove_guess_mark,
)
from filingloop.answering.typed import read_typed_answer
from filingloop.answering.typed_figure import resolve_unit
from filingloop.answering.typed_search import locate_figure
from filingloop.documents.notation import AMBIGUOUS_NUMBER
from filingloop.documents.numbers import PERCENT, Figure, read_typed
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.document import Document, Range
from filingloop.schemas.label import REVIEWED, InvalidLabel, Label, Mark, Passage, Verdict
from filingloop.schemas.model import Task


def settled(document: Document | None, label: Label) -> Label:
    """The label with its row of the sheet. Raises InvalidLabel rather than guess at a number.

    It may come with a row: the model's, which a person accepted, or one that states a value, a unit or a period.
    """
    if label.task is not Task.READ or label.verdict is Verdict.NOT_IN_PASSAGES:
        return label
    stated = label.row
    if label.verdict is Verdict.NOT_IN_FILING:
        row = Answer(status=Status.NO_ANSWER)
    elif stated and stated.evidence:
        check_operand_marks(label, stated)
        row = _accept_guess(document, label, stated)
    elif document is None:
        # Without the filing, the scale of a figure is not known.
        label = remove_guess_mark(label)
        said = label.typed or "; ".join(dict.fromkeys(label.marked)) or f"{stated and stated.value:,f}"
        row = structs.replace(stated or Answer(status=Status.ANSWERED), answer=said)
    elif stated and stated.value is not None:
        row = _apply_stated_value(LabelContext(document, label), label, stated, stated.value)
    else:
        label, finding = _read_answer(LabelContext(document, label), label)
        _check_unambiguous(finding)
        row = in_full(document, finding)
        if stated and row.value is not None:
            row = structs.replace(row, unit=stated.unit or row.unit, period=stated.period or row.period)
    label = structs.replace(label, guess=None, row=structs.replace(row, confidence=1.0, source=REVIEWED, note=""))
    return _with_own_passage(document, label, row) if document and not label.marked else label


def _with_own_passage(document: Document, label: Label, row: Answer) -> Label:
    """An answer that was typed, and stands in the filing, is as good as marked."""
    if row.start is None or row.end is None:
        return label
    start, is_quoted = max(row.start - CONTEXT, 0), document.text[row.start : row.end] == row.answer
    own = Passage(document.text[start : row.end + CONTEXT], start, (Mark(row.start - start, row.end - start),))
    return structs.replace(label, passages=(own,), typed="" if is_quoted else row.answer)


def _accept_guess(document: Document | None, label: Label, guess: Answer) -> Answer:
    """An `uncertain` guess failed a check, or is a `candidate` with no value, so its figure is read again."""
    text = guess.answer or guess.candidate
    row = structs.replace(guess, status=Status.ANSWERED, answer=text, candidate="")
    if document is None:
        return row
    spans = marked_places(document, label)
    if len(spans) == 1 and marked_places(document, keep_guess_mark(structs.replace(label, guess=guess))):
        # The offsets have moved if the filing was parsed again since the task was made.
        row = structs.replace(row, start=spans[0].start, end=spans[0].end, page=document.page_at(spans[0].start))
    if guess.status is Status.ANSWERED or (guess.formula and guess.answer):
        return row
    context = LabelContext(document, label)
    if not spans and guess.start is not None and guess.end and document.text[guess.start : guess.end] == text:
        spans = [Range(guess.start, guess.end)]
    if guess.formula:
        return _restore_computed_value(context, row, spans)
    if spans:
        finding = read_span(context, spans[0])
        _check_unambiguous(finding)
        return row if finding.value is None or "; " in text else in_full(document, finding)
    return in_full(document, read_typed_answer(context, text, [], None))


def _check_unambiguous(finding: Finding) -> None:
    """`finding.note` is the ambiguity of its cell, whose value may be a thousand times off."""
    if finding.note == AMBIGUOUS_NUMBER and finding.value is not None:
        raise InvalidLabel(f'{finding.note}; type {finding.text!r} in full with its unit, as in "1234 EUR"')


def _restore_computed_value(context: LabelContext, row: Answer, operand_spans: Sequence[Range]) -> Answer:
    """For a task that holds only a formula's `candidate`, which is its value in full."""
    figure = read_typed(row.answer)
    if figure is None or row.formula.startswith(("[", "max(", "min(")):
        return row  # a list, or the result of a comparison
    operands = [marked_at(context.document, context.ask, span) for span in operand_spans]
    is_quotient = bool(re.search(r"/ [(a-z]", row.formula.partition("; ")[0])) and not context.ask.is_per_share
    unit = resolve_unit(context, figure)
    if not unit and not is_quotient:
        unit = resolve_unit(context, figure._replace(unit=context.infer_unit(operands)))
    return structs.replace(row, value=figure.value, unit=unit, period=str(context.infer_period(operands) or ""))


def _apply_stated_value(context: LabelContext, label: Label, stated: Answer, value: Decimal) -> Answer:
    """A stated value is in full. It is cited only where the filing has just that figure."""
    document, text = context.document, f"{value:,f}"
    marks = [marked_at(document, context.ask, span) for span in marked_places(document, label)]
    sources = [*marks, *filter(None, [locate_figure(context, text, Figure(value, "", 0))])]
    if source := next((each for each in sources if each.value is not None and abs(each.value) == abs(value)), None):
        row = in_full(document, replace(source, value=value, unit=stated.unit or source.unit))
        return structs.replace(row, period=stated.period or row.period)
    guess = label.guess or Answer(status=Status.UNCERTAIN)
    if label.guess and not label.typed:
        _check_value_is_in_full(context, value, guess)
    cited = replace(marks[0] if marks else uncited(""), text=label.typed or "; ".join(label.marked) or text)
    unit = stated.unit or guess.unit or _infer_value_unit(context, value)
    period = stated.period or guess.period or str(context.infer_period(marks) or "")
    return structs.replace(in_full(document, cited), value=value, unit=unit, period=period)


def _infer_value_unit(context: LabelContext, value: Decimal) -> str:
    if context.expects_percent:
        return PERCENT if abs(value) <= 100 else ""
    return "" if context.is_computed and not context.ask.change else context.infer_unit([])


def _check_value_is_in_full(context: LabelContext, value: Decimal, guess: Answer) -> None:
    """Rejects a number that was copied as printed into a sheet's `value`, unless it corrects the guess's own scale."""
    source = locate_figure(context, f"{value:,f}", Figure(value, "", None))
    if source and source.value and abs(source.value) != abs(value) and source.text != (guess.answer or guess.candidate):
        raise InvalidLabel(
            f"the value {value:,f} is printed in the filing for {source.value:,f}; give `value` in full,"
            " or put the printed figure in `answer`"
        )


def _read_answer(context: LabelContext, label: Label) -> tuple[Label, Finding]:
    """Also returns `label` without the prefilled mark, unless the answer is cited to it."""
    document = context.document
    corrected = remove_guess_mark(label)
    spans = _drop_overlapping(marked_places(document, corrected))
    guess_spans = marked_places(document, keep_guess_mark(label))
    guess = marked_at(document, context.ask, guess_spans[0]) if guess_spans else None
    if corrected.typed or not spans:
        typed = corrected.typed or "; ".join(dict.fromkeys(corrected.marked))
        marks = [finding for span in spans for finding in _read_operands(context, span)]
        finding = read_typed_answer(context, typed, marks, guess)
        if spans and not any(is_overlapping(finding.place, span) for span in [*spans, *guess_spans]):
            corrected = structs.replace(corrected, passages=())
        return label if guess and spans and finding.place == guess.place else corrected, finding
    marks = [_read_mark(context, label, span) for span in spans]
    if guess:
        check_guess_is_replaced(context, guess, marks)
    return corrected, _combine_marks(context, label, marks)


def _read_operands(context: LabelContext, span: Range) -> list[Finding]:
    """One drag may cover several operands."""
    finding = marked_at(context.document, context.ask, span)
    figures = read_figures(context, span) if context.ask.may_be_figure else []
    return figures if len(figures) > 1 or (figures and finding.value is None) else [finding]


def _read_mark(context: LabelContext, label: Label, span: Range) -> Finding:
    try:
        return read_span(context, span)
    except InvalidLabel:
        if not label.is_from_file:
            raise
        return in_words(marked_at(context.document, context.ask, span))  # a data set's span still trains the reader


def _combine_marks(context: LabelContext, label: Label, marks: Sequence[Finding]) -> Finding:
    ask, first = context.ask, marks[0]
    if ask.change and len(marks) == 1 and first.period and cell_at(context.document, first.place):
        raise InvalidLabel("it asks for a change, and one period's figure is marked; type the change")
    if len(values := {mark.value for mark in marks}) == 1 and None not in values:
        return first
    if None not in values and not ask.when.is_several and not label.is_from_file:
        raise InvalidLabel("several figures are marked; leave one, or type the value that is worked out from them")
    texts = dict.fromkeys(mark.text for mark in marks)
    return first if len(texts) == 1 else replace(in_words(first), text="; ".join(texts))


def _drop_overlapping(spans: Sequence[Range]) -> list[Range]:
    """Of marks that overlap, as several people's do in SQuAD, keeps the first."""
    kept: list[Range] = []
    for span in spans:
        if not any(is_overlapping(span, other) for other in kept):
            kept.append(span)
    return kept
