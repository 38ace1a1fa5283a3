"""What a filing says of itself on its cover, and the fiscal calendar that its tables imply."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date

from msgspec.structs import replace

from filingloop.documents.calendar import DAY, FiscalCalendar, add_months, months_between, same_close
from filingloop.documents.dates import MONTH, YEAR, Dating, days_in, find_dates
from filingloop.documents.text import HAN, fold
from filingloop.schemas.document import DAYS_A_MONTH, Profile

COVER_CHARACTERS = 8_000
_FORM = re.compile(
    r"(?:^\W*|(?-i:(?=FORM)))FORM\s+((?:10-?K(?:SB|T|405)?|10-?Q(?:SB)?|[68]-K|[24]0-F|11-K|[SF]-\d+)(?:/A)?)\b",
    re.IGNORECASE | re.MULTILINE,
)
_CHINESE_FORM = re.compile(
    rf"(?:({YEAR}) ?年? ?)?(半年度报告|中期报告|年度报告|年报|第[一三]季度报告|招股说明书|招股意向书|招股章程)"
)
_CHINESE_ENDS = {"半年度报告": (6, 30), "年度报告": (12, 31), "第一季度报告": (3, 31), "第三季度报告": (9, 30)}
_CHINESE_COMPANY = rf"[{HAN}A-Z（）()]{{2,24}}?(?:股份有限公司|有限[责責]任公司|有限公司)"
_YEAR_ENDED = re.compile("截至([^止]{8,16})止年度")
_MAINLAND_OFFERS = ("招股说明书", "招股意向书")  # whose issuers must close their books on 31 December
_GROUP_HEADING = re.compile(r"^([A-Z\d][^\n|a-z]{2,60}?) AND (?:CONSOLIDATED )?SUBSIDIARIES$", re.MULTILINE)
_REGISTRANT = re.compile(r"[(\[]\s*exact name of (?:the )?(?:registrant|small business issuer|company)", re.IGNORECASE)
_NAME_LINE = re.compile(
    r"^((?:[A-Z\d][\w&.,'’-]* ){1,6}(?i:inc\.?|corp\.|corporation|company|plc|ltd\.?|limited|n\.v\.|l\.p\.))$",
    re.MULTILINE,
)
_PERIOD = re.compile(
    r"for the (?:fiscal |quarterly |calendar )?(?:year|period|quarter) ended[:_ ]*(.{0,40})"
    r"|date of report[^:\d]{0,60}:?(.{0,40})"
    rf"|for the (?:financial )?period (?:from )?\d\d?(?:st|nd|rd|th)? {MONTH} {YEAR} to (.{{0,24}})"
)


_TRANSITION = re.compile(r"\btransition period from[:_ ]*(.{0,60})")


def read_cover(cover: str) -> Profile:
    folded = " ".join(fold(cover).split())
    stated = (
        day
        for match in _PERIOD.finditer(folded)
        for day in find_dates(match[1] or match[2] or match[3] or "")
        if not _is_comparative(day, folded[match.start() : match.end() + 40])
    )
    period_end = next(stated, None)
    if form := _FORM.search(cover):
        profile = Profile(_registrant(cover), "", form[1].upper(), period_end)
        transition = _TRANSITION.search(folded)
        days = list(find_dates(transition[1]))[:2] if transition else []
        if len(days) == 2 and 0 < months_between(*days) < 12 and period_end in (None, days[1]):
            return replace(profile, period_end=days[1], fiscal_year_end=days[0] - DAY, is_transition=True)
        return profile
    if chinese := _CHINESE_FORM.search(folded, 0, COVER_CHARACTERS // 4):
        named = re.search(f"^{_CHINESE_COMPANY}", cover, re.MULTILINE) or re.search(_CHINESE_COMPANY, cover)
        company = named[0] if named else ""
        # Outside the mainland, a fiscal year may end in any month.
        year_ended = next((day for each in _YEAR_ENDED.findall(folded) for day in find_dates(each)), None)
        if year_ended and chinese[2] in ("年报", "年度报告") and int(chinese[1] or 0) <= year_ended.year:
            return Profile(company, "", chinese[2], year_ended, year_ended)
        if chinese[1] and chinese[2] in _CHINESE_ENDS:
            period_end = date(int(chinese[1]), *_CHINESE_ENDS[chinese[2]])
            return Profile(company, "", chinese[2], period_end, _last_december(period_end))
        # "年报" is also how any news item refers to a report.
        return Profile(company, "", chinese[2]) if company or chinese[2] != "年报" else Profile()
    return Profile(period_end=period_end)


def _is_comparative(day: date, text: str) -> bool:
    """Whether `text` lists the next year after that of `day`, as headings in ascending order do."""
    next_heading = rf"(?:(?:for the )?(?:\w+ )?(?:year|period|quarter) ended )?(?:[\w,]+ ){{0,2}}?{day.year + 1}\b"
    return bool(re.search(rf"{day.year}(?:(?: \w+)? \|| and|,) {next_heading}", text))


def _last_december(day: date) -> date:
    return date(day.year - (day.month < 12), 12, 31)


def _registrant(cover: str) -> str:
    """The name is printed just above the words "Exact name of registrant", or else on a line of its own."""
    caption = _REGISTRANT.search(cover)
    if not caption:
        named = _NAME_LINE.search(cover, 0, COVER_CHARACTERS // 4)
        return named[1] if named else ""
    before = cover[: caption.start()].strip(" \n|_-")
    *above, name = (line.strip(" |_-") for line in re.split(r"(?i)\n|file (?:number|no\.?):? *[\d-]+", before))
    # A combined filing lists several registrants, the holding company first.
    while above and _NAME_LINE.fullmatch(name) and _NAME_LINE.fullmatch(above[-1]):
        name = above.pop()
    return name if len(name) < 100 else ""


def complete_profile(
    stated: Iterable[Profile], columns: list[list[Dating]], text: str
) -> tuple[Profile, FiscalCalendar]:
    """Joins the statements, the first to speak deciding, and adds what the tables' `columns` show of the calendar."""
    profiles = list(stated)
    company, cik, form = (
        next(filter(None, (getattr(each, name) for each in profiles)), "") for name in ("company", "cik", "form")
    )
    if form and not company and (heading := _GROUP_HEADING.search(text)):
        company = heading[1]  # some covers show the name only as a logo
    period_end = next(filter(None, (each.period_end for each in profiles)), None)
    year_end = next(filter(None, (each.fiscal_year_end for each in profiles)), None)
    transition = next((profile for profile in profiles if profile.is_transition), None)
    if transition:
        period_end, year_end = transition.period_end, transition.fiscal_year_end
    dated = [(day, dating) for table in columns for dating in table if (day := _date(dating))]
    closes = Counter(day for day, _ in dated)
    reported_end = period_end
    if not period_end or form.startswith(("8-K", "6-K")):
        # The date of a current report is an event's. Its tables say which period it reports on.
        common = [day for day, count in closes.items() if 4 * count >= max(closes.values())]
        reported_end = max(common, default=None) or _latest_year(columns)
    year_end = year_end or (reported_end and _year_end(form, reported_end, dated, closes))
    profile = Profile(
        company,
        cik,
        form,
        period_end,
        year_end,
        _year_name(year_end, reported_end, columns, text) if year_end else None,
        reported_end,
        transition is not None,
    )
    return profile, FiscalCalendar(profile, closes)


def _date(dating: Dating) -> date | None:
    try:
        return date(dating.year, dating.month, dating.day) if dating.year and dating.month and dating.day else None
    except ValueError:
        return None


def _latest_year(columns: list[list[Dating]]) -> date | None:
    """Where tables name only years, the calendar year that most of them end with."""
    latest = Counter(max(years) for table in columns if (years := [dating.year for dating in table if dating.year]))
    return date(latest.most_common(1)[0][0], 12, 31) if latest else None


def _year_end(form: str, period_end: date, dated: list[tuple[date, Dating]], closes: Counter[date]) -> date:
    if form.startswith(("10-K", "10K", "20-F", "40-F", "11-K")):
        return period_end
    if form in _MAINLAND_OFFERS:
        return _last_december(period_end)
    lengths = Counter(
        round(dating.days / DAYS_A_MONTH) for day, dating in dated if dating.days and same_close(day, period_end)
    )
    # The longest period that recurs is the year to date. A quarterly report's twelve months are trailing ones.
    most = max(lengths.values(), default=0)
    longest = 9 if form.startswith(("10-Q", "10Q")) else 12
    months = max(
        (length for length, count in lengths.items() if 0 < length <= longest and 5 * count >= most), default=0
    )
    # A year that is split into predecessor and successor periods has a whole year as its comparative.
    has_prior_year = any(
        (dating.days or 0) > days_in(11) and same_close(day, add_months(period_end, -12)) for day, dating in dated
    )
    if months == 12 or (longest == 12 and (has_prior_year or not months)):
        return period_end
    balances = [day for day in closes if 0 < months_between(day, period_end) <= 9]
    expected = add_months(period_end, -months) if months else None
    if months == 3 and longest == 12 and period_end.month % 3 == 0:
        # A release that shows only its quarter need not be the first. Most fiscal years are calendar years.
        expected = None if balances else _last_december(period_end)
    near = [day for day in balances if not expected or abs((day - expected).days) < 20]
    return max(near, key=closes.__getitem__, default=expected or add_months(period_end, -3))


def _year_name(year_end: date, period_end: date | None, columns: list[list[Dating]], text: str) -> int:
    """A year that ends early in 2025 is 2024 to some filers and 2025 to others. Their headings tell, or their prose."""
    if year_end.month > 3:
        return year_end.year
    ahead = period_end != year_end  # an interim report names the year in progress
    votes = Counter(
        max(years) - ahead
        for table in columns
        if len(years := {dating.year for dating in table if dating.year and not dating.month}) > 1
        and max(years) - min(years) < len(years)
    )
    earlier, later = year_end.year - 1, year_end.year
    if votes[earlier] == votes[later]:
        # A filing speaks most of its own year and the one before. Of the two pairs, this counts what they do not share.
        mentions = Counter(int(year) - ahead for year in re.findall(rf"[Ff]iscal (?:[Yy]ear )?({YEAR})", text))
        votes = Counter({earlier: mentions[earlier - 1], later: mentions[later]})
    is_new_year = year_end.month == 1 and year_end.day < 8
    return max((earlier, later) if is_new_year else (later, earlier), key=votes.__getitem__)
