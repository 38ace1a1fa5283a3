"""A filing's own calendar: where its years and quarters end, and what it calls them."""

from calendar import monthrange
from collections import Counter
from datetime import date, timedelta
from functools import cached_property

from filingloop.documents.dates import INSTANT, YEAR_TO_DATE, Dating, days_in
from filingloop.schemas.document import DAYS_A_MONTH, Period, Profile

DAY = timedelta(days=1)
# A year of 52 or 53 weeks ends within a week of where it ended the year before.
SLACK_DAYS = 7


def same_close(one: date, other: date) -> bool:
    return abs((one - other).days) <= SLACK_DAYS


def months_between(earlier: date, later: date) -> int:
    return round((later - earlier).days / DAYS_A_MONTH)


def add_months(day: date, months: int) -> date:
    """The last day of a month goes to the last day of the other."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = monthrange(year, month + 1)[1]
    return date(year, month + 1, last if (day + DAY).day == 1 else min(day.day, last))


class FiscalCalendar:
    def __init__(self, profile: Profile, closes: Counter[date] | None = None) -> None:
        """`closes` counts the dates that the filing prints; they give the exact ends of 52-week years."""
        self.period_end = profile.figures_end
        self.year_end = profile.fiscal_year_end or profile.figures_end
        self.year_name = profile.fiscal_year or (self.year_end.year if self.year_end else 0)
        self.is_transition = profile.is_transition
        self._closes = closes or Counter()
        self._resolved: dict[tuple[Dating, bool], Period | None] = {}

    @property
    def months_to_date(self) -> int:
        """How much of its fiscal year the filing covers: 12 in an annual report."""
        return (months_between(self.year_end, self.period_end) if self.year_end and self.period_end else 0) or 12

    @property
    def is_interim(self) -> bool:
        return self.months_to_date < 12

    @property
    def current_year(self) -> int:
        """The name of the fiscal year that the filing reports on."""
        return self.year_name + self.is_interim

    def close(self, year: int, months: int = 12) -> date:
        """The day that ends so many months of the fiscal year of this name."""
        if not self.year_end:
            return add_months(date(year, 12, 31), months - 12)
        if self.period_end and months == self.months_to_date:
            return self.nearest_close(add_months(self.period_end, 12 * (year - self.current_year)))
        return self.nearest_close(add_months(self.year_end, 12 * (year - self.year_name - 1) + months))

    def year_of(self, day: date) -> int:
        """The name of the fiscal year that a day lies in."""
        return self.year_name + (months_between(self.year_end, day) + 11) // 12 if self.year_end else day.year

    def nearest_close(self, day: date) -> date:
        if day == self.period_end or ((day + DAY).day == 1 and not self.in_weeks):
            return day
        near = [day + offset * DAY for offset in sorted(range(-SLACK_DAYS, SLACK_DAYS + 1), key=abs)]
        weekday = self.period_end.weekday() if self.period_end and self.in_weeks else None
        return max(near, key=lambda close: (self._closes[close], close.weekday() == weekday))

    def resolve(self, dating: Dating, *, instant: bool) -> Period | None:
        """The period that the words mean. `instant` decides where they do not say whether it has a length."""
        if (dating, instant) not in self._resolved:
            self._resolved[dating, instant] = self._resolve(dating, instant)
        return self._resolved[dating, instant]

    def ending(self, end: date, days: int) -> Period:
        if days == INSTANT:
            return Period(end)
        if days == YEAR_TO_DATE:
            days = days_in((months_between(self.year_end, end) % 12 if self.year_end else end.month) or 12)
        months = round(days / DAYS_A_MONTH)
        if days != days_in(months):  # counted in weeks
            return Period(end, end - (days - 1) * DAY)
        return Period(end, self.nearest_close(add_months(end, -months)) + DAY)

    @cached_property
    def in_weeks(self) -> bool:
        """Whether the filer closes its books on a day of the week, not of the month."""
        if not self.period_end:
            return False
        a_year_ago = (self.period_end - timedelta(weeks=weeks) for weeks in (52, 53))
        anniversary = self._closes[add_months(self.period_end, -12)]
        return (self.period_end + DAY).day != 1 or any(self._closes[day] > anniversary for day in a_year_ago)

    def _resolve(self, dating: Dating, instant: bool) -> Period | None:
        year = dating.year
        if year is None:
            if dating.years_back is None or not self.period_end:
                return None
            year = (self.period_end.year if dating.month else self.current_year) - dating.years_back
        days = dating.days
        if days is None and self.is_transition and not instant and not dating.month:
            days = days_in(12)  # the transition period is headed by its dates, and only fiscal years by a bare year
        elif days is None:
            days = INSTANT if instant else days_in(12) if dating.year and not self.is_interim else YEAR_TO_DATE
        if dating.month:
            last = monthrange(year, dating.month)[1]
            end = date(year, dating.month, min(dating.day or last, last))
        elif dating.quarter:
            end = self.close(year, 3 * dating.quarter)
        elif days > days_in(11) or (year < self.current_year - 1 and dating.days is None):
            end = self.close(year)
        else:
            end = self.close(year, self.months_to_date)
        if dating.is_exact and days > 0:
            return Period(end, end - (days - 1) * DAY)
        return self.ending(end, days)
