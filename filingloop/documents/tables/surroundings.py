"""What the text around a table says of it: its title, its period and its scale."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from filingloop.documents.blocks import Paragraph
from filingloop.documents.dates import MONTH, UNDATED, read_dating
from filingloop.documents.numbers import PERCENT
from filingloop.documents.scales import SILENT, ScaleNote, read_scale_note
from filingloop.documents.sentences import split_sentences
from filingloop.documents.tables.detached import read_detached_headings
from filingloop.documents.tables.draft import Draft
from filingloop.documents.tables.lines import SEPARATOR, Line

_SHORT = 130  # a title, a date line or a scale note
_FURNITURE = re.compile(
    r"\W*(?:[A-Z]-)?[1-9]\d{0,2}\W*|table of contents|index|[□√☑].*|.*form 10-[kq].*\d|.*\(continued\)", re.IGNORECASE
)
_INTRODUCES = re.compile(r":$|：$|\b(?:follow(?:s|ing)|below|table)\b|如下|下表", re.IGNORECASE)
_NAMES_STATEMENT = re.compile(r"(?:\w+ ){0,3}(?:statements? of|balance sheets?)\b[^.]*$", re.IGNORECASE)
# Other date ranges near a table, such as the term of a contract, are not the period of its figures.
_PERIOD_LINE = re.compile(
    rf"\b(?:for the|financial|fiscal|reporting) (?:\w+ ){{0,2}}(?:period|year|quarter|months|weeks)\b"
    rf"|^\W*(?:for |from |period |year )*(?:\d|{MONTH}\b)",
    re.IGNORECASE,
)
_NAMES_SCALE = re.compile("illions|housands|ILLIONS|HOUSANDS|[千万萬]元")
_NOTE_AT_END = re.compile(r"\([^()]*\bin (?:thousands|millions|billions)\b[^()]*\)[ .:]*$|:$", re.IGNORECASE)
_CONVENTION = re.compile(
    r"\b(?:tables|tabular|unless|otherwise|herein|throughout|all (?:dollar )?amounts)\b|除.{0,6}(?:说明|注明|标注)",
    re.IGNORECASE,
)


def draft_table(
    lines: list[Line], before: Sequence[Paragraph], heading: str, previous: Draft | None, new_page: bool
) -> Draft:
    """`before` holds the paragraphs since the `previous` table, and `heading` is the nearest one above."""
    before = [paragraph for paragraph in before[-10:] if not _FURNITURE.fullmatch(paragraph.text)]
    lead: list[str] = []
    titled = False
    for paragraph in reversed(before[-6:]):
        if (
            titled and not paragraph.heading and not _NAMES_STATEMENT.match(paragraph.text)
        ) or SEPARATOR in paragraph.text:
            break
        titled = titled or (paragraph.heading and not _is_subtitle(paragraph.text))
        if len(paragraph.text) > _SHORT or (
            paragraph.text.endswith((".", "。")) and not paragraph.heading and len(paragraph.text) > 40
        ):
            sentences = [paragraph.text[each.start : each.end] for each in split_sentences(paragraph.text)]
            lead[:0] = [sentence for sentence in sentences if _INTRODUCES.search(sentence)][-1:]
            break
        lead.insert(0, paragraph.text)
    dating, note = UNDATED, SILENT
    for text in reversed(lead):
        stated = read_dating(text, allow_range=bool(_PERIOD_LINE.search(text)))
        dating, note = dating.over(stated), note.over(read_scale_note(text))
    if previous and not any(len(text) > 50 for text in lead) and len(lead) == len(before) <= 1:
        if _largest(lines) < 20 * _largest(previous.lines):
            note = note.over(previous.note)  # the same table again, for another period
        if not lead:
            lead, dating = [previous.title], UNDATED._replace(days=previous.dating.days)
    series = heading if any("tables" in text for text in lead) else None
    if previous and previous.series == heading:
        note, series = note.over(previous.note), heading
    title = " ".join(lead if heading in " ".join(lead) else [heading, *lead])
    draft = Draft(lines, title[-400:], dating, note, series)
    if previous and new_page and len(before) <= 2:
        draft.carry_on(previous)
    if columns := read_detached_headings([paragraph.text for paragraph in before]):
        draft.attach_headings(columns)
    elif previous and previous.detached and len(before) <= 2 and all(len(text) < 50 for text in lead):
        draft.attach_headings(previous.detached)  # one statement, split into a table for each caption
    return draft


def _largest(lines: list[Line]) -> Decimal:
    return max(
        (abs(entry.figure.number) for line in lines for entry in line.values if entry.figure), default=Decimal(0)
    )


def _is_subtitle(text: str) -> bool:
    return text.startswith("(") or read_dating(text).month is not None or read_scale_note(text).amounts is not None


def note_below(paragraph: str) -> ScaleNote:
    """The scale in a short note under a table."""
    return read_scale_note(paragraph) if len(paragraph) <= _SHORT and not _INTRODUCES.search(paragraph) else SILENT


def read_convention(before: Sequence[Paragraph]) -> ScaleNote | None:
    """A scale for all the tables that follow: "Tabular dollars are in millions", or a note that heads each page."""
    for distance, paragraph in enumerate(reversed(before)):
        text = paragraph.text
        if _NAMES_SCALE.search(text) and (_CONVENTION.search(text) or (len(text) <= _SHORT and distance > 1)):
            note = read_scale_note(text)
            if note.amounts is not None and not text.endswith(":"):
                return note if "shares" in text.lower() else note._replace(shares=None)
    return None


def lend_scale(draft: Draft, paragraphs: Iterable[str]) -> None:
    """For a filing's only table: a note such as "(in millions):" can mean no other, wherever it stands."""
    notes = {read_scale_note(text[-_SHORT:]) for text in paragraphs if _NOTE_AT_END.search(text[-_SHORT:])}
    if len({note.amounts for note in notes} - {None}) == 1:
        draft.note = draft.note.over(min((note for note in notes if note.amounts is not None), key=str))


def settle_scales(drafts: list[Draft], conventions: list[ScaleNote]) -> None:
    """Gives a scale to tables that state none: that of the same figures elsewhere, or else the filing's convention."""
    seen: dict[Decimal, list[ScaleNote]] = defaultdict(list)
    for draft in drafts:
        if draft.note.amounts is not None:
            for number in _telling_numbers(draft):
                seen[number].append(draft.note)
    for draft, convention in zip(drafts, conventions, strict=True):
        if draft.note.amounts is None:
            numbers = _telling_numbers(draft)
            votes = Counter(seen[number][0] for number in numbers if number in seen)
            recurs = votes.total() >= 2 and 5 * votes.total() >= len(numbers)
            if recurs:
                draft.note = draft.note.over(votes.most_common(1)[0][0])
            elif draft.note.shares is None and max(numbers, default=0) < 10 ** (12 - (convention.amounts or 0)):
                draft.note = draft.note.over(convention)


def _telling_numbers(draft: Draft) -> set[Decimal]:
    """Those with enough digits that meeting one twice is no accident."""
    return {
        abs(entry.figure.number)
        for place in draft.places
        for entry in place.line.values
        if entry.figure
        and entry.figure.unit != PERCENT
        and abs(entry.figure.number) > 200
        and entry.figure.number % 100
    }
