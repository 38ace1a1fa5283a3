"""From the table model's derivations to a finding."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from filingloop.answering.amounts import amounts_in
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import Finding
from filingloop.answering.naming import OPTIONAL
from filingloop.answering.reasoning.items import Item
from filingloop.answering.reasoning.mentions import terms_of
from filingloop.answering.signs import signed, signed_in_prose
from filingloop.answering.timing import place
from filingloop.answering.working import Operand, compared, computed
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import find_years
from filingloop.documents.numbers import scaled
from filingloop.documents.text import fold
from filingloop.models.table.expression import renumbered
from filingloop.models.table.forms import FORMS, Derivation, Facet, Head
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document

_WHY = re.compile(r"^why\b|\b(?:driven by|caused by|due to)\??$|\breasons? (?:for|why)\b")
_LIKELY = 24  # derivations that are worked out


def best_finding(
    document: Document, ask: Ask, items: Sequence[Item], derived: Sequence[tuple[Derivation, float]]
) -> Finding | None:
    """Derivations that give the same answer add up their chances."""
    chances: dict[object, float] = defaultdict(float)
    best: dict[object, tuple[Finding, Derivation]] = {}
    for derivation, chance in sorted((each for each in derived if _suits(ask, each[0])), key=lambda each: -each[1])[
        :_LIKELY
    ]:
        finding = _finding(document, ask, items, derivation)
        if finding and not (_repeats(ask, finding.text) if finding.value is None else _WHY.search(fold(ask.question))):
            gist = frozenset(fold(finding.text).split("; ")) if finding.value is None else finding.value
            chances[gist] += chance
            best.setdefault(gist, (finding, derivation))
    if not chances:
        return None
    winner = max(chances, key=chances.__getitem__)
    (finding, derivation), absent = best[winner], sum(chance for each, chance in derived if each.head is Head.NONE)
    used = [items[each] for each in derivation.operands]
    around = (text for each in used for text in (each.label, each.caption, each.heading))
    asked = frozenset(ask.terms) - OPTIONAL
    clues = (
        len(asked - frozenset().union(*map(terms_of, around))) / (len(asked) or 1),
        used[0].value is None,
        derivation.head is Head.ARITHMETIC,
        len(used) > 2,
        any(each.lacks_scale for each in used) and finding.value is not None,
    )
    confidence = min(chances[winner], 1)
    if finding.value is not None and (_is_other_period(document, ask, used) or (ask.change and document.profile.form)):
        finding = replace(finding, is_doubted=True)
    return replace(
        finding, confidence=confidence, rival=max(1 - confidence - absent, 0), route=Route.TABLE, clues=clues
    )


def _repeats(ask: Ask, text: str) -> bool:
    """ "Net sales" does not say which segment had the highest net sales."""
    return (
        " or " not in ask.question
        and " and " not in ask.question
        and frozenset() < terms_of(text) <= terms_of(ask.question)
    )


def _is_other_period(document: Document, ask: Ask, used: Sequence[Item]) -> bool:
    """The model matches the years that are printed, and knows nothing of a filing's calendar."""
    wanted = (
        place(ask.when, FiscalCalendar(document.profile)) if document.profile.form and not ask.when.is_several else None
    )
    periods = [each.period for each in used if each.period]
    is_mixed = len({each.months for each in periods} - {0}) > 1  # a quarter with nine months
    return bool(wanted and periods and (is_mixed or (ask.when.stated and not any(map(wanted.fits, periods)))))


def _suits(ask: Ask, derivation: Derivation) -> bool:
    """A question for words is not answered by a number that is worked out, nor one for a number by a list."""
    if derivation.head is Head.COUNT:
        return ask.expected is Expected.COUNT and not re.search(
            "how many (?:more|fewer|times|days)", fold(ask.question)
        )
    if derivation.head is Head.ARITHMETIC:
        return ask.may_be_figure or not (ask.is_typed or re.match("who|which|when", fold(ask.question)))
    return not (derivation.head is Head.SPANS and ask.is_typed and ask.needs_figure)


def _finding(document: Document, ask: Ask, items: Sequence[Item], derivation: Derivation) -> Finding | None:
    used = list(dict.fromkeys(derivation.operands))
    if not used:
        return None
    operands = [_operand(document, ask, items[each], derivation.scale or 0) for each in used]
    if (expression := derivation.expression) is not None:
        return computed(document, renumbered(expression, used.index), operands)
    if derivation.head is Head.COUNT:
        return replace(
            compared(document, "len([{}])", range(len(used)), operands, str(len(used))), value=Decimal(len(used))
        )
    facet, first = FORMS[derivation.form].facet, operands[0]
    if derivation.head is Head.SPAN and facet is Facet.ITSELF:
        text, evidence = document.slice(first.place), document.slice(first.evidence)
        return Finding(text, 0, first.place, evidence, first.value, first.unit, first.period)
    quotes = [items[each].facets[facet] if facet else items[each].place for each in used]
    order = sorted(range(len(used)), key=lambda at: _mentioned(ask, items[used[at]]))
    texts = [document.slice(quotes[at]) for at in order]
    text = "; ".join(dict.fromkeys(texts) if facet else texts)
    return compared(document, "[{}]", range(len(used)), [operands[at] for at in order], text)


def _operand(document: Document, ask: Ask, item: Item, scale: int) -> Operand:
    value, unit = item.value, item.unit
    if item.cell and item.value is not None:
        value = signed(ask, item.cell)
        value = scaled(item.value if value is None else value, scale * item.lacks_scale)
    elif value is not None:
        value = signed_in_prose(ask, value, item.label) or value
    elif len(amounts := amounts_in(document, item.place)) == 1 and len(document.slice(item.place).split()) < 4:
        value, unit = amounts[0].figure.value, amounts[0].unit
    return Operand(value, unit, item.period, item.place, item.evidence)


def _mentioned(ask: Ask, item: Item) -> tuple[int, int]:
    """Several answers come in the order in which they were asked for."""
    question = fold(ask.question)
    years, label = find_years(question), re.sub(r"\W+$|\s*\(.*", "", fold(item.label))
    return question.find(label) if item.cell else 0, years.index(item.year) if item.year in years else 0
