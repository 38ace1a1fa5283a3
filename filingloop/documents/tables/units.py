"""The unit and the full value of each figure in a table."""

import re
from decimal import Decimal

from filingloop.documents.numbers import DOLLAR, PERCENT, SHARES, Figure, scaled
from filingloop.documents.scales import read_scale_note
from filingloop.documents.tables.columns import Column
from filingloop.documents.tables.draft import Draft, Place
from filingloop.documents.tables.measures import Measure, is_in_cents, read_measure
from filingloop.documents.text import has_chinese

_PER_SHARE_ROW = re.compile("basic|diluted", re.IGNORECASE)
_PER_SHARE_IN_CENTS = re.compile(r"\bper[- ]share\b[^.)]{0,40}\bin (?:\w+ )?(?:cents|pence|sen)\b", re.IGNORECASE)
_MAJOR_UNIT = re.compile(r"\((?:in )?(?:[A-Z]{0,2}[$€£]|[A-Z]{3}|dollars|euros?|pounds)\)")
_PER_SHARE_NAME = re.compile(r"\b(?:basic|diluted|dividends?|earnings)\b", re.IGNORECASE)
_MINOR_UNIT_LABEL = re.compile(r"\((?:in )?(?:\w+ )?(?:cents|pence|sen)\)", re.IGNORECASE)
_PENCE = re.compile(r"\bpence\b|\(p\)", re.IGNORECASE)
_MONEY_ROW = re.compile(r"\b(?:income|loss|earnings|revenues?|sales|expenses?|total assets)\b", re.IGNORECASE)


class TableUnits:
    """Must be shown the figures from the top down, as a "%" holds for the rows below it."""

    def __init__(self, draft: Draft, dollar: str) -> None:
        self._note, self._dollar = draft.note, dollar
        self._in_cents = bool(_PER_SHARE_IN_CENTS.search(draft.title))
        self._in_percent = bool(re.search("[单單]位[:：] ?[%％]", draft.title))
        figures = [entry.figure for place in draft.places for entry in place.line.values if entry.figure]
        signs = (figure.unit for figure in figures if figure.unit not in ("", PERCENT, SHARES))
        self._currency = draft.note.currency or next(signs, "")
        amounts = [figure for figure in figures if figure.unit != PERCENT and figure.number]
        self._mostly_whole = 2 * sum(_decimals(figure) < 2 for figure in amounts) > len(amounts)
        sums = (
            abs(figure.number)
            for figure in figures
            if figure.unit not in ("", PERCENT, SHARES) and _decimals(figure) < 2
        )
        self._largest_sum = max(sums, default=Decimal(0))
        self._percent_decimals: dict[int, int] = {}  # by column: those of the last percentage printed there

    def read(self, figure: Figure, position: int, place: Place, column: Column) -> tuple[Decimal, str]:
        if figure.unit == PERCENT:
            self._percent_decimals[position] = _decimals(figure)
            return figure.value, PERCENT
        if figure.unit or abs(figure.number) >= 1000:
            self._percent_decimals.pop(position, None)
        measure = self._stated(figure, place, column) or self._implied(figure, position)
        in_label = read_scale_note(place.line.label)
        own = in_label.over(place.note).over(column.note)
        note = own.over(self._note)
        currency = figure.unit if figure.unit not in ("", DOLLAR) else own.currency or self._currency
        currency = self._dollar if currency == DOLLAR else currency
        match measure:
            case Measure.PERCENT:
                scale, unit = None, PERCENT
            case Measure.PER_SHARE:
                scale = -2 if self._is_in_cents(figure, place, column) else None
                is_pence = scale and _PENCE.search(f"{place.line.label} {place.group} {column.heading}")
                unit = f"{'GBP' if is_pence else currency or self._dollar}/share"
            case Measure.PER_UNIT:
                scale, unit = own.amounts if column.note.amounts is None else in_label.amounts, currency
            case Measure.COUNT:
                # "产量（万吨）" is a count in ten thousands. A heading in money says nothing of a count.
                is_counted = has_chinese(column.heading) and not column.note.currency
                scale, unit = (in_label.over(column.note) if is_counted else in_label).amounts, ""
            case Measure.SHARES:
                scale, unit = own.amounts if own.shares is None and not own.money_only else own.shares, SHARES
                if (
                    scale is None
                    and note.shares
                    and not (note.shares == note.amounts and self._is_in_full(figure, note.shares))
                ):
                    scale = note.shares
            case _:
                is_minor_unit = place.line.label.endswith(")") and _MINOR_UNIT_LABEL.search(place.line.label)
                scale, unit = -2 if is_minor_unit else note.amounts, currency
        return scaled(figure.number, (scale or 0) if figure.scale is None else figure.scale), unit

    def _is_in_cents(self, figure: Figure, place: Place, column: Column) -> bool:
        """A currency in the cell or the label overrides the cents of the caption, the heading or the title."""
        if is_in_cents(place.line.label):
            return True
        if figure.unit or _MAJOR_UNIT.search(place.line.label):
            return False
        return self._in_cents or is_in_cents(place.group, column.heading)

    def _is_in_full(self, shares: Figure, scale: int) -> bool:
        """Many print share counts in full under "in thousands". Scaled, they would dwarf every other figure."""
        return abs(shares.number) >= 10 ** (12 - scale) or 0 < 100 * self._largest_sum < abs(shares.number)

    def _stated(self, figure: Figure, place: Place, column: Column) -> Measure | None:
        """What the words say, where the figure's shape allows it. A caption may have ended some rows before."""
        if figure.unit == SHARES:
            return Measure.SHARES
        label = read_measure(place.line.label)
        small, decimals = abs(figure.number) < 1000, _decimals(figure)
        for measure in (read_measure(column.heading), label):
            if measure is Measure.PER_SHARE and (decimals >= 2 or small or not self._mostly_whole):
                return measure
            if measure is Measure.PER_UNIT or measure is label is Measure.AMOUNT:
                return measure
            if not figure.unit and (fitting := _unless_money(measure, small, decimals)):
                return fitting
        caption = read_measure(place.group)
        is_minor_unit = figure.scale == -2 or (not figure.unit and is_in_cents(place.line.label, column.heading))
        if (
            is_minor_unit
            and (small or decimals)
            and (caption is Measure.PER_SHARE or _PER_SHARE_NAME.search(place.line.label))
        ):
            return Measure.PER_SHARE
        if not figure.unit and Measure.RATIO in (label, read_measure(column.heading)):
            return Measure.PERCENT if caption is Measure.PERCENT or self._in_percent else Measure.COUNT
        if caption is Measure.PER_SHARE and (decimals >= 2 or (small and _PER_SHARE_ROW.match(place.line.label))):
            return caption
        if figure.unit or (caption is Measure.SHARES and _MONEY_ROW.search(place.line.label)):
            return None
        return _unless_money(caption, small, decimals)

    def _implied(self, figure: Figure, position: int) -> Measure:
        decimals = _decimals(figure)
        if not figure.unit:
            # A column of percentages prints the sign on its first and last rows only.
            above = self._percent_decimals.get(position)
            if above is not None and (not figure.number or (above == decimals and (decimals or not self._currency))):
                return Measure.PERCENT
            if self._note.amounts is None and self._note.shares is not None:
                return Measure.SHARES
        if decimals >= 2 and abs(figure.number) < 1000 and self._mostly_whole and self._note.has_exceptions:
            return Measure.PER_SHARE if figure.unit else Measure.COUNT  # cents among millions: a price or a ratio
        return Measure.AMOUNT


def _unless_money(measure: Measure | None, small: bool, decimals: int) -> Measure | None:
    if (measure is Measure.PERCENT and (small or decimals)) or (measure is Measure.RATE and small and decimals):
        return Measure.PERCENT
    return measure if measure in (Measure.SHARES, Measure.COUNT) else None


def _decimals(figure: Figure) -> int:
    return -int(figure.number.as_tuple().exponent)
