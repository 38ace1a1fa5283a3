"""Sentence boundaries in English and Chinese.

sentencex does the splitting. It knows nothing of numbered lists, which contracts are made of, so those are added here.
"""

import re
from itertools import pairwise

import sentencex

from filingloop.schemas.document import Range

_LINE = re.compile(r"[^\r\n]+")
_DECIMAL_POINT = re.compile(r"(?<=\d)[.．](?=\d)")  # sentencex splits at it if it or its digits are full-width
_SEPARATORS = " \n,;:|_*-–—，；：、"
_ITEM = re.compile(r"(?<!\S)[•⁃]?(\d\d?|[a-z])\.(?= +\S)")
# What cannot be the end of a sentence: an item's number with nothing after it yet, or a short form before a figure.
_UNFINISHED = re.compile(
    r"(?:[•⁃]|item |note |section |article )?\s*(?:\d+(?:\.\d+)*[a-c]?|[a-z]|[ivx]+)\.|.*\b(?:approx|nos?|sec|para)\.",
    re.IGNORECASE | re.DOTALL,
)


def split_sentences(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """The sentences of `text[start:end]`, without the space between them. None crosses a line break."""
    sentences = []
    for line in _LINE.finditer(text, start, len(text) if end is None else end):
        for first, last in pairwise(_cuts(line[0])):
            piece = line[0][first:last]
            if sentence := piece.strip():
                offset = line.start() + last - len(piece.lstrip())
                sentences.append(Range(offset, offset + len(sentence)))
    return sentences


def trim_punctuation(text: str, span: Range) -> Range:
    """`span` without separators and rules at its ends. A full stop is kept, since it may end an abbreviation."""
    value = text[span.start : span.end]
    start = span.end - len(value.lstrip(_SEPARATORS))
    end = span.start + len(value.rstrip(_SEPARATORS))
    return Range(start, end) if start < end else span


def _cuts(line: str) -> list[int]:
    items = _list_items(line)
    if not line.isascii():
        line = _DECIMAL_POINT.sub("0", line)
    ends = {found["end_index"] for found in sentencex.get_sentence_boundaries("en", line)}
    cuts = [0]
    for cut in sorted((ends | items) - {0, len(line)}):
        if cut in items or not _UNFINISHED.fullmatch(line[cuts[-1] : cut].strip()):
            cuts.append(cut)
    return [*cuts, len(line)]


def _list_items(line: str) -> set[int]:
    """Where items start, in a line that opens with one and counts on from it."""
    if not _ITEM.match(line):
        return set()
    starts, expected = set(), None
    for item in _ITEM.finditer(line):
        if expected in (None, item[1]):
            starts.add(item.start())
            expected = str(int(item[1]) + 1) if item[1].isdigit() else chr(ord(item[1]) + 1)
    return starts
