"""Gathers a printed page's words into lines, and its lines into columns of text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from filingloop.documents.layout.lines import Phrase, TextLine
from filingloop.documents.layout.panels import split_lines
from filingloop.documents.text import raise_mark

_PHRASE_GAP = 0.6  # of the text's height; a justified line stretches its spaces to about half
_PROSE_WORDS = 5
_NOT_A_MARK = re.compile(r"\d{3}|[^\W\d]{4}")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    top: float
    bottom: float
    after_space: bool
    bold: bool
    is_whole: bool = False  # never a piece of a longer word, even where its estimated box touches another

    @property
    def size(self) -> float:
        return self.bottom - self.top

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


def gather_lines(words: list[Word]) -> list[TextLine]:
    """From the top down. A raised footnote mark stays with the word that it follows."""
    runs: list[list[Word]] = []
    for word in words:
        last = runs[-1][0] if runs else None
        if (
            last
            and -last.size < word.left - runs[-1][-1].right < last.size
            and last.top - 0.25 * last.size < word.y < last.bottom
        ):
            runs[-1].append(word)
        else:
            runs.append([word])
    rows: list[list[Word]] = []
    y = 0.0
    for leader, run in sorted(
        ((max(run[:3], key=lambda word: word.size), run) for run in runs), key=lambda pair: pair[0].y
    ):
        if rows and leader.y - y < 0.42 * leader.size:
            rows[-1] += run
        else:
            rows.append(run)
            y = leader.y
    return [_line(row) for row in rows]


def _line(row: list[Word]) -> TextLine:
    row.sort(key=lambda word: word.left)
    main = max(row, key=lambda word: len(word.text))
    size = max(main.size, 1)
    phrases: list[Phrase] = []
    for word, previous in zip(row, [main, *row], strict=False):
        gap = word.left - phrases[-1].right if phrases else size
        is_raised = word.bottom < main.bottom - 0.2 * size and word.size < 0.87 * size
        is_raised = is_raised and not _is_on_text_baseline(word, row)
        if gap < 0.25 * size and word.size < 0.8 * previous.size:  # a mark that touches a word may be raised less
            is_raised = is_raised or word.bottom < previous.bottom - 0.14 * previous.size
        text = raise_mark(word.text) if is_raised else word.text
        if gap < -0.5 * (word.right - word.left) and phrases[-1].text.endswith(text):
            continue  # printed twice, to look bold
        if phrases and not (word.is_whole or previous.is_whole) and gap < _widest_join(phrases[-1].text, word) * size:
            phrases[-1] = Phrase(phrases[-1].text + text, phrases[-1].left, word.right)
        else:
            phrases.append(Phrase(text, word.left, word.right))
    return TextLine(
        phrases,
        main.y,
        size,
        all(word.bold for word in [word for word in row if word.text[0].isalpha()] or row),
        _PHRASE_GAP * size,
    )


def _is_on_text_baseline(word: Word, row: list[Word]) -> bool:
    """Whether `word` is in a line of smaller text, which looks raised beside a line of the page's other column."""
    return any(
        abs(other.bottom - word.bottom) < 0.05 * word.size and _NOT_A_MARK.search(other.text) is not None
        for other in row
    )


def _widest_join(before: str, word: Word) -> float:
    """The widest gap, in heights of the text, across which two pieces are one word. A space is about a quarter."""
    if not word.after_space:
        return 0.25
    if before.endswith("f"):
        return -1  # its hook hangs over the space
    # PDFium sees a space in loose letter-spacing, and leaves "Incom e".
    is_stray_letter = word.text.rstrip(".").islower() and len(word.text.rstrip(".")) == 1
    return 0.18 if is_stray_letter else 0.08


def part_columns(lines: list[TextLine]) -> Iterator[list[TextLine]]:
    """The page in reading order: where prose stands in two columns, the left one and then the right."""
    gutter = _gutter(lines)
    if gutter is None:
        yield lines
        return
    whole: list[TextLine] = []
    band: list[TextLine] = []
    for line in [*lines, None]:
        if line and not any(phrase.left < gutter - 3 and phrase.right > gutter for phrase in line.phrases):
            band.append(line)
            continue
        left, right = split_lines(band, gutter - 3)
        if min(sum(_is_prose(side.phrases[0]) for side in sides) for sides in (left, right)) >= 3:
            yield from (whole, left, right)
            whole = []
        else:
            whole += band
        band = []
        whole += [line] if line else []
    yield whole


def _gutter(lines: list[TextLine]) -> float | None:
    """Where the right-hand column starts, if many lines of prose start near the middle."""
    if not lines:
        return None
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    starts = Counter(
        round(phrase.left)
        for line in lines
        for phrase in line.phrases
        if 0.42 < (phrase.left - left) / (right - left + 1) < 0.6 and _is_prose(phrase)
    )
    return min((start - 1 for start, count in starts.items() if count >= 3), default=None)


def _is_prose(phrase: Phrase) -> bool:
    return phrase.text.count(" ") >= _PROSE_WORDS - 1 and sum(map(str.islower, phrase.text)) > 0.6 * len(phrase.text)
