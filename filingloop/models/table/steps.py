"""The default decoder. It chooses a form, and then points at each operand in turn."""

from collections.abc import Sequence

import numpy as np

from filingloop.models.table.forms import FORMS, Derivation, Head
from filingloop.models.table.layers import Array, Layers
from filingloop.models.table.trunk import WIDTH, Encoded, item_scores

BEAM = 16
_NUMBERS = {name: number for number, name in enumerate(FORMS)}
_TOLD_APART = 4  # steps, of which the later ones are all alike

Case = tuple[int, Derivation]  # with the number of its question in the batch


def log_chances(layers: Layers, encoded: Encoded, cases: Sequence[Case]) -> Array:
    steps: dict[Case, int] = {}  # derivations share their beginnings
    taken = []
    for number, (case, (form, operands, *_)) in enumerate(cases):
        for step, choice in enumerate([*operands, -1][: FORMS[form].most]):
            taken.append((number, steps.setdefault((case, Derivation(form, operands[:step])), len(steps)), choice))
    forms = _forms(layers, encoded)[[case for case, _ in cases], [_NUMBERS[each.form] for _, each in cases]]
    if not taken:
        return forms
    owners, rows, choices = map(list, zip(*taken, strict=True))
    of_each = np.arange(len(cases))[:, None] == np.array(owners)
    return forms + layers.floats(of_each) @ _next(layers, encoded, list(steps))[rows, choices]


def search(layers: Layers, encoded: Encoded) -> list[tuple[Derivation, float]]:
    """The likeliest derivations for the one question that is encoded, each with the log of its chance."""
    found: list[tuple[Derivation, float]] = []
    growing = [(Derivation(form), float(each)) for form, each in zip(FORMS, _forms(layers, encoded)[0], strict=True)]
    while growing:
        found += [each for each in growing if len(each[0].operands) == FORMS[each[0].form].most]
        growing = [each for each in growing if len(each[0].operands) < FORMS[each[0].form].most]
        if not growing:
            break
        chances = _next(layers, encoded, [(0, each) for each, _ in growing]) + [[chance] for _, chance in growing]
        found += [(each, float(chance)) for (each, _), chance in zip(growing, chances[:, -1], strict=True)]
        best = zip(
            *np.unravel_index(np.argsort(-chances[:, :-1], axis=None)[:BEAM], chances[:, :-1].shape), strict=True
        )
        growing = [
            (Derivation(growing[row][0].form, (*growing[row][0].operands, int(item))), float(chances[row, item]))
            for row, item in best
            if chances[row, item] > -9
        ]
    return found


def _forms(layers: Layers, encoded: Encoded) -> Array:
    has = encoded.given.facets[..., [form.facet for form in FORMS.values()]].any(axis=1)
    return layers.among(layers.linear("form", len(FORMS), encoded.summary, encoded.question), has)


def _next(layers: Layers, encoded: Encoded, begun: Sequence[Case]) -> Array:
    """The log of each item's chance to be the next operand, and last that there is none."""
    given, cases = encoded.given, np.array([case for case, _ in begun])
    last, first = (np.array([(each.operands or (-1,))[end] for _, each in begun]) for end in (-1, 0))
    allowed = np.ones((len(begun), given.facets.shape[1] + 1), bool)
    roles = np.zeros((len(begun), len(FORMS) + len(Head), _TOLD_APART))
    for row, (case, (name, operands, *_)) in enumerate(begun):
        form, step = FORMS[name], len(operands)
        roles[row, [_NUMBERS[name], len(FORMS) + form.head], min(step, _TOLD_APART - 1)] = 1
        allowed[row, :-1] = given.is_number[case] if form.build else given.facets[case, :, form.facet]
        allowed[row, -1] = step >= form.least
        if form.ordered_from is not None and step > form.ordered_from:
            allowed[row, : operands[-1] + 1] = False
        elif step == 1:
            allowed[row, operands[0]] = False
    role = layers.floats(roles.reshape(len(begun), -1))
    before = encoded.items[layers.array(cases), layers.array(last)] * layers.floats(last >= 0)[:, None]
    goals = layers.linear("step", WIDTH, encoded.question[layers.array(cases)], before)
    goals = layers.xp.tanh(goals + role @ layers.weight("role", role.shape[1], WIDTH, spread=0.5))
    scores = item_scores(layers, encoded, cases, goals, last, first)
    return layers.among(layers.join([scores, layers.linear("end", 1, goals)]), allowed)
