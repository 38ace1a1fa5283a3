"""A grid's rows, tidied and told apart: headings, captions and rows of figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import batched, pairwise

from filingloop.documents.blocks import Grid, GridCell, join_cells
from filingloop.documents.dates import YEAR, is_year, normalize_dates, read_dating
from filingloop.documents.notation import REFERENCE_HEADING, Notation
from filingloop.documents.numbers import CURRENCY_SIGNS, Figure, is_figure
from filingloop.documents.scales import THOUSAND_UNIT
from filingloop.documents.text import NUMERALS, fold
from filingloop.schemas.document import Fact

SEPARATOR = " | "
OPENERS = {sign.upper() + bracket for sign in (*CURRENCY_SIGNS, "") for bracket in ("", "(", " (")} - {""} | {"△", "▲"}
CLOSERS = {")", "%", ")%", "%)", ") %", "% )", "％", "pts", "bps", "bp", "x", "pts.", "p", "p)", ")p"}
_MARK = re.compile(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾, ]+|(?:\([a-z]\),? ?)+|[*†‡]+")
_FILLER = re.compile(r"(?:n/?[am]|n\.[am]\.|不适用|不適用|/|[*†]+|[-=_ ]{4,})[ %]*", re.IGNORECASE)
# A reference to a note, such as "七、61"
_CHINESE_NOTE = re.compile(rf"(?:附?[注註]释?|[(（]?[{NUMERALS}]+[、.()（）-])[{NUMERALS}\d、.()（） -]+")
_FOR_ALL = re.compile(r"^fiscal(?: years?)?$|\bin (?:thousands|millions|billions)\b", re.IGNORECASE)
_SERIAL = r"\d{1,2}(?:\.\d{1,2})?[.)]?|[IVX]{1,5}[.)]?|\(?(?:[a-z]|[ivx]{1,4}|\d\d?)\)|[A-Za-z]\."
_SERIAL_CELL = re.compile(_SERIAL)
_SERIAL_PREFIX = re.compile(r"^(?:\d{1,2}[.)]|[IVX]{1,5}[.)]|\(?[a-z]\)) (?=[A-Z][a-z])")
_BARE_SERIAL = re.compile(r"(\d\d?) ([A-Z][a-z]{2})")
_ROW_FORMULA = re.compile(r" ?[(\[](?:\d\d?|[IVX]+)(?: ?[-+–±] ?(?:\d\d?|[IVX]+))+[)\]]")  # "(3-4)", by row numbers
NOTE_NUMBERS = re.compile(r"[1-9]\d?(?:[.,] ?\d\d?)*(?: ?\([a-z]\))?")
_GROUPED_AMOUNT = re.compile(r"\d[,.' ’]\d{3}")
_YEAR_WITH_UNIT = re.compile(rf"{YEAR} (?:[A-Za-z ]+|[€%])")
_MINOR_UNIT = re.compile(r"\(?(?:\w+ )?(?:cents|pence|sen)(?: per share)?\)?|p", re.IGNORECASE)
_THOUSAND_UNIT = re.compile(rf"\(?{THOUSAND_UNIT}\)?")


class Kind(Enum):
    HEADING = auto()
    CAPTION = auto()
    FIGURES = auto()


@dataclass(slots=True)
class Entry:
    """A cell together with the "$", ")" or "%" that was printed in a cell beside it."""

    text: str
    left: int
    right: int
    facts: Sequence[Fact]
    figure: Figure | None
    normalized: str  # `text` with day-first dates in ISO format
    rows: int = 1
    start: int = 0  # in the document's text, once it is written there


@dataclass(slots=True)
class Line:
    entries: list[Entry]
    kind: Kind = Kind.CAPTION
    label: str = ""
    values: Sequence[Entry] = ()  # the entries to the right of the label

    @property
    def start(self) -> int:
        return self.entries[0].start

    @property
    def end(self) -> int:
        return self.entries[-1].start + len(self.entries[-1].text)

    @property
    def figures(self) -> list[Entry]:
        return [entry for entry in self.values if entry.figure]

    @property
    def is_wordy(self) -> bool:
        """Whether it says something in words beside its label, as in a table of officers."""
        return self.kind is Kind.FIGURES and any(len(entry.text) > 7 and not entry.figure for entry in self.values)


def read_lines(grid: Grid, notation: Notation) -> list[Line]:
    lines = [Line(_entries(row, notation)) for row in grid.rows]
    for line in lines[:4]:
        _drop_unit_figures(line)
    for line in filter(_has_serial_number, lines):
        line.entries[0].figure = None
    margin = min((line.entries[0].left for line in lines if line.entries), default=0)
    labelled = any(_is_label(line.entries[0]) for line in lines if line.entries and line.entries[0].left == margin)
    first_figure = min(
        (
            entry.left
            for line in lines
            for entry in line.entries
            if entry.figure and not (labelled and entry.left == margin) and not is_year(entry.text)
        ),
        default=None,
    )
    if first_figure is not None:
        _sort_out(lines, margin, first_figure)
        _drop_bare_serials(lines)
        _realign_headings(lines)
        _widen_lone_headings(lines)
        _widen_group_headings(lines)
        _drop_references(lines)
        _drop_unheaded_references(lines)
    return [line for line in lines if line.entries]


def holds_figures(lines: list[Line]) -> bool:
    """False for a table that only lays text out, such as a cover page, a list or a footnote."""
    rows = [line for line in lines if line.kind is Kind.FIGURES]
    figures = [entry for line in rows for entry in line.figures]
    if len(figures) > 2 and 4 * len(rows) >= len(lines):
        return True
    return any(entry.figure and (entry.figure.unit or "," in entry.text) for entry in figures) or (
        bool(figures) and any(line.kind is Kind.HEADING and _is_dated(line.values) for line in lines)
    )


def is_headings_of(above: Grid, grid: Grid) -> bool:
    cells = [cell for row in above.rows[:4] for cell in row]
    if len(above.rows) > 3 or any(is_figure(cell.text) and not is_year(cell.text) for cell in cells):
        return False
    widths = [max((cell.column + cell.span for row in each.rows for cell in row), default=0) for each in (above, grid)]
    return widths[0] == widths[1] and any(len(cell.text) < 40 and read_dating(cell.text).names_year for cell in cells)


def _is_label(entry: Entry) -> bool:
    return not entry.figure or is_year(entry.text)


def _has_serial_number(line: Line) -> bool:
    """Whether a row number or a note number precedes the label in a column of its own."""
    if len(line.entries) < 2 or len(line.entries[0].text) > 6 or not _SERIAL_CELL.fullmatch(line.entries[0].text):
        return False
    label = line.entries[1]
    return (
        not label.figure and bool(re.match(r"(?:\(?[a-z]\) ?)?\(?[A-Z][a-zA-Z]", label.text)) and len(line.entries) > 2
    )


def _drop_unit_figures(line: Line) -> None:
    """In a heading line, "EUR 1,000" is the unit of the table, and "2025 EUR" is a year with its unit."""
    figures = [entry for entry in line.entries if entry.figure and not is_year(entry.text)]
    is_corner = bool(figures) and figures[0] is line.entries[0]
    is_unit = is_corner and all(_THOUSAND_UNIT.fullmatch(fold(entry.text)) for entry in figures)
    if is_unit or ((is_corner or len(figures) > 1) and all(_YEAR_WITH_UNIT.fullmatch(entry.text) for entry in figures)):
        for entry in figures:
            entry.figure = None


def _entries(row: list[GridCell], notation: Notation) -> list[Entry]:
    groups: list[list[GridCell]] = []
    for cell in row:
        last = groups[-1][-1].text if groups else ""
        is_corner = len(groups) == 1 and row[0].column == 0 and is_year(cell.text)  # "£ | 2025 | 2024" is a heading
        if (
            (groups and cell.text in CLOSERS and last[-1:] in "0123456789)—–-" and not last.endswith(("’000", "'000")))
            or (last in OPENERS and not is_corner and notation.read_figure(cell.text))
            or (last in ("Δ", "∆") and len(groups) > 1 and notation.read_figure(last + cell.text))
            or (groups and len(cell.text) < 12 and _MARK.fullmatch(cell.text) and cell.text[0] != "*")
        ):
            groups[-1].append(cell)
        elif cell.text:
            groups.append([cell])
    entries = []
    for group in groups:
        text, facts = join_cells(group, "")
        right = group[-1].column + group[-1].span
        figure, normalized = notation.read_figure(text), normalize_dates(text, notation.date_order)
        entries.append(Entry(text, group[0].column, right, facts, figure, normalized, group[0].rows))
    return entries


def _sort_out(lines: list[Line], margin: int, first_figure: int) -> None:
    reaching: list[tuple[int, Entry]] = []  # labels that span rows, with the row that they stop before
    in_body = is_headed = False
    for number, line in enumerate(lines):
        labels = [
            entry
            for entry in line.entries
            if entry.left < first_figure and (entry.left == margin or entry.right <= first_figure)
        ]
        line.values = [entry for entry in line.entries[len(labels) :] if not _FILLER.fullmatch(entry.text)]
        reaching = [(stop, entry) for stop, entry in reaching if stop > number]
        figures = line.figures
        if figures and not _are_years(figures, is_headed and bool(labels)):
            line.kind, in_body = Kind.FIGURES, True
            above = [entry for _, entry in reaching]
            reaching += [(number + entry.rows, entry) for entry in labels if entry.rows > 1]
            labels = above + labels
        elif line.values and (not in_body or not labels or _is_dated(line.values)):
            line.kind = Kind.HEADING
        elif line.values and all(_MINOR_UNIT.fullmatch(entry.text) for entry in line.values):
            labels, line.values = [*labels, line.values[0]], ()  # a caption that changes the unit of the rows below
        elif len(line.entries) > len(labels):
            line.kind = Kind.FIGURES  # with none to give: "N/A" in every column
        is_headed = is_headed or in_body or (line.kind is Kind.HEADING and bool(figures))
        line.label = _join_label(line, labels)


def _join_label(line: Line, labels: list[Entry]) -> str:
    """Omits serial numbers, note references and formulas in terms of serial numbers."""
    has_serial = len(labels) > 1 and labels[0] is line.entries[0] and _has_serial_number(line)
    labels = labels[1:] if has_serial else labels
    named = labels[:1] + [entry for entry in labels[1:] if not _is_note_reference(entry.text)]
    label = " ".join(entry.normalized for entry in named if entry.text not in OPENERS)
    name = _SERIAL_PREFIX.sub("", label)
    return _ROW_FORMULA.sub("", name) if has_serial or name != label else label


def _drop_bare_serials(lines: list[Line]) -> None:
    """Labels that count 1, 2, 3 start with row numbers, unless the numbers are their subject: "1 Year", "2 Years"."""
    numbered = [(line, match) for line in lines if (match := _BARE_SERIAL.match(line.label))]
    is_counting = [int(match[1]) for _, match in numbered[:3]] == [1, 2, 3]
    if is_counting and len({match[2] for _, match in numbered[:3]}) > 1:
        for line, match in numbered:
            line.label = _ROW_FORMULA.sub("", line.label[match.start(2) :])


def _is_note_reference(text: str) -> bool:
    return bool(_CHINESE_NOTE.fullmatch(text) or NOTE_NUMBERS.fullmatch(text))


def _are_years(figures: list[Entry], labelled_under_headings: bool) -> bool:
    """A heading's years, and not amounts that happen to lie near 2000."""
    if not all(is_year(entry.text) for entry in figures):
        return False
    years = sorted({int(entry.figure.number) for entry in figures if entry.figure})
    return not labelled_under_headings or (len(years) > 1 and years[-1] - years[0] < len(years))


def _realign_headings(lines: list[Line]) -> None:
    """A heading row that lacks the empty corner cell stands one column too far left."""
    columns = max((line.figures for line in lines if line.kind is Kind.FIGURES), key=len, default=[])
    for line in lines:
        is_short = line.kind is Kind.HEADING and len(line.values) + 1 == len(line.entries) == len(columns)
        if is_short and line.entries[-1].right <= columns[-1].left and _is_dated(line.entries):
            for entry, column in zip(line.entries, columns, strict=True):
                entry.left, entry.right = column.left, column.right
            line.label, line.values = "", line.entries


def _widen_lone_headings(lines: list[Line]) -> None:
    """ "Year ended December 31," or "(in millions)", alone in its line, is centred over all the columns."""
    figures = [entry for line in lines if line.kind is Kind.FIGURES for entry in line.figures]
    for line in lines if figures else ():
        if line.kind is Kind.HEADING and len(line.values) == 1 and line.values[0].right - line.values[0].left < 3:
            (entry,) = line.values
            dating = read_dating(entry.text)
            if dating.month or dating.days is not None or _FOR_ALL.search(entry.text):
                entry.left = min(entry.left, *(each.left for each in figures))
                entry.right = max(entry.right, *(each.right for each in figures))


def _widen_group_headings(lines: list[Line]) -> None:
    """Over "2025 | 2024 | 2025 | 2024", each of two headings spans one repetition, however it is aligned."""
    for upper, lower in pairwise(line for line in lines if line.entries):
        if not (upper.kind is lower.kind is Kind.HEADING and 1 < len(upper.values) < len(lower.values)):
            continue
        if any(entry.text[0].islower() for entry in upper.values):
            continue  # the middle line of a wrapped heading
        size, remainder = divmod(len(lower.values), len(upper.values))
        groups = [] if remainder else list(batched(lower.values, size, strict=True))
        if len({tuple(entry.text for entry in group) for group in groups}) != 1:
            continue
        pairs = list(zip(upper.values, groups, strict=True))
        if all(group[0].left <= heading.left and heading.right <= group[-1].right for heading, group in pairs):
            for heading, group in pairs:
                heading.left, heading.right = group[0].left, group[-1].right


def _is_dated(entries: Sequence[Entry]) -> bool:
    datings = [read_dating(entry.text) for entry in entries]
    return all(dating.names_year or dating.month or dating.days is not None for dating in datings)


def _drop_references(lines: list[Line]) -> None:
    """Page, note and exhibit numbers are not figures."""
    references: set[int] = set()  # columns
    for line in lines:
        for entry in line.values:
            if line.kind is Kind.HEADING and REFERENCE_HEADING.fullmatch(entry.text):
                references.update(range(entry.left, entry.right))
            elif entry.figure and not entry.figure.unit and not references.isdisjoint(range(entry.left, entry.right)):
                entry.figure = entry.figure if _GROUPED_AMOUNT.search(entry.text) else None


def _drop_unheaded_references(lines: list[Line]) -> None:
    """A sparse column of small numbers, left of all dated headings and with no heading itself, holds note numbers."""
    headings = [entry for line in lines if line.kind is Kind.HEADING for entry in line.values]
    rows = [line for line in lines if line.kind is Kind.FIGURES]
    if not any(read_dating(entry.text).names_year for entry in headings):
        return
    left_edge = min((entry.left for entry in headings if read_dating(entry.text).names_year), default=0)
    unheaded = [entry for line in rows for entry in line.figures if entry.right <= left_edge]
    if not 0 < len(unheaded) < len(rows) or not all(NOTE_NUMBERS.fullmatch(entry.text) for entry in unheaded):
        return
    is_headed = any(
        heading.right <= left_edge and heading.left < entry.right and entry.left < heading.right
        for heading in headings
        for entry in unheaded
    )
    for entry in () if is_headed else unheaded:
        entry.figure = None
