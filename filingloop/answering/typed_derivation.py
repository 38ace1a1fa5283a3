"""Checks whether a typed figure is the result of arithmetic on figures of the filing, which gives it their scale."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import permutations, product
from typing import NamedTuple

from filingloop.answering.findings import Finding
from filingloop.answering.typed_search import read_printed_number
from filingloop.documents.numbers import PERCENT, Figure
from filingloop.schemas.document import Document

_MAX_OPERANDS = 8
_SUM_TOLERANCE, _QUOTIENT_TOLERANCE = Decimal("0.01"), Decimal("0.05")  # relative; reviewers round their results


class Derivation(NamedTuple):
    value: Decimal  # the typed figure in full, with its typed sign
    is_sum: bool  # a sum, difference or mean has its operands' unit, and a quotient does not
    operands: Sequence[Finding]


def find_derivation(document: Document, figure: Figure, operands: Sequence[Finding]) -> Derivation | None:
    """None unless `figure` is a sum, difference, mean, ratio or percentage of at least two of `operands`."""
    values = [operand.value for operand in operands[:_MAX_OPERANDS] if operand.value is not None]
    if len(values) < 2:
        return None
    if figure.unit != PERCENT or all(operand.unit == PERCENT for operand in operands):
        scales = [Decimal(1), *get_scales(document, operands)]
        if figure.scale is not None:
            scales = [Decimal(10) ** figure.scale]
        for scale, result in product(scales, _compute_sums(values)):
            if _is_rounded(figure.number, result / scale, _SUM_TOLERANCE):
                return Derivation(Decimal(f"{(figure.number * scale).normalize():f}"), True, operands)
    quotients = _compute_quotients(values, is_percent=figure.unit == PERCENT)
    if not figure.scale and any(_is_rounded(figure.number, result, _QUOTIENT_TOLERANCE) for result in quotients):
        return Derivation(figure.value, False, operands)
    return None


def get_scales(document: Document, findings: Sequence[Finding]) -> set[Decimal]:
    """The factors from printed number to value: 1,000 for a cell under "in thousands"."""
    numbers = ((finding.value, read_printed_number(document, finding)) for finding in findings)
    return {abs(value / number) for value, number in numbers if value and number}


def _compute_sums(values: Sequence[Decimal]) -> Iterator[Decimal]:
    yield from (first - second for first, second in permutations(values, 2))
    for signs in product((1, -1), repeat=len(values) - 1):
        yield values[0] + sum(sign * value for sign, value in zip(signs, values[1:], strict=True))
    yield sum(values, Decimal(0)) / len(values)


def _compute_quotients(values: Sequence[Decimal], *, is_percent: bool) -> Iterator[Decimal]:
    for first, second in permutations(values, 2):
        if second and is_percent:
            yield from (100 * first / second, 100 * (first - second) / second)
        elif second:
            yield first / second


def _is_rounded(number: Decimal, result: Decimal, relative_tolerance: Decimal) -> bool:
    last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent))
    return abs(abs(number) - abs(result)) <= min(last_digit, abs(result) * relative_tolerance)
