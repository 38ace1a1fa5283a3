"""Figures whose thousands are separated by spaces, such as "1 265 427", in text that has only positions."""

import re
from collections.abc import Sequence
from itertools import pairwise

from filingloop.documents.layout.lines import Phrase, TextLine
from filingloop.documents.numbers import is_figure

_LEADING_GROUPS = re.compile(r"[^\d.,]{0,6}[1-9]\d{0,2}(?: \d{3})*")
_NEXT_GROUP = re.compile(r"\d{3}(?: \d{3})*(?:[.,]\d{1,2}|\.\d{3,4})?(?![\d.,]).{0,8}")
_MINUS_SIGNS = ("-", "−", "–")
_CONTEXT_LINES = 12  # above and below, in which columns are looked for


def join_digit_groups(lines: list[TextLine]) -> list[TextLine]:
    """`lines`, with each spaced figure as one word.

    Close columns may be a single space apart too. Neighbouring lines tell the two cases apart: they have a pair of
    years or figures at the same position that cannot be one number.
    """
    joined_lines = []
    for index, line in enumerate(lines):
        words = line.words[:1]
        for word in line.words[1:]:
            if _can_join(words[-1], word, line) and not _is_column_gap(
                words[-1], word, lines[max(index - _CONTEXT_LINES, 0) : index + _CONTEXT_LINES + 1]
            ):
                separator = "" if words[-1].text in _MINUS_SIGNS else " "
                words[-1] = Phrase(words[-1].text + separator + word.text, words[-1].left, word.right)
            else:
                words.append(word)
        is_changed = len(words) < len(line.words)
        joined_lines.append(TextLine(words, line.y, line.size, line.bold, line.gap) if is_changed else line)
    return joined_lines


def _can_join(before: Phrase, word: Phrase, line: TextLine) -> bool:
    if not word.text[0].isdigit() or word.left - before.right > line.gap:
        return False
    if before.text in _MINUS_SIGNS:  # a dash after a word or number is punctuation
        return before is not line.words[0] and is_figure(word.text) and _is_apart(before, line)
    return bool(_LEADING_GROUPS.fullmatch(before.text) and _NEXT_GROUP.fullmatch(word.text))


def _may_be_one_figure(before: Phrase, word: Phrase, line: TextLine) -> bool:
    is_inner_pair = len(before.text) == 3 and before.text.isdigit() and _NEXT_GROUP.fullmatch(word.text) is not None
    return _can_join(before, word, line) or (is_inner_pair and word.left - before.right <= line.gap)


def _is_apart(word: Phrase, line: TextLine) -> bool:
    return not any(0 <= word.left - other.right <= line.gap for other in line.words if other is not word)


def _is_column_gap(before: Phrase, word: Phrase, context: Sequence[TextLine]) -> bool:
    """Whether a line of `context` has two separate figures or years at the positions of `before` and `word`."""
    return any(
        is_figure(left.text) and is_figure(right.text) and not _may_be_one_figure(left, right, line)
        for line in context
        for left, right in pairwise(line.words)
        if left.overlap(before) > 0 >= left.overlap(word) and right.overlap(word) > 0 >= right.overlap(before)
    )
