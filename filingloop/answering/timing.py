"""The period that a question asks about, and its place in a filing's own calendar."""

import re
from dataclasses import dataclass
from datetime import date

from filingloop.documents.calendar import SLACK_DAYS, FiscalCalendar, add_months, months_between, same_close
from filingloop.documents.dates import (
    DAY_OF_YEAR,
    INSTANT,
    LENGTH,
    MONTH,
    MONTH_RANGE,
    NUMERIC_DATE,
    QUARTER,
    YEAR,
    YEAR_TO_DATE,
    Dating,
    days_in,
    find_years,
    is_swappable,
    read_dating,
)
from filingloop.schemas.document import DAYS_A_MONTH, Period

_SPAN = (
    r"(?:(?:fiscal|financial|reporting|reported|full|completed|calendar|annual)[ -])*(?:year|quarter|period|fy)(?:'s)?"
)
_LATEST = rf"\b(?:latest|last|current|most recent(?:ly)?|this|past|that|same)(?: (?:{_SPAN}|balance sheet date))"
_YEARS_BACK = [
    (re.compile(r"\b(?:two|2) (?:fiscal )?years (?:ago|earlier|before|prior)\b|\byear before last\b(?! year)|前年"), 2),
    (
        re.compile(
            r"\b(?:prior|previous|preceding|earlier)[ -](?:(?:fiscal|financial|full|comparative) )*(?:year|fy)(?:'s)?"
            r"|\b(?:(?:a|one|the) )?(?:fiscal )?year[ -](?:ago|earlier|before|prior)\b"
            r"|(?<=same period )(?:of |in )?last (?:fiscal )?year\b"
            r"|\b(?:prior|previous|comparative) period\b"
            r"|(?:上一?个?(?:会计|财)?年度?|去年|前一年度?|上一?(?:报告)?期)(?:同期)?(?:[期年]?[末底])?"
        ),
        1,
    ),
]
_LAST_YEAR = re.compile(r"\blast (?:fiscal )?year\b")
_THIS_YEAR = re.compile(r"\b(?:this|current) (?:fiscal |financial )?year\b")
_WHOLE_YEAR = re.compile(r"(?:fiscal|full|financial)[ -]year|year[- ]end|annual|end of .{0,16}year|全年")
_PRIOR_QUARTER = re.compile(r"\b(?:prior|previous|preceding) (?:fiscal )?quarter(?:'s)?|上一?个?季度?末?")
_TRANSITION = re.compile(r"\btransition period\b")
_OPENING = re.compile(
    rf"\b(?:beginning|start|opening)(?: of)?(?= (?:the |{_LATEST}|{_SPAN}|fiscal|{YEAR}|balance))"
    r"|(?:(?:本?报告期|本[期年])?[期年]初|报告期初)(?![至到])"
)
_CLOSING = re.compile(
    r"\b(?:end|close) of\b|\b(?:year|quarter|period)[- ]end\b|\bas (?:of|at)\b|\bbalance\b(?! sheet)"
    r"|[期年月度][末底]|截[至止](?!.*止)"
)
_SINCE_JANUARY = "年初[至到](?:本?报告期末|本?期末|今)"
TIME_WORDS = re.compile(
    "|".join(
        [
            rf"(?:{YEAR} ?年?)?{_SINCE_JANUARY}",
            *(pattern.pattern for pattern, _ in _YEARS_BACK),
            _PRIOR_QUARTER.pattern,
            _TRANSITION.pattern,
            r"\b(?:period )?(?:from|through|thru|until)(?= (?:\d\d? )?" + MONTH + r"\b)",
            _OPENING.pattern,
            r"\b(?:fiscal )?year[- ]to[- ]date\b|\bto date\b|\bytd\b|\bso far\b"
            r"|\b(?:year|quarter|period)[- ]end(?:ed|ing)?\b",
            rf"{_LATEST}|\b(?:latest|most recent(?:ly)?|same|comparable|corresponding)\b",
            re.sub(r"\?P<\w+>", "", f"{DAY_OF_YEAR.pattern}|(?:first )?{LENGTH.pattern}|{QUARTER.pattern}"),
            rf"(?:\b(?:fiscal year|fiscal|fy|year) ?|(?<![\d,.$])){YEAR}(?: ?财?年度?[初末底]?)?(?!\d)|\bfy ?'?\d\d\b"
            rf"|\bfirst half\b",
            rf"(?<=the ){_SPAN}\b|\b(?:fiscal|full)[ -](?:year|quarter)\b|\b(?:quarterly|annual|yearly|quarter)\b",
            r"\b(?:end|close) of\b|\bend(?:ed|ing)?\b|\bas (?:of|at)\b|\bduring\b",
            rf"截[至止]到?|止年度|[止前][三六九369]个月|单季度?|(?<![a-z])h1(?![a-z\d])|(?<=[度报])[末底]|{MONTH_RANGE.pattern}|上?半年度?|前三季度|全年|最新|最近一[年期]末?",
            r"(?:本?报告期|(?<![成股资基])本(?:财?年度?|期|季度)|[今当]年)(?:[期年]?[末底]|内)?|[期年][末底]",
        ]
    )
)


# In a question, "the profit for the year" names net profit. Without its period, it could be any profit.
_RESULT_FOR_YEAR = re.compile(
    r"(?:(?<=the )|(?<=was )|(?<='s )|(?<=group )|(?<=consolidated ))"
    r"(profit|loss) for the(?= (?:financial )?(?:year|period))"
)
_LEAD_IN = re.compile(r"(?:(?<![&/])\b(?:for|in|at|of|on|to|over|the|a|its)\b ?|\0 ?)*\0")


@dataclass(frozen=True)
class When:
    """A period as the question words it. With nothing set, it is the latest."""

    dating: Dating
    years_back: int = 0
    quarters_back: int = 0
    opening: bool = False
    is_balance: bool = False  # asked "at the end of" a period
    stated: bool = False
    is_several: bool = False  # it names more periods than one answer can be for
    is_transition: bool = False  # it asks for "the transition period"
    is_swappable: bool = False  # its date is numeric, and valid with the day or the month first

    @property
    def is_particular(self) -> bool:
        """Whether it picks out a period by name or by counting back, and does not just mean the latest."""
        dating = self.dating
        return bool(
            dating.year or dating.month or dating.quarter or self.years_back or self.quarters_back or self.opening
        )


@dataclass(frozen=True)
class Wanted:
    """A period in a filing's calendar."""

    end: date
    months: tuple[int, ...]  # the lengths that will do, the likeliest first
    year: int  # the filer's name for the fiscal year that it lies in
    days: int | None = None  # the length that the question states

    def fits(self, period: Period | None) -> bool:
        return period is not None and same_close(period.end, self.end) and period.months in (0, *self.months)

    def likeliest(self) -> Wanted:
        return Wanted(self.end, self.months[:1], self.year)

    def moved(self, months: int) -> Wanted:
        return Wanted(add_months(self.end, months), self.months, self.year + round(months / 12))


def without_time(folded: str) -> str:
    """The text without its words about time, nor the "for the" that led up to them."""
    folded = _RESULT_FOR_YEAR.sub(r"net \1 for the", folded)
    return " ".join(_LEAD_IN.sub(" ", TIME_WORDS.sub("\0", folded)).split())


def read_when(folded: str) -> When:
    dating = read_dating(folded)._replace(years_back=None)
    years_back = next((years for pattern, years in _YEARS_BACK if pattern.search(folded)), 0)
    # "As of 30 September, revenue" is for the year so far.
    if re.search(r"\bto date\b|\bso far\b|最近一期|截[至止](?!.*止)", folded) and not dating.quarter:
        dating = dating._replace(days=YEAR_TO_DATE)
    elif dating.days in (None, INSTANT) and "quarter" in folded:
        dating = dating._replace(days=days_in(3))
    elif dating.days in (None, INSTANT) and _THIS_YEAR.search(folded):
        dating = dating._replace(days=YEAR_TO_DATE)
    elif (
        dating.days in (None, INSTANT)
        and (_WHOLE_YEAR.search(folded) or _LAST_YEAR.search(folded))
        and "same period" not in folded
    ):
        dating = dating._replace(days=days_in(12))
    if _LAST_YEAR.search(folded) and dating.days != days_in(12):
        years_back = 1  # "Q2 last year"; alone, "last year" is the one that last ended
    if re.search(r"\bfirst \S+ months\b", folded) and dating.days and dating.days > 0:
        dating = dating._replace(quarter=round(dating.days / days_in(3)))
    is_balance = bool(_CLOSING.search(re.sub(_SINCE_JANUARY, "", folded)) or _OPENING.search(folded))
    if dating.month and not dating.day and dating.days is None and not is_balance:
        dating = dating._replace(days=days_in(1))
    years = set(find_years(folded))
    return When(
        dating._replace(year=max(years, default=dating.year)),
        years_back=years_back,
        quarters_back=int(bool(_PRIOR_QUARTER.search(folded))),
        opening=bool(_OPENING.search(folded)),
        is_balance=is_balance,
        stated=bool(TIME_WORDS.search(folded)),
        is_several=len(years) > 1 or len(QUARTER.findall(folded)) > 1,
        is_transition=bool(_TRANSITION.search(folded)),
        is_swappable=any(map(is_swappable, NUMERIC_DATE.finditer(folded))),
    )


def _order_day_and_month(dating: Dating, period_end: date) -> Dating:
    """A filing has figures only for its own closing dates, so the order that is nearest to one of them is meant."""
    if not dating.day or not dating.month or dating.day > 12:
        return dating

    def measure_distance(month: int, day: int) -> int:
        offset = abs((date(period_end.year, month, day) - period_end).days)
        return min(offset, abs(365 - offset))

    is_swapped = measure_distance(dating.day, dating.month) <= SLACK_DAYS < measure_distance(dating.month, dating.day)
    return dating._replace(month=dating.day, day=dating.month) if is_swapped else dating


def place(when: When, calendar: FiscalCalendar) -> Wanted | None:
    """None where the filing has no calendar and the question names no year."""
    dating, to_date = when.dating, calendar.months_to_date
    if not calendar.period_end and not dating.year:
        return None
    if when.is_swappable and calendar.period_end:
        dating = _order_day_and_month(dating, calendar.period_end)
    if when.is_transition and calendar.is_transition and not dating.month:
        dating = Dating(days=YEAR_TO_DATE)
    asked = round(dating.days / DAYS_A_MONTH) if dating.days else None
    if dating.days == YEAR_TO_DATE:
        asked = 3 * dating.quarter if dating.quarter else to_date
    if dating.month and (period := calendar.resolve(dating._replace(years_back=0), instant=True)):
        end = period.end
    elif dating.quarter or dating.year:
        months = 3 * dating.quarter if dating.quarter else 12 if asked in (None, 12) else to_date
        end = calendar.close(dating.year or calendar.current_year, months)
        asked = asked or 12
    elif asked == 12 and calendar.is_interim:
        # Within a year, "the latest" and "the prior" fiscal year are both the one that last ended.
        end = calendar.close(calendar.year_name + min(when.years_back, 1))
    else:
        end = calendar.close(calendar.current_year, to_date)
    if back := 12 * when.years_back + 3 * when.quarters_back:
        end = calendar.nearest_close(add_months(end, -back))
    if calendar.is_transition and not asked:
        asked = months_between(calendar.year_end or end, end) % 12 or 12
    lengths = (asked,) if asked else tuple(dict.fromkeys((3, to_date))) if calendar.is_interim else (12,)
    if when.opening:
        end, lengths = add_months(end, -lengths[-1]), ()
    return Wanted(end, lengths, calendar.year_of(end), dating.days)
