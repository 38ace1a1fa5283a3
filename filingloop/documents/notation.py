"""Detects how a document writes numbers and dates: the decimal mark, the meaning of triangles, and the date order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from filingloop.documents.blocks import Block, Grid, GridCell, Paragraph
from filingloop.documents.dates import MONTH, NUMERIC_DATE, YEAR, find_dates, is_swappable, is_year
from filingloop.documents.numbers import CURRENCY_CODES, DECIMAL_COMMA_ONLY, PERCENT, Figure, any_of, read_figure
from filingloop.documents.text import fold, has_chinese
from filingloop.schemas.document import DateOrder

AMBIGUOUS_NUMBER = "the filing does not show whether the dot in this figure separates thousands or decimals"
AMBIGUOUS_DATE = "the filing does not show whether its numeric dates have the day or the month first"

REFERENCE_HEADING = re.compile(
    r"pages?(?: no\.?| number| reference)?|exhibit(?: no\.?| number)?|ref(?:\.|erence)?|schedule(?: no\.?)?"
    r"|(?:see )?(?:note(?:s|\(s\))?|not[ae]?|anhang)(?: (?:no|nr|ref)\.?| number| reference)?\W?"
    r"|(?:s[rl]?\. ?|serial |line |row )no\.|附[注註][一-十]*|注释|代[码碼]|[页頁][码碼]|序[号號]",
    re.IGNORECASE,
)
_THREE_DECIMALS = re.compile(r"(?<![\d.,'’])[1-9]\d{0,2}\.\d{3}(?![.,]?\d)")
_SMALL_THREE_DECIMALS = re.compile(r"(?<![\d.,])0\.\d{3}(?![\d.,])")
_SPACED_GROUP = re.compile(r"\d[ '’]\d{3}(?!\d)")
_THREE_DIGITS = re.compile(r"\W{0,2}[1-9]\d\d\W?")
_DECIMAL_POINT_UNITS = {"$", "USD", "GBP", "CNY", "HKD", "JPY", "INR", PERCENT}
_CURRENCY = rf"[$€£¥₹]|\b[ktm]?(?:{any_of(CURRENCY_CODES)})"
_NUMBER = r"\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)+"
_PROSE_AMOUNT = re.compile(
    rf"(?:{_CURRENCY}) ?(?:{_NUMBER})|(?<![\d.,])(?:{_NUMBER})(?: ?%|(?= ?(?:[mb]illion|thousand|euro|{_CURRENCY})))",
    re.IGNORECASE,
)
_SPELLED_DATE = re.compile(rf"\b(?:(\d\d?)(?:st|nd|rd|th)? {MONTH},?|{MONTH}\.? \d\d?,) {YEAR}")
_DATE_HINT = re.compile(r"[/.-]\d\d?[/.-]\d\d")  # a fast prefilter for NUMERIC_DATE
_US_FORM = re.compile(r"\bform (?:10-?[kq]|8-k|s-\d)")
_MAX_ADDENDS = 12
_MAX_SAMPLE_SIZE = 1_000  # cells that vote on the decimal mark
_MIN_TABLE_VOTES = 2


class Notation(NamedTuple):
    decimal_comma: bool = False
    is_ambiguous: bool = False  # no figure or sum shows whether "1.234" is a decimal or an integer
    has_arrows: bool = False  # "▲" means an increase and not a negative amount
    date_order: DateOrder = DateOrder.MONTH_FIRST

    def read_figure(self, text: str) -> Figure | None:
        if self.has_arrows and not text.isascii():
            text = re.sub("[▼▽]", "-", re.sub("[▲△]", "", text))
        return read_figure(text, self.decimal_comma)


class _Shape(Enum):
    """What the marks in one figure show about the notation."""

    POINT = auto()  # 12.5 or 1,234,567
    COMMA = auto()  # 12,5 or 1.234.567
    DOT_GROUP = auto()  # 1.234, which is valid with either decimal mark
    COMMA_GROUP = auto()  # 1,234, likewise
    SPACED = auto()  # 1 234 or 1'234


def detect_notation(blocks: Sequence[Block]) -> Notation:
    """The notation of the document's tables, or that of its prose if the tables do not show one."""
    grids = [block for block in blocks if isinstance(block, Grid)]
    cells = [cell.text for grid in grids for cell in _iterate_data_cells(grid)]
    paragraphs = [block.text for block in blocks if isinstance(block, Paragraph)]
    votes = _count_shapes(cells[:: len(cells) // _MAX_SAMPLE_SIZE + 1])
    decimal_comma = _decide_by_votes(votes)
    if decimal_comma is None:
        decimal_comma = _decide_by_sums(grids)
    if decimal_comma is None:
        votes += _count_shapes(_find_prose_amounts(paragraphs))
        decimal_comma = _decide_by_votes(votes)
    if decimal_comma is None:
        decimal_comma = _decide_by_integers(grids, votes)
    texts = [*paragraphs, *(cell.text for grid in grids for row in grid.rows for cell in row)]
    return Notation(bool(decimal_comma), decimal_comma is None, _has_arrows(cells, texts), _detect_date_order(texts))


def adapt_to_grid(notation: Notation, grid: Grid) -> Notation:
    """A table that was pasted from another source may use the other decimal mark throughout."""
    if not notation.decimal_comma and not DECIMAL_COMMA_ONLY.search(
        "|".join([cell.text for row in grid.rows for cell in row[1:]])
    ):
        return notation
    votes = _count_shapes(cell.text for cell in _iterate_data_cells(grid))
    if notation.decimal_comma:
        is_other = not votes[_Shape.COMMA] and votes[_Shape.POINT] >= max(_MIN_TABLE_VOTES, votes[_Shape.DOT_GROUP])
    else:
        is_other = not votes[_Shape.POINT] and votes[_Shape.COMMA] >= max(_MIN_TABLE_VOTES, votes[_Shape.COMMA_GROUP])
    return notation._replace(decimal_comma=not notation.decimal_comma, is_ambiguous=False) if is_other else notation


def is_prose_ambiguous(notation: Notation, paragraphs: Iterable[str]) -> bool:
    """A translated report may have decimal commas in its tables and decimal points in its sentences."""
    if not notation.decimal_comma:
        return notation.is_ambiguous
    votes = _count_shapes(_find_prose_amounts(paragraphs))
    return votes[_Shape.POINT] > votes[_Shape.COMMA] + votes[_Shape.DOT_GROUP]


def is_ambiguous_number(text: str, unit: str) -> bool:
    """Whether `text` has a figure such as 1.234, in a unit that is written with either decimal mark."""
    is_decimal_point_unit = unit in _DECIMAL_POINT_UNITS or unit.endswith("/share")
    return not is_decimal_point_unit and not has_chinese(text) and bool(_THREE_DECIMALS.search(text))


def _iterate_data_cells(grid: Grid) -> Iterator[GridCell]:
    """Omits labels and note references: "3.1" or "6,21" there says nothing about the decimal mark."""
    references = {
        cell.column
        for row in grid.rows[:4]
        for cell in row
        if len(cell.text) < 20 and REFERENCE_HEADING.fullmatch(cell.text)
    }
    for row in grid.rows:
        for cell in row:
            is_row_number = cell is row[0] and len(row) > 1 and len(cell.text) < 6
            if len(cell.text) < 24 and cell.column not in references and not is_row_number:
                yield cell


def _find_prose_amounts(paragraphs: Iterable[str]) -> Iterator[str]:
    return (match[0] for text in paragraphs for match in _PROSE_AMOUNT.finditer(text))


def _count_shapes(texts: Iterable[str]) -> Counter[_Shape]:
    return Counter(filter(None, map(_classify_shape, texts)))


@lru_cache(maxsize=1 << 15)
def _classify_shape(text: str) -> _Shape | None:
    if "," not in text and "." not in text:
        return _Shape.SPACED if _SPACED_GROUP.search(text) and read_figure(text) else None
    with_point, with_comma = read_figure(text), read_figure(text, True)
    if not with_point or not with_comma:
        return _Shape.POINT if with_point else _Shape.COMMA if with_comma else None
    if with_point == with_comma:
        return None
    if min(abs(with_point.number), abs(with_comma.number)) < 1:  # an integer does not start with "0,"
        return _Shape.POINT if "." in text else _Shape.COMMA
    if "," in text:
        return _Shape.COMMA if with_point.unit == PERCENT and with_point.number < 10_000 else _Shape.COMMA_GROUP
    return _Shape.DOT_GROUP if with_point.unit != PERCENT else _Shape.POINT


def _decide_by_votes(votes: Counter[_Shape]) -> bool | None:
    """Whether the decimal mark is a comma. None if most figures are valid with either mark, or there are none."""
    for_point, for_comma = votes[_Shape.POINT], votes[_Shape.COMMA]
    if votes[_Shape.SPACED] > votes[_Shape.COMMA_GROUP] + votes[_Shape.DOT_GROUP]:
        # Spaces separate the thousands, so any other mark is the decimal mark.
        return for_comma + votes[_Shape.COMMA_GROUP] > for_point + votes[_Shape.DOT_GROUP]
    for_point += votes[_Shape.COMMA_GROUP]
    if for_comma > for_point or (for_comma and for_comma + votes[_Shape.DOT_GROUP] > for_point):
        return True
    return False if for_point and for_point >= votes[_Shape.DOT_GROUP] else None


def _decide_by_sums(grids: Sequence[Grid]) -> bool | None:
    """23.440 and (940) total 22.500 only if the dot separates thousands."""
    votes: Counter[bool] = Counter()
    for column in (column for grid in grids for column in _list_columns(grid)):
        with_point, with_comma = (_find_totals(column, decimal_comma) for decimal_comma in (False, True))
        votes.update({False: len(with_point - with_comma), True: len(with_comma - with_point)})
    return None if votes[True] == votes[False] else votes[True] > votes[False]


def _list_columns(grid: Grid) -> list[list[str]]:
    columns = defaultdict(list)
    for cell in _iterate_data_cells(grid):
        if read_figure(cell.text) and read_figure(cell.text, True) and not is_year(cell.text):
            columns[cell.column + cell.span].append(cell.text)
    return list(columns.values())


def _find_totals(column: Sequence[str], decimal_comma: bool) -> set[int]:
    """The indexes of the figures that equal the sum of those above them, or the first of those minus the others."""
    numbers = [figure.number for text in column if (figure := read_figure(text, decimal_comma))]
    indexes = set()
    for index, total in enumerate(numbers):
        for start in range(max(index - _MAX_ADDENDS, 0), index - 1):
            rest = sum(numbers[start + 1 : index], Decimal(0))
            if rest and total in (numbers[start] + rest, numbers[start] - rest):
                indexes.add(index)
    return indexes


def _decide_by_integers(grids: Sequence[Grid], votes: Counter[_Shape]) -> bool | None:
    """A table has one precision, so "4.812" beside "579" is an integer."""
    has_integers = any(
        any(map(_THREE_DIGITS.fullmatch, texts)) and _count_shapes(texts)[_Shape.DOT_GROUP]
        for texts in ([cell.text for cell in _iterate_data_cells(grid)] for grid in grids)
    )
    has_point = bool(votes[_Shape.POINT] or votes[_Shape.COMMA_GROUP])
    if not has_integers and votes[_Shape.DOT_GROUP] > votes[_Shape.POINT] and not votes[_Shape.COMMA_GROUP]:
        # A translated report may keep its dots between thousands, and print rates as "9.5%". Only "0.940" is evidence.
        has_point = any(_SMALL_THREE_DECIMALS.search(cell.text) for grid in grids for cell in _iterate_data_cells(grid))
    return None if has_integers == has_point else has_integers


def _has_arrows(cells: Sequence[str], texts: Sequence[str]) -> bool:
    """Japanese reports mark negative amounts with a triangle. Others use it, mostly on percentages, as an up arrow."""
    marked = [cell for cell in cells if not cell.isascii() and re.match(r"[▲△▼▽](?: ?\W{0,2}\d|$)", cell)]
    if not marked:
        return False
    if any(cell[0] in "▼▽" for cell in marked):
        return True
    is_japanese = any(re.search(r"(?i)\byen\b|\bjpy\b|[¥円]|[▲△].{0,30}(?:negative|minus)", text) for text in texts)
    return not is_japanese and all(cell.endswith("%") for cell in marked)


def _detect_date_order(texts: Sequence[str]) -> DateOrder:
    dates = [match for text in texts if _DATE_HINT.search(text) for match in NUMERIC_DATE.finditer(text)]
    swappable = [match for match in dates if is_swappable(match)]
    if not swappable:
        return DateOrder.MONTH_FIRST
    day_first = sum(int(match["second"]) <= 12 < int(match["first"]) <= 31 for match in dates)
    month_first = sum(int(match["first"]) <= 12 < int(match["second"]) <= 31 for match in dates)
    if not day_first and not month_first:
        day_first, month_first = _count_spelled_orders(fold("\n".join(texts)), swappable)
    if day_first > 4 * month_first:
        return DateOrder.DAY_FIRST
    return DateOrder.MONTH_FIRST if month_first > 4 * day_first else DateOrder.UNKNOWN


def _count_spelled_orders(text: str, swappable: Sequence[re.Match[str]]) -> tuple[int, int]:
    """Votes for day-first and month-first: from the same dates spelled out, or else from the style of any others."""
    spelled = list(_SPELLED_DATE.finditer(text))
    days = {(day.day, day.month) for match in spelled for day in find_dates(match[0])}
    pairs = {(int(match["first"]), int(match["second"])) for match in swappable}
    day_first, month_first = len(pairs & days), len({pair[::-1] for pair in pairs} & days)
    if day_first or month_first:
        return day_first, month_first
    if _US_FORM.search(text, 0, 4_000):
        return 0, 1
    day_first = sum(match[1] is not None for match in spelled)
    month_first = len(spelled) - day_first
    # Indian and European reports also write "March 31, 2025" beside day-first numeric dates.
    return day_first, month_first if "$" in text else 0
