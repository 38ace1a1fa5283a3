"""What a question asks for: its subject, its period, the kind of answer, and any arithmetic."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from filingloop.answering.chinese import wording as chinese
from filingloop.answering.phrases import mask_names
from filingloop.answering.rates import Percentage, classify_percentage
from filingloop.answering.timing import TIME_WORDS, When, read_when, without_time
from filingloop.documents.dates import find_years, format_closing_year
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import Terms, by_glossary, label_terms
from filingloop.schemas.answer import AnswerType


class Expected(Enum):
    ANYTHING = auto()  # "What was X?" may be a figure or a name
    NUMBER = auto()
    COUNT = auto()
    PERCENT = auto()
    DATE = auto()
    FIRM = auto()
    TEXT = auto()
    JUDGEMENT = auto()  # a yes or no, a reason or a summary, which no span of the text is


class Change(Enum):
    DIFFERENCE = auto()
    PERCENT = auto()
    BASIS_POINTS = auto()


@dataclass(frozen=True)
class Ask:
    question: str
    subject: str  # the question without its period and its framing
    terms: Terms
    expected: Expected
    when: When
    change: Change | None = None
    since: When | None = None  # what a change is measured from; None is the period before
    on_cover: bool = False
    verbs: frozenset[str] = frozenset()  # that its terms leave out, and that tell what it means: "to-owe", "to-exclude"
    is_typed: bool = False  # the user stated the type of the answer
    is_taught: bool = False  # labels have shown the reader what its answers look like

    @property
    def may_be_figure(self) -> bool:
        return self.expected not in (Expected.TEXT, Expected.FIRM, Expected.DATE, Expected.JUDGEMENT)

    @property
    def wants_clause(self) -> bool:
        """A whole sentence, and not some words of it."""
        return self.expected is Expected.JUDGEMENT or bool(_NAMES_CLAUSE.search(fold(self.question)))

    @property
    def is_per_share(self) -> bool:
        return not _PER_SHARE.isdisjoint(self.terms)

    @property
    def needs_figure(self) -> bool:
        return self.may_be_figure and self.expected is not Expected.ANYTHING


_PER_SHARE = {"earnings_per_share", "per", "price", "par", "每股", "每股收益", "发行价格", "面值"}
# What each stated type allows; the first is taken unless the wording implies another.
_TYPES = {
    AnswerType.NUMBER: (Expected.NUMBER, Expected.COUNT),
    AnswerType.PERCENT: (Expected.PERCENT,),
    AnswerType.DATE: (Expected.DATE,),
    AnswerType.TEXT: (Expected.TEXT, Expected.FIRM, Expected.JUDGEMENT),
}
_NAMES_FIRM = (
    r"\b(?:which|what) (?:[\w-]+ ){0,4}firm\b(?!')"
    r"|^(?:who|what|name)\b(?: (?:is|was|are|were|the|name|of|company's|its|independent|external))* "
    r"(?:auditors?|audit(?:ed|s)|.*\bfirm|trustee|transfer agent|underwriters?)\b(?!'| (?:opinion|fee|report|location))"
)
_WANTS_WORDS = (
    r"^(?:who|whom|whose|where|why|list|name)\b"
    r"|\bwhich\b(?! (?:was|is|were|are)\b)|^how (?:does|did|do|is|are|was|were)\b(?!.*\b(?:change|grow|compare))"
    r"|^what (?:drove|caused)|^how (?:long|much notice)\b|\b(?:driven by|caused by|due to)\??$|\breasons? (?:for"
    r"|why)\b"
)
_WANTS_JUDGEMENT = (
    r"^(?:please )?(?:is|are|was|were|does|did|do|has|have|had|can|could|will|would|should|must|may)(?:n't)?\b"
    r"(?! you\b| \d)"
    r"|^(?:please |(?:can|could|would) you |briefly )*(?:describe|explain|summari[sz]e|assess|evaluate|discuss"
    r"|analy[sz]e"
    r"|outline|comment)\b|\b(?:do|would) you (?:think|say|recommend|rate|expect)|\b(?:your|an?) (?:\w+ )?(?:opinion"
    r"|view|summary"
    r"|overview|assessment)\b|^how (?:well|good|strong|healthy|risky|likely|attractive|sustainable)\b"
    r"|^what (?:is|are) the (?:\w+'s )?(?:(?:main|key|biggest|major) (?:risks|takeaways|strengths|weaknesses)|outlook"
    r"|prospects)"
)
_NAMES_CLAUSE = re.compile(
    r"^(?:what|quote|find|extract|highlight|show|give)\b(?!.*\b(?:in|under|per) the\b).*\b(?:clauses?|provisions?"
    r"(?! for| was| were)(?<!tax provision) (?:say|on|about|regarding))\b|^what does .* say\b"
)
_CLAUSE_WORDS = re.compile(
    r"\b(?:clauses?|provisions?|quote|highlight|say|about|regarding)\b"
)  # which it need not have
# The first that fits decides.
_WORDINGS = {
    Expected.DATE: r"^when\b|\b(?:what|which) (?:date|day|year|month)\b|^what (?:is|was) the (?:\w+ ){0,3}date\b",
    Expected.JUDGEMENT: _WANTS_JUDGEMENT,
    Expected.FIRM: _NAMES_FIRM,
    Expected.TEXT: f"{_WANTS_WORDS}|{_NAMES_CLAUSE.pattern}",
    Expected.COUNT: r"\bhow many\b|\bnumber of\b|\bheadcount\b|\bcount\b",
    Expected.NUMBER: r"\bhow (?:much|large|big|high)\b|\b(?:amount|value|total|balance|ratio)\b",
}
_CHINESE_WORDINGS = {
    Expected.JUDGEMENT: chinese.WANTS_JUDGEMENT,
    Expected.DATE: chinese.WANTS_DATE,
    Expected.TEXT: chinese.WANTS_WORDS,
    Expected.PERCENT: chinese.WANTS_PERCENT,
    Expected.COUNT: chinese.WANTS_COUNT,
    Expected.NUMBER: chinese.WANTS_NUMBER,
}
CHANGE_WORDS = re.compile(
    r"\b(?:(?:chang|increas|decreas|declin)(?:es?|ed|ing)|gr[oe]wn?|growth|rise|rose|risen|fall|fell|drop(?:ped)?|shr[iau]nk"
    r"|differ(?:ence)?|mov(?:e|ed|ement)|go (?:up|down)|higher|lower|variance)\b"
)
_AGAINST = re.compile(r"\b(?:from|since|versus|vs\.?|compared (?:to|with)|relative to|against|than|over|between)\b")
_ON_YEAR = re.compile(r"\b(?:year[- ]o(?:ver|n)[- ]year|yoy|y/y)\b")
_ON_QUARTER = re.compile(r"\b(?:quarter[- ]o(?:ver|n)[- ]quarter|qoq|sequential(?:ly)?)\b")
_VERB = re.compile(r"^(?:by )?(?:how|what percent(?:age)?)\b.*\b(?:did|has|have|does|were|was)\b")
# "Increase or decrease" and "go up or down" are each one phrase.
CHANGE_PHRASE = re.compile(
    rf"{CHANGE_WORDS.pattern}(?:(?: or |/| ?/? ?\(| )(?:{CHANGE_WORDS.pattern}|down\b|up\b)\)?)*"
)
# A change is not made relative by a share ("as a percentage of sales"), a name ("4.5% notes") or points.
_OF_CHANGE = r"(?! of (?!(?:the )?(?:change|growth|increase|decrease|decline)))"
IN_PERCENT = re.compile(
    rf"\b(?:percent(?:age)?(?![- ]points?)|per cent)\b{_OF_CHANGE}|(?<!\d)%{_OF_CHANGE}|\bgrowth(?: rate)?\b"
    r"|\bhow fast\b|\brate of(?= (?:change|growth|increase|decrease|decline))"
)
# The unit that a change is to be given in
CHANGE_UNITS = re.compile(
    r"\b(?:in )?(?:(?:percentage|basis)[- ]points?|bps)\b|(?<=many )points\b|\bin points\b|\b(?:in )?(?:absolute|dollar"
    r"|percent(?:age)?|relative) terms\b|\b(?:in )?(?:absolute|dollars?)\b(?![- ](?:based|denominated))"
)
IN_DOLLARS = re.compile(r"\b(?:in (?:dollars|(?:absolute|dollar) terms)|(?:absolute|dollar) growth)\b")
_LEADING_WORDS = re.compile(r"(?:\W|\b(?:the|a|its|in|at|of|for|that|last|fiscal)\b)*")
_COVER = re.compile(r",? ?\b(?:according to|on|per|from|in) the (?:cover(?: page)?|(?:front|first) page)\b")
_IN_REPORT = re.compile(
    r",? (?:as reported )?(?:in|per|according to) the (?:fiscal |fy ?)?\d{4} (?:annual report|10-k)"
)
_SPLIT_YEAR = re.compile(
    r"(?:(?<=fy)|(?<=fy )|(?<=fiscal )|(?<=year )|(?=\d{4}/)|(?=20(?:1[2-9]|[2-9]\d)-\d\d\b))"
    r"(\d{4})[-/](\d{4}|\d\d)\b(?![-/])"
)
_SENTENCE_END = re.compile(r"(?<=[?.])(?<!\b[a-z]\.)(?<!\b(?:vs|no|co|mr|ms|dr|st)\.)(?<!\b(?:inc|ltd)\.) (?=[a-z])")
_ASKING = re.compile(r"\b(?:what|how much|how many|calculate|compute)\b")
_SENTENCE_START = re.compile(rf"{_ASKING.pattern}|^(?:wh\w+|how|is|was|were|did|does|has|can|could|please)\b")
_STATEMENTS = r"(?:balance sheet|p&l|statements?|information|details|line items)"
_WHERE_TO_LOOK = re.compile(
    rf"^(?:.*\bquestion\b.*:|(?!what|how|which|who).*\b{_STATEMENTS}\b[^,:]*[,:]) (?=what|how|which)"
)
_HOW_TO_GIVE = re.compile(
    r" ?\((?:in (?:usd|units of)|as (?:shown|reported)|round)[^()]*\)|,? (?:and )?rounded to .*?places?"
)
_VERBS = re.compile(
    r"\b(?:(?P<earn>earn(?:ed)?|ma[dk]e|generated?)|(?P<spend>spen[dt]|incur(?:red)?)|(?P<owe>owed?)|"
    r"(?P<exclude>net of(?! tax)|less|excl(?:uding)?|not counting|other than|without|leaving out|after(?![- ]tax))|"
    r"(?P<include>incl(?:uding)?|together|combined|(?<!not )counting))\b"
)
QUALIFIER = re.compile(
    r"\b(?:net of|less|excl(?:uding)?|(?:not )?counting|other than|without|after|before|incl(?:uding)?)\b"
)
# Words that make it a question and say nothing of its subject
_FRAMING = re.compile(
    r"""
    ^(?:(?:by|in|at|for|please|what's|what|how(?:\ (?:large|big|high|fast))?|much|many|is|was|were|are|did|does|do|has
        |have|the|a|give|report|provide|tell|me|find|show|extract|identify|list(?!\ price))\b(?!-)[ ,]*)+
    | \b(?:the\ )?(?:company|registrant|issuer|filer|(?<=the\ )(?:business|group|firm))
        (?:'s|\b)(?!-|\ (?:stock|combinations?|backlog|orders?|commitments?))
    | \bin\ (?:usd\ |us\ ?\$\ ?)?(?:thousands|millions|billions|dollars|usd)\b
    | (?<!-)(?<!not\ )(?<!premiums\ )(?<!claims\ )(?<!losses\ )(?<!collateral\ )
        \b(?:report(?:ed)?|record(?:ed)?|recogni[sz]ed?|incur(?:red)?|spen[dt]|spending\ on|generated?|earn(?:ed)?
        |ma[dk]e|book(?:ed)?(?!\ value)|post(?:ed)?|h[eo]ld(?!\ (?:by|for|to))|carr(?:y|ied)|come\ to|stand\ at|owed?)\b
        (?!-|\ (?:premiums?|but|interest\b(?<=carried\ interest)|forwards?|retirement|employment|tax\b(?<=post\ tax)))
    | \b(?:amounts?(?:\ of|\ to)?|figure|level\ of|size\ of|balances?(?!\ sheet)|did|does|have)\b
    | \b(?:on|in|per|from)\ the\ (?:balance\ sheet|income\ statement|cash\ flow\ statement|filing|10-[kq])\b
    | \bincluded\ (?:with)?in\b
    | \bline\ item\b | (?<=basic|luted|.gaap|dated)\ basis\b | \bon\ (?:its|the)\ books\b | (?<=its\ )own\b
    | \bused\ (?=to\ |in\ (?:calc|comput)) | \bbook\ value\ of\ (?!equity)
    | \? |"""
    + chinese.FRAMING,
    re.VERBOSE,
)


# These items are always printed net of tax. For any other, the words name a different figure.
_NET_OF_TAX = re.compile(r"(\b(?:comprehensive|a?oci|discontinued)\b.*?),? net of tax\b")


@by_glossary
def read_question(question: str, stated_type: AnswerType | None = None) -> tuple[Ask, ...]:
    """The ways to take a question, the likeliest first. "Change in inventories" may be a line item or a subtraction."""
    text = main_sentence(" ".join(fold(question).split()))
    on_cover = bool(_COVER.search(text))
    text = _SPLIT_YEAR.sub(format_closing_year, _IN_REPORT.sub("", _COVER.sub("", text)))
    types = _find_types(text)
    text = mask_names(chinese.with_changes_in_english(text))
    if stated_type:
        types = (types[0] if types[0] in _TYPES[stated_type] else _TYPES[stated_type][0],)
    subject = subject_of(_CLAUSE_WORDS.sub(" ", text) if _NAMES_CLAUSE.search(text) else text)
    if set(label_terms(subject)) <= {"date"}:
        subject = _FRAMING.sub(" ", text).strip()  # the period is itself the subject: "When did the fiscal year end?"
    plain = Ask(
        question,
        subject,
        label_terms(subject),
        types[0],
        read_when(text),
        on_cover=on_cover,
        verbs=frozenset(f"to-{each.lastgroup}" for each in _VERBS.finditer(text)),
        is_typed=bool(stated_type),
    )
    levels = tuple(replace(plain, expected=expected) for expected in types)
    has_change = CHANGE_WORDS.search(text) or _ON_YEAR.search(text)
    if not plain.may_be_figure or not has_change or text.startswith("which "):
        return levels
    changes = _read_changes(plain, text, stated_type)
    is_explicit = changes[0].since or changes[0].change is not Change.DIFFERENCE or _VERB.search(text)
    return changes if is_explicit else (*levels, *changes)


def main_sentence(folded: str) -> str:
    """Without the instructions around it: the role to play, where to look, and how to round."""
    if has_chinese(folded):
        return chinese.main_question(folded)
    sentences = [each for each in _SENTENCE_END.split(folded) if each]
    asking = [each for each in sentences if "?" in each] or [each for each in sentences if _ASKING.search(each)]
    # A stop that no question's first word follows ends an abbreviation: "Accum. depreciation?"
    is_whole = len(asking) == 1 and (asking[0] == sentences[0] or _SENTENCE_START.search(asking[0]))
    text = asking[0] if is_whole else folded
    return (
        _HOW_TO_GIVE.sub(lambda match: " in percent" * ("percent" in match[0]), _WHERE_TO_LOOK.sub("", text)) or folded
    )


def _find_types(text: str) -> tuple[Expected, ...]:
    """Returns the answer types that the wording allows, the likeliest first."""
    # A question may open with its period: "As of June 30, who was the auditor?"
    core = re.sub(
        r"^(?:in|on|as of|at|for|during|by|under)\b[^?]{0,40}?(?:,? (?=wh|how)|, (?=(?:did|was|were|has|is) ))",
        "",
        text,
    )
    wordings = (*_CHINESE_WORDINGS.items(), *_WORDINGS.items()) if has_chinese(text) else _WORDINGS.items()
    expected = next((kind for kind, pattern in wordings if re.search(pattern, core)), Expected.ANYTHING)
    if expected not in (Expected.ANYTHING, Expected.NUMBER, Expected.COUNT):
        return (expected,)
    return {
        Percentage.CERTAIN: (Expected.PERCENT,),
        Percentage.LIKELY: (Expected.PERCENT, Expected.NUMBER),
        Percentage.POSSIBLE: (expected, Expected.PERCENT),
        Percentage.EXCLUDED: (expected,),
    }[classify_percentage(core)]


def subject_of(text: str) -> str:
    timeless = without_time(mask_names(_NET_OF_TAX.sub(r"\1", text)))
    return " ".join(_FRAMING.sub(" ", _FRAMING.sub(" ", timeless).strip(" ,")).split()).strip(" ,.。的").lower()


def _read_changes(plain: Ask, text: str, stated_type: AnswerType | None) -> tuple[Ask, ...]:
    """Returns `plain` as a change, once for each type that the changing item may have."""
    text = _mask_inner_changes(text)
    in_points = bool(re.search(r"\b(?:(?:percentage|basis|many|in)[- ]points?|bps)\b", text))
    if re.search(r"\b(?:basis[- ]points?|bps)\b", text):
        change = Change.BASIS_POINTS
    elif not in_points and (stated_type is AnswerType.PERCENT or (stated_type is None and is_relative_change(text))):
        change = Change.PERCENT
    else:
        change = Change.DIFFERENCE
    implied = "the previous quarter" if _ON_QUARTER.search(text) else "a year earlier" if _ON_YEAR.search(text) else ""
    head, when, since = _compared(_ON_QUARTER.sub(" ", _ON_YEAR.sub(" ", text)))
    since = since or (read_when(implied) if implied else None)
    words = re.sub(rf"{IN_PERCENT.pattern}|{CHANGE_PHRASE.pattern}", " ", CHANGE_UNITS.sub(" ", head))
    subject = subject_of(words)
    kept = (Expected.PERCENT, Expected.COUNT) if has_chinese(subject) else (Expected.PERCENT,)
    types = [expected if expected in kept else Expected.NUMBER for expected in _find_types(subject)]
    base = replace(plain, subject=subject, terms=label_terms(subject), when=when, change=change, since=since)
    return tuple(replace(base, expected=expected) for expected in ([Expected.PERCENT] if in_points else types))


def is_relative_change(text: str) -> bool:
    """Whether the change in `text` is wanted as a percentage. "Growth in dollars" is a difference."""
    if IN_DOLLARS.search(text):
        return bool(re.search(r"\bpercent|%", text))
    return bool(IN_PERCENT.search(text))


def _mask_inner_changes(text: str) -> str:
    """Masks all change words but the outermost, so "the change in revenue growth" keeps "growth" in its subject."""
    phrases = list(CHANGE_PHRASE.finditer(text))
    if len(phrases) < 2 or not label_terms(subject_of(text[phrases[0].end() : phrases[-1].start()])):
        return text
    outer = phrases[-1] if _VERB.search(text) and phrases[0][0] not in ("higher", "lower") else phrases[0]
    return CHANGE_PHRASE.sub(lambda match: match[0] if match.start() == outer.start() else match[0].upper(), text)


def _starts_with_period(text: str) -> bool:
    first = TIME_WORDS.search(text)
    return bool(first and _LEADING_WORDS.fullmatch(text, 0, first.start()))


def _compared(text: str) -> tuple[str, When, When | None]:
    """The words that name the item, the period asked about, and the one that it is compared with."""
    for against in _AGAINST.finditer(text):
        head, tail = text[: against.start()], text[against.end() :]
        parts = re.split(r"\b(?:to(?! date)|and|through)\b(?<!-to)", tail)
        periods = [part for part in parts if read_when(part).stated]
        if not periods:
            continue
        if label_terms(subject_of(CHANGE_WORDS.sub("", periods[0]))) and not _starts_with_period(tail):
            continue  # "income from operations"
        rest = without_time(tail)
        words = f"{head} {rest}" if label_terms(subject_of(rest)) else head
        if len(periods) > 1:
            start, end = (read_when(part) for part in periods[:2])
            if start.dating.quarter and not start.dating.year and not start.years_back:  # "from Q1 to Q2 2024"
                start = replace(start, dating=start.dating._replace(year=end.dating.year))
            if against[0] == "between":
                start, end = sorted((start, end), key=get_sort_key)
            return words, _within(end, read_when(head)), start
        when = read_when(head)
        if against[0] == "over" and re.search(r"\blast\b", tail):  # "over the last year" is the period, not its base
            return words, _within(when, read_when(tail)), None
        since = read_when(re.sub(r"\blast\b", "previous", tail))
        if since.is_particular:
            return words, when, since
        return words, _within(when, since), None
    years, when = sorted(set(find_years(text))), read_when(text)
    if len(years) == 2:
        earlier, later = (replace(when, dating=when.dating._replace(year=year), is_several=False) for year in years)
        return text, later, earlier
    return text, when, None


def get_sort_key(when: When) -> float:
    """Returns the end of `when` in years. A period with no year sorts after every named year."""
    months = (when.dating.month or 3 * (when.dating.quarter or 4)) - 3 * when.quarters_back
    return (when.dating.year or 3000) - when.years_back - int(when.opening) + months / 12


def _within(when: When, wider: When) -> When:
    return replace(when, dating=when.dating.over(wider.dating), is_balance=when.is_balance or wider.is_balance)
