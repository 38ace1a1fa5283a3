"""The value, unit, period and citation of a typed figure. A number that could mean two things is rejected."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from filingloop.answering.ask import Expected
from filingloop.answering.evidence import Candidate
from filingloop.answering.findings import Finding
from filingloop.answering.label_context import LabelContext
from filingloop.answering.marked import is_decrease, of_cell, uncited
from filingloop.answering.marked_span import build_scale_error
from filingloop.answering.places import cell_at
from filingloop.answering.typed_derivation import Derivation, find_derivation, get_scales
from filingloop.answering.typed_search import is_copy, locate_figure, read_printed_number
from filingloop.documents.numbers import DOLLAR, PERCENT, Figure
from filingloop.documents.text import fold
from filingloop.schemas.label import InvalidLabel

_UNSCALED_SUBJECT = re.compile(r"\b(?:ratio|turnover|multiple|coverage|times|days|age|life)\b|比率|周转|倍数|天数")
_MAX_UNSCALED = 1_000  # of a ratio or a per-share amount


def resolve_figure(
    context: LabelContext, text: str, figure: Figure, marks: Sequence[Finding], guess: Finding | None
) -> Finding:
    """`figure` is parsed from `text`. `guess` is the prefilled mark, which counts only if `figure` agrees with it."""
    document = context.document
    operands = [mark for mark in marks if mark.value is not None]
    with_guess = [guess, *operands] if guess and guess.value is not None else operands
    is_bare_percent = context.expects_percent and not figure.unit and figure.scale is None
    if source := next((operand for operand in with_guess if is_copy(document, figure, operand)), None):
        return _cite_source(context, text, figure, source)
    source = None if marks else locate_figure(context, text, figure)
    if source and (source.unit == PERCENT or not (is_bare_percent and context.ask.change)):
        return _cite_source(context, text, figure, source)
    if is_bare_percent:
        figure = figure._replace(unit=PERCENT)
    operand_lists = [operands, with_guess] if marks else _find_row_operands(context, guess)
    derivation = next(filter(None, (find_derivation(document, figure, operands) for operands in operand_lists)), None)
    if derivation:
        _check_direction(context, text, derivation)
        operands = list(derivation.operands)
    elif is_bare_percent and figure.number and not 1 <= abs(figure.number) <= 100:
        raise InvalidLabel(f"{text!r} may not be a percentage; give it with a % sign, or with its unit")
    elif _is_scale_ambiguous(context, figure, operands):
        raise build_scale_error(text)
    has_operands_unit = derivation.is_sum if derivation else bool(figure.scale) or context.ask.is_per_share
    unit = resolve_unit(context, figure) or (context.infer_unit(operands) if has_operands_unit else "")
    if derivation and derivation.is_sum and operands[0].unit == PERCENT:
        unit = PERCENT
    cited = next(iter([*operands, *marks]), uncited(text))
    value = derivation.value if derivation else figure.value
    return replace(cited, text=text, value=value, unit=unit, period=context.infer_period(operands), note="")


def resolve_unit(context: LabelContext, figure: Figure) -> str:
    unit = context.document.dollar if figure.unit == DOLLAR else figure.unit
    is_per_share = unit.isupper() and context.ask.is_per_share and not (figure.scale and figure.scale > 0)
    return f"{unit}/share" if is_per_share else unit


def _cite_source(context: LabelContext, text: str, figure: Figure, source: Finding) -> Finding:
    """A figure that is copied as printed gets the scale and the sign that the filing means by it."""
    assert source.value is not None
    note = source.note if figure.scale is None else ""  # a stated value does not depend on the cell's notation
    printed = read_printed_number(context.document, source)
    is_exact = figure.scale is None or abs(figure.value) == abs(source.value)
    value = (source.value if is_exact else figure.value).copy_sign(figure.number)
    if is_exact and not text.startswith("+") and (value == source.value or figure.number == printed):
        return replace(source, unit=source.unit or resolve_unit(context, figure), note=note)
    if source.value < 0 < value and not text.startswith("+"):
        raise InvalidLabel(f"the filing has {source.text}, which is negative; give {text!r} with a - or a + sign")
    return replace(source, text=text, value=value, note=note)


def _find_row_operands(context: LabelContext, guess: Finding | None) -> Iterator[list[Finding]]:
    """For a computed value with no marks: the requested cell of a subject's row, paired with each other cell of it."""
    if not context.ask.change:
        return
    document = context.document
    guessed = cell_at(document, guess.place) if guess else None
    for candidate in filter(None, [guessed, *context.subject_cells]):
        if context.is_requested(candidate.cell.period):
            others = (candidate._replace(cell=cell) for cell in candidate.row.cells if cell is not candidate.cell)
            for other in others:
                yield [of_cell(document, context.ask, candidate), of_cell(document, context.ask, other)]


def _check_direction(context: LabelContext, text: str, derivation: Derivation) -> None:
    """A change is the later figure minus the earlier, and reviewers often type its size alone."""
    dated = sorted((operand.period.end, operand.value or 0) for operand in derivation.operands if operand.period)
    has_decreased = len(dated) == 2 and dated[0][0] < dated[1][0] and dated[1][1] < dated[0][1]
    is_unsigned = derivation.value > 0 and not text.startswith("+") and not is_decrease(context.ask.question, "")
    if context.ask.change and has_decreased and is_unsigned:
        raise InvalidLabel(f"the figure decreased, so its change is negative; give {text!r} with a - or a + sign")


def _is_scale_ambiguous(context: LabelContext, figure: Figure, operands: Sequence[Finding]) -> bool:
    """Whether a number with no scale word could be in full or, like the filing's tables, in thousands or millions."""
    ask, document = context.ask, context.document
    if figure.scale is not None or figure.unit == PERCENT or not figure.number:
        return False
    if ask.expected is Expected.COUNT and "share" not in ask.terms and not operands:
        return False
    is_unscaled = ask.is_per_share or (not figure.unit and _UNSCALED_SUBJECT.search(fold(ask.question)))
    if is_unscaled and abs(figure.number) < _MAX_UNSCALED:
        return False
    cells = [Candidate(table, row, cell) for table in document.tables for row in table.rows for cell in row.cells]
    references = _filter_amounts(operands) or _filter_amounts(_as_findings(context, context.subject_cells))
    copies = [finding for finding in _as_findings(context, cells) if is_copy(document, figure, finding)]
    references = (references or _filter_amounts(_as_findings(context, cells))) + ([] if operands else copies)
    # A number in full is far above the printed ones, and no less than their scale.
    return any(
        abs(figure.number) < max(10 * abs(finding.value or Decimal(0)) / scale, scale)
        for finding in references
        for scale in get_scales(document, [finding]) - {1}
    )


def _as_findings(context: LabelContext, candidates: Sequence[Candidate]) -> list[Finding]:
    """Without `of_cell`'s sign rules, which are slow for a whole filing."""
    return [Finding(context.document.slice(cell), 1, cell, "", cell.value, cell.unit) for _, _, cell in candidates]


def _filter_amounts(findings: Sequence[Finding]) -> list[Finding]:
    """Percentages and per-share amounts never have a table's scale, so they are no evidence of it."""
    return [finding for finding in findings if finding.unit != PERCENT and not finding.unit.endswith("/share")]
