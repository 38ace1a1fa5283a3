"""Reads arithmetic in words or symbols as a tree whose leaves are line items."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from filingloop.answering.ask import CHANGE_PHRASE, CHANGE_UNITS, CHANGE_WORDS, IN_PERCENT, read_question, subject_of
from filingloop.answering.composing import doubts
from filingloop.answering.composing.definitions import Formula, usual_formulas
from filingloop.answering.composing.periods import MARKER, Periods, TooInvolved, earlier, merge_mentions
from filingloop.answering.line_items import shipped_items
from filingloop.answering.timing import When
from filingloop.models.table.expression import growth, mean, percent, total
from filingloop.retrieval.terms import label_terms


@dataclass(frozen=True)
class Line:
    subject: str
    when: When
    is_implied: bool = False  # a usual formula needs it, and the question does not name it


@dataclass(frozen=True)
class Either:
    """Readings of the same words, the plainest first."""

    options: tuple[Node, ...]


@dataclass(frozen=True)
class Disputed:
    """People would work it out in different ways, so its result is only a candidate."""

    node: Node
    note: str = doubts.DISPUTED


@dataclass(frozen=True)
class Within:
    """A part that is found by its own name, and is valid only in the table of its whole."""

    node: Line
    whole: Line


Node = Any  # one of those four, or an Expression with them as its leaves

COMPOUNDED = "cagr"  # an operator whose exponent only the filing's periods can give
_MOST_STEPS = 400
_SHARE = r"(?:percent(?:age)?|per cent|%|share|proportion|fraction|portion)"
_IS = r"(?:was|were|is|are|did|does|do|ha[sd] been)"
_MORE = r"(?:more|higher|larger|greater|bigger)"
# These only say that one figure is part of another. Any other verb, such as "secured", stays in the part's subject.
_LINKING_VERB = (
    r"(?:made|left|spent|paid|eaten|due|attributable|held|taken|(?:deriv|generat|earn|represent|account|financ|fund|cover"
    r"|ti|absorb|consum|compris|compos|contribut|declar|us|attribut|relat|allocat|devot|invest|return|distribut|classifi"
    r"|provid)ed)"
)
_RATIOS = [
    rf"(?:how much|{_SHARE}) of (?P<b>.+?) (?:{_IS}|came|comes|went|goes)"
    rf"(?:(?: {_LINKING_VERB})?(?: up| out| for)? (?:of|in|by|as|to|from|on))?"
    r" (?P<a>.+?)(?: (?:represent|absorb|make up|account for|take up|consume))?",
    rf"(?P<a>.+) as (?:an? )?(?:{_SHARE}|multiple|ratio) of (?P<b>.+)",
    rf"(?:ratio|{_SHARE}) of (?P<a>.+?) (?:to|over|in|out of|among|relative to) (?P<b>.+)",
    r"(?!how|what|.*(?:minorit|controlling|nci))(?P<a>.+?)(?:'s?)? (?:share|proportion) of (?P<b>.+)",
    r"(?P<a>.+?)(?:[- ]to[- ]| ?/ ?)(?P<b>.+) ratio",
    r"divide (?P<a>.+) by (?P<b>.+)",
    rf"times(?: {_MORE}| over)? {_IS} (?P<a>.+?) (?:cover|than|exceed) (?P<b>.+)",
    r"(?P<a>.+),? (?:divided by|over|relative to|per dollar of) (?P<b>.+)",
]
_DIVISION = re.compile(r"\b(?:divided by|over)\b")
_OF_A_WHOLE = _RATIOS[0], _RATIOS[3]
_DIFFERENCES = [
    r"(?P<a>.+?) (?:exceed|outpace|surpass)(?:ed)? (?P<b>.+)",
    rf"{_MORE}(?: {_IS})? (?P<a>.+?) than (?P<b>.+)",
    rf"(?P<a>.+?) {_MORE} than (?P<b>.+)",
    rf"(?:less|lower|smaller)(?: {_IS})? (?P<b>.+?) than (?P<a>.+)",
    rf"(?:{_IS} )?left of (?P<a>.+) after (?:paying (?:for )?|deducting )?(?P<b>.+)",
    rf"(?P<a>.+?)(?: {_IS} left| remained) after (?:paying (?:for )?|deducting )?(?P<b>.+)",
    r"subtract (?P<b>.+) from (?P<a>.+)",
]
_SIGNS = [
    {
        "+": r" ?\+ ?|,? plus ",
        "-": r" - |,? minus |,? less (?!current (?:portion|maturities|inst)|accumulated|allowance|than)",
    },
    {
        "*": r" ?[*×] ?|(?<!many) times | x | multiplied by ",
        "/": r" ?÷ ?| / |(?<=[\w&]\w)/(?=\w[\w&]|[#\d])|(?<=[#\d])/",
    },
]
_SUM = re.compile(
    r"^(?:sum|total|combination) of |^add |\b(?:combined|(?:taken |added )?together|in (?:total|aggregate)|altogether"
    r"|add(?:ed|s)? up to|cumulative(?:ly)?|aggregate)\b"
)
_AVERAGE = re.compile(r"\b(?:on |simple )?(?<!weighted )(?<!weighted-)(?:average|mean)(?: of)?\b")
_COMPOUND = re.compile(r"\bcagr\b|\bcompound(?:ed)?\b|\bannuali[sz]ed\b")
_ABOUT_CHANGE = re.compile(
    rf"{CHANGE_UNITS.pattern}|{IN_PERCENT.pattern}|{CHANGE_PHRASE.pattern}|\byoy\b|\b(?:cumulative|many)\b"
    r"|(?<=annual )rate\b|\bby(?= how| what|$)"
)
_RELATIVE_GAP = re.compile(rf"(?:percent(?:age)?|%) {_IS} (.+)")
# "Average" belongs to these names, so several years of them may be wanted one by one.
_PRINTED_AVERAGE = re.compile(
    r"\baverage (?:\w+ ){0,2}(?:prices?|daily|monthly|weekly|ticket|balances?|shares|interest rate|yield|per)\b"
)
_ASIDE_WORDS = frozenset(label_terms("% percent usd us dollars thousands millions billions times days ratio net total"))
_SOURCE = re.compile(
    r"\b(?:as )?(?:(?:shown|reported|stated) )?(?:from|in|on|per) (?:the )?"
    r"(?:balance sheet|(?:cash flow|income|p&l) statement|statement of [a-z ]+)$"
)
_NOT_ADDITIVE = re.compile(r"\b(?:per|eps|rate|margin|ratio|average|price|yield)\b|%")
_PROFITS = {"gross": "gross profit", "operating": "operating income", "net": "net income"}
_PARTS_MARGIN = re.compile(  # a segment's is on its own revenue
    r"(?:(?P<before>.+?)(?:'s?)? )?(?P<kind>gross|operating|net)(?: profit)? margin"
    r"(?(before)| (?:of|for|in) (?P<after>.+))"
)
_LEADING = re.compile(
    r"^(?:(?:what's|what|how much(?! of)|how many|how big|how(?! much)|percentage points did|dollars of|by|at|in|of"
    r"|was|were|is|are|did|the|a|its|calculate|compute|express|give|me)\b[ ,]*)+"
)


class Grammar:
    def __init__(
        self,
        mentions: Sequence[Periods],
        formulas: dict[str, Formula],
        own: set[str],
        averaged: bool | None,
        wants_share: bool,
    ) -> None:
        """`own` are the formulas that the question defines, and `averaged` what it says of balances in ratios."""
        self._mentions, self._formulas, self._own, self._averaged = mentions, formulas, own, averaged
        self._wants_share = wants_share
        self._bracketed: list[str] = []
        self._steps = 0

    def read(self, text: str, periods: Periods) -> Node:
        if (steps := self._steps + 1) > _MOST_STEPS:
            raise TooInvolved
        self._steps, text = steps, self._without_brackets(re.sub(r"(?<=times )((?:one|1) minus .+)", r"(\1)", text))
        if len(markers := set(MARKER.findall(text))) == 1 and not self._is_of_one_side(text):
            text, periods = MARKER.sub("", text), self._mentions[int(markers.pop())]
        text = _LEADING.sub("", " ".join(text.split()).strip(" ,.?:")).strip()
        if subject_of(text).removesuffix(" ratio") in self._formulas and len(periods.named) == 1:
            return self._term(text, periods)
        rules = self._over_time, self._ratio, self._difference, self._signs, self._list
        return next(filter(None, (rule(text, periods) for rule in rules)), None) or self._term(text, periods)

    def _is_of_one_side(self, text: str) -> bool:
        """In "revenue / average assets between 2023 and 2024", the two years are only the balance's."""
        (match, *_), average = MARKER.finditer(text), _AVERAGE.search(text)
        periods = self._mentions[int(match[1])]
        if periods.is_local:
            return True
        is_several = len(periods.named) > 1
        return bool(is_several and average and re.search(r"[/*+]|\b(?:over|by|plus)\b", text[: average.start()]))

    def _without_brackets(self, text: str) -> str:
        """Each outermost pair becomes a marker such as "#0", or if it is an aside, words of the text."""

        def marker(match: re.Match[str]) -> str:
            before = text[: match.start()].rstrip()
            if before and not re.search(r"(?:[-+*/×÷]|\b(?:x|of|by|over|plus|minus|less|times|to|was|is))$", before):
                return " " if _is_redundant(match[1], before) else f" {match[1]} "
            self._bracketed.append(match[1])
            return f"#{len(self._bracketed) - 1}"

        return re.sub(r"\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", marker, text)

    def _over_time(self, text: str, periods: Periods) -> Node:
        def each(words: str, whens: Sequence[When]) -> list[Node]:
            return [self.read(words, Periods((when,))) for when in whens]

        named, changes = periods.named, list(CHANGE_WORDS.finditer(text))
        if MARKER.search(text):
            return None
        if (share := re.fullmatch(_RATIOS[0], text)) and CHANGE_WORDS.search(share["b"]):
            raise TooInvolved  # a share of a change, and not the change in a share
        if len(named) == 2 and re.match("more (?!than)", text):
            return "-", *each(text.removeprefix("more"), periods.ends)
        if len(named) > 1 and _COMPOUND.search(text):
            ends = each(
                _ABOUT_CHANGE.sub(" ", re.sub(r"\b(?:rate|through)\b", "", _COMPOUND.sub(" ", text))),
                (named[0], named[-1]),
            )
            return COMPOUNDED, *ends
        if len(named) > 1 and _AVERAGE.search(text):
            if changes:  # of the changes within those years, or of each year's own?
                return Disputed(mean(each(_AVERAGE.sub(" ", text, 1), periods.every[:-1])))
            average = mean(each(_AVERAGE.sub(" ", text, 1), periods.every))
            is_name = periods.link == "and" and _PRINTED_AVERAGE.search(text)
            return Disputed(average, doubts.EACH_OR_COMBINED) if is_name else average
        if changes and _is_whole_change(text, changes, len(named) > 1):
            ends = each(re.sub("^(?:the )?between ", "", _ABOUT_CHANGE.sub(" ", text).strip()), periods.ends)
            if re.search(r"\b(?:basis[- ]points?|bps)\b", text):
                return "*", ("-", *ends), "100"
            outside = re.sub(r"(?:%|percent\w*) margin|margin (?:%|percent\w*)", "", text)
            return growth(*ends) if IN_PERCENT.search(outside) and "points" not in text else ("-", *ends)
        is_sum = _SUM.search(text) or (text.startswith("total ") and periods.link not in ("or", "versus"))
        if len(named) > 1 and is_sum and not self._ratio(text, Periods(named[:1])):
            added = total(each(re.sub(_SUM, " ", text), periods.every))
            # In "total revenue in 2023 and 2024", "total" may be only a part of the row's name.
            return added if _SUM.search(text) else Disputed(added, doubts.EACH_OR_COMBINED)
        return None

    def _ratio(self, text: str, periods: Periods) -> Node:
        if scaled := re.fullmatch(r"(.+ (?:divided by|over) .+?),? (?:times|x|multiplied by) (\d+)", text):
            return "*", self.read(scaled[1], periods), scaled[2]
        if shifted := re.fullmatch(r"(.+ (?:divided by|over) .+?),? (minus|less|plus) (\d+|one)", text):
            return "+" if shifted[2] == "plus" else "-", self.read(shifted[1], periods), self.read(shifted[3], periods)
        for pattern in _RATIOS:
            if match := re.fullmatch(pattern, text):
                part, whole = self._part(match["a"], periods), self._part(match["b"], periods)
                if pattern in _OF_A_WHOLE and isinstance(part, Line) and isinstance(whole, Line):
                    # "What share of revenue came from Europe?" means Europe's revenue.
                    if text.startswith("how much") and not self._wants_share:
                        return replace(part, subject=f"{part.subject} {whole.subject}")  # an amount, and not a share
                    own = replace(part, subject=f"{part.subject} {whole.subject.removeprefix('total ')}")
                    is_adjective = set(label_terms(part.subject)) <= {"current", "long_term"}
                    # By itself, "Europe" may find the row of another measure than the whole's.
                    alone = part if _is_name(part.subject) else Within(part, whole)
                    part = own if is_adjective else Either((own, alone))
                ratio = "/", part, whole
                frame = text.replace(match["a"], "").replace(match["b"], "")
                node = percent(ratio) if re.search(r"percent|per cent|%|share|how much", frame) else ratio
                return Disputed(node, doubts.PRECEDENCE) if _has_unclear_precedence(text) else node
        return None

    def _difference(self, text: str, periods: Periods) -> Node:
        if relative := _RELATIVE_GAP.fullmatch(text):  # "By what percentage did A exceed B?"
            match = re.fullmatch(_DIFFERENCES[0], relative[1]) or re.fullmatch(_DIFFERENCES[2], relative[1])
            return match and growth(self._part(match["a"], periods), self._part(match["b"], periods))
        matches = filter(None, (re.fullmatch(pattern, text) for pattern in _DIFFERENCES))
        sides = [[each["a"], each["b"]] for each in matches][:1]
        if between := re.fullmatch("(?:difference|gap|spread) between (.+)", text):
            sides = [each for each in listings(between[1]) if len(each) == 2]
        return _either([("-", self._part(a, periods), self._part(b, periods)) for a, b in sides])

    def _signs(self, text: str, periods: Periods) -> Node:
        for level in _SIGNS:
            found = [(match, sign) for sign, pattern in level.items() for match in re.finditer(pattern, text)]
            if found := [each for each in found if each[0].start() > 0 and each[0].end() < len(text)]:
                match, sign = max(found, key=lambda each: each[0].start())
                return sign, self._part(text[: match.start()], periods), self._part(text[match.end() :], periods)
        if rest := re.fullmatch(r"(.+?),? excluding (?:the )?(.+?)(?: segment)?", text):
            if _is_name(rest[2]):
                raise TooInvolved  # a part is taken away, but an expense is added back
            whole = self.read(rest[1], periods)
            if not isinstance(whole, Line) or _NOT_ADDITIVE.search(whole.subject):
                raise TooInvolved  # a ratio without a part is not the difference of two ratios
            remainder = "-", whole, self.read(f"{rest[2]} {rest[1]}", periods)
            is_part = text.endswith(" segment") or "revenue" in label_terms(whole.subject)
            return remainder if is_part else Disputed(remainder, doubts.EXCLUSION)
        return None

    def _list(self, text: str, periods: Periods) -> Node:
        if _SUM.search(text):
            words = _SUM.sub(" ", text).strip()
            added = self._added(words, periods, total)
            return added and _either([Line(subject_of(words), periods.named[0]), added])
        return (
            self._added(_AVERAGE.sub("", text).strip(), periods, mean)
            if re.match("(?:average|mean) of (?!opening)", text)
            else None
        )

    def _added(self, text: str, periods: Periods, combine: Callable[[list[Node]], Node]) -> Node:
        return _either([combine([self.read(each, periods) for each in parts]) for parts in listings(text)])

    def _part(self, text: str, periods: Periods) -> Node:
        """An operand. "Goodwill and intangibles" is one row if there is such a row, and otherwise a sum."""
        whole = self.read(text, periods)
        is_plain = isinstance(whole, Line) and not MARKER.search(text)
        return _either([whole, self._added(text, periods, total) if is_plain else None])

    def _term(self, text: str, periods: Periods) -> Node:
        if markers := dict.fromkeys(MARKER.findall(text)):
            periods = merge_mentions([self._mentions[int(marker)] for marker in markers])
        (when, *others), text = periods.named, MARKER.sub("", text).strip()
        if bracket := re.fullmatch(r"#(\d+)", text):
            return self.read(self._bracketed[int(bracket[1])], periods)
        if re.fullmatch(r"\d+(?:\.\d+)?|one", text):
            return text.replace("one", "1")
        if others:
            raise TooInvolved  # several periods, and nothing that says what to do with them
        if text.startswith("~") and self._averaged is False:
            return self._term(text[1:], periods)
        if text.startswith("~") or _AVERAGE.match(text):
            words = re.sub("^(?:~|opening and closing )", "", _AVERAGE.sub("", text).strip())
            node: Node = mean(
                [self.read(words, Periods((replace(each, is_balance=True),))) for each in (when, earlier(when))]
            )
            if not text.startswith("~"):
                return Either((Line(subject_of(text), when), node))  # a row may be that average
            return node if self._averaged else Disputed(node)
        subject = subject_of(
            re.sub(r"\b(?:unadjusted|closing(?! (?:\w+ )?(?:price|cost))|(?<=did )it|it$|they)\b", "", text)
        )
        line, name = Line(subject, when), re.sub(r" ?(?:%|\bpercent(?:age)?\b)|(?<=margin|.ratio)s$", "", subject)
        if known := next((each for each in (name, name.removesuffix(" ratio")) if each in self._formulas), None):
            return self._named(known, line, periods)
        if match := _PARTS_MARGIN.fullmatch(name):
            part, kind = match["before"] or match["after"], _PROFITS[match["kind"]]
            quotient: Node = "/", Line(f"{part} {kind}", when), Line(f"{part} revenue", when)
            return percent(quotient)
        if (match := re.fullmatch(r"(.+) margin", name)) and (match[1] in self._formulas or _is_name(match[1])):
            return percent(("/", self.read(match[1], periods), self.read("revenue", periods)))
        if (
            not _is_name(name)
            and (match := re.fullmatch(r"(.+) per (diluted |basic )?(\w+)", name))
            and _is_seam(name, match[1], match[3])
        ):
            shares = f"weighted average {match[2] or 'diluted '}shares"
            node = (
                "/",
                self.read(match[1], periods),
                Line(shares if match[3] == "share" else f"number of {match[3]}s", when),
            )
            return Either((line, node if match[2] or match[3] != "share" else Disputed(node)))
        return line

    def _named(self, name: str, line: Line, periods: Periods) -> Node:
        formula = self._formulas[name]
        node = self.read(formula.words, periods)
        if name not in self._own:
            node = map_lines(node, lambda operand: replace(operand, is_implied=True))
        node = percent(node) if formula.is_percent and is_ratio(node) else node
        if name in self._own:
            return node
        node = Disputed(node) if formula.is_disputed else node
        # "Gross margin" is also what some call the amount.
        return node if name.endswith("margin") else Either((line, node))


def lines_in(node: Node, *, of_every_reading: bool = False) -> Iterator[Line]:
    """Otherwise of its plainest."""
    parts: Sequence[Node] = ()
    if isinstance(node, Line):
        yield node
    elif isinstance(node, Disputed | Within):
        parts = [node.node]
    elif isinstance(node, Either):
        parts = node.options if of_every_reading else node.options[:1]
    elif isinstance(node, tuple):
        parts = node[1:]
    yield from (line for each in parts for line in lines_in(each, of_every_reading=of_every_reading))


def map_lines(node: Node, convert: Callable[[Line], Line]) -> Node:
    """Returns `node` with `convert` applied to each of its lines."""
    if isinstance(node, Line):
        return convert(node)
    if isinstance(node, Within):
        return Within(convert(node.node), convert(node.whole))
    if isinstance(node, Disputed):
        return replace(node, node=map_lines(node.node, convert))
    if isinstance(node, Either):
        return Either(tuple(map_lines(option, convert) for option in node.options))
    if isinstance(node, tuple):
        return node[0], *(map_lines(operand, convert) for operand in node[1:])
    return node


def is_ratio(node: Node) -> bool:
    """A plain quotient of figures, which a question may want as a percentage."""
    if isinstance(node, Disputed | Either):
        return is_ratio(node.node if isinstance(node, Disputed) else node.options[0])
    return isinstance(node, tuple) and node[0] == "/" and not isinstance(node[2], str)


def listings(text: str) -> Iterator[list[str]]:
    """The ways to part a list into two things or more, the fewest first. No name in the glossary is cut."""
    for *parts, last in sorted(_partings(text), key=len)[:4] if len(re.findall(", | and ", text)) <= 5 else ():
        words, own = last.split(), len(parts[-1].split())
        if (
            own < min(len(words), 3)
            and all(len(each.split()) == own for each in parts)
            and not any(map(_is_name, parts))
        ):  # "basic and diluted earnings per share"
            yield [*(f"{each} {' '.join(words[own:])}" for each in parts), last]
        yield [*parts, last]


def lists_items(text: str) -> bool:
    """Whether `text` lists several usual line items, as "revenue and net income" does."""
    return any(all(map(_is_name, parts)) for parts in listings(text))


def _is_name(text: str) -> bool:
    """Whether it is a whole name, as "cash" is and "basic" is not."""
    return any(guess.likeness > 0.8 for guess in shipped_items().guesses(read_question(text)[0]))


def _is_redundant(aside: str, before: str) -> bool:
    """Whether the bracketed `aside` only gives a unit or a source, or abbreviates or repeats the words `before` it."""
    if set(label_terms(subject_of(f"({_SOURCE.sub('', aside)})"))) <= _ASIDE_WORDS.union(label_terms(before)):
        return True
    initials = "".join(word[0] for word in re.findall("[a-z]+", before))
    is_abbreviation = len(aside) > 1 and initials.endswith(aside)
    return is_abbreviation or aside in usual_formulas()


def _has_unclear_precedence(text: str) -> bool:
    """Whether a division in words is followed by a product, or is one of two with a sum between them."""
    _, *denominators = _DIVISION.split(text)
    has_product = any(re.search(r"\b(?:times|multiplied)\b|\*", words) for words in denominators)
    return has_product or any(re.search(r"\b(?:plus|minus|less)\b|\+", words) for words in denominators[:-1])


def _partings(text: str) -> Iterator[list[str]]:
    for left, right in _splits(text, ",? (?:and|as well as) |, "):
        yield from ([left, *rest] for rest in ([right], *_partings(right)))


def _splits(text: str, pattern: str) -> Iterator[tuple[str, str]]:
    sides = ((text[: match.start()], text[match.end() :]) for match in re.finditer(pattern, text))
    return (each for each in sides if _is_seam(text, *each))


def _is_seam(text: str, left: str, right: str) -> bool:
    return bool(label_terms(left)) and {term for term in label_terms(text) if "_" in term} <= {
        *label_terms(left),
        *label_terms(right),
    }


def _is_whole_change(text: str, changes: Sequence[re.Match[str]], has_ends: bool) -> bool:
    """And not one within it, as in "cost of sales plus the change in inventory"."""
    if len(changes) > 1 and len(label_terms(text[changes[0].end() : changes[-1].start()])) > 0:
        return False
    before, after = re.sub(r".*'s ", "", text[: changes[0].start()]), text[changes[-1].end() :]
    if changes[0][0] in ("difference", "higher", "lower") and not has_ends:
        return False
    return not (after.startswith((" in ", " of ")) and label_terms(subject_of(_ABOUT_CHANGE.sub("", before))))


def _either(options: Sequence[Node]) -> Node:
    kept = tuple(filter(None, options))
    return Either(kept) if len(kept) > 1 else next(iter(kept), None)
