"""Notes on how figures are printed: "(In millions, except per share amounts)", "单位：万元"."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from filingloop.documents.numbers import COUNTERS, CURRENCY_CODES, CURRENCY_NAMES, CURRENCY_SIGNS, SCALE_WORDS, any_of
from filingloop.documents.text import HAN, NUMERALS, fold

_SIGN = any_of(CURRENCY_SIGNS)
_WORD = r"(?:thousand|million|billion|lakh|lac|crore)"
_SHORT = r"(?:mill|mil|mio|mln|mrd|bln|mm|mn|bn|cr|m|k)"
_CODE = any_of(CURRENCY_CODES)
# "EUR 1,000" or "x € 1.000" as a unit. A plain "$1,000" is usually an amount, such as the face value of a note.
THOUSAND_UNIT = rf"(?:(?:{_CODE}|€|x ?(?:{_SIGN})) ?1[,.' ]?000|1[,.' ]?000 ?(?:{_CODE}|euros?|€))"
# Names of money that do not identify one currency
_SHARED_NAME = r"won|peso|pound|franc|kron(?:a|e|or|er)|reais|rand|dinar|dirham|ri[yj]?al|ro?uble|lira|zloty|naira|dong"
_CHINESE_MONEY = "人民币|新台币|港币"
_CHINESE_SCALE = any_of(word for word in SCALE_WORDS if not word.isascii())
_SCALE = re.compile(
    r"(?:^|\(|\bin )(?P<j>(?:100|hundred) million)s?(?= of | yen| won|\)|$)"
    rf"|(?:^|\(|\bin )(?={THOUSAND_UNIT}(?:[),]|$))\D*1.?(?P<k>000)"
    rf"|\b(?:in|nearest) (?:(?:{_SIGN}|{any_of(CURRENCY_NAMES)})s? ?)?(?P<a>{_WORD}|{_SHORT})s?\b(?![-&\w])"
    rf"|(?<![\d.] )(?<!tens of )(?<!hundreds of )\b(?P<b>{_WORD})s?"
    rf"(?= of (?:\S+ ){{0,2}}(?:{any_of(CURRENCY_NAMES)}|shares|{_SIGN})| ?[),]|$| except| (?:{_SIGN})(?![a-z]))"
    rf"|(?:^|\()(?P<n>{_WORD})s? (?:of )?(?:\S+ ){{0,2}}?(?:{any_of(CURRENCY_NAMES)}|{_SHARED_NAME})s?(?=[),]|$)"
    rf"|(?<![a-z])(?:{_SIGN}) ?'? ?(?P<c>{_WORD}|{_SHORT})s?\b"
    rf"|(?<![\d.,] )(?<![\w.,'])(?P<l>mio|mln|mrd|mill)\.? ?(?:{_SIGN})|^(?P<m>[mk])[€£$]$"
    rf"|\b(?P<g>[mkt])(?:{_CODE})\b"
    r"|(?<![\d,.])(?P<d>000)(?:'?s\b|(?<=['$€£(]000)(?![\d,])|(?<=[a-z$€£] 000)(?=\)|$)| omitted"
    r"|(?<=[a-z]{2}000)(?=\)|$))"
    rf"|(?:单位|{_CHINESE_MONEY}|\()[: ]*(?:{_CHINESE_MONEY})? ?(?P<e>{_CHINESE_SCALE}|)[美港欧日]?[元股]"
    rf"|(?<![\d.,余多{NUMERALS}百千])(?<!\d )(?P<i>{_CHINESE_SCALE})[美港欧日]?元(?![{HAN}])"
    rf"|\((?P<h>{_CHINESE_SCALE})(?:{any_of(COUNTERS)})\)"
    r"|\bin (?:whole |actual )?(?P<f>)(?:dollars|ones|usd)\b"
)
_SCALES = SCALE_WORDS | {"mil": 6, "mill": 6, "m": 6, "k": 3, "t": 3, "cr": 7, "000": 3, "": 0}
_SCALES |= {"100 million": 8, "hundred million": 8}
# Abbreviations that depend on letter case ("Rm" is million rand, "RM" is ringgit) or that name no one currency
_ABBREVIATIONS = {
    r"\bRm\b": "ZAR million",
    r"\bR\$ ?mil\b": "BRL thousand",  # Portuguese
    r"\bR(?= ?['’]?000| ?['’]?million|['’]m)": "ZAR",
    r"\bRs\b(?!\.)": "INR",
    r"\bRp\b": "IDR",
    r"\b[Mm]kr\b": "(in millions)",
    r"\b[TtKk]kr\b": "(in thousands)",
}
_ABBREVIATION = re.compile("|".join(f"({pattern})" for pattern in _ABBREVIATIONS))
_THOUSAND_VARIANT = re.compile(
    r"\b(?:thous|thsd|ths|tsd|tys)\b\.?"
    rf"|(?P<currency>[€$£]|\beuros?|\b(?:{_CODE}))(?: ?/ ?000| ?[x×] ?1[,.' ]?000)(?![\d,.]?\d)"
    # These are units only as a whole note: "T€", "K EUR", "ThUS$", "×1,000 EUR", "kr. 1.000"
    rf"|(?:^|(?<=\()|(?<=\bin ))(?:(?:th?|k |[x×] ?1[,.' ]?000 )(?P<suffix>[a-z]{{0,2}}[€$£]|{_CODE})"
    r"|kr\.? ?1[,.' ]?000)(?=[),]|$)"
)
_UNIT_PREFIX = re.compile(r"\b(?:unit|currency) ?: ?")
_CURRENCY = re.compile(
    rf"(?:(?<![a-z])|(?<=\b[mkt]))(?:{any_of(CURRENCY_SIGNS | CURRENCY_NAMES)})s?(?![a-ln-z])(?<!单元)",
)
_SHARES = re.compile(r"(?<!per )(?<!per-)(?<!per common )\b(?:shares?|options|units|rsus)\b(?![- ](?:based|price))|股")
_MONEY = re.compile(r"dollar|(?<!share )amounts|[$€£¥元]|\b(?:usd|eur|rmb)\b")
_REPORTED_IN = re.compile(
    r"(?:xpressed|eported|resented|tated|illions|housands|mounts are) (?:in|of) (?:\w+s of )?"
    rf"((?i:{any_of(name for name in CURRENCY_NAMES if name.endswith(' dollar'))}))"
)
_EXCEPT = re.compile(r"\b(?:except|excluding|other than|unless)\b|除外")


class ScaleNote(NamedTuple):
    """Powers of ten. None is where the note is silent."""

    amounts: int | None = None
    shares: int | None = None
    currency: str = ""
    money_only: bool = False  # "Dollars in millions" leaves counts of things alone
    has_exceptions: bool = False

    def over(self, wider: ScaleNote) -> ScaleNote:
        """This note, with what it leaves open taken from one that covers more."""
        return ScaleNote(
            wider.amounts if self.amounts is None else self.amounts,
            wider.shares if self.shares is None else self.shares,
            self.currency or wider.currency,
            wider.money_only if self.amounts is None else self.money_only,
            wider.has_exceptions or self.has_exceptions,
        )


SILENT = ScaleNote()


@lru_cache(maxsize=1 << 14)
def read_scale_note(text: str) -> ScaleNote:
    if "R" in text or "kr" in text:
        text = _ABBREVIATION.sub(lambda match: list(_ABBREVIATIONS.values())[(match.lastindex or 0) - 1], text)
    text = _THOUSAND_VARIANT.sub(_spell_thousand, _UNIT_PREFIX.sub("in ", fold(text)))
    matches = list(_SCALE.finditer(text))
    if not matches:
        return ScaleNote(currency=find_currency(text)) if len(text) <= 24 else SILENT
    opening = text.rfind("(", 0, matches[0].start() + 1)
    cursor = opening if opening >= 0 and ")" not in text[opening : matches[0].start()] else matches[0].start() - 30
    cursor = first = max(cursor, 0)
    amounts = shares = None
    money_only = False
    for match in matches:
        scale = _SCALES[next(word for word in match.groups() if word is not None)]
        # What a scale applies to is named just before it ("shares in thousands") or after ("thousands of shares").
        after = re.match(r" of (?:\S+ ){0,2}?(?:dollars|shares|euros)", text[match.end() :])
        subject = text[cursor : match.end()] + (after[0] if after else "")
        cursor = match.end() + (after.end() if after else 0)
        of_shares, of_money = _SHARES.search(subject), _MONEY.search(subject)
        if of_shares and of_money and not re.search(r" and |&|except", subject):
            of_shares, of_money = (None, of_money) if _MONEY.search(subject, of_shares.end()) else (of_shares, None)
        if of_shares:
            shares = scale
        if amounts is None and (of_money or not of_shares):
            amounts, money_only = scale, bool(of_money) and "amounts" not in subject and not of_shares
    exception = _EXCEPT.search(text, first)
    if shares is None and amounts is not None:
        if exception and _SHARES.search(text, exception.end(), exception.end() + 60):
            shares = 0
        elif not money_only:
            shares = amounts
    return ScaleNote(amounts, shares, find_currency(text[first : cursor + 24]), money_only, bool(exception))


def _spell_thousand(match: re.Match[str]) -> str:
    currency = match["currency"] or match["suffix"]
    return f"in thousands of {currency}" if currency else "thousands"


def find_currency(folded: str) -> str:
    """The first currency that the text names. "元" counts only if no other is named: "币种：美元 单位：元"."""
    words = [match[0] for match in _CURRENCY.finditer(folded)]
    if not words:
        return ""
    word = min(words, key=lambda word: word == "元")
    known = CURRENCY_SIGNS | CURRENCY_NAMES
    return known.get(word) or known[word[:-1]]


def read_dollar(text: str) -> str:
    """The currency that a filing's plain "$" stands for: the US dollar, unless it says that it reports in another."""
    named = Counter(match[1].lower() for match in _REPORTED_IN.finditer(text))
    return CURRENCY_NAMES[named.most_common(1)[0][0]] if named else "USD"
