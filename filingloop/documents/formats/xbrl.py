"""Inline XBRL: contexts, units and facts, collected from the parser's events and resolved once all are known."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from filingloop.documents.blocks import Block, Unread
from filingloop.documents.dates import find_dates
from filingloop.documents.formats.transforms import EMPTY_RULES, is_number_rule, transform_number, transform_text
from filingloop.documents.numbers import PERCENT, SHARES, scaled
from filingloop.documents.text import fold, squeeze
from filingloop.schemas.document import Fact, Period, Profile

_FACT_NAMES = ("nonfraction", "nonnumeric")
_DATE_NAMES = ("startdate", "enddate", "instant")
_MEMBER_NAMES = ("explicitmember", "typedmember", "measure")
ELEMENT_NAMES = {*_FACT_NAMES, *_DATE_NAMES, *_MEMBER_NAMES, "continuation", "exclude", "context", "unit"}
_MAX_TEXT_LENGTH = 2_000  # a longer fact marks a section, such as a whole note, and is not an answer
_MAX_PIECE_COUNT = 1_000
_PROFILE_CONCEPTS = ("EntityRegistrantName", "EntityCentralIndexKey", "DocumentType", "DocumentPeriodEndDate")
_NAMESPACE_DECLARATION = re.compile(r"""xmlns:([\w.-]+)\s*=\s*["']([^"']*)""")
_STANDARD_PREFIXES = {"//xbrl.sec.gov/dei/": "dei", "//fasb.org/us-gaap/": "us-gaap", "/ifrs-full": "ifrs-full"}
_TRANSFORM_NAMESPACE = re.compile(r"https?://www\.(?:xbrl\.org|sec\.gov)/.*transformation")


@dataclass(slots=True)
class _Definition:
    """A context or a unit."""

    dates: list[date] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # a context's members, or a unit's measures


@dataclass(slots=True)
class _Element:
    name: str
    attributes: Mapping[str, str]
    start: int  # the range of its content in `InlineXbrl._pieces`
    end: int = 0
    exclusions: tuple[range, ...] = ()


class InlineXbrl:
    """Receives the elements of `ELEMENT_NAMES`, hidden or not, of all documents of one report."""

    def __init__(self) -> None:
        self._open_elements: list[_Element] = []
        self._pieces: list[str] = []
        self.add_text = self._pieces.append  # takes all text of the document, and a line break after each paragraph
        self._namespaces: dict[str, str] = {}
        self._nil_attributes = {"xsi:nil"}
        self._definitions: dict[tuple[str, str], _Definition] = {}
        self._definition = _Definition()
        self._facts: dict[str, _Element] = {}  # by key: "#" and the fact's id, or else its index
        self._continuations: dict[str, _Element] = {}
        self._unknown_formats: set[str] = set()

    def add_namespaces(self, markup: str) -> None:
        self._namespaces |= dict(_NAMESPACE_DECLARATION.findall(markup))
        self._nil_attributes.update(
            f"{prefix.lower()}:nil" for prefix, uri in self._namespaces.items() if uri.endswith("XMLSchema-instance")
        )

    def start_element(self, name: str, attributes: Mapping[str, str]) -> str:
        """Returns the key for `resolve_fact` if the element is a fact, or else an empty string."""
        element = _Element(name, attributes, len(self._pieces))
        self._open_elements.append(element)
        if name in _FACT_NAMES:
            key = f"#{attributes.get('id', '')}"
            key = str(len(self._facts)) if key in self._facts else key
            self._facts[key] = element
            return key
        if name == "continuation":
            self._continuations[attributes.get("id", "")] = element
        elif name in ("context", "unit"):
            self._definition = self._definitions[name, attributes.get("id", "")] = _Definition()
        return ""

    def end_element(self) -> None:
        element = self._open_elements.pop()
        element.end = len(self._pieces)
        if element.name == "exclude":
            for ancestor in self._open_elements:
                if element.start - ancestor.start < _MAX_PIECE_COUNT:
                    ancestor.exclusions += (range(element.start, element.end),)
        elif element.name in _DATE_NAMES:
            self._definition.dates += find_dates(self._read_content(element) or "")
        elif element.name in _MEMBER_NAMES:
            self._definition.names.append((self._read_content(element) or "").strip())

    def resolve_fact(self, key: str, start: int, end: int) -> Fact | None:
        """Returns the fact `key`, displayed from `start` to `end`. None for a nil or empty fact, or a section."""
        element = self._facts.get(key)
        if element is None:
            return None
        attributes = element.attributes
        if any(attributes.get(name, "").strip() in ("true", "1") for name in self._nil_attributes):
            return None
        context = self._definitions.get(("context", attributes.get("contextref", ""))) or _Definition()
        period = Period(*reversed(context.dates[:2])) if context.dates else None
        concept = self._read_concept(element)
        if element.name == "nonfraction":
            return Fact(start, end, concept, *self._read_number(element), period, tuple(context.names))
        text = self._read_text(element)
        return Fact(start, end, concept, None, "", period, tuple(context.names), text) if text else None

    def read_metadata(self) -> Iterator[Block]:
        """Yields the profile that the facts state, and reports the formats that `resolve_fact` did not know."""
        stated: dict[str, str] = {}
        for element in self._facts.values():
            if element.attributes.get("name", "").endswith(_PROFILE_CONCEPTS):
                stated.setdefault(self._read_concept(element), self._read_text(element))
        company, cik, form, period_end = (stated.get(f"dei:{name}", "") for name in _PROFILE_CONCEPTS)
        yield Profile(company, cik, form, next(find_dates(fold(period_end)), None))
        if self._unknown_formats:
            formats = ", ".join(sorted(self._unknown_formats)[:3])
            yield Unread(f"inline XBRL facts in an unknown number format ({formats}) have no value")

    def _read_concept(self, element: _Element) -> str:
        """Returns the concept's name with the customary prefix of its taxonomy."""
        name = element.attributes.get("name", "")
        prefix, _, local_name = name.partition(":")
        namespace = self._namespaces.get(prefix, "")
        for fragment, standard_prefix in _STANDARD_PREFIXES.items():
            if fragment in namespace:
                return f"{standard_prefix}:{local_name}"
        return name

    def _read_rule(self, element: _Element) -> str:
        qualified_name = element.attributes.get("format", "").strip()
        prefix, _, local_name = qualified_name.rpartition(":")
        is_custom = prefix in self._namespaces and not _TRANSFORM_NAMESPACE.match(self._namespaces[prefix])
        return qualified_name if is_custom else local_name.replace("-", "").lower()

    def _read_number(self, element: _Element) -> tuple[Decimal | None, str]:
        """Returns the value and the unit. The unit of a fact that has no value is never empty."""
        attributes, rule = element.attributes, self._read_rule(element)
        measures = (self._definitions.get(("unit", attributes.get("unitref", ""))) or _Definition()).names
        unit = "/".join(name.rpartition(":")[2] for name in measures).replace("/shares", "/share") or "pure"
        if not is_number_rule(rule):
            self._unknown_formats.add(attributes["format"][:60])
        number = transform_number(rule, self._read_content(element) or "")
        scale = attributes.get("scale", "0").strip()
        if number is None or not re.fullmatch(r"[-+]?\d\d?", scale):
            return None, unit
        value = scaled(-number if attributes.get("sign") == "-" else number, int(scale))
        if int(scale) in (-2, -4) and not re.fullmatch(rf"[A-Z]{{3}}|{SHARES}|.*/.*", unit):
            return scaled(value, 2), PERCENT  # XBRL holds 24.1% as 0.241
        return value, "" if unit == "pure" else unit

    def _read_text(self, element: _Element) -> str:
        """Returns the transformed content of a non-numeric fact and its continuations, or "" if it has none."""
        rule, parts, length = self._read_rule(element), [], 0
        part: _Element | None = element
        while rule not in EMPTY_RULES and part is not None:
            content = self._read_content(part)
            length += len(content or "") + 1  # it grows in every iteration, which also ends a cycle
            continuation_id = part.attributes.get("continuedat")
            previous, part = part, self._continuations.get(continuation_id) if continuation_id else None
            if content is None or length > _MAX_TEXT_LENGTH or (continuation_id and part is None):
                return transform_text(rule, "")
            # The specification concatenates all parts directly, which joins two words that a page break separates.
            parts.append(content if part is None or part.start == previous.end else f"{content} ")
        return transform_text(rule, squeeze("".join(parts)))

    def _read_content(self, element: _Element) -> str | None:
        """Returns None for an element that is too long to be an answer."""
        if element.end - element.start > _MAX_PIECE_COUNT:
            return None
        if not element.exclusions:
            return "".join(self._pieces[element.start : element.end])
        indexes = set(range(element.start, element.end)).difference(*element.exclusions)
        return "".join(self._pieces[index] for index in sorted(indexes))
