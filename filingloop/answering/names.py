"""The route for who holds an office, who audits, and who the parties to a contract are. Each is stated in set ways."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import Finding
from filingloop.answering.working import MOST_OPERANDS, Operand, compared
from filingloop.documents.sentences import trim_punctuation
from filingloop.documents.text import fold
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Range

FIRM = re.compile(
    r"\b(?!(?i:the|our|its|this|each|and|between|report|consent) )(?:(?:[A-Z\d][\w'’.-]*|Co\.),? (?:& |and "
    r"|of )?){1,5}?"
    r"(?i:LLP|L\.L\.P\.|LLC|L\.L\.C\.|PLLC|Inc\.?|Incorporated|Corp\.|Corporation|Ltd\.?|Limited|N\.A\.|plc|P\.[AC]\.|L\.P\."
    r"|CPAs?|GmbH|S\.A\.|N\.V\.|B\.V\.|AG)(?!\w)(?:,? (?i:Inc\.?|LLC|Ltd\.?|Limited|L\.P\.|N\.A\.)(?!\w))?"
)
_ASKS_PARTIES = re.compile(
    r"(?:who|what|which|name|list|the)\b[\w ]{0,30}\bpart(?:ies)\b(?: (?:to|of|in|who|that|signed|entered"
    r"|are))?[\w ]{0,30}\??|parties\??"
)
_AUDITING = frozenset(label_terms("auditor audited"))
_ABOUT_AUDITOR = _AUDITING.union(label_terms("firm name signed issued report opinion financial statements accounts"))
_PARTNERSHIP = re.compile(r"\b(?:LLP|L\.L\.P|PLLC|CPAs?|P\.[AC])\b", re.IGNORECASE)
_BETWEEN = re.compile(r"\b(?:between|among)\b", re.IGNORECASE)
_PREAMBLE, _PARTIES = 4_000, 1_200  # characters
_PARTY = re.compile(
    r"(?i:between|among|\band|[;:]|\(\w{1,3}\))[\s,:]+(?:\(\w{1,3}\) )?(?:the )?(?P<name>[A-Z][^,(;\n]{2,70}?)"
    r"(?=,? \(|, an? |, (?:having|with|located))"
)
_OFFICES = {
    r"ceo|chief executive(?: officer)?": r"Chief Executive Officer|CEO",
    r"cfo|chief financial officer|finance chief": r"Chief Financial Officer|CFO",
    r"coo|chief operating officer": r"Chief Operating Officer|COO",
    r"chair(?:man|woman|person)?(?: of the board(?: of directors)?)?": r"Chair\w*(?: of the Board[\w ]{0,13})?",
    r"general counsel": r"General Counsel",
    r"president": r"(?<!Vice )(?<!Vice-)President",
    r"directors|board members|members of the board(?: of directors)?": r"(?<!Managing )Director",
}
_ASKS_OFFICE = re.compile(
    r"(?:who (?:is|was|are|were|serves as|served as)|(?:what is the )?names? of|name|list) (?:the |its )?"
    r"(?:company's |current )*(?P<office>[a-z ]+?)(?: of the company)?\??"
)
_NOT_NAMES = (
    "Chief|Executive|Officer|Financial|President|Vice|Senior|Chair\\w*|Directors?|Board|Principal|Accounting|General"
    "|Counsel|The|Our|Company|Corporation|Inc|Committee|Certification|Section|Act|Rule|Name|Title|Signature|Date|By|And|Of"
    "|Form|Exhibit|Item|Global|Group|Secretary|Treasurer|Mr|Ms|Operating|January|February|March|December|Age|Position"
)
_WORD = rf"(?!(?i:{_NOT_NAMES})\b)[A-Z][\w'’-]+"
_PERSON = re.compile(rf"\b(?:[A-Z]\. )?{_WORD} (?:[A-Z]\.? ?){{0,2}}(?:{_WORD} )?{_WORD}(?:,? (?:Jr\.|Sr\.|III|II))?")
_BEFORE_OFFICE = re.compile(
    r"(?:[\s|,:(*—–-]|\d\d\b|(?i:and|is|has been|our|the|president|chairman|chair|director|of|board|senior|executive"
    r"|vice|founder|co-founder|title|age)\b)*"
)
_AFTER_OFFICE = re.compile(
    r"(?:,| of| for| -|—)? (?!and\b|\(|\||since\b|in\b|(?:of )?the Company|President|Chair|Chief|Director"
    r"|[A-Z][a-z]+ \d)(?:of |for |[A-Z])"
)


def named(document: Document, ask: Ask) -> Finding | None:
    question = " ".join(fold(ask.question).split())
    if _ASKS_PARTIES.fullmatch(question):
        return _parties(document)
    if ask.expected is Expected.FIRM and _AUDITING & set(ask.terms) and set(ask.terms) <= _ABOUT_AUDITOR:
        return None if ask.when.is_particular else _auditor(document)
    match = _ASKS_OFFICE.fullmatch(question)
    office = next(
        (printed for asked, printed in _OFFICES.items() if match and re.fullmatch(asked, match["office"])), None
    )
    return (
        _holders(document, office, is_several="Director" in office[-8:]) if office and document.profile.form else None
    )


def _auditor(document: Document) -> Finding | None:
    """The one partnership that signs in the filing. After a change of auditor two do, and the reader must choose."""
    signed = (FIRM.match(document.text, each.end()) for each in re.finditer(r"/s/ ?", document.text))
    firms = [Range(*each.span()) for each in signed if each and _PARTNERSHIP.search(each[0])]
    if len({label_terms(document.slice(each))[:1] for each in firms}) != 1 or "audit" not in document.text:
        return None
    return replace(_listed(document, firms[:1]), confidence=0.98, formula="", clues=(0, 0, 0, 1))


def _parties(document: Document) -> Finding | None:
    for between in _BETWEEN.finditer(document.text, 0, _PREAMBLE):
        recitals = re.search("(?i)whereas|recitals|witnesseth|background", document.text[between.end() :][:_PARTIES])
        end = between.end() + (recitals.start() if recitals else _PARTIES)
        firms = [Range(*each.span()) for each in FIRM.finditer(document.text, between.end(), end)]
        firms = [
            each
            for each in firms
            if not re.search(r"(?i)\ban? (?:\w+ )?$", document.text[each.start - 12 : each.start])
        ]
        introduced = [Range(*each.span("name")) for each in _PARTY.finditer(document.text, between.start(), end)]
        others = [
            each for each in introduced if not any(each.start < firm.end and firm.start < each.end for firm in firms)
        ]
        names = {fold(document.slice(each)): each for each in sorted(firms + others, key=lambda each: each.start)}
        if len(names) > 1:
            finding = _listed(document, list(names.values()))
            return replace(finding, confidence=0.8, clues=(1, len(names) == 2, len(others) / len(names), 0))
    return None


def _holders(document: Document, office: str, *, is_several: bool) -> Finding | None:
    """The name that stands most often just before the title, as in the signatures and the list of officers."""
    votes: dict[str, list[Range]] = defaultdict(list)
    for name in _before(document.text, office):
        words = re.sub(r",? (?:jr|sr|iii|ii)\b.*", "", fold(document.slice(name))).split()
        votes[f"{words[0][0]} {words[-1]}"].append(name)
    if not votes:
        return None
    best = [min(each, key=lambda name: document.slice(name).isupper()) for each in votes.values()]
    if is_several:
        return replace(_listed(document, best[:MOST_OPERANDS]), confidence=0.4, is_doubted=True, clues=(0, 0, 0, 0))
    counts = list(map(len, votes.values()))
    share = max(counts) / (sum(counts) + 0.2)
    finding = _listed(document, [best[counts.index(max(counts))]])
    return replace(finding, confidence=share, rival=1 - share, formula="", clues=(0, 0, 0, len(votes) == 1))


def _before(text: str, office: str) -> Iterator[Range]:
    for title in re.finditer(rf"\b(?:{office})\b", text):
        names = list(_PERSON.finditer(text, max(title.start() - 120, 0), title.start()))
        # The head of a division has the division's name after the title.
        if (
            names
            and _BEFORE_OFFICE.fullmatch(text, names[-1].end(), title.start())
            and not _AFTER_OFFICE.match(text, title.end())
        ):
            yield Range(*names[-1].span())


def _listed(document: Document, names: list[Range]) -> Finding:
    text = document.text
    names = [trim_punctuation(text, name) for name in names]
    lines = (
        Range(
            max(text.rfind("\n", 0, each.start) + 1, each.start - 400),
            min(text.find("\n", each.end + 1) % (len(text) + 1), each.end + 400),
        )
        for each in names
    )
    operands = [Operand(None, "", None, name, line) for name, line in zip(names, lines, strict=True)]
    finding = compared(document, "[{}]", range(len(names)), operands, "; ".join(map(document.slice, names)))
    return replace(finding, source="layout", route=Route.NAME)
