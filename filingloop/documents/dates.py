"""What a heading, a label or a sentence says about time, before the filing's calendar fills in the rest."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from filingloop.documents.text import fold
from filingloop.schemas.document import DAYS_A_MONTH, DateOrder

INSTANT = 0
YEAR_TO_DATE = -1

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = r"(?:19[5-9]\d|20\d\d)"
DAY_OF_YEAR = re.compile(
    rf"\b(?:(?P<d7>\d\d?)-)?(?P<m7>{MONTH})(?:-| ?')(?P<y7>\d\d)\b(?![-,])"
    rf"|\b(?P<m1>{MONTH})\.? ?(?P<d1>\d\d?)(?:st|nd|rd|th)?(?!\d)(?: ?,? ?(?P<y1>{YEAR})(?!\d))?"
    rf"|\b(?P<d2>\d\d?)(?:st|nd|rd|th|\.(?= [a-z]+\.? \d{{4}}))?[ -](?:day of |of )?(?P<m2>{MONTH})\b\.?"
    rf"(?:,?[ -](?P<y2>{YEAR})(?!\d))?"
    rf"|(?<!\d)(?P<y3>{YEAR}) ?[-/.年] ?(?P<m3>\d\d?) ?[-/.月] ?(?P<d3>\d\d?)(?!\d| ?月)(?: ?日)?"
    rf"|(?<![\d/.])(?P<m4>\d\d?)[/.](?P<d4>\d\d?)[/.](?P<y4>{YEAR}|(?<=/)\d\d|(?<=\d\d\.\d\d\.)\d\d)(?![\d/])"
    rf"|(?<![\d-])(?P<m9>\d\d?)-(?P<d9>\d\d?)-(?P<y9>{YEAR})(?!\d)"
    r"|(?<!\d)(?P<m5>\d\d?) ?月 ?(?P<d5>\d\d?) ?日"
    rf"|(?<!\d)(?P<y8>{YEAR}) ?年 ?(?P<m8>\d\d?) ?月[末底]"
    rf"|\b(?P<m6>{MONTH})\.?,? (?P<y6>{YEAR})(?!\d)"
)
NUMERIC_DATE = re.compile(
    rf"(?<![\d/.])(?P<first>\d\d?)(?P<separator>[/.-])(?P<second>\d\d?)(?P=separator)"
    rf"(?P<year>{YEAR}|(?<=/)\d\d|(?<=\d\d\.\d\d\.)\d\d)(?![\d/])"
)
_RANGE_CONNECTOR = re.compile(r"\)?,? ?(?:\([^()]{1,40}\),? ?)?(?:through|thru|to|until|and ending(?: on)?|[-~至到]) ?")
# The start of "1.1.-31.12.2025" and of "1-30 June 2025" omits what it shares with the end.
_NUMERIC_RANGE = re.compile(rf"(?<![\d./])0?1[./](\d\d?)\.? ?- ?(\d\d)[./](\d\d?)[./ ] ?({YEAR})")
_MONTH_NAME_RANGE = re.compile(rf"(?<!\d )\b({MONTH})\.?(?: {YEAR})? ?(?:-|to|through) ?({MONTH})\b\.?(?! ?\d\d?\b)")
_YEAR = re.compile(rf"(?<![\d,.$])({YEAR})(?![\d%]|[,.]\d\d\d)|(?:\bfy ?'?|\bq[1-4] ?'|\b[1-4]q)(\d\d)\b")
# Up to 2011-12, the same form is a year and a month.
_SPLIT_YEAR = re.compile(r"(?<![\d/-])(20(?:1[2-9]|[2-9]\d))[-/](\d\d)(?![\d/-])")
_LONE_YEAR = re.compile(rf"{YEAR}(?: ?(?:\(\w\)|\[\w\]|\*+))*")
_COUNTS = {
    "one": 1, "two": 2, "three": 3, "four": 4, "six": 6, "nine": 9, "twelve": 12, "thirteen": 13, "fourteen": 14,
    "sixteen": 16, "seventeen": 17, "twenty-four": 24, "twenty-six": 26, "twenty-seven": 27, "twenty-eight": 28,
    "thirty-six": 36, "thirty-nine": 39, "forty": 40, "fifty-two": 52, "fifty-three": 53,
    "five": 5, "seven": 7, "eight": 8, "ten": 10, "eleven": 11, "fifteen": 15, "eighteen": 18,
}  # fmt: skip
_COUNT = rf"\d\d?|{'|'.join(sorted(_COUNTS, key=len, reverse=True))}"
LENGTH = re.compile(
    rf"\b(?:(?P<other>{_COUNT})[- ]+and )?(?P<count>{_COUNT})[- ](?:fiscal )?(?P<unit>month|week)s?(?: periods?)?\b"
)
_LENGTH_IN_DAYS = re.compile(r"\b(\d{1,3})[- ]days?(?: period)? ended\b")
# "Less than 12 months" and "due in three months" say how long something lasts, not which period is reported.
_TERM = re.compile(r"\b(?:than|within|next|over|under|due in|after|up to|or (?:more|longer|greater|less))\b")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_ORDINALS |= {"一": 1, "二": 2, "三": 3, "四": 4}
QUARTER = re.compile(
    rf"\b({'|'.join(_ORDINALS)})[- ](?:fiscal )?(?:quarter|qtr)|(?<![a-z])q([1-4])(?!\d)|\b([1-4])q(?![a-z])"
    rf"|第?([一二三四]|(?<!\d)[1-4])季[度报]"
)
_TO_DATE = re.compile(r"\byear[- ]to[- ]date\b|\bytd\b|年初[至到]|前三季度|三季报")
_HALF = re.compile(r"\bfirst half\b|(?<![a-z])h1(?![a-z\d])|半年[度报]|上半年")
MONTH_RANGE = re.compile(r"(?<!\d)(\d\d?) ?月? ?[-~至到] ?(\d\d?) ?月份?")
_CHINESE_LENGTH = re.compile("([止前])([三六九369])个月")
_REPUBLIC_YEAR = re.compile(r"(?<![\d.,])(1[0-3]\d) ?年(?=度|\d\d?月|$)")  # Taiwan counts from 1912
_CALENDAR_YEAR = re.compile(rf"^{YEAR} ?年(?: ?[金余]额)?$|(?<=\d) ?年度?[末底]")
_WHOLE_YEAR = re.compile(
    r"\byears?(?: then)? end(?:ed|ing)\b|\bfor (?:the )?(?:fiscal )?years?\b|\bfull[- ]year|年度|全年"
)
_QUARTER_ENDED = re.compile(r"\bquarter(?:s|ly periods?)?(?: then)? end(?:ed|ing)\b|^quarter$")
_AS_OF = re.compile(
    rf"\bas (?:of|at)\b|\b(?:at|on) (?:{MONTH}\b|\d)|\byear[- ]end\b|balance sheets?\b|financial position"
    rf"|[期年月度][末底]|资产负债表"
)
_THIS_YEAR = re.compile(r"本(?:报告)?[期年]|期末|年末|报告期|\b(?:current|this) (?:year|period)\b")
_LAST_YEAR = re.compile(r"上(?:一)?[期年]|去年|\b(?:prior|previous|last) (?:year|period)\b")
_OPENING = re.compile(r"[期年]初(?![至到])")


class Dating(NamedTuple):
    """Each field is None where the words are silent or name several."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    quarter: int | None = None
    days: int | None = None  # how long, give or take; or INSTANT, or YEAR_TO_DATE
    years_back: int | None = None  # "本期" is 0 and "上期" is 1
    is_exact: bool = False  # `days` is counted from a stated start date

    @property
    def names_year(self) -> bool:
        return self.year is not None or self.years_back is not None

    def over(self, wider: Dating) -> Dating:
        """This, with what it leaves open taken from words that cover more, such as the heading above."""
        year = self if self.names_year else wider
        other_year = self.year and wider.year and self.year != wider.year  # whose closing day may differ
        within_year = self if self.month or self.quarter or (other_year and wider.day) else wider
        # The comparative of an extended financial year is not extended.
        wider_days = None if other_year and (wider.days or 0) > days_in(13) - 7 else wider.days
        return Dating(
            year.year,
            within_year.month,
            within_year.day,
            within_year.quarter,
            wider_days if self.days is None else self.days,
            year.years_back,
            wider.is_exact and not other_year if self.days is None else self.is_exact,
        )


UNDATED = Dating()


def days_in(months: int) -> int:
    return round(months * DAYS_A_MONTH)


@lru_cache(maxsize=1 << 14)
def read_dating(text: str, *, allow_range: bool = True) -> Dating:
    """With `allow_range`, two dates joined by "to" or a dash are the start and end of one period."""
    text = _REPUBLIC_YEAR.sub(lambda year: f"{int(year[1]) + 1911}年", fold(text))
    text = _NUMERIC_RANGE.sub(r"1.\1.\4-\2.\3.\4", text) if "-" in text else text
    found = list(_days_of_year(text))
    if allow_range and len(found) == 2 and (date_range := _read_date_range(text)):
        return date_range
    years = {year for year, _, _ in found if year} | set(find_years(text))
    month, day = _only({(month, day) for _, month, day in found}) or (None, None)
    quarter = _only({_ORDINALS.get(word := "".join(words)) or int(word) for words in QUARTER.findall(text)})
    days = _length(text, quarter)
    if span := MONTH_RANGE.search(text):
        month, day, days = int(span[2]), None, days_in(max(int(span[2]) - int(span[1]) + 1, 1))
    elif (span := _MONTH_NAME_RANGE.search(text)) and days is None:
        first, last = (_MONTHS.index(name[:3]) + 1 for name in span.groups())
        month, day, days = last, None, days_in((last - first) % 12 + 1)
        years = {max(years)} if years else years
    elif _HALF.search(text):
        quarter, days = 2, days_in(6)
    elif length := _CHINESE_LENGTH.search(text):
        quarters = "三六九369".index(length[2]) % 3 + 1
        quarter, days = quarters if length[1] == "前" else quarter, days_in(3 * quarters)
    elif _CALENDAR_YEAR.search(text):
        quarter = 4  # even in an interim report, where a bare English year is the year to date
    years_back = None
    if _OPENING.search(text):
        # A balance opens the year as it closed the one before.
        return Dating(min(years) - 1 if years else None, quarter=4, days=INSTANT, years_back=None if years else 1)
    if not years and _LAST_YEAR.search(text) and "比" not in text:
        years_back = 1
        quarter = 4 if days == INSTANT and "同期" not in text and not text.isascii() else quarter
    elif not years and _THIS_YEAR.search(text):
        years_back = 0
    return Dating(_only(years), month if month and month <= 12 else None, day, quarter, days, years_back)


def _read_date_range(text: str) -> Dating | None:
    """The end and length of "May 1 through December 31, 2025". `text` must contain two dates."""
    first, second, *_ = DAY_OF_YEAR.finditer(text)
    (start_year, start_month, start_day), (end_year, end_month, end_day) = _days_of_year(text)
    if not (start_day and end_day and _RANGE_CONNECTOR.fullmatch(text, first.end(), second.start())):
        return None
    year = end_year or start_year or _only(set(find_years(text)))
    try:
        end = date(year or 2001, end_month, end_day)  # the year of an undated range only serves to count its days
        start = date(start_year or end.year - (start_month > end_month), start_month, start_day)
    except ValueError:
        return None
    if start > end or (start + timedelta(days=1)).day == 1:  # two closing dates are a comparison, not a period
        return None
    days = (end - start).days + 1
    if start.day == 1 and end.day == monthrange(end.year, end.month)[1]:
        return Dating(year, end.month, end.day, days=days_in(round(days / DAYS_A_MONTH)))
    return Dating(year, end.month, end.day, days=days, is_exact=True)


def normalize_dates(text: str, order: DateOrder) -> str:
    """Rewrites day-first numeric dates in ISO format, which `read_dating` and `find_dates` cannot misread."""
    if order is not DateOrder.DAY_FIRST:
        return text

    def format_iso(match: re.Match[str]) -> str:
        if not is_swappable(match):
            return match[0]
        return f"{_century(int(match['year']))}-{match['second']:0>2}-{match['first']:0>2}"

    return NUMERIC_DATE.sub(format_iso, text)


def is_swappable(numeric_date: re.Match[str]) -> bool:
    """Whether a `NUMERIC_DATE` match is a different date in each order. A dotted date is always day-first."""
    first, second = int(numeric_date["first"]), int(numeric_date["second"])
    return numeric_date["separator"] != "." and first != second and 1 <= first <= 12 and 1 <= second <= 12


def has_swappable_date(text: str) -> bool:
    return any(map(is_swappable, NUMERIC_DATE.finditer(text)))


def is_year(cell: str) -> bool:
    """Whether a cell holds just a year, with or without a footnote mark."""
    return cell[:2] in ("19", "20", "２０") and _LONE_YEAR.fullmatch(fold(cell)) is not None


def find_years(folded: str) -> list[int]:
    """A fiscal year such as "2024-25" is named by the year in which it ends."""
    if "-" in folded or "/" in folded:
        folded = _SPLIT_YEAR.sub(format_closing_year, folded)
    return [int(full) if full else _century(int(short)) for full, short in _YEAR.findall(folded)]


def format_closing_year(match: re.Match[str]) -> str:
    """Return "2023" for a `match` of "2022-23", whose groups are the two years; others stay as they are."""
    closing_year = str(int(match[1]) + 1)
    return closing_year if closing_year.endswith(match[2]) else match[0]


def find_dates(folded: str) -> Iterator[date]:
    """The whole dates in a text, in order."""
    for year, month, day in _days_of_year(folded):
        if year and day:
            try:
                yield date(year, month, day)
            except ValueError:
                continue


def _days_of_year(text: str) -> Iterator[tuple[int | None, int, int | None]]:
    for match in DAY_OF_YEAR.finditer(text):
        parts = {name[0]: word for name, word in match.groupdict().items() if word}
        month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"][:3]) + 1
        day = int(parts["d"]) if "d" in parts else None
        if day and (month > 12 >= day or (match["m4"] and "." in match[0] and day <= 12)):
            month, day = day, month  # 31/12/2024, 01.02.2024
        if 1 <= month <= 12 and (day is None or 1 <= day <= 31):
            yield _century(int(parts["y"])) if "y" in parts else None, month, day


def _length(text: str, quarter: int | None) -> int | None:
    lengths = set()
    if not _TERM.search(text) or " ended" in text:
        for match in LENGTH.finditer(text):
            for word in filter(None, (match["other"], match["count"])):
                count = _COUNTS.get(word) or int(word)
                lengths.add(days_in(count) if match["unit"] == "month" else 7 * count)
    if lengths:
        return _only(lengths)
    if day_count := _LENGTH_IN_DAYS.search(text):
        return int(day_count[1])
    if _TO_DATE.search(text):
        return YEAR_TO_DATE
    if quarter or _QUARTER_ENDED.search(text):
        return days_in(3)
    whole_year, instant = _WHOLE_YEAR.search(text), _AS_OF.search(text)
    if whole_year and not (instant and instant[0][-1] in "末底"):
        return days_in(12)
    return INSTANT if instant else None


def _century(year: int) -> int:
    return year if year > 99 else year + (1900 if year >= 70 else 2000)


def _only[T](values: set[T]) -> T | None:
    return next(iter(values)) if len(values) == 1 else None
