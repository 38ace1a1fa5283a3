"""The goal-driven expression tree (Xie and Sun, 2019), decoded in pre-order."""

from collections.abc import Iterator, Sequence

import numpy as np

from filingloop.models.table.expression import Expression
from filingloop.models.table.layers import Array, Layers
from filingloop.models.table.trunk import WIDTH, Encoded, item_scores

_OPERATORS = ("+", "-", "*", "/")
_SYMBOLS = (*_OPERATORS, "100", *map(str, range(1, 13)))
_MOST_DEPTH = 6
_BEAM = 8

Symbols = tuple[int | str, ...]  # in pre-order


def log_chances(layers: Layers, encoded: Encoded, context: Array, cases: Sequence[tuple[int, Expression]]) -> Array:
    sequences = [tuple(_pre_order(expression)) for _, expression in cases]
    nodes = [(row, at) for row, symbols in enumerate(sequences) for at in range(len(symbols))]
    chances = _choices(layers, encoded, context, [case for case, _ in cases], sequences, nodes)
    taken = chances[list(range(len(nodes))), [_number(sequences[row][at]) for row, at in nodes]]
    return layers.floats(np.arange(len(cases))[:, None] == np.array(nodes)[:, 0]) @ taken


def search(layers: Layers, encoded: Encoded, context: Array) -> list[tuple[Expression, float]]:
    found: list[tuple[Expression, float]] = []
    growing: list[tuple[Symbols, float]] = [((), 0)]
    while growing:
        sequences = [(*symbols, "1") for symbols, _ in growing]
        nodes = [(row, len(symbols) - 1) for row, symbols in enumerate(sequences)]
        chances = _choices(layers, encoded, context, [0] * len(growing), sequences, nodes) + [[c] for _, c in growing]
        best = zip(*np.unravel_index(np.argsort(-chances, axis=None)[:_BEAM], chances.shape), strict=True)
        grown = [((*growing[row][0], _symbol(int(at))), float(chances[row, at])) for row, at in best]
        growing = []
        for symbols, chance in grown:
            if 2 * sum(each in _OPERATORS for each in symbols) < len(symbols):
                found.append((_built(iter(symbols)), chance))
            elif chance > -9 and max(depth for *_, depth in _family((*symbols, "1"))) < _MOST_DEPTH:
                growing.append((symbols, chance))
    return found


def _choices(
    layers: Layers,
    encoded: Encoded,
    context: Array,
    cases: Sequence[int],
    sequences: Sequence[Symbols],
    nodes: Sequence[tuple[int, int]],
) -> Array:
    """For each node, by sequence and position: the log of each symbol's chance there, and then each item's."""
    rows, positions = map(list, zip(*nodes, strict=True))
    owners = np.array(cases)[rows]
    goals = _goals(layers, encoded, context, cases, sequences)[positions, rows]
    goals = layers.xp.tanh(layers.linear("node", WIDTH, goals, context[layers.array(owners)]))
    before = [[each for each in sequences[row][:at] if isinstance(each, int)] or [-1] for row, at in nodes]
    items = item_scores(layers, encoded, owners, goals, [each[-1] for each in before], [each[0] for each in before])
    hidden = layers.xp.tanh(layers.linear("node's symbol", WIDTH, goals)[:, None] + _embeddings(layers))
    allowed = np.concatenate([np.ones((len(nodes), len(_SYMBOLS)), bool), encoded.given.is_number[owners]], axis=1)
    return layers.among(layers.join([layers.linear("symbol", 1, hidden)[..., 0], items]), allowed)


def _goals(
    layers: Layers, encoded: Encoded, context: Array, cases: Sequence[int], sequences: Sequence[Symbols]
) -> Array:
    """By position and sequence. A goal depends only on the symbols before it."""
    xp, length, rows = layers.xp, max(map(len, sequences)), layers.array(range(len(cases)))
    numbers = np.zeros((length, len(cases)), int)
    parents, siblings, rights = (np.zeros_like(numbers) for _ in range(3))
    for row, symbols in enumerate(sequences):
        numbers[: len(symbols), row] = list(map(_number, symbols))
        for at, (parent, sibling, _) in enumerate(_family(symbols)):
            parents[at, row], siblings[at, row] = parent, sibling
            rights[parent, row] = at if sibling else rights[parent, row]
    owners, is_item = layers.array(cases), layers.array(numbers >= len(_SYMBOLS))[..., None]
    items = encoded.items[owners, layers.array((numbers - len(_SYMBOLS)).clip(min=0))]
    own = xp.where(is_item, xp.tanh(items), _embeddings(layers)[layers.array(numbers.clip(max=len(_SYMBOLS) - 1))])

    subtrees = list(own)
    for at in reversed(range(length - 1)):
        right = xp.stack(subtrees)[layers.array(rights[at]), rows]
        merged = layers.gated("subtree", WIDTH, own[at], subtrees[at + 1], right)
        subtrees[at] = xp.where(layers.array(rights[at] > 0)[:, None], merged, own[at])
    goals, finished = [encoded.question[owners]], xp.stack(subtrees)
    for at in range(1, length):
        parent = layers.array(parents[at])
        above = xp.stack(goals)[parent, rows], context[owners], own[parent, rows]
        left = layers.gated("left goal", WIDTH, *above)
        right = layers.gated("right goal", WIDTH, *above, finished[layers.array(siblings[at]), rows])
        goals.append(xp.where(layers.array(siblings[at] > 0)[:, None], right, left))
    return xp.stack(goals)


def _embeddings(layers: Layers) -> Array:
    return layers.weight("symbols", len(_SYMBOLS), WIDTH, spread=0.5)


def _family(symbols: Symbols) -> Iterator[tuple[int, int, int]]:
    """For each position: its parent's, its left sibling's or else 0, and its depth."""
    waiting = [(0, 0, 0)]
    for at, symbol in enumerate(symbols):
        yield (node := waiting.pop())
        if symbol in _OPERATORS:
            waiting += [(at, at + 1, node[2] + 1), (at, 0, node[2] + 1)]


def _pre_order(expression: Expression) -> Iterator[int | str]:
    if isinstance(expression, tuple):
        yield expression[0]
        yield from _pre_order(expression[1])
        yield from _pre_order(expression[2])
    else:
        yield expression


def _built(symbols: Iterator[int | str]) -> Expression:
    symbol = next(symbols)
    return (str(symbol), _built(symbols), _built(symbols)) if symbol in _OPERATORS else symbol


def _number(symbol: int | str) -> int:
    return len(_SYMBOLS) + symbol if isinstance(symbol, int) else _SYMBOLS.index(symbol)


def _symbol(number: int) -> int | str:
    return _SYMBOLS[number] if number < len(_SYMBOLS) else number - len(_SYMBOLS)
