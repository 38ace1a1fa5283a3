"""The period of each figure in a table."""

import re
from bisect import bisect_right
from functools import lru_cache

from filingloop.documents.calendar import DAY, SLACK_DAYS, FiscalCalendar
from filingloop.documents.dates import INSTANT, MONTH, UNDATED, Dating, days_in, read_dating
from filingloop.documents.text import fold, has_chinese
from filingloop.schemas.document import Period

_NOT_A_BALANCE = re.compile(
    r"\b(?:due|matur|expir|after|before|through|prior to|ended|ending|notes?\b|to\b.*\d|paid|declared)"
    rf"|\d ?- ?{MONTH}|\d.{{0,12}}shares"
)
_EDGE = r"(?: of)?(?: the)?(?: fiscal)? (?:year|period|quarter|balance)"
_OPENING = re.compile(rf"\b(?:beginning|start|opening){_EDGE}|, beginning$|[期年]初(?![至到])")
_CLOSING = re.compile(rf"\b(?:end|ending|closing){_EDGE}|\b(?:year|period)[- ]end\b|[期年]末")
_FLOW = re.compile(
    r"\b(?:sales|revenues?|turnover|income|earnings|expenses?|costs?|loss(?:es)?|gains?|profit|margin"
    r"|depreciation|amortization"
    r"|expenditures|purchases|payments|proceeds|paid|provision|dividends)\b"
)
_STOCK = re.compile(
    r"\b(?:assets|liabilities|payable|receivable|accumulated|accrued|deferred|prepaid|retained|equity"
    r"|debt)\b"
)
# A Chinese name ends in what the thing is: "资产减值损失" is a loss.
_CHINESE_STOCK = re.compile(
    r"(?:资产|负债|权益|余额|[借存贷账收付]款|款项|存货|资金|股本|资本|公积|商誉|工程|票据|未分配利润|待摊费用|递延收益"
    r"|员工|人员|人数)(?:的?数量|合计|总[计额数]|净[额值])*$|^(?:应[收付交]|预[收付])(?!.*(?:损失|率))|每股净资产"
    r"|(?:[流速]动比|负债|充足|不良贷款|覆盖)率$"
)
_CHINESE_FLOW = re.compile("收入|利润|费用|成本|现金流|收益|损[失益]|支出|投入|的现金|增加额|毛利|周转|回报率|税金|费$")
_SPAN = re.compile(
    r"^(?:for the |fiscal )*(?:\S+ ){0,2}(?:years?|months|weeks|quarter)\b.*\d|^(?:fiscal "
    r"|fy ?)?\d{4}\W*$|^q[1-4]\b|^\w+ quarter\b|^\d{4} ?年(?:度|末| ?\d\d? ?- ?\d\d? ?月)?$"
)
_LONG_LABEL = 90  # past this, a date is an aside: "Common stock; 15 shares issued as of June 30, 2024"


@lru_cache(maxsize=1 << 14)
def row_dating(label: str) -> Dating:
    """What a row's label says of its period. "Balance at June 30, 2024" says something; "Notes due 2031" does not."""
    if len(label) > _LONG_LABEL:
        return UNDATED
    text = fold(label)
    dating = read_dating(label)
    if dating.day and dating.days in (None, INSTANT) and not _NOT_A_BALANCE.search(text.replace("ending balance", "")):
        return dating._replace(days=INSTANT, years_back=None)
    return dating if _SPAN.search(text) else UNDATED


@lru_cache(maxsize=1 << 14)
def is_balance(label: str) -> bool | None:
    """Whether a line item is measured on a day or over a period, for tables whose headings give only years."""
    text = fold(label)
    if has_chinese(text):
        name = re.sub(r"\(.*?\)| ", "", text)
        return True if _CHINESE_STOCK.search(name) else False if _CHINESE_FLOW.search(name) else None
    return True if _STOCK.search(text) else False if _FLOW.search(text) else None


@lru_cache(maxsize=1 << 14)
def _edge(text: str) -> re.Pattern[str] | None:
    text = fold(text)
    if len(text) > 150 or re.search(r"\b(?:during|included in)\b", text):
        return None
    return next((edge for edge in (_OPENING, _CLOSING) if edge.search(text)), None)


def cell_period(label: str, heading: str, around: Dating, calendar: FiscalCalendar, instant: bool) -> Period | None:
    """`around` is what the column, the caption and the table's lead-in say."""
    own = row_dating(label)
    if own.days == INSTANT:
        return _balance(own, around, calendar)
    period = calendar.resolve(own.over(around), instant=instant)
    if period and calendar.period_end and (period.end - calendar.period_end).days > 300:
        return Period(calendar.period_end)  # a schedule of what falls due in later years, as it stands today
    edge = _edge(label) or (None if has_chinese(heading) else _edge(heading))
    if period and edge is _OPENING:
        span = period if period.start else calendar.ending(period.end, days_in(calendar.months_to_date))
        return Period(span.start - DAY) if span.start else period
    return Period(period.end) if period and edge is _CLOSING else period


def _balance(own: Dating, around: Dating, calendar: FiscalCalendar) -> Period | None:
    day = calendar.resolve(own, instant=True)
    if not own.year and (column := calendar.resolve(around, instant=False)):
        # "Balance at July 1" under "2024" is the one within that fiscal year.
        days = (calendar.resolve(own._replace(year=column.end.year - back), instant=True) for back in (0, 1))
        slack_days = SLACK_DAYS if calendar.in_weeks or own.day != 1 else 0  # the next 1st opens the next year
        day = next((day for day in days if day and (day.end - column.end).days <= slack_days), None)
    # The balance that opens a month is the one that closed the day before.
    return Period(day.end - DAY) if day and day.end.day == 1 and not calendar.in_weeks else day


class RollForward:
    """In a table of movements, the rows between two dated balances cover the time between them."""

    def __init__(self) -> None:
        self._balances: list[tuple[int, Period]] = []

    def add(self, row: int, balance: Period) -> None:
        self._balances.append((row, balance))

    def between(self, row: int) -> Period | None:
        balances = self._balances
        index = bisect_right(balances, row, key=lambda balance: balance[0])
        if not 0 < index < len(balances):
            return None
        opening, closing = balances[index - 1][1].end, balances[index][1].end
        return Period(closing, opening + DAY) if opening < closing else None
