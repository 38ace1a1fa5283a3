"""An answer that is worked out from several places, in decimal arithmetic, with a formula that cites each."""

import re
from collections.abc import Sequence
from decimal import Decimal
from string import ascii_lowercase
from typing import NamedTuple

from filingloop.answering.findings import Finding
from filingloop.documents.numbers import PERCENT, SHARES
from filingloop.models.table.expression import Expression, evaluate, leaves, written
from filingloop.schemas.document import Document, Period, Range

MOST_OPERANDS = len(ascii_lowercase)
_PLACES = 4
_POINTS, _BASIS_POINTS = "percentage points", "basis points"
_CITATION = re.compile(r"[a-z] = .*, characters (?P<start>\d+)-(?P<end>\d+)\)")


class Operand(NamedTuple):
    value: Decimal | None  # None for words
    unit: str
    period: Period | None
    place: Range
    evidence: Range


def computed(document: Document, expression: Expression, operands: Sequence[Operand]) -> Finding | None:
    """None where it divides by zero. It is doubted where it adds unlike things, such as shares and dollars."""
    values = [each.value or Decimal(0) for each in operands]
    try:
        value = evaluate(expression, values)
        value = Decimal(f"{round(value, _PLACES).normalize():f}") + 0  # never minus zero
    except ArithmeticError:
        return None
    unit = _unit(expression, operands)
    if unit in (_POINTS, _BASIS_POINTS):
        text, unit = f"{value:,f} {unit}", PERCENT if unit == _POINTS else ""
    else:
        text = f"{value:,.2f}%" if unit == PERCENT else f"{value:,f}"
    periods = [operands[each].period for each in leaves(expression)]
    latest = max(filter(None, periods), key=lambda each: (each.end, each.months), default=None)
    cited = _cited(document, written(expression, ascii_lowercase, values), operands)
    return Finding(text, 0, *cited[:2], value, unit or "", latest, cited[2], is_doubted=unit is None)


def compared(
    document: Document,
    pattern: str,
    expressions: Sequence[Expression],
    operands: Sequence[Operand],
    text: str,
    between: str = ", ",
) -> Finding:
    """An answer in words. `pattern` is its formula, with a gap for the expressions."""
    values = [each.value or Decimal(0) for each in operands]
    formula = pattern.format(between.join(written(each, ascii_lowercase, values) for each in expressions))
    place, evidence, formula = _cited(document, formula, operands)
    units = {_unit(each, operands) for each in expressions} - {""}
    return Finding(text, 0, place, evidence, formula=formula, is_doubted=len(units) > 1 and "[" not in pattern)


def _cited(document: Document, expression: str, operands: Sequence[Operand]) -> tuple[Range, str, str]:
    def citation(name: str, operand: Operand) -> str:
        (value, _, period, place, _), said = operand, repr(document.slice(operand.place).replace(";", ","))
        where = f"page {document.page_at(place.start)}, characters {place.start}-{place.end}"
        return f"{name} = {said if value is None else f'{value:f}'} ({f'{period}, ' if period else ''}{where})"

    evidence = "\n".join(dict.fromkeys(document.slice(each.evidence) for each in operands))
    return operands[0].place, evidence, "; ".join([expression, *map(citation, ascii_lowercase, operands, strict=False)])


def cited_places(formula: str) -> list[tuple[str, Range]]:
    """Each operand of a formula as it is written there, and where it stands."""
    found = filter(None, map(_CITATION.fullmatch, formula.split("; ")))
    return [(each[0], Range(int(each["start"]), int(each["end"]))) for each in found]


def _unit(expression: Expression, operands: Sequence[Operand]) -> str | None:
    """None where it has no meaning."""
    if not isinstance(expression, tuple):
        return operands[expression].unit if isinstance(expression, int) else ""
    sign, left, right = expression[0], _unit(expression[1], operands), _unit(expression[2], operands)
    if left is None or right is None:
        return None
    if sign in "+-":
        has_constant = any(isinstance(each, str) for each in expression[1:])
        if left != right and ((left and right) or has_constant) and not {left, right} <= {PERCENT, _POINTS, ""}:
            return None
        return _POINTS if sign == "-" and left == right == PERCENT else left or right
    if sign == "*" and expression[2] == "100" and not left:
        return PERCENT
    if sign == "*" and expression[2] == "100" and left == _POINTS:
        return _BASIS_POINTS
    if sign == "*":
        both = {left, right} - {""}
        money = next((each.removesuffix("/share") for each in both if each.endswith("/share")), None)
        return money if money and both != {f"{money}/share"} else left or right if len(both) < 2 else None
    if right in (PERCENT, _POINTS) and left not in (PERCENT, _POINTS, ""):
        return None
    if isinstance(expression[2], str) or (left and not right):
        return left
    return f"{left}/share" if right == SHARES and left.isupper() else ""
