"""Joins hard-wrapped lines into paragraphs."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low

from filingloop.documents.blocks import Paragraph
from filingloop.documents.captions import pair_captions
from filingloop.documents.layout.lines import TextLine, join_lines

_OPENS_ITEM = re.compile(
    r"[•●▪◦·*□√☐☒]|-\s|\(?(?:\d\d?|[a-z]|[ivx]{2,4})[.)]\s|\d+\.\d+\.? +[A-Z]|(?:Item|ITEM) \d+[A-C]?\.|PART [IV]+\b"
    r"|第[一-十]+[节章]|[一二三四五六七八九十\d]+、|（[一二三四五六七八九十\d]+）"
)
_ENDS_SENTENCE = (".", ":", ";", "?", "!", "。", "：", "；", "？", "！", '."', ".”", ".)")


def read_paragraphs(lines: list[TextLine], margin: float) -> Iterator[Paragraph]:
    """`margin` is where full lines end."""
    steps = [step for above, below in pairwise(lines) if 0 < (step := below.y - above.y) < 2.7 * below.size]
    spacing = median_low(steps) if steps else 0
    run: list[TextLine] = []
    number = 0
    while number < len(lines):
        line = lines[number]
        captioned = (
            pair_captions([each.phrases for each in lines[number : number + 4]]) if len(line.phrases) > 1 else None
        )
        if run and (captioned or not _runs_on(run[-1], line, margin, spacing)):
            yield _paragraph(run)
            run = []
        if captioned:
            yield from (Paragraph(" ".join(phrase.text for phrase in column)) for column in captioned[0])
            number += captioned[1]
        else:
            run.append(line)
            number += 1
    if run:
        yield _paragraph(run)


def _runs_on(above: TextLine, line: TextLine, margin: float, spacing: float) -> bool:
    if not 0 < line.y - above.y <= 1.25 * spacing or abs(line.size - above.size) > 0.2 * line.size:
        return False
    ended = above.words[-1].text.endswith(_ENDS_SENTENCE)
    first = line.words[0]
    if _OPENS_ITEM.match(line.text) and (ended or not first.text[0].isascii() or first.text[0] in "IP*-"):
        return False
    if first.text[0].islower() and not ended:
        return True
    if ended and len(line.words) > 1 and line.text.isupper() and line.text.isascii() and not above.text.isupper():
        return False  # a heading in capitals
    # The line above was full if this one's first word would not have fitted on it.
    word = first.right - first.left if first.text.isascii() else 0
    full = above.right + word + 3 * line.size >= margin and above.right - above.left > 0.4 * (margin - line.left)
    return full and above.bold == line.bold and not (ended and line.left > above.left + line.size / 2)


def _paragraph(run: list[TextLine]) -> Paragraph:
    text = join_lines(run)
    shouts = len(run) == 1 and text.isupper() and len(text) > 5
    return Paragraph(text, heading=len(run) < 4 and (shouts or all(line.bold for line in run)))
