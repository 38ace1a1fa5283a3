"""Which words of a label or a phrase say what it is about, and which are only qualifications."""

import re

from filingloop.answering.ask import QUALIFIER, Ask
from filingloop.answering.modifiers import find_question_modifiers
from filingloop.answering.timing import without_time
from filingloop.documents.text import HAN, NUMERALS, fold, has_chinese
from filingloop.retrieval.terms import by_glossary, find_terms, label_terms
from filingloop.schemas.document import Document


def _terms(words: str) -> frozenset[str]:
    return frozenset(term for word in words.split() for term in find_terms(word))


# As terms, so that English need not wait for the Chinese dictionary
_CHINESE_OPTIONAL = "合计 总计 小计 总额 金额 数额 余额 账面价值 总数 数量 人数 数 人 合并 报表 口径 公司 集团 发行人"
_CHINESE_UNITS = "元 万元 亿元 千元 百万元 人民币 港币 港元 港仙 美元 新台币 千 百万 其中 减 加 项目 注 单位 发生额 本"
# In a label, these neither narrow a line item nor identify one.
NEUTRAL = _terms(
    "total net consolidated company common amount expense cost balance less including attributable number data "
    "except year month week period fiscal unaudited thousand million billion dollars "
    "m mm mn bn 000 us usd eur gbp rmb cny chf jpy %"
).union(_CHINESE_OPTIONAL.split(), _CHINESE_UNITS.split())
# In a question, these need not be found in the label.
OPTIONAL = _terms("total net consolidated common expense cost charge number overall aggregate value cash").union(
    _CHINESE_OPTIONAL.split(), "总"
)
# Words that people ask with, which need not be found anywhere. None may share its stem with a word that names a thing:
# "returned" would make "sales returns" into sales.
FILLER = _terms(
    "company they them their you me can could would please tell give pull get got know find want need look see say "
    "roughly approximately exactly actually altogether big large much many come came up went go goes stand stood sit "
    "sat show shown figure worth sum add totalled there entire whole bring brought carrying dollars classified "
    "calculate determine gaap through via period-end charged expensed spend appear disclosed "
    "holding money tied subtotal printed logged achieved keep kept ran took take "
    "taken headline about around precisely just really wondering fully levels actual across "
    "according"
)
_OWNERS = _terms("attributable parent belong")
_OTHERS = r"(?!non-?controlling|redeemable|minority|participating)"
# What follows the name, and mentions other things: "..., net of allowances", "..., $1 par value; 500 shares issued"
_TAIL = re.compile(
    r"[,;:-]? \b(?:net of(?! interest expense)|less (?:accumulated|allowances?|current)|excluding current|including"
    r"|inclusive of)\b.*"
    r"|[,;:-]? \(?(?:\$ ?[\d.]+|no) par\b.*|(?: -|[,;:]) \d[\d,.]* (?:million )?(?:and \d[\d,.]* )?shares\b.*"
)
_ASIDE = re.compile(
    rf"{_TAIL.pattern}|\((?!(?:non-?)?(?:gaap|current)|basic|diluted|母公司|扣[除非]|基本|稀释)[^()]*(?:\([^()]*\)[^()]*)*\)"
    rf"|^(?:[{NUMERALS}]{{1,3}}|\d\d?) ?[、.] ?(?=[{HAN}])"
    rf"|\battributable to {_OTHERS}.*?(?=[-:,] ?(?:basic|diluted)|per |$)"
)
_OWNERS_SHARE = re.compile(rf"\b(?:attributable|available|applicable) to {_OTHERS}")


def without_asides(label: str) -> str:
    """ "Receivables (note 4), net of allowances of $12" is just receivables."""
    return _ASIDE.sub(" ", fold(label[:400]))


@by_glossary
def naming_terms(text: str) -> frozenset[str]:
    """The terms that say which item a label, a caption or a heading is about."""
    name = without_asides(text)
    name = "营业收入" if name.strip() in ("收益", "收入") else name  # as Hong Kong's statements have it
    # Words about time are dropped, unless they are part of a name, as in "profit for the year".
    return min((frozenset(label_terms(each)) - NEUTRAL for each in (name, without_time(name))), key=len)


@by_glossary
def mentioned_terms(text: str, with_tail: bool = True) -> frozenset[str]:
    return naming_terms(text).union(label_terms(text if with_tail else _TAIL.sub("", fold(text)), loose=True))


def has_tail(ask: Ask) -> bool:
    return bool(_TAIL.search(ask.subject))


def own_name(ask: Ask, document: Document) -> frozenset[str]:
    """The company's name goes without saying, as do its initials."""
    if has_chinese(document.profile.company):
        return frozenset()  # it has been taken out of the question
    name = label_terms(document.profile.company)
    initials = "".join(term[0] for term in name[:3]) * (len(name) > 2)
    return frozenset((*name[:2], initials) if len(ask.terms) > 1 else ())


def optional_terms(ask: Ask) -> frozenset[str]:
    """ "Cash dividends" are dividends, but "cash and investments" are more than investments."""
    optional = OPTIONAL - find_question_modifiers(ask.question)
    return optional - {"cash"} if re.search(r"\bcash(?:,| and| plus)", ask.subject) else optional


def required_terms(ask: Ask, document: Document) -> frozenset[str]:
    """What a passage must mention to be about the subject."""
    terms = frozenset(ask.terms) - own_name(ask, document) - FILLER
    if len(terms - OPTIONAL) > 2:
        terms -= {"segment"}  # once it is named, a filing may call it a market or a product line
    return terms - optional_terms(ask) or terms or frozenset(ask.terms)


def is_owners_share(ask: Ask, label: str) -> bool:
    """ "Net income attributable to Acme", where the question says only "net income"."""
    return not wants_owners_share(ask) and names_owners(label)


def wants_owners_share(ask: Ask) -> bool:
    return "noncontrol" not in ask.terms and not _OWNERS.isdisjoint(ask.terms)


def names_owners(label: str) -> bool:
    return bool(_OWNERS_SHARE.search(fold(label)))


@by_glossary
def term_of(name: str, caption: str = "") -> str:
    """Whether it is current, long-term or both, if it says. "Long-term debt, less current portion" is long-term."""
    if {"current", "long_term"} <= set(label_terms(name)) and re.search(
        r"incl|togeth|combin|current and (?:non|long)", fold(name)
    ):
        return "both"
    terms = {*label_terms(QUALIFIER.split(fold(name))[0]), *label_terms(caption)}
    return "current" if "current" in terms else "long_term" * ("long_term" in terms)


def adds_to(ask: Ask, phrase: str) -> bool:
    """Whether a phrase narrows the subject to something else: "research and development *tax credit*"."""
    return bool(naming_terms(phrase) - set(ask.terms))
