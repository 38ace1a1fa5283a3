"""What a question wants worked out: one figure, several, or a comparison."""

import re
from dataclasses import replace
from typing import NamedTuple

from filingloop.answering.ask import CHANGE_WORDS, IN_DOLLARS, Expected, main_sentence, read_question, subject_of
from filingloop.answering.chinese.wording import with_arithmetic_in_english
from filingloop.answering.composing import doubts
from filingloop.answering.composing.comparisons import Goal, read_comparison, read_each_period
from filingloop.answering.composing.definitions import (
    OPERATOR,
    Formula,
    named_in,
    take_basis,
    take_definition,
    usual_formulas,
)
from filingloop.answering.composing.grammar import Grammar, Line, Node, is_ratio, lines_in, listings, map_lines
from filingloop.answering.composing.periods import MARKER, Periods, TooInvolved, earlier, mark_periods
from filingloop.answering.phrases import mask_names
from filingloop.answering.timing import When, read_when
from filingloop.documents.numbers import PERCENT
from filingloop.documents.text import fold
from filingloop.models.table.expression import percent, renumbered
from filingloop.models.table.forms import FORMS
from filingloop.retrieval.terms import by_glossary, label_terms
from filingloop.schemas.answer import AnswerType
from filingloop.schemas.lessons import Lesson

_AS_PERCENT = re.compile(
    r",? (?:and give it |expressed )?(?:in|as an?) (?:percent(?:age)?s?|%)(?: terms)?(?! of| points)\b"
)
_PLAIN = r"\b(?:ratio|unadjusted|percent(?:age)?|margin|it|the|its)\b|\W"
_IN_UNITS = re.compile(r",? in (?:dollars|days|times)\b")
_ASKS_PERCENT = re.compile(r"\bwhat (?:percent(?:age)?|%)|\b(?:percentage|many|in) points\b")
_AS_AMOUNT = re.compile(r"\b(?:dollars?|amount|usd|millions|billions)\b|\$")
_EACH = re.compile(r",? ?\b(?:respective(?:ly)?|(?:(?:for|in|at|during) )?each(?: of| year)?(?= @|$))")
_NO_FIGURE = re.compile(r"^(?:@\d+ ?,? )?(?:(?:in |for )?which|who|why|where|when|what (?:drove|caused))\b")
# Before a formula's name, these words name a variant of it. Any other word restricts it, as "Americas" does.
_VARIANT_WORDS = frozenset(
    label_terms(
        "adjusted unadjusted trade net gross tangible operating cash core incremental ratio margin percentage %"
    )
)
_RESTRICTION = re.compile(r"\b(?:for|in|excluding) .+|\bof (?:the )?.+ (?:segment|division|business)\b|^.+'s(?= )")


class Plan(NamedTuple):
    goal: Goal
    nodes: tuple[Node, ...]
    is_defined: bool = False  # the question says how, so a printed figure of that name will not do
    of_years: bool = False  # the answer to a comparison is a year, and not a row
    is_open: bool = False  # it compares as many of these years as the filing has
    is_named: bool = False  # it asks for a usual formula by its name, which a filing may print
    unit: str | None = None  # the unit that the question states for the result, or for a threshold
    doubt: str = ""  # why the wording makes any answer uncertain, by whichever route it is found
    question: str = ""

    @property
    def is_of_one_item(self) -> bool:
        """Such as its change, or its average over some years."""
        lines = {line for node in self.nodes for line in lines_in(node)}
        return len({line.subject for line in lines}) == 1 < len(lines)


def taught_plan(lesson: Lesson, when: When) -> Plan:
    build, lines = (
        FORMS[lesson.form].build,
        [Line(name, earlier(replace(when, is_balance=False), back)) for name, back in lesson.operands],
    )
    assert build
    return Plan(Goal.FIGURE, (renumbered(build(range(len(lines))), lines.__getitem__),))  # type: ignore[arg-type]


@by_glossary
def read_plan(question: str, stated_type: AnswerType | None = None) -> Plan | None:
    """None where it asks for no more than a line item, or cannot be taken apart."""
    try:
        plan = _parse_plan(question, stated_type)
    except TooInvolved:
        return None
    if not plan:
        return None
    if plan.goal is Goal.FIGURE and isinstance(plan.nodes[0], Line):
        doubt = doubts.find_unsupported_operation(plan.nodes[0].subject)
        return plan._replace(doubt=doubt) if doubt else None
    subjects = (line.subject for node in plan.nodes for line in lines_in(node))
    return plan._replace(doubt=doubts.find_unread_word(subjects) or plan.doubt, question=question)


def _parse_plan(question: str, stated_type: AnswerType | None) -> Plan | None:
    text = " ".join(re.sub("[@#]", " ", fold(question)).split())  # markers
    text, name, definition = take_definition(with_arithmetic_in_english(text))
    text, averaged = take_basis(main_sentence(text))
    # The two are marked together, so that their markers differ.
    wording = mask_names(text.rstrip("?. "))
    marked, mentions = mark_periods(f"{wording} \1 {mask_names(definition)}")
    text, _, definition = (each.strip() for each in marked.partition("\1"))
    if len(mentions) == 1 and not MARKER.search(text):
        text, definition = f"{text} @0", MARKER.sub("", definition)
    wants_percent = stated_type is AnswerType.PERCENT or bool(_AS_PERCENT.search(f"{text} {definition}"))
    if _AS_AMOUNT.search(fold(question)) and CHANGE_WORDS.search(text):
        text = text.replace("gross margin", "gross profit")
    if IN_DOLLARS.search(text):
        text = re.sub(r"\bgrowth\b", "change", text)
    text, definition = (
        _AS_PERCENT.sub(" percent" * (_changes(each) == 1), _IN_UNITS.sub(" ", each)) for each in (text, definition)
    )
    formulas, own, qualifier = dict(usual_formulas()), set(), ""
    if days := re.search(r"\b(36[0-6])[- ]days?\b", question):
        formulas = {name: each._replace(words=each.words.replace("365", days[1])) for name, each in formulas.items()}
    if definition and (defined := _defined(text, name)):
        own = {each for each, formula in formulas.items() if formula == formulas[defined]}
        formulas |= dict.fromkeys(own, Formula(definition, is_percent=formulas[defined].is_percent))
    elif definition and _is_composite(text):
        return None
    elif definition:
        wants_percent |= bool(re.search(r"margin|percent|%|\brate\b|return|yield", text))
        qualifier = _find_qualifier(text, definition)
        text = f"({definition}){''.join(f' @{each}' for each in MARKER.findall(text)[:1])}"
    shared = [mentions[int(marker)] for marker in MARKER.findall(text) if not mentions[int(marker)].is_local]
    periods = max(shared, key=lambda each: len(each.named), default=Periods((read_when(""),)))
    grammar = Grammar(mentions, formulas, own, averaged, wants_percent)
    if comparison := read_comparison(grammar, text, periods):
        plan = Plan(**comparison._asdict())
    elif _NO_FIGURE.search(text) or read_question(question)[0].expected is Expected.JUDGEMENT:
        return None
    else:
        plan = _read_figures(grammar, text, periods)
        if plan.goal is Goal.FIGURE and CHANGE_WORDS.search(text) and doubts.has_ambiguous_periods(wording, periods):
            plan = plan._replace(doubt=doubts.PERIODS)
        if plan.goal is Goal.FIGURE and _ASKS_PERCENT.search(text):
            plan = plan._replace(unit=PERCENT)
    if qualifier:
        plan = plan._replace(nodes=tuple(_qualify_operands(node, qualifier) for node in plan.nodes))
    if plan.goal is Goal.FIGURE and wants_percent and is_ratio(plan.nodes[0]):
        plan = plan._replace(nodes=(percent(plan.nodes[0]),))
    name = subject_of(MARKER.sub("", text))
    is_named = name in formulas
    if is_named and name.endswith("margin") and plan.goal is Goal.FIGURE:
        if name == "gross margin" and (stated_type is AnswerType.NUMBER or _AS_AMOUNT.search(fold(question))):
            return None
        plan = plan._replace(unit=PERCENT)
    # The change of a margin in points is not the change of the amount that may share its name.
    is_named |= plan.unit == PERCENT and read_question(question)[-1].subject in formulas
    return plan._replace(is_defined=bool(definition), is_named=is_named)


def _changes(text: str) -> int:
    return len(re.findall(r"\b(?:change|gr[oe]w|growth|increase|decrease|rise|fall)\b", text))


def _defined(text: str, name: str) -> str | None:
    """The usual formula that a definition takes the place of. None where it defines all that is asked for."""
    asked = named_in(text)
    names = [each for each in asked if not name or usual_formulas()[each] in map(usual_formulas().get, named_in(name))]
    # "Trade working capital" is not working capital.
    is_variant = (
        names
        and not _is_composite(text)
        and re.sub(_PLAIN, "", subject_of(MARKER.sub("", text)).replace(names[-1], ""))
    )
    return names[-1] if len(set(names)) == 1 and not is_variant else None


def _find_qualifier(text: str, definition: str) -> str:
    """Returns the words of `text` that restrict the figure that it defines, such as "for the Americas", or ""."""
    subject = subject_of(MARKER.sub("", text))
    if names := named_in(subject):
        known = _VARIANT_WORDS.union(label_terms(definition))
        words = re.sub(rf"\b(?:{'|'.join(map(re.escape, names))})\b|[()]", " ", subject).split()
        return " ".join(word for word in words if not known.issuperset(label_terms(word)))
    restriction = _RESTRICTION.search(subject)
    return restriction[0] if restriction else ""


def _qualify_operands(node: Node, qualifier: str) -> Node:
    return map_lines(node, lambda line: replace(line, subject=f"{line.subject} {qualifier}"))


def _is_composite(text: str) -> bool:
    return bool(
        OPERATOR.search(text)
        or _changes(text)
        or re.search(r"\b(?:average|per|(?:multiple|percent\w*|share) of|cumulative)\b", text)
    )


def _read_figures(grammar: Grammar, text: str, periods: Periods) -> Plan:
    """Reads a question that asks for one figure, or for a list of them."""
    words = _EACH.sub("", text)
    has_one_mention = len(set(MARKER.findall(text))) == 1
    is_series = len(periods.named) > 1 and has_one_mention
    if is_series and words != text and (periods.link in ("and", "count") or not _changes(text)):
        return Plan(Goal.EACH, read_each_period(grammar, words, _list_periods(periods)), of_years=True)
    try:
        node = grammar.read(words, periods)
    except TooInvolved:
        if not is_series or _changes(text):
            raise
        return Plan(Goal.EACH, read_each_period(grammar, words, _list_periods(periods)), of_years=True)
    if words == text:
        return Plan(Goal.FIGURE, (node,))
    if isinstance(node, Line) and (parts := list(listings(MARKER.sub("", words)))):
        return Plan(Goal.EACH, tuple(grammar.read(each, periods) for each in parts[-1]))
    return Plan(Goal.FIGURE, (node,), doubt=doubts.SEVERAL)


def _list_periods(periods: Periods) -> tuple[When, ...]:
    """Returns every period, in the order of the question if it lists them, and otherwise the earliest first."""
    return periods.every[::-1] if periods.is_ascending or periods.link == "count" else periods.every
