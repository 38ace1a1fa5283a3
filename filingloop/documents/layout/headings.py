"""Which columns a printed heading stands over."""

from itertools import groupby, pairwise
from statistics import median

from filingloop.documents.blocks import GridCell
from filingloop.documents.dates import UNDATED, read_dating
from filingloop.documents.layout.lines import Phrase, Rule, TextLine, nearest

_WIDEST_SEARCH = 12  # columns to either side


def span_headings(line: TextLine, phrases: list[Phrase], columns: list[Phrase], rules: list[Rule]) -> list[GridCell]:
    """Cells for one line of headings. Column 0 is left to the labels."""
    under = [rule for rule in rules if 0 < rule.y - line.y < 1.1 * line.size]
    phrases = [part for phrase in phrases for part in _parted(line, phrase, columns)]
    ruled = [_ruled(phrase, phrases, columns, under) for phrase in phrases]
    spans = [span or _centred(phrase, phrases, columns) for phrase, span in zip(phrases, ruled, strict=True)]
    if phrases and not any(ruled) and all(_spans_periods(phrase.text) for phrase in phrases):
        # "Three months ended" and "Six months ended" share the columns evenly, however they are aligned.
        each, left_over = divmod(len(columns), len(phrases))
        shares = [range(index * each, (index + 1) * each) for index in range(len(phrases))]
        if not left_over and all(
            span[0] in share and span[-1] in share for span, share in zip(spans, shares, strict=True)
        ):
            spans = shares
    return [GridCell(phrase.text, 1 + span[0], len(span)) for phrase, span in zip(phrases, spans, strict=True)]


def _parted(line: TextLine, phrase: Phrase, columns: list[Phrase]) -> list[Phrase]:
    """Headings of close columns run together, as in "June 30, 2024 June 30, 2023"."""
    words = [word for word in line.words if phrase.overlap(word) > 0]
    groups = [list(group) for _, group in groupby(words, key=lambda word: nearest(columns, word))]
    if len(groups) < 2:
        return [phrase]
    parts = [Phrase(" ".join(word.text for word in group), group[0].left, group[-1].right) for group in groups]
    between, within = (min(after.left - before.right for before, after in pairwise(run)) for run in (parts, words))
    each_dated = all(dating.month or dating.year for dating in map(read_dating, (part.text for part in parts)))
    same_kind = len({read_dating(part.text).month is None for part in parts}) == 1
    return parts if between > 1.3 * within or (each_dated and same_kind) else [phrase]


def _ruled(phrase: Phrase, neighbours: list[Phrase], columns: list[Phrase], rules: list[Rule]) -> range | None:
    """The columns that the heading's own rule spans. One column's rule may be just a piece of a longer one."""
    for rule in rules:
        spanned = [index for index, column in enumerate(columns) if rule.left <= column.middle <= rule.right]
        own = [other for other in neighbours if other.overlap(rule) > 1] == [phrase]
        if (
            own
            and len(spanned) > 1
            and abs((rule.left + rule.right) / 2 - phrase.middle) < (rule.right - rule.left) / 3
        ):
            return range(spanned[0], spanned[-1] + 1)
    return None


def _centred(phrase: Phrase, neighbours: list[Phrase], columns: list[Phrase]) -> range:
    """The most columns that the heading is centred over, without taking any that are nearer to another."""
    own = nearest(columns, phrase)
    pitch = median([after.right - before.right for before, after in pairwise(columns)] or [0])
    touched = sum(column.overlap(phrase) > 0.25 * (column.right - column.left) for column in columns)
    if touched < 2 and abs(columns[own].middle - phrase.middle) < 0.38 * pitch and read_dating(phrase.text) == UNDATED:
        return range(own, own + 1)
    mine = [
        index
        for index in range(max(own - _WIDEST_SEARCH, 0), min(own + _WIDEST_SEARCH, len(columns)))
        if index == own or min(neighbours, key=lambda other: abs(other.middle - columns[index].middle)) is phrase
    ]
    offsets = {
        range(first, last + 1): abs((columns[first].left + columns[last].right) / 2 - phrase.middle)
        for first in mine
        for last in mine
        if first <= own <= last
    }
    centred = [span for span, offset in offsets.items() if offset < 0.3 * pitch]
    return max(centred, key=len) if centred else min(offsets, key=offsets.__getitem__)


def _spans_periods(text: str) -> bool:
    """ "Years ended June 30," stands over several years, and so does a scale note; "June 30, 2024" does not."""
    dating = read_dating(text)
    return dating.year is None and (
        dating.days is not None or dating.month is not None or text.lower().startswith("(in ")
    )
