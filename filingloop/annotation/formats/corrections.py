"""What a person changed in an exported sheet, told apart from what Excel changed by opening and saving it."""

import calendar
import re
from decimal import Decimal

from msgspec.structs import replace

from filingloop.annotation.formats.table import Row, read_value
from filingloop.documents.dates import find_dates, has_swappable_date
from filingloop.documents.numbers import read_figure
from filingloop.documents.text import fold
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.label import REVIEWED, InvalidLabel, Label, Verdict

_MAX_DATE_LENGTH = len("September 30, 2024")


def correction(row: Row, was: Answer, best: Answer, blank: Label, decimal_comma: bool) -> Label | None:
    """None if the row still says what `was` said. A column that was deleted was not corrected.

    `best` is the model's guess in full, with the value, unit and period that an `uncertain` row omits.
    """
    status = re.sub(r"[\s-]+", "_", fold(row.get("status", "")).strip()) or was.status
    if status not in (*Status, REVIEWED):
        raise InvalidLabel(f"the status {status!r:.40} is not one of {', '.join(Status)}")
    answer, candidate = row.get("answer", was.answer), row.get("candidate", was.candidate)
    written = row.get("value", "" if was.value is None else f"{was.value:f}")
    value = read_value(written, decimal_comma)
    new_answer, new_value = not _same_text(answer, was.answer), not _same_value(value, was.value)
    new_candidate = bool(candidate) and not _same_text(candidate, was.candidate)
    unit, period = row.get("unit", was.unit), _period(row.get("period", was.period), was.period)
    is_confirmed = REVIEWED in (status, fold(row.get("source", ""))) and was.source != REVIEWED
    is_edited = new_answer or new_value or new_candidate or (unit, period) != (was.unit, was.period)
    if not (is_edited or is_confirmed or status not in (was.status, REVIEWED)):
        return None
    given = answer if new_answer else candidate if new_candidate and not answer else ""
    stated = value if new_value else None
    if (given or stated is not None) and status == Status.NO_ANSWER != was.status:
        raise InvalidLabel("it is set to no_answer, and given a new answer")
    # The new figure's own unit and period hold, unless these were changed too.
    edited = Answer(
        status=Status.ANSWERED,
        value=stated,
        unit=unit if unit != was.unit else "",
        period=period if period != was.period else "",
    )
    if stated is not None:
        return replace(blank, typed=given, row=edited, guess=was)
    if given and was.candidate and _same_text(given, was.candidate):
        return _accept_candidate(blank, best, edited)  # it was copied into `answer`
    if given:
        return replace(blank, typed=given, row=edited)
    is_cleared = was.answer and not answer and value is None
    # An uncertain row has no answer, unit or period either, and only its `candidate` tells it from a cleared one.
    may_be_uncertain = "candidate" not in row or ((was.unit or was.period) and not (unit or period))
    if is_cleared and may_be_uncertain and status != Status.NO_ANSWER:
        raise InvalidLabel("it has no `answer` and no `candidate`; give the answer, or set its status to no_answer")
    if status == Status.NO_ANSWER or is_cleared:
        return replace(blank, verdict=Verdict.NOT_IN_FILING)
    if new_answer or new_value:
        raise InvalidLabel(
            "only one of its answer and its value was cleared; set its status to no_answer if it has none"
        )
    if status in (Status.UNCERTAIN, Status.FAILED) and not (is_confirmed and was.candidate):
        raise InvalidLabel(f"it was edited, and is still {status} with no new answer")
    if was.answer:
        return replace(blank, row=replace(was, unit=unit, period=period))
    if was.status is Status.NO_ANSWER and status == REVIEWED:
        return replace(blank, verdict=Verdict.NOT_IN_FILING)
    if not (candidate and was.candidate):
        raise InvalidLabel("it is set to answered, and has no answer")
    return _accept_candidate(blank, best, edited)


def _accept_candidate(blank: Label, best: Answer, edited: Answer) -> Label:
    if edited.unit or edited.period:
        best = replace(best, status=Status.ANSWERED, unit=edited.unit or best.unit, period=edited.period or best.period)
    return replace(blank, row=best) if best.evidence else replace(blank, typed=best.answer or best.candidate)


def _period(text: str, was: str) -> str:
    if _same_text(text, was):
        return was
    if re.fullmatch(r"(?:\d{4}-\d\d-\d\d/?){0,2}", text):
        return text
    # Excel saves a typed date in the locale's format.
    dates = list(find_dates(fold(text)))
    if len(dates) == 1 and len(text) <= _MAX_DATE_LENGTH and not has_swappable_date(text):
        return dates[0].isoformat()
    raise InvalidLabel(f"the period {text!r:.40} must look like 2024-12-31 or 2024-01-01/2024-12-31")


def _same_value(value: Decimal | None, was: Decimal | None) -> bool:
    """Excel saves what it shows: 391035000000 as 3.91035E+11, and 7.8318 as 7.83."""
    if value is None or was is None:
        return value == was
    return abs(value - was) <= Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)


def _same_text(text: str, was: str) -> bool:
    """Excel rewrites what looks like a number or a date."""
    if "".join(text.split()) == "".join(was.split()) or re.fullmatch(r"#+|#NAME\?", text):
        return True
    if (
        not was.isascii()
        and "?" in text
        and re.fullmatch("".join(re.escape(each) if each.isascii() else ".{1,2}" for each in was), text)
    ):
        return True  # saved in an encoding that lacks some of its characters
    if printed := read_figure(was) or read_figure(was, True):
        numbers = (read_figure(text, comma) for comma in (False, True))
        if any(each and each.value == printed.value for each in numbers):
            return True
        return bool(re.fullmatch(r"-?\d[.,]\d+E\+\d+", text)) and _same_value(read_value(text), printed.value)
    if len(was) < 20 and (day := next(find_dates(fold(was)), None)):
        if re.match(r"\d{4}-", text):
            return text[:10] == day.isoformat()
        if spelled := re.search("[a-z]{3}", text.lower()) and next(find_dates(fold(text)), None):
            return spelled == day
        month = calendar.month_abbr[day.month].lower()
        numbers_shown = [int(each) % 100 for each in re.findall(r"\d+", text)] + [day.month] * (month in text.lower())
        return sorted(numbers_shown) == sorted([day.day, day.month, day.year % 100])
    return False
