"""Searches for the ways in which an excerpt's items give a label's answer."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, pairwise, permutations, product

import numpy as np

from filingloop.answering.reasoning.items import Item
from filingloop.documents.numbers import PERCENT, Figure, read_figure
from filingloop.models.metrics import exact_match, token_f1
from filingloop.models.table.expression import Expression, evaluate
from filingloop.models.table.forms import FORMS, MOST_OPERANDS, SCALES, Derivation, Facet
from filingloop.schemas.document import Document

Operands = tuple[int, ...]

_EVERY_SUBSET = 7  # items of a line; of a longer one, only runs, pairs and triples are tried
_NEARLY = 0.6  # the F1 of a span that is taken for the answer, where none is exact
_KEEP_UNITS = ("difference", "sum", "mean", "product", "change of mean", "change of sum")


def lines_of(items: Sequence[Item], through: Collection[int]) -> list[Operands]:
    """The rows, columns and sentences that hold any of these items."""
    lines: dict[object, list[int]] = defaultdict(list)
    for number, item in enumerate(items):
        lines[item.evidence.start, item.value is None].append(number)
        if item.cell:
            lines[item.evidence.start, item.unit, bool(item.year), None].append(number)
            lines[item.cell.table.start, item.column, item.heading].append(number)
    return list(dict.fromkeys(tuple(line) for line in lines.values() if not set(line).isdisjoint(through)))


def computing(items: Sequence[Item], lines: Sequence[Operands], figure: Figure, *, any_pair: bool) -> list[Derivation]:
    """Those with the fewest operands, and of those the most exact. Without `any_pair`, operands share a line."""
    values = np.array([[float(item.value or 0), float(item.printed or 0)] for item in items]).T
    lines = [own for line in lines if (own := tuple(each for each in line if items[each].value is not None))]
    numbers = sorted({each for line in lines for each in line})
    sets = sorted({each for line in lines for each in _subsets(line)})
    pairs = list(permutations(numbers, 2)) if any_pair else sorted({p for line in lines for p in permutations(line, 2)})
    parts = {(whole, *rest) for line in lines for rest in _subsets(line, 3) for whole in line if whole not in rest}
    tried: dict[int, Sequence[Operands]] = {2: pairs, 3: sorted(parts), 4: sorted(set(_rectangles(items, lines)))}
    found: list[tuple[tuple[int, bool], Derivation]] = []
    for name, form in FORMS.items():
        by_size: dict[int, list[Operands]] = defaultdict(list)
        for operands in (sets if form.ordered_from == 0 else tried[form.least]) if form.build else ():
            by_size[len(operands)] += [operands] * (len(operands) <= form.most)
        if form.ordered_from == 0 and form.build:
            by_size[2] = [pair for pair in pairs if pair[0] < pair[1]]
        for size, each in by_size.items():
            if each and form.build:
                results = _results(form.build(range(size)), values, np.array(each))
                for at, scale, is_rounded in _matches(results, figure, name in _KEEP_UNITS):
                    found.append(((size, is_rounded), Derivation(name, each[at], scale=scale)))
    # A nil adds nothing, so it would make any sum into many.
    found = [each for each in found if all(values[0, list(each[1].operands[1:])])] or found
    exact = [each for each in found if not each[0][1]] or found
    return list(dict.fromkeys(derivation for _, derivation in sorted(exact, key=lambda each: each[0])))


def _results(expression: Expression, values: np.ndarray, operands: np.ndarray) -> list[np.ndarray]:
    """In full, as printed, and without the signs, which people treat in different ways."""
    with np.errstate(all="ignore"):
        results = [evaluate(expression, each[operands.T], float) for each in (*values, abs(values[0]))]
    return [*results, np.where(values[0][operands[:, -1]] < 0, -results[0], np.nan)]


def _matches(results: list[np.ndarray], figure: Figure, keeps_unit: bool) -> Iterator[tuple[int, int | None, bool]]:
    """Each result's index, the scale that it lacks if that is plain, and whether it fits only when rounded further."""
    places = -int(figure.number.as_tuple().exponent)
    slack = [0.51 * 10 ** ((figure.scale or 0) - max(places, least)) for least in (2, 1)]
    seen: set[int] = set()
    for scale in (*SCALES, -3, -6, -9) if keeps_unit and figure.unit != PERCENT and figure.number else (0,):
        for number, result in enumerate(results):
            gap = abs(result * 10.0**scale - float(figure.value))
            for at in set(np.flatnonzero(gap <= slack[1]).tolist()) - seen:
                seen.add(at)
                yield at, scale if keeps_unit and scale >= 0 and number != 1 else None, bool(gap[at] > slack[0])


def _subsets(line: Operands, most: int = MOST_OPERANDS) -> Iterator[Operands]:
    for size in range(2, min(len(line), most) + 1):
        if len(line) <= _EVERY_SUBSET or (size <= 3 and len(line) <= 14):
            yield from combinations(line, size)
        else:
            yield from (line[at : at + size] for at in range(len(line) - size + 1))


def _rectangles(items: Sequence[Item], lines: Sequence[Operands]) -> Iterator[Operands]:
    """The same two things in two periods; or a row's three periods, with the middle one twice."""
    rows = [line for line in lines if len({items[each].evidence.start for each in line}) == 1 and 1 < len(line) < 7]
    for row in rows:
        for (a, b), (_, c) in pairwise(pairwise(row)):
            yield from ((a, b, b, c), (b, c, a, b))
    for upper, lower in permutations(rows[:10], 2):
        for one, other in (
            permutations(range(len(upper)), 2) if len(upper) == len(lower) and upper[0] not in lower else ()
        ):
            yield upper[one], lower[one], upper[other], lower[other]
            yield upper[one], upper[other], lower[one], lower[other]


def quoting(document: Document, items: Sequence[Item], answers: Sequence[str], scale: int) -> list[Derivation]:
    """Those that quote each of the answers. `scale` is the label's, for a figure quoted as printed."""
    found = []
    for facet in Facet:
        places = [item.facets.get(facet) if facet else item.place for item in items]
        texts = [document.slice(place) if place else "" for place in places]
        giving = [[at for at, text in enumerate(texts) if text and _same(text, answer)] for answer in answers]
        if len(answers) == 1:
            found += [
                Derivation(
                    f"span of {facet.name.lower()}", (at,), scale=scale if items[at].lacks_scale and not facet else None
                )
                for at in giving[0]
            ]
        elif all(giving) and len(answers) <= MOST_OPERANDS:
            lines = lines_of(items, giving[0])
            choices = [[[at for at in each if at in line][:2] for each in giving] for line in lines]
            sets = [each for choice in choices for each in product(*choice)] or [tuple(each[0] for each in giving)]
            sets = [tuple(sorted(each)) for each in sets if len(set(each)) == len(each)]
            found += [Derivation(f"spans of {facet.name.lower()}", each) for each in dict.fromkeys(sets)]
    if found:
        return found
    scores = [token_f1(document.slice(item.place), [" ".join(answers)]) for item in items]
    return [Derivation("span of itself", (at,)) for at, each in enumerate(scores) if _NEARLY <= each == max(scores)]


def _same(text: str, answer: str) -> bool:
    one, other = read_figure(text), read_figure(answer)
    if one and other:
        return abs(one.number) == abs(other.number) or abs(one.value) == abs(other.value)
    return exact_match(text, [answer])


def counting(
    items: Sequence[Item], lines: Sequence[Operands], bound: Callable[[Item], Decimal | None], count: int
) -> list[Derivation]:
    """A line's items on one side of the question's bound; or, where it has none, the line but for its total."""
    sets: list[Operands] = []
    for line in lines:
        sides = [(at, (items[at].value or 0) - limit) for at in line if (limit := bound(items[at])) is not None]
        splits = [tuple(at for at, gap in sides if gap * sign > 0) for sign in (1, -1)] if sides else [line]
        sets += [own for each in splits for own in (each, tuple(at for at in each if at != line[-1]))]
    return [Derivation("count", each) for each in dict.fromkeys(sets) if 0 < len(each) == count <= MOST_OPERANDS]
