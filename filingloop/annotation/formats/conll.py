"""CoNLL: a token and its tag on each line, and an empty line after each sentence."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from filingloop.annotation.formats.entry import Entry, entry
from filingloop.documents.text import CJK
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage
from filingloop.schemas.model import Task

_TAG = re.compile(r"[Oo]|([BIMESLUbimeslu])[-_](\S+)")
_UNSPACED = re.compile(f"[{CJK}]")
_TOKEN = re.compile(rf"[{CJK}]|[^\s{CJK}]+")


def is_conll(text: str) -> bool:
    lines = [line.split() for line in text[:5_000].splitlines()[:-1] if line.strip()]
    return 2 * sum(len(line) > 1 and bool(_TAG.fullmatch(line[-1])) for line in lines) > len(lines)


def read(path: Path, text: str) -> list[Entry]:
    lines = [(number, line.split()) for number, line in enumerate(text.splitlines(), 1)]
    # "#" may also be a token, and then has a tag.
    lines = [each for each in lines if not each[1] or each[1][0][0] != "#" or _TAG.fullmatch(each[1][-1])]
    groups = groupby(lines, key=lambda line: bool(line[1]) and line[1][0] != "-DOCSTART-")
    sentences = [list(group) for is_sentence, group in groups if is_sentence]
    return [
        entry(f"{path}, row {each[0][0]}", partial(tagged_tokens, [fields for _, fields in each])) for each in sentences
    ]


def tagged_tokens(lines: list[list[str]]) -> Label:
    """BIO, IOB1, BIOES and BMES are all read the same way."""
    text, open_tag = "", None
    marks: list[Mark] = []
    for fields in lines:
        if len(fields) < 2 or not (match := _TAG.fullmatch(fields[-1])):
            raise InvalidLabel(f"{' '.join(fields)!r:.80} is not a token and a tag such as O or B-ORG")
        text += " " * (bool(text) and not (_UNSPACED.match(text[-1]) or _UNSPACED.match(fields[0])))
        start, text = len(text), text + fields[0]
        place, tag = (match[1] or "").upper(), match[2]
        if tag:
            marks.append(Mark(marks.pop().start if tag == open_tag and place in "IMEL" else start, len(text), tag))
        open_tag = tag if place in "BIM" else None
    return Label(task=Task.TAG, passages=(Passage(text, marks=tuple(marks)),))


def write(labels: Sequence[Label], path: Path) -> int:
    sentences = [label.passages[0] for label in labels if label.task is Task.TAG]
    path.write_text("".join(map(as_lines, sentences)), encoding="utf-8")
    return len(sentences)


def as_lines(passage: Passage) -> str:
    lines, end = [], 0
    stretches = []
    for mark in sorted(passage.marks, key=lambda mark: mark.start):
        stretches += [(passage.text[end : mark.start], ""), (passage.text[max(mark.start, end) : mark.end], mark.tag)]
        end = max(end, mark.end)
    for text, tag in [*stretches, (passage.text[end:], "")]:
        for number, token in enumerate(_TOKEN.findall(text)):
            lines.append(f"{token} {'IB'[not number]}-{'_'.join(tag.split())}\n" if tag else f"{token} O\n")
    return "".join(lines) + "\n"
