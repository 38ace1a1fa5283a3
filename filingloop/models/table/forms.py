"""The shapes that an answer can take, and an answer as a shape with its operands."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from filingloop.models.table.expression import Expression, growth, mean, percent, total


class Head(IntEnum):
    NONE = 0
    SPAN = 1
    SPANS = 2
    COUNT = 3
    ARITHMETIC = 4


class Facet(IntEnum):
    """What is quoted of an item. "In which year was it highest?" is answered by a cell, and quotes its year."""

    ITSELF = 0
    YEAR = 1
    HEADING = 2
    LABEL = 3
    CAPTION = 4


class Form(NamedTuple):
    head: Head
    least: int  # operands
    most: int
    facet: Facet = Facet.ITSELF
    build: Callable[[Sequence[int]], Expression] | None = None
    ordered_from: int | None = None  # the operands from this one on are a set, and stand in the filing's order


MOST_OPERANDS = 12


def _fixed(operands: int, build: Callable[..., Expression], ordered_from: int | None = None) -> Form:
    return Form(Head.ARITHMETIC, operands, operands, build=lambda each: build(*each), ordered_from=ordered_from)


def _of_part(items: Sequence[int]) -> Expression:
    return "/", total(items[1:]), items[0]


FORMS = {
    "none": Form(Head.NONE, 0, 0),
    **{f"span of {facet.name.lower()}": Form(Head.SPAN, 1, 1, facet) for facet in Facet},
    **{f"spans of {facet.name.lower()}": Form(Head.SPANS, 2, MOST_OPERANDS, facet, ordered_from=0) for facet in Facet},
    "count": Form(Head.COUNT, 1, MOST_OPERANDS, ordered_from=0),
    "difference": _fixed(2, lambda a, b: ("-", a, b)),
    "growth": _fixed(2, growth),
    "ratio": _fixed(2, lambda a, b: ("/", a, b)),
    "share": _fixed(2, lambda a, b: percent(("/", a, b))),
    "product": _fixed(2, lambda a, b: ("*", a, b), ordered_from=0),
    "sum": Form(Head.ARITHMETIC, 2, MOST_OPERANDS, build=total, ordered_from=0),
    "mean": Form(Head.ARITHMETIC, 2, MOST_OPERANDS, build=mean, ordered_from=0),
    "ratio of parts": Form(Head.ARITHMETIC, 3, 5, build=_of_part, ordered_from=1),
    "share of parts": Form(Head.ARITHMETIC, 3, 5, build=lambda each: percent(_of_part(each)), ordered_from=1),
    "change of ratio": _fixed(4, lambda a, b, c, d: ("-", ("/", a, b), ("/", c, d))),
    "change of share": _fixed(4, lambda a, b, c, d: percent(("-", ("/", a, b), ("/", c, d)))),
    "change of mean": _fixed(4, lambda a, b, c, d: ("-", mean([a, b]), mean([c, d]))),
    "change of sum": _fixed(4, lambda a, b, c, d: ("-", total([a, b]), total([c, d]))),
}
TREE = "tree"  # the form of an expression that was decoded symbol by symbol
SCALES = (0, 3, 6, 9)


class Derivation(NamedTuple):
    form: str
    operands: tuple[int, ...] = ()  # items of the excerpt
    tree: Expression | None = None
    scale: int | None = None  # of figures whose table states none, where a label shows it

    @property
    def head(self) -> Head:
        return Head.ARITHMETIC if self.form == TREE else FORMS[self.form].head

    @property
    def expression(self) -> Expression | None:
        build = None if self.form == TREE else FORMS[self.form].build
        return build(self.operands) if build else self.tree
