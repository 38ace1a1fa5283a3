"""Selects among cells that give one line item on different bases.

The bases are the entity (group, parent company or one of several registrants), the version (restated or as previously
reported), the currency, the share class, and the predecessor or successor. A question gets the basis that it names, and
otherwise the default one.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

from msgspec import structs

from filingloop.answering.ask import Ask
from filingloop.answering.basis_parsing import (
    ASKS_RESTATED,
    CURRENCY,
    EXCEPTIONAL,
    IMPLIED_ORIGINAL,
    IMPLIED_RESTATED,
    ORIGINAL,
    PARENT,
    RESTATED,
    SHARE_CLASS,
    SUCCESSION,
    Basis,
    Entity,
    Version,
    add_row_basis,
    read_heading,
    read_share_classes,
    read_title_basis,
    read_title_entity,
    strip_heading,
)
from filingloop.answering.equity import is_equity_statement
from filingloop.answering.evidence import Candidate
from filingloop.answering.naming import naming_terms
from filingloop.answering.registrants import Registrants
from filingloop.documents.dates import read_dating
from filingloop.documents.numbers import DOLLAR
from filingloop.documents.scales import find_currency
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.search import FilingSearch
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.document import Cell, Document, Table

_LEAD_CHARACTERS = 400  # before a table, in which its title is printed
_SCALE_WORDS = re.compile(r"\b(?:amounts )?(?:in )?(?:thousand|million|billion)s?\b")
_ASKS_PARENT = re.compile(
    r"(?P<relation>\b(?:to|from|by|with|(?:owners|\w*holders) of) )?(?:\b(?:of|for|at|on|in) )?\b(?:the |a )?"
    r"(?:parent(?: company| entity)?(?:[- ]only)?|company[- ](?:only|level)|stand-?alone(?! selling)"
    r"|(?:un|non-)consolidated(?! (?:affil|entit|subsid|joint|invest|vie))|separate (?:financial )?statements)"
    r"(?: ?'s)?(?: basis| level)?(?!\w)|(?<![于属])母公司"
)
# Capitalised, these are the defined terms of a filing that has such a column beside the group's.
_DEFINED_PARENT = re.compile(r"\bthe (Company|Bank)(?: ?['’]s|(?! ?\w))")
_TRANSLATION = re.compile(r"\bconvenience\b(?! stores?)", re.IGNORECASE)
_NAMES_GROUP = re.compile(r"(?<!non-)\bconsolidated\b|\bgroup\b|合并")
_ASKS_GROUP = re.compile(r"^(?:the )?group(?:'s)? ")
_ASKS_ORIGINAL = re.compile(
    rf"{ORIGINAL.pattern}|\b(?:as )?(?:previously|originally)$|\bas (?:previously|originally)\b"
)
_ADJUSTMENT = re.compile(
    r"\b(?:adjustments?|restatements?|corrections?|revisions?|reclassifications?|(?:effect|impact) of)\b"
    r"|调整数|调整金额|更正金额|影响"
)
_ASKS_ADJUSTMENT = re.compile(r"\b(?:restatement (?:adjustments?|impact|effect)|(?:effect|impact) of the restatement)")
_UNDERLYING = re.compile(rf"\b(?:underlying|adjusted|headline|pre-exceptional|{EXCEPTIONAL})\b")
_STATUTORY = re.compile(rf"\bafter {EXCEPTIONAL}|\b(?:statutory|reported)\b")
_ASKS_CURRENCY = re.compile(rf"(?<!denominated )(?<!held )\bin (?:\w+s of )?(?P<currency>{CURRENCY})(?![a-z])")
_SHARE_CLASS_PHRASE = re.compile(
    rf"(?:\b(?:of|for) (?:the )?)?{SHARE_CLASS.pattern}"
    r"(?:(?: common| ordinary)?(?: stock| shares?)(?: ?holders)?| common)?"
)
_DEFAULT_COLUMN = re.compile(
    r"\b(?:total|consolidated|group|amount|balance|carrying|book|net|actual|(?<!non-)gaap|reported|statutory)\b"
)


class BasisIndex:
    """The bases of one document's cells."""

    def __init__(self, document: Document) -> None:
        self._document, self._registrants = document, Registrants(document)
        self._headings: dict[int, dict[str, Basis]] = {}

    def read_request(self, ask: Ask) -> tuple[Basis, Ask]:
        """The basis that `ask` names, and `ask` without the words that name it."""
        question, subject = fold(ask.question), ask.subject
        registrant = self._registrants.find_named(question)
        if registrant:
            subject = registrant.compile_pattern().sub(" ", subject)
        asks_parent = any(not match["relation"] for match in _ASKS_PARENT.finditer(question))
        asks_parent = asks_parent and Entity.GROUP in self._entities
        if (defined_term := _DEFINED_PARENT.search(ask.question)) and self._has_parent_column(defined_term[1].lower()):
            asks_parent, subject = (
                True,
                re.sub(rf"\b(?:the )?{defined_term[1].lower()}(?: ?'s)?\b", " ", subject, count=1),
            )
        if asks_parent and not has_chinese(subject):
            subject = _ASKS_PARENT.sub(lambda match: match[0] if match["relation"] else " ", subject)
        subject = _ASKS_GROUP.sub("", subject)
        version = None
        if _ASKS_ADJUSTMENT.search(question):
            version = Version.ADJUSTMENT
        elif ORIGINAL.search(question) or _ASKS_ORIGINAL.search(subject):
            version, subject = (
                Version.ORIGINAL,
                re.sub(r"\b(?:previously|originally)\b", " ", ORIGINAL.sub(" ", subject)),
            )
        elif ASKS_RESTATED.search(question):
            version, subject = Version.RESTATED, ASKS_RESTATED.sub(" ", subject)
        elif _UNDERLYING.search(question) or re.search(r"\badjustments?\b|\bas reported\b|调整数", question):
            version = Version.ANY
        currency = ""
        if match := _ASKS_CURRENCY.search(question):
            currency, subject = find_currency(match["currency"]), _ASKS_CURRENCY.sub(" ", subject)
        share_classes = read_share_classes(question)
        if share_classes and ask.is_per_share:
            subject = _SHARE_CLASS_PHRASE.sub(" ", re.sub(rf"\bper {SHARE_CLASS.pattern}", "per", subject))
        succession = SUCCESSION.search(question)
        subject = " ".join(SUCCESSION.sub(" ", subject).split())
        request = Basis(
            Entity.PARENT if asks_parent else Entity.GROUP if _NAMES_GROUP.search(question) else None,
            registrant,
            version,
            currency,
            share_classes,
            succession[1] if succession else "",
        )
        terms = label_terms(subject)
        return request, replace(ask, subject=subject, terms=terms) if terms and subject != ask.subject else ask

    def read_basis(self, candidate: Candidate) -> Basis:
        table, row, cell = candidate
        return add_row_basis(self._get_headings(table)[cell.heading], row.label, row.group)

    def find_mismatch(self, request: Basis, candidate: Candidate) -> str:
        """Why the cell is not on the requested basis; empty if it is."""
        basis = self.read_basis(candidate)
        if request.entity is Entity.PARENT and basis.entity is not Entity.PARENT:
            return _describe("parent company")
        # Where the filing has no figures of a group, the company's own are the default.
        is_group_meant = request.entity is Entity.GROUP or (not request.entity and Entity.GROUP in self._entities)
        if basis.entity is Entity.PARENT and is_group_meant:
            return "the figure is the parent company's"
        if registrants := self._registrants.ordered:
            # The first registrant is the holding company, whose consolidated figures are the default.
            owner = basis.registrant or registrants[0]
            if owner != (request.registrant or registrants[0]):
                return "the filing has several registrants, and the figure may be another one's"
        if basis.version is Version.UNDERLYING and request.version is not Version.ANY:
            return "the figure is not the statutory total"
        if request.version not in (None, Version.ANY, basis.version):
            return _describe("version asked for")
        if not request.version and basis.version in (Version.ORIGINAL, Version.ADJUSTMENT):
            return "the figure was restated, and this is not the restated amount"
        if request.succession and basis.succession != request.succession:
            return _describe(request.succession)
        if request.share_classes and basis.share_classes and not request.share_classes <= basis.share_classes:
            return "the figure is for another share class"
        return self._find_currency_mismatch(request, candidate)

    def find_doubt(self, request: Basis, candidate: Candidate) -> str:
        """Why the cell must not be `answered`; empty if nothing prevents it."""
        return (
            candidate.cell.ambiguity
            or self.find_mismatch(request, candidate)
            or self._find_class_doubt(request, candidate)
            or self._find_succession_doubt(request, candidate)
            or _find_heading_doubt(candidate)
        )

    def find_column_doubt(self, request: Basis, ask: Ask, candidate: Candidate) -> str:
        """Why the cell is an arbitrary choice among columns, such as those of entities whose names are not known."""
        table, row, cell = candidate
        if has_chinese(cell.heading) or is_equity_statement(table):
            return ""
        heading = self.neutralize(request, candidate).cell.heading
        if _DEFAULT_COLUMN.search(fold(heading)):
            return ""
        terms, requested_terms = naming_terms(heading), set(label_terms(ask.question, loose=True))
        for other in row.cells:
            if (other.period, other.unit) == (cell.period, cell.unit) and other.value != cell.value:
                own_terms = terms - naming_terms(other.heading)
                if own_terms and own_terms.isdisjoint(requested_terms):
                    return f'the row has several columns for the period, and the question does not name "{heading}"'
        return ""

    def neutralize(self, request: Basis, candidate: Candidate) -> Candidate:
        """A copy for scoring, without the words for its basis: "Group 2025 RM'000" does not narrow the line item."""
        table, row, cell = candidate
        basis = self.read_basis(candidate)
        is_any_version = request.version is Version.ANY and basis.version is Version.ORIGINAL
        heading = strip_heading(cell.heading, replace(basis, version=None) if is_any_version else basis)
        if request.share_classes and basis.share_classes and cell.unit.endswith("/share"):
            heading = _SHARE_CLASS_PHRASE.sub(" ", fold(heading))
            label, group = (_SHARE_CLASS_PHRASE.sub(" ", fold(text)).strip(" :-,") for text in (row.label, row.group))
            row = structs.replace(row, label=label or group, group=group if label else "")
        if basis.version and not naming_terms(RESTATED.sub("", ORIGINAL.sub("", fold(row.group)))):
            row = structs.replace(row, group="")
        if request.entity is Entity.PARENT and not has_chinese(table.title):
            table = structs.replace(table, title=PARENT.sub(" ", fold(table.title)))
        return Candidate(table, row, structs.replace(cell, heading=heading))

    @cached_property
    def _entities(self) -> set[Entity | None]:
        return {basis.entity for table in self._document.tables for basis in self._get_headings(table).values()}

    def _has_parent_column(self, name: str) -> bool:
        """Whether a table has the parent's figures under the heading `name`, beside the group's."""
        for table in self._document.tables:
            bases = self._get_headings(table)
            if any(basis.entity is Entity.GROUP for basis in bases.values()) and any(
                basis.entity is Entity.PARENT and name in heading.lower() and "parent" not in heading.lower()
                for heading, basis in bases.items()
            ):
                return True
        return False

    @cached_property
    def _currency_counts(self) -> Counter[str]:
        return Counter(
            _get_currency(cell) for table in self._document.tables for row in table.rows for cell in row.cells
        )

    def _get_headings(self, table: Table) -> dict[str, Basis]:
        if table.start not in self._headings:
            self._headings[table.start] = self._read_headings(table)
        return self._headings[table.start]

    def _read_headings(self, table: Table) -> dict[str, Basis]:
        headings = {cell.heading for row in table.rows for cell in row.cells}
        bases = {heading: read_heading(heading) for heading in headings}
        entities, versions = {basis.entity for basis in bases.values()}, {basis.version for basis in bases.values()}
        lead = self._document.text[max(table.start - _LEAD_CHARACTERS, 0) : table.start].split("\n")[1:][-5:]
        lead_titles = (line for line in lead if line in table.title)
        title_entity = read_title_entity((*self._document.section_at(table.start)[-2:], table.title, *lead_titles))
        corner_entity = self._read_corner_entity(table)
        restated_years = {
            read_dating(heading).year for heading in headings if bases[heading].version is Version.RESTATED
        }
        table_basis = read_title_basis(table.title)
        is_underlying = {heading: bool(_UNDERLYING.search(_STATUTORY.sub("", fold(heading)))) for heading in headings}
        has_statutory = any(
            not is_underlying[heading] and re.search(rf"\btotal\b|{_STATUTORY.pattern}", fold(heading))
            for heading in headings
        )
        for heading, basis in bases.items():
            text, entity, version = fold(heading), basis.entity, basis.version
            # "Company" or "Bank" may be a segment, unless the other columns are the group's.
            is_explicit = re.search("parent|alone|consolidated|母公司", text)
            if entity is Entity.PARENT and Entity.GROUP not in entities and not is_explicit:
                entity = Entity.PARENT if "company" in text and len(entities) == 1 else None
            if not version and IMPLIED_ORIGINAL.search(text) and read_dating(heading).year in restated_years:
                version = Version.ORIGINAL
            elif Version.ORIGINAL in versions and IMPLIED_RESTATED.search(text):
                version = Version.RESTATED
            elif not version and versions - {None} and _ADJUSTMENT.search(text):
                version = Version.ADJUSTMENT
            if has_statutory and is_underlying[heading] and version is not Version.ORIGINAL:
                version = Version.UNDERLYING
            registrant = self._registrants.find_named(text) or self._registrants.get_owner(table)
            bases[heading] = replace(
                basis,
                entity=entity or corner_entity or title_entity,
                version=version or (table_basis.version if versions == {None} else None),
                registrant=registrant,
                succession=basis.succession or table_basis.succession,
            )
        return bases

    def _read_corner_entity(self, table: Table) -> Entity | None:
        """The entity beside the column headings, as in "Parent company, SEK million | 2025 | 2024"."""
        body_start = table.rows[0].start if table.rows else table.start
        for line in table.lines:
            if line[0].start >= body_start:
                break
            if len(line) > 1 and line[0].left == table.lines[-1][0].left:
                corner = _SCALE_WORDS.sub(" ", fold(self._document.slice(line[0])))
                entity = read_heading(corner).entity
                # A plain "Company" or "Bank" may head a list of names.
                if entity is Entity.GROUP or (entity and "parent" in corner):
                    return entity
        return None

    def _find_currency_mismatch(self, request: Basis, candidate: Candidate) -> str:
        """A convenience translation covers only the latest period, so the reporting currency has the most cells."""
        _, row, cell = candidate
        currency = _get_currency(cell)
        is_translation = bool(_TRANSLATION.search(cell.heading))
        if is_translation and not request.currency:
            return "the figure is a convenience translation"
        if not currency:
            has_translation = any(_TRANSLATION.search(other.heading) for other in row.cells)
            return f"the figure may not be in {request.currency}" if request.currency and has_translation else ""
        if request.currency:
            is_dollar = request.currency == DOLLAR and currency in ("USD", self._document.dollar)
            return "" if is_dollar or currency == request.currency else f"the figure is in {currency}"
        if len({_get_currency(other) for other in row.cells} - {""}) < 2:
            return ""
        terms = naming_terms(strip_heading(cell.heading, Basis()))
        currencies = {currency} | {
            _get_currency(other)
            for other in row.cells
            if other.period == cell.period and naming_terms(strip_heading(other.heading, Basis())) == terms
        }
        counts = Counter(map(_get_currency, row.cells))
        default = max(
            sorted(currencies - {""}), key=lambda code: (counts[code], self._currency_counts[code], code != "USD")
        )
        return "" if currency == default else f"the figure is a translation from {default}"

    def _find_succession_doubt(self, request: Basis, candidate: Candidate) -> str:
        """A column whose heading states no length gets a whole year's dates, but may cover only a part of them."""
        _, row, cell = candidate
        if request.succession or not (cell.period and cell.period.start and self.read_basis(candidate).succession):
            return ""
        start, end = cell.period.start, cell.period.end
        in_period = (other for other in row.cells if other.period and start < other.period.end <= end)
        if len({self.read_basis(candidate._replace(cell=other)).succession for other in in_period} - {""}) > 1:
            return "the period is split between a predecessor and a successor, and the figure is one part"
        return ""

    def _find_class_doubt(self, request: Basis, candidate: Candidate) -> str:
        table, _, cell = candidate
        share_classes = self.read_basis(candidate).share_classes
        if request.share_classes or not share_classes:
            return ""
        name = _name_without_class(candidate)
        in_period = (
            Candidate(table, row, other) for row in table.rows for other in row.cells if other.period == cell.period
        )
        other_values = {
            other.cell.value
            for other in in_period
            if self.read_basis(other).share_classes - share_classes and _name_without_class(other) == name
        }
        if other_values - ({cell.value} if cell.unit.endswith("/share") else set()):
            return "each share class has its own figure; name the class in the question"
        return ""


_indexes: WeakKeyDictionary[FilingSearch, BasisIndex] = WeakKeyDictionary()


def get_basis_index(search: FilingSearch) -> BasisIndex:
    """One index serves all questions about a filing."""
    if search not in _indexes:
        _indexes[search] = BasisIndex(search.document)
    return _indexes[search]


def _find_heading_doubt(candidate: Candidate) -> str:
    _, row, cell = candidate
    key = cell.heading, cell.period, cell.unit
    if any((other.heading, other.period, other.unit) == key and other.value != cell.value for other in row.cells):
        return "the row has several figures that no column heading tells apart"
    return ""


def _describe(requested: str) -> str:
    return f"the filing does not mark the figure as that of the {requested}"


def _get_currency(cell: Cell) -> str:
    code = cell.unit.removesuffix("/share")
    return code if code.isupper() else ""


def _name_without_class(candidate: Candidate) -> frozenset[str]:
    _, row, cell = candidate
    return naming_terms(_SHARE_CLASS_PHRASE.sub(" ", fold(f"{row.group} {row.label} {cell.heading}")))
