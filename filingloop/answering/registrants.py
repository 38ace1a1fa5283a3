"""Assigns the tables of a combined filing to its registrants, such as a holding company and its subsidiaries."""

import re
from dataclasses import dataclass, field, replace

from filingloop.answering.evidence import is_statement
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.text import fold
from filingloop.schemas.document import Document, Table

_LEGAL_FORM = (
    r"(?:inc|incorporated|corp|corporation|company|co|plc|ltd|limited|llc|l\.l\.c|lp|l\.p|n\.v|s\.a|trust)\b\.?"
)
_COMPANY_LINE = re.compile(
    rf"(?:the )?(?P<name>[a-z\d][\w&.,' -]{{2,70}}?)(?P<legal_form>(?:,? {_LEGAL_FORM})+"
    r"(?:(?<=company) of [a-z]+(?: (?!and\b)[a-z]+)??)?)"
    r"(?: and (?:its )?(?:consolidated )?subsidiar(?:y|ies|y companies))?"
    r"(?: (?:condensed |consolidated )*(?:statements? of|balance sheets?)\b.*)?"
)
_GENERIC_NAME = re.compile(r"\b(?:the|company|parent|registrant|continued|unaudited|consolidated|note|in)\b")
_DEFINITION_CHARACTERS = 60_000  # the cover, the glossary and the start of the business section
_LEAD_CHARACTERS = 400  # before a table, in which its registrant's name is printed


@dataclass(frozen=True)
class Registrant:
    name: str  # folded, without its legal form
    legal_form: str
    short_name: str = field(default="", compare=False)  # that the filing defines, such as an acronym

    def compile_pattern(self) -> re.Pattern[str]:
        full_name = rf"{re.escape(self.name)}(?: {re.escape(self.legal_form)}|,? {_LEGAL_FORM})*"
        names = f"{full_name}|{re.escape(self.short_name)}" if self.short_name else full_name
        return re.compile(rf"\b(?:{names})(?: ?'s)?(?!\w)")


class Registrants:
    """`ordered` is empty unless several companies on the cover each head a primary statement."""

    def __init__(self, document: Document) -> None:
        self._owners: dict[int, Registrant] = {}
        self.ordered: list[Registrant] = []
        statements = [table for table in document.tables if is_statement(table.title)]
        owners = {owner for table in statements if (owner := _find_owner(document, table))}
        if len(owners) < 2:
            return
        cover = _remove_punctuation(fold(document.text[: min(COVER_CHARACTERS, statements[0].start)]))
        offsets = {owner: cover.find(f"{_remove_punctuation(owner.name)} {owner.legal_form}") for owner in owners}
        on_cover = sorted((owner for owner in owners if offsets[owner] >= 0), key=offsets.__getitem__)
        if len(on_cover) > 1:
            text = fold(document.text[:_DEFINITION_CHARACTERS])
            self.ordered = [replace(owner, short_name=_find_short_name(text, owner)) for owner in on_cover]
            self._owners = {
                table.start: owner
                for table in document.tables
                if (owner := _find_owner(document, table)) and owner in on_cover
            }

    def get_owner(self, table: Table) -> Registrant | None:
        return self._owners.get(table.start)

    def find_named(self, text: str) -> Registrant | None:
        """The registrant that folded `text` names. "Acme Power" outranks "Acme", and the legal form breaks a tie."""
        plain_text = _remove_punctuation(text)
        named = [registrant for registrant in self.ordered if registrant.compile_pattern().search(text)]
        return max(
            named,
            key=lambda registrant: (len(registrant.name), f"{registrant.name} {registrant.legal_form}" in plain_text),
            default=None,
        )


def _find_short_name(text: str, registrant: Registrant) -> str:
    """The name in parentheses after the full one, as in `Valley Light Company ("VLC")`."""
    definition = re.search(rf'{registrant.compile_pattern().pattern} \("?([a-z][\w&]+(?: [\w&]+)?)"?\)', text)
    return definition[1] if definition and not _GENERIC_NAME.search(definition[1]) else ""


def _find_owner(document: Document, table: Table) -> Registrant | None:
    lead = document.text[max(table.start - _LEAD_CHARACTERS, 0) : table.start].split("\n")[1:]
    top_rows = document.text[table.start : table.rows[0].start].split("\n") if table.rows else []
    for line in reversed(lead[-6:] + top_rows[:3]):
        if match := _COMPANY_LINE.fullmatch(fold(line)):
            return Registrant(match["name"], _remove_punctuation(match["legal_form"]).strip())
    return None


def _remove_punctuation(text: str) -> str:
    return text.replace(",", "").replace(".", "")
