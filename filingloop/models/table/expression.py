"""Arithmetic as a tree. A leaf is the index of an operand, or a constant written as text."""

import operator
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

Expression = int | str | tuple[str, "Expression", "Expression"]

_OPERATORS: dict[str, tuple[Callable[[Any, Any], Any], int]] = {
    "+": (operator.add, 1),
    "-": (operator.sub, 1),
    "*": (operator.mul, 2),
    "/": (operator.truediv, 2),
    "**": (operator.pow, 3),
}


def total(terms: Sequence[Expression]) -> Expression:
    return terms[0] if len(terms) == 1 else ("+", total(terms[:-1]), terms[-1])


def mean(terms: Sequence[Expression]) -> Expression:
    return "/", total(terms), str(len(terms))


def percent(expression: Expression) -> Expression:
    return "*", expression, "100"


def growth(later: Expression, earlier: Expression) -> Expression:
    return percent(("/", ("-", later, earlier), earlier))


def leaves(expression: Expression) -> Iterator[int]:
    """Its operands, from left to right."""
    if isinstance(expression, tuple):
        yield from leaves(expression[1])
        yield from leaves(expression[2])
    elif isinstance(expression, int):
        yield expression


def renumbered(expression: Expression, new: Callable[[int], Expression]) -> Expression:
    if isinstance(expression, tuple):
        return expression[0], renumbered(expression[1], new), renumbered(expression[2], new)
    return new(expression) if isinstance(expression, int) else expression


def evaluate(expression: Expression, values: Sequence[Any], number: Callable[[str], Any] = Decimal) -> Any:
    """On decimals, or with `float` on arrays. A growth is against the size of its base, so a smaller loss is a rise."""
    if not isinstance(expression, tuple):
        return values[expression] if isinstance(expression, int) else number(expression)
    left, right = (evaluate(each, values, number) for each in expression[1:])
    return _OPERATORS[expression[0]][0](left, abs(right) if _is_growth(expression) else right)


def written(expression: Expression, names: Sequence[str], values: Sequence[Decimal]) -> str:
    """As Python, which gives the same value as `evaluate`."""
    if not isinstance(expression, tuple):
        return names[expression] if isinstance(expression, int) else expression
    sign, left, right = expression
    first, second = written(left, names, values), written(right, names, values)
    if _rank(left) < _rank(expression):
        first = f"({first})"
    if _is_growth(expression) and evaluate(right, values) < 0:
        second = f"abs({second})"
    elif _rank(right) <= _rank(expression):
        second = f"({second})"
    return f"{first} {sign} {second}"


def _is_growth(expression: tuple[str, Expression, Expression]) -> bool:
    sign, left, right = expression
    return sign == "/" and isinstance(left, tuple) and left[0] == "-" and left[2] == right


def _rank(expression: Expression) -> int:
    return _OPERATORS[expression[0]][1] if isinstance(expression, tuple) else 4
