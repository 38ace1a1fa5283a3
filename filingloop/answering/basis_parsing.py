"""Reads a basis (entity, version, currency, share class, succession) from a heading, a title or a row label."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from filingloop.answering.naming import naming_terms
from filingloop.answering.registrants import Registrant
from filingloop.documents.numbers import CURRENCY_NAMES, CURRENCY_SIGNS, any_of
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import by_glossary


class Entity(Enum):
    GROUP = auto()
    PARENT = auto()


class Version(Enum):
    RESTATED = auto()
    ORIGINAL = auto()
    ADJUSTMENT = auto()
    UNDERLYING = auto()  # the part before exceptional items, or those items, beside the statutory total
    ANY = auto()  # of a question that may name a column in other words, which are then matched like any others


CURRENCY = rf"(?<![a-z])(?:{any_of(sign for sign in CURRENCY_SIGNS | CURRENCY_NAMES if not has_chinese(sign))})s?"
_UNIT_WORDS = re.compile(
    rf"(?:{CURRENCY}|\b[ktm](?:chf|eur|sek|nok|dkk|usd))(?: ?'? ?(?:000s?|m|mn|bn|k|mil))?(?![a-z])"
    r"|\b(?:(?:un)?audited|(?:un)?reviewed|lakhs?|lacs|crores?|pence|cents|sen)\b"
)
_GROUP = re.compile(
    r"\b(?:the )?(?:group|(?<!non-)consolidated(?: entity| group)?|economic entity|koncernen|consolidado)\b"
    r"|合并|本?集团"
)
PARENT = re.compile(
    r"\b(?:the )?(?:parent(?: company| entity| bank)?|(?:holding )?company|bank|stand-?alone|separate|individual"
    r"|moderbolag(?:et)?|controladora"
    r"|(?:un|non-)consolidated)(?:[- ]only)?\b|母公司|本?公司|本行"
)
_STATEMENT = r"(?:statements?|balance sheets?|income statement|cash flow|(?:financial )?results|accounts|financial)\b"
_PARENT_TITLE = re.compile(
    r"(?:\bparent(?: company)?|(?:^|(?<=notes to the )|(?<=[.\d] ))company|\bstand-?alone|\bseparate"
    rf"|\b(?:un|non-)consolidated)(?:'s)?(?:[- ]only)? (?:(?:un)?audited |condensed )*{_STATEMENT}"
    r"|\bparent(?: company)?[- ]only\b|\(parent(?: company)?\)"
    r"|\b(?:sheets?|statements?(?: of [a-z ]{4,30})?|information) (?:of (?:the )?|- )(?:parent|registrant\b|company$)"
    r"|(?<![及和与于属])母公司(?:资产负债|利润|现金流量|财务报|会计报)表"
)
_GROUP_TITLE = re.compile(
    rf"(?:{_GROUP.pattern})(?: {_STATEMENT}|.{{0,4}}表)"
    r"|\b(?:sheets?|statements?(?: of [a-z ]{4,30})?) (?:of the |for the |- |\()(?:group|consolidated)\b"
)
_JOINT_TITLE = re.compile(r"\b(?:group|consolidated|stand-?alone) and (?:parent |the )*(?:company|consolidated|stand)")
ORIGINAL = re.compile(
    r"\b(?:as )?(?:previously|originally|formerly) (?:reported|stated|filed|presented|published)\b"
    r"|\bbefore (?:the )?restatement\b|(?:调整|重述|更正)前"
)
RESTATED = re.compile(
    r"\b(?:as )?(?:restated|revised|recast|corrected|amended(?! and)|re-presented|currently reported)\b"
    r"|\bafter (?:the )?restatement\b|(?:调整|重述|更正)后|[经已]重[述列]"
)
# These name a version only beside a column of the other version for the same year.
IMPLIED_ORIGINAL = re.compile(r"\b(?:as )?(?:reported|filed|original|previous|published)\b(?! (?:year|period|quarter))")
IMPLIED_RESTATED = re.compile(r"\bas adjusted\b")
ASKS_RESTATED = re.compile(r"\b(?:as )?(?:restated|recast)\b|\bas revised\b|\bafter (?:the )?restatement\b|重述后")
EXCEPTIONAL = r"(?:exceptional|adjusting|separately disclosed|non- ?underlying|non- ?recurring|specific)(?: items?)?"
_STATUTORY_SUFFIX = re.compile(rf"\bafter {EXCEPTIONAL}|(?<=total )reported\b")
SHARE_CLASS = re.compile(r"\bclass ([a-z])(?: (?:and|&) (?:class )?([a-z]))?\b")
SUCCESSION = re.compile(
    r"\b(?:(?:in|for|of|during) )?(?:the )?(successor|predecessor)(?: company)?(?: ?'s)?( period)?\b"
)


@dataclass(frozen=True)
class Basis:
    """What a question or a cell states. An empty field is not stated."""

    entity: Entity | None = None
    registrant: Registrant | None = None
    version: Version | None = None
    currency: str = ""
    share_classes: frozenset[str] = frozenset()
    succession: str = ""  # "successor" or "predecessor"


def read_share_classes(text: str) -> frozenset[str]:
    return frozenset(letter for letters in SHARE_CLASS.findall(text) for letter in letters if letter)


@by_glossary
def read_heading(heading: str) -> Basis:
    text = fold(heading)
    version = Version.ORIGINAL if ORIGINAL.search(text) else Version.RESTATED if RESTATED.search(text) else None
    succession = SUCCESSION.search(text)
    basis = Basis(
        version=version, share_classes=read_share_classes(text), succession=succession[1] if succession else ""
    )
    # The entity must be all that the heading says: "Company-operated stores" and "Asset group" name none.
    rest = strip_heading(heading, basis)
    for entity, pattern in ((Entity.GROUP, _GROUP), (Entity.PARENT, PARENT)):
        if pattern.search(rest) and not naming_terms(pattern.sub(" ", rest)) and "total company" not in rest:
            return replace(basis, entity=entity)
    return basis


@lru_cache(maxsize=1 << 12)
def read_title_entity(titles: tuple[str, ...]) -> Entity | None:
    """`titles` runs from the widest section heading to the table's own title. The last that names an entity decides."""
    for title in map(fold, reversed(titles)):
        if _JOINT_TITLE.search(title):
            return None
        parent = [match.start() for match in _PARENT_TITLE.finditer(title)]
        group = [match.start() for match in _GROUP_TITLE.finditer(title)]
        if parent or group:
            return Entity.PARENT if max(parent, default=-1) > max(group, default=-1) else Entity.GROUP
    return None


@lru_cache(maxsize=1 << 12)
def read_title_basis(title: str) -> Basis:
    """The version and the succession that a statement's title gives to all its columns, if it names only one."""
    text = fold(title)
    if text.endswith((".", ":")) or has_chinese(text):
        return Basis()  # a sentence may mention either without describing the table
    is_original, is_restated = bool(ORIGINAL.search(text)), bool(ASKS_RESTATED.search(text))
    version = None if is_original == is_restated else Version.ORIGINAL if is_original else Version.RESTATED
    successions = {match[1] for match in SUCCESSION.finditer(text)}
    return Basis(version=version, succession=successions.pop() if len(successions) == 1 else "")


@lru_cache(maxsize=1 << 14)
def add_row_basis(basis: Basis, label: str, group: str) -> Basis:
    """A table may stack its versions or classes down the side."""
    text = fold(f"{group} {label}")
    version = Version.ORIGINAL if ORIGINAL.search(text) else Version.RESTATED if ASKS_RESTATED.search(text) else None
    share_classes = basis.share_classes or read_share_classes(fold(label)) or read_share_classes(fold(group))
    return replace(basis, version=basis.version or version, share_classes=share_classes)


@lru_cache(maxsize=1 << 14)
def strip_heading(heading: str, basis: Basis) -> str:
    text = SUCCESSION.sub(" ", _UNIT_WORDS.sub(" ", _STATUTORY_SUFFIX.sub(" ", fold(heading))))
    if basis.version in (Version.ORIGINAL, Version.RESTATED):
        text = RESTATED.sub(" ", ORIGINAL.sub(" ", text))
        text = IMPLIED_RESTATED.sub(" ", IMPLIED_ORIGINAL.sub(" ", text))
    if basis.entity:
        text = (_GROUP if basis.entity is Entity.GROUP else PARENT).sub(" ", text)
    if basis.registrant:
        text = basis.registrant.compile_pattern().sub(" ", text)
    return " ".join(text.split())
