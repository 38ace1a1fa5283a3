"""The multi-head decoder: one head is chosen, of a span, tagged spans, their count, and an expression tree."""

from collections.abc import Sequence

import numpy as np

from filingloop.models.table import tree
from filingloop.models.table.expression import leaves
from filingloop.models.table.forms import FORMS, TREE, Derivation, Head
from filingloop.models.table.layers import Array, Layers
from filingloop.models.table.steps import BEAM, Case
from filingloop.models.table.trunk import WIDTH, Encoded

_CHOICES = [*(name for name, form in FORMS.items() if not form.build), TREE]


def log_chances(layers: Layers, encoded: Encoded, cases: Sequence[Case]) -> Array:
    numbers = layers.array([case for case, _ in cases])
    heads = np.array([each.head for _, each in cases])
    marked = np.zeros((len(cases), encoded.present.shape[1]))
    for row, (_, derivation) in enumerate(cases):
        marked[row, list(derivation.operands)] = 1
    chosen = _heads(layers, encoded)[
        numbers, [_CHOICES.index(TREE if each.head is Head.ARITHMETIC else each.form) for _, each in cases]
    ]
    tags, marked = _tags(layers, encoded), layers.floats(marked)
    tagged = (tags[numbers, :, 1] * marked + tags[numbers, :, 0] * (1 - marked)).sum(axis=-1)
    span = (_span(layers, encoded)[numbers] * marked).sum(axis=-1)
    expressions = [(case, each.expression or "1") for case, each in cases]
    decoded = tree.log_chances(layers, encoded, _context(layers, encoded), expressions)
    # The operands of an expression teach the tagging head too, since its evidence is the tree's context.
    return (
        chosen
        + span * layers.floats(heads == Head.SPAN)
        + tagged * layers.floats(heads >= Head.SPANS)
        + decoded * layers.floats(heads == Head.ARITHMETIC)
    )


def search(layers: Layers, encoded: Encoded) -> list[tuple[Derivation, float]]:
    tags, span = _tags(layers, encoded)[0], _span(layers, encoded)[0]
    found = []
    for name, chance in zip(_CHOICES, map(float, _heads(layers, encoded)[0]), strict=True):
        if name == TREE:
            trees = tree.search(layers, encoded, _context(layers, encoded)) if chance > -5 else []
            found += [(Derivation(TREE, tuple(leaves(each)), each), chance + own) for each, own in trees]
            continue
        form = FORMS[name]
        scores = span if form.head is Head.SPAN else tags[:, 1]
        order = [int(item) for item in np.argsort(-scores) if encoded.given.facets[0, item, form.facet]]
        if form.head is Head.SPAN:
            found += [(Derivation(name, (item,)), chance + float(span[item])) for item in order[:BEAM]]
            continue
        for count in range(form.least, min(form.most, len(order)) + 1):
            items = sorted(order[:count])
            own = tags[:, 0].sum() + (tags[items, 1] - tags[items, 0]).sum() if count else 0
            found.append((Derivation(name, tuple(items)), chance + float(own)))
    return found


def _heads(layers: Layers, encoded: Encoded) -> Array:
    return layers.among(layers.linear("head", len(_CHOICES), encoded.summary, encoded.question), True)


def _span(layers: Layers, encoded: Encoded) -> Array:
    return layers.among(
        layers.linear("span", 1, layers.dense("spanned", WIDTH, encoded.items))[..., 0], encoded.present
    )


def _tags(layers: Layers, encoded: Encoded) -> Array:
    """By item: the log of its chances to be outside the evidence, and in it."""
    allowed = np.stack([np.ones_like(encoded.present), encoded.present], axis=-1)
    return layers.among(layers.linear("tag", 2, layers.dense("tagged", WIDTH, encoded.items)), allowed)


def _context(layers: Layers, encoded: Encoded) -> Array:
    weights = layers.xp.exp(_tags(layers, encoded)[..., 1:])
    return (weights * encoded.items).sum(axis=1) / (weights.sum(axis=1) + 1e-6)
