"""The cover route: a form's front page is a set of values with captions, which need no reader."""

import re
from dataclasses import replace

from filingloop.answering.amounts import amounts_in
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import Finding
from filingloop.answering.naming import required_terms
from filingloop.answering.places import cell_at
from filingloop.answering.share_counts import count_shares
from filingloop.documents.dates import find_dates
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.sentences import split_sentences, trim_punctuation
from filingloop.documents.text import fold
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Period, Range

_CAPTIONED = re.compile(
    r"^(?P<value>[^\n|()\[\]]{2,90}?)[ \n]?"
    r"[(\[](?P<caption>(?![^\n]*(?i:thousands|millions))[A-Z][^()\[\]\n]{7,90})[)\]]$",
    re.MULTILINE,
)
_LISTING = r"trading\s+symbol[^\n]*exchange[^\n]*\n[^\n|]*(?:common|ordinary)[^\n|]* \| "
_OTHER_CLASS = r"(?![^\n]*\n[^\n|]*(?:common|ordinary|capital stock)[^\n|]* \| )"
# What the SEC prescribes, by the terms that a question for it must have, and those that it may have too.
_PRESCRIBED = [
    # A combined filing lists several registrants above the caption, and the first is the filer.
    ("name", "exact legal full", r"^(?P<value>COMPANY)\n(?:[^\n(]{2,90}\n){1,8}\(exact name of[^\n]*"),
    ("name", "exact legal full", r"^(?P<value>[^\n|]{2,90}?)[ \n]\(exact name of[^\n]*"),
    ("name", "exact legal full", r"^(?P<value>COMPANY)$"),
    (
        "incorporated|organized",
        "state jurisdiction country",
        r"^(?P<value>[^\n|()]{2,40}?)[ \n]\(state[^\n)]*incorporation[^\n]*",
    ),
    ("incorporated|organized", "state jurisdiction country", r"^state of incorporation: (?P<value>[^\n|]{2,40})$"),
    (
        "symbol",
        "trading common stock trade under listed shares",
        rf"{_LISTING}(?P<value>[A-Z.]{{1,6}}) \| {_OTHER_CLASS}[^\n]*",
    ),
    ("exchange", "common stock listed traded shares", rf"{_LISTING}[^\n|]+ \| (?P<value>[^\n|]+)"),
    ("telephone|phone", "number", r"(?P<value>\(?\d{3}\)?[ -]\d{3}-\d{4})"),
    ("identification", "irs employer number tax", r"(?P<value>\b\d\d-\d{7})\b"),
    ("file", "commission sec number", r"file n(?:umber|o)\W+(?P<value>\d{1,3}-\d{3,6})"),
    (
        "address",
        "principal executive offices",
        r"identification[^\n]*\n(?P<value>[^\n()|]+(?:\n[^\n()|]+)?)\s(?:[^\n]*\d{4}\n)?\(address[^\n]*",
    ),
]
_FLOAT = re.compile(r"market value[^\n]*non-?\s?affiliates[^\n]*", re.IGNORECASE)
_ADDRESS_CAPTION = re.compile(r"\(address(?![^()]*(?:zip|telephone))", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d]{3}")
_CITY_AND_STATE = re.compile(r"[^\d\n,]{2,20}, [^\d\n,]{2,20}")
_CONFIDENCE = 0.98


def from_cover(document: Document, ask: Ask) -> Finding | None:
    if not document.profile.form or ask.expected is Expected.JUDGEMENT:
        return None
    required = required_terms(ask, document)
    if set(label_terms("market value non affiliates")) - {"valu"} <= required:
        return None if ask.when.is_particular or ask.change else _public_float(document)
    if ask.may_be_figure and (share_count := count_shares(document, ask)):
        return share_count
    finding = _prescribed(document, required) or (None if ask.needs_figure else _captioned(document, required))
    if finding and _ADDRESS_CAPTION.search(finding.evidence) and not _NAME.search(finding.text):
        return replace(finding, is_doubted=True, note="the rest of the address is printed apart from this part")
    if finding and "address" in ask.subject and _CITY_AND_STATE.fullmatch(finding.text):
        return replace(finding, is_doubted=True, note="the street is printed apart from this part of the address")
    return finding


def _prescribed(document: Document, required: frozenset[str]) -> Finding | None:
    for needed, allowed, pattern in _PRESCRIBED:
        keys = set(label_terms(needed.replace("|", " ")))
        if keys & required and required <= keys.union(label_terms(allowed)):
            pattern = pattern.replace("COMPANY", re.escape(document.profile.company or "\0"))
            if match := re.compile(pattern, re.IGNORECASE | re.MULTILINE).search(document.text, 0, COVER_CHARACTERS):
                return _finding(document, Range(*match.span("value")), Range(*match.span()))
    return None


def _captioned(document: Document, required: frozenset[str]) -> Finding | None:
    """The value whose caption alone has every word of the question."""
    fields = _CAPTIONED.finditer(document.text, 0, COVER_CHARACTERS)
    fitting = [field for field in fields if required <= set(label_terms(field["caption"], loose=True))]
    if len(required) < 2 or len({field["value"] for field in fitting}) != 1:
        return None
    return _finding(document, Range(*fitting[0].span("value")), Range(*fitting[0].span()))


def _public_float(document: Document) -> Finding | None:
    """The first sum of its paragraph, unless the same sentence has another, as for a second class of stock."""
    if not (match := _FLOAT.search(document.text, 0, COVER_CHARACTERS)):
        return None
    for sentence in split_sentences(document.text, document.text.rfind("\n", 0, match.start()) + 1, match.end()):
        sums = [each for each in amounts_in(document, sentence) if each.unit.isupper() and each.figure.value > 50_000]
        if len(sums) > 1 or (
            sums and (cell := cell_at(document, sums[0].place)) and cell.cell.value != sums[0].figure.value
        ):
            return None
        if sums:
            day = next(find_dates(fold(document.slice(sentence))), None)
            finding = _finding(document, sums[0].place, sentence)
            return replace(finding, value=sums[0].figure.value, unit=sums[0].unit, period=Period(day) if day else None)
    return None


def _finding(document: Document, place: Range, around: Range) -> Finding:
    # A value that ends in a comma continues in a cell or a line that the caption does not cover.
    is_cut = document.slice(place).rstrip().endswith(",")
    place = trim_punctuation(document.text, place)
    finding = Finding(document.slice(place), _CONFIDENCE, place, document.slice(around), is_doubted=is_cut)
    return replace(finding, source="cover", route=Route.COVER)
