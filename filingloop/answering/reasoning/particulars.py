"""The years and the figures that a question names."""

import re
from decimal import Decimal

from filingloop.answering.ask import Ask
from filingloop.answering.reasoning.items import Item
from filingloop.answering.timing import place
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import DAY_OF_YEAR, QUARTER, YEAR, find_years, is_year, read_dating
from filingloop.documents.numbers import find_figures
from filingloop.documents.text import fold

_SHORT_RANGE = re.compile(rf"\b({YEAR})[-/](\d\d)\b(?![-/])")
_COMPARES = re.compile(r"\b(?:than|exceed\w*|above|below|over|under|least|most)\b(?: \w+)? ?$")


class Particulars:
    def __init__(self, ask: Ask, calendar: FiscalCalendar) -> None:
        self.question, text = ask.question, fold(ask.question)
        self.years = list(dict.fromkeys(find_years(_SHORT_RANGE.sub(lambda m: f"{m[1]} {m[1][:2]}{m[2]}", text))))
        if not self.years and re.search("latest|prior|previous|last|recent|current (?:fiscal )?year", text):
            wanted = place(ask.when, calendar) if ask.when.stated else None
            self.years = [wanted.year] if wanted and not re.search(r"\byears\b", text) else []
        datings = [read_dating(match[0]) for pattern in (DAY_OF_YEAR, QUARTER) for match in pattern.finditer(text)]
        # Months, and quarters as negative numbers
        self.parts_of_year = {each.month or -(each.quarter or 0) for each in datings}
        undated = DAY_OF_YEAR.sub(" ", text)
        found = [(at, each) for at, each in find_figures(undated) if not is_year(undated[at.start : at.end])]
        self.figures = [each for _, each in found]
        self._bound = next((each for at, each in reversed(found) if _COMPARES.search(undated[: at.start])), None)

    def bound(self, item: Item) -> Decimal | None:
        """What a question such as "In which years did it exceed $5 million?" holds an item's value against."""
        if not self._bound or item.value is None:
            return None
        if item.lacks_scale or not item.printed:
            return self._bound.number
        return self._bound.value if self._bound.scale else self._bound.number * (item.value / item.printed)
