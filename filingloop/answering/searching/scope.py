"""Which filings a search is of: those that its options name, and then those that its question does."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from filingloop.answering.chinese.company import own_names
from filingloop.answering.naming import NEUTRAL
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import QUARTER, find_years
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.text import fold, has_chinese, simplified
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.collection import Collected, Filters
from filingloop.schemas.document import Document
from filingloop.schemas.errors import BadInput

_WORD = re.compile(r"[^\W_]+")
_LEGAL = re.compile("the|inc|incorporated|corp|corporation|co|company|plc|ltd|limited|llc|lp|nv|sa|ag|com|and")
# Alone, these name no company, though many a name or a file begins with one.
_COMMON = re.compile(
    "american|general|first|united|national|international|advanced|best|home|bank|new|global|capital|public|southern"
    "|western|eastern|northern|china|group|annual|quarterly|report|form|filing|exhibit|sec|fy|ex|ar|.",
    re.IGNORECASE,
)
_RELEASED = re.compile(r"^([A-Z\d][\w&.,' -]{1,50}?)[®,]? (?i:reports|announces)\b", re.MULTILINE)
_SYMBOLS = re.compile(
    r"(?i:nyse|nasdaq)[\w ]{0,20}: ?([A-Z]{2,5})\b|(?i:symbol)(?s:.{0,200}?)(?i:stock|shares)[^\n]*? ([A-Z]{2,5}) "
)
_FIRM = re.compile(r"(?:[A-Z][\w&-]+ ){1,4}(?:Company|Inc\.|Corporation|plc)")
_FORMS = {
    "10-K": r"\b10-?k\b",
    "10-Q": r"\b10-?q\b",
    "8-K": r"\b8-?k\b",
    "20-F": r"\b20-?f\b",
    "招股": "招股",
    "年度报告": "(?<!半)年报|(?<!半)年度报告",
    "半年度报告": "半年报|半年度报告",
}
_MOST_WORDS = 6  # of a name
_TITLE = 100  # characters


def company_of(document: Document) -> str:
    """A release names its company only in its headline, and some covers have only a logo."""
    if document.profile.company:
        return document.profile.company
    if headline := _RELEASED.search(document.text, 0, COVER_CHARACTERS // 4):
        return headline[1]
    firms = Counter(each for each in _FIRM.findall(document.text, 0, 5 * COVER_CHARACTERS) if _words(each)[1:])
    return firms.most_common(1)[0][0] if firms and document.profile.form else ""


def year_of(document: Document) -> int | None:
    calendar, day = FiscalCalendar(document.profile), document.profile.period_end
    return calendar.current_year if calendar.period_end else day.year if day else None


def names_of(document: Document, path: str) -> list[str]:
    """What a question may call its company, without spaces. One in capitals must be asked in capitals."""
    if has_chinese(company := company_of(document)):
        return own_names(document)
    words = _words(company)
    names = ["".join(words[:count]) for count in range(1, len(words) + 1)]
    names += ["".join(word[0] for word in words).upper()] * (len(words) > 2)
    names += [first or second for first, second in _SYMBOLS.findall(document.text, 0, COVER_CHARACTERS)][:1]
    # People name their files after the company, as in "ACME_2024_10K".
    for first in re.findall(r"^\d?[A-Za-z]{2,}(?=[-_ .])", PurePosixPath(path).name):
        is_in_title = re.search(rf"\b(?:{first.title()}|{first.upper()})\b", document.text[:_TITLE])
        names += [first.lower()] * bool(first.isupper() or (is_in_title and year_of(document)))
    usable = (name for name in names if not _COMMON.fullmatch(name))
    return [name for name in dict.fromkeys(usable) if not set(label_terms(name)) <= NEUTRAL]


def _words(name: str) -> list[str]:
    return [word for word in _WORD.findall(fold(name)) if not _LEGAL.fullmatch(word)]


class Scope(NamedTuple):
    filings: list[Collected]
    question: str  # without the names of companies
    named: list[str]  # what narrowed it, of the question's words
    has_company: bool


class Library:
    """The collection's filings, by what people call them."""

    def __init__(self, filings: Sequence[Collected]) -> None:
        self._filings = list(filings)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for filing in filings:
            for name in filing.names:
                self._by_name[name].add(filing.content)
        self._chinese = sorted(filter(has_chinese, self._by_name), key=lambda name: (-len(name), name))

    def scope(self, question: str, filters: Filters) -> Scope:
        filings, rest, named = self.filtered(filters), question, []
        if filters.is_literal:
            return Scope(filings, question, [], bool(filters.companies))
        mentions = list(self._mentions(question))
        meant = {content for _, _, name in mentions for content in self._by_name[name]}
        if own := [each for each in filings if each.content in meant]:
            filings, named = own, [question[start:end] for start, end, _ in mentions]
            for start, end, _ in sorted(mentions, reverse=True):
                rest = rest[:start] + ("公司" if has_chinese(question) else "the company") + rest[end:]
        text, has_company = fold(question), bool(own or filters.companies)
        forms = [form for form, pattern in _FORMS.items() if re.search(pattern, text) and not filters.forms]
        if of_form := [each for each in filings if any(_is_form(each, form) for form in forms)]:
            filings, named = of_form, named + forms
        year = None if filters.years else max(find_years(text), default=None)
        if year and len(of_year := _of_year(filings, year, has_company)) < len(filings):
            filings, named = of_year, [*named, str(year)]
        return Scope(filings, rest, named, has_company)

    def filtered(self, filters: Filters) -> list[Collected]:
        filings = self._filings
        if filters.companies:
            meant = set().union(*map(self._of_company, filters.companies))
            filings = [each for each in filings if each.content in meant]
        if filters.forms:
            filings = [each for each in filings if any(_is_form(each, form) for form in filters.forms)]
        return [each for each in filings if each.year in filters.years] if filters.years else filings

    def _of_company(self, given: str) -> set[str]:
        name = "".join(_words(given))
        meant = self._by_name.get(name, set()) | self._by_name.get(name.upper(), set())
        meant = meant or {each.content for each in self._filings if name and name in "".join(_words(each.company))}
        if not meant:
            raise BadInput(f"the collection has no filing of {given!r}; `filingloop ingest --list` shows what it has")
        return meant

    def _mentions(self, question: str) -> Iterator[tuple[int, int, str]]:
        """Where it names a company, and by which name. The longest name is taken."""
        text = simplified(question)
        for name in self._chinese if has_chinese(text) else ():
            if (at := text.find(name)) >= 0:
                yield at, at + len(name), name
                text = text.replace(name, " " * len(name), 1)
        words, at = list(re.finditer("[A-Za-z0-9À-ɏ]+", text)), 0
        while at < len(words):
            runs = (words[at:stop] for stop in range(min(at + _MOST_WORDS, len(words)), at, -1))
            run, name = next(((run, name) for run in runs if (name := self._name(run, text))), ([words[at]], ""))
            if name:
                yield run[0].start(), run[-1].end(), name
            at += len(run)

    def _name(self, run: Sequence[re.Match[str]], question: str) -> str:
        said = "".join(word[0] for word in run if word[0] != "and")
        if (
            run[-1][0] == "and"
            or run[0][0] == "and"
            or (said.islower() and not question[1:].islower() and len(run) == 1)
        ):
            return ""  # "a block of shares"
        return next((name for name in (said.lower(), said) if name in self._by_name), "")


def _is_form(filing: Collected, form: str) -> bool:
    """An amendment is of its form too."""
    return re.sub(r"\W", "", fold(filing.form)).startswith(re.sub(r"\W", "", fold(form)) or "\0")


def _of_year(filings: Sequence[Collected], year: int, has_company: bool) -> list[Collected]:
    """A year's figures stand in its own filings, then in the next two years'. Its outlook is in the last year's."""
    tiers = ({0}, {1}, {2}, {-1}) if has_company else ({0, 1, 2},)
    by_company: dict[tuple[str, ...], list[Collected]] = defaultdict(list)
    for filing in filings:
        by_company[tuple(_words(filing.company)[:1]) if has_company else ()].append(filing)
    kept = []
    for own in by_company.values():
        later = {each.year - year for each in own if each.year}
        tier = next((each for each in tiers if each & later), later)
        kept += [each for each in own if not each.year or each.year - year in tier]
    return kept


def is_of_quarter(question: str) -> bool:
    return bool(QUARTER.search(text := fold(question)) or re.search("quarter|months|季|半年", text))
