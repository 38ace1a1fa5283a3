"""One label as a file gives it, before it is tied to its filing."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage

_WHOLE_CONTEXT = 6_000  # characters; of a longer one, a label keeps only what is around its marks
_AROUND = 1_000


class Entry(NamedTuple):
    place: str  # for messages
    label: Label | None
    fault: str = ""  # why there is none
    context: str = ""  # a text that is itself the filing
    is_verdict_stated: bool = False  # and not only implied by an empty answer
    labelled: float = 0  # when, if the file says
    sheet_row: dict[str, str] | None = None  # of an answer sheet, which only the workspace can tell the corrections in
    predicted_row: dict[str, str] | None = None  # of a `predict` sheet, whose label may be an unchecked guess


def entry(place: str, read: Callable[[], Label], context: str = "") -> Entry:
    try:
        return Entry(place, read(), context=context)
    except InvalidLabel as error:
        return Entry(place, None, str(error))


def find_mark(context: str, answer: str, near: int | None, tag: str = "") -> Mark:
    """The occurrence nearest to the stated offset, which is often a little out."""
    if near is not None and answer == answer.strip() and near >= 0 and context.startswith(answer, near):
        return Mark(near, near + len(answer), tag)
    pattern = r"\s+".join(map(re.escape, answer.split()))
    found = list(re.finditer(rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])", context)) or list(
        re.finditer(pattern, context)
    )
    if not found or not pattern:
        raise InvalidLabel(f"the answer {answer!r:.80} is not in its context")
    return Mark(*min(found, key=lambda match: abs(match.start() - (near or 0))).span(), tag)


def excerpts(context: str, marks: list[Mark]) -> tuple[Passage, ...]:
    """A whole contract is stored once, as a filing, and not with each of its forty labels."""
    if len(context) <= _WHOLE_CONTEXT:
        return (Passage(context, marks=tuple(dict.fromkeys(marks))),)
    passages = []
    for mark in dict.fromkeys(marks):
        start = max(mark.start - _AROUND, 0)
        moved = replace(mark, start=mark.start - start, end=mark.end - start)
        passages.append(Passage(context[start : mark.end + _AROUND], start, (moved,)))
    return tuple(passages) or (Passage(context[:_AROUND]),)
