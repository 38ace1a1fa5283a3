"""The path of headings that each part of a filing stands under."""

import re

from filingloop.documents.text import NUMERALS
from filingloop.schemas.document import Section

# From the widest to the narrowest. Level 0 is a part of the file, such as an exhibit; other headings come last.
_LEVELS = [
    re.compile(r"part (?:[ivx]{1,4}|\d)\b(?![,;])", re.IGNORECASE),
    re.compile(
        rf"item \d\d?(?:[a-z]|\.\d\d)?\b(?![,;])|article [ivxl\d]+\b|第 ?[{NUMERALS}\d]+ ?[节節章]", re.IGNORECASE
    ),
    re.compile(rf"note \d\d?\b(?![,;])|[{NUMERALS}]+ ?、", re.IGNORECASE),
    re.compile(rf"[（(][{NUMERALS}]+[）)]"),
]
_CONTENTS_ENTRY = re.compile(r"(?:\.{4,}|…{2,}|[a-z)] )\s*\d{1,3}$")
_LONGEST_HEADING = 160


class Outline:
    def __init__(self) -> None:
        self._path: list[tuple[int, str]] = []
        self._starts: list[tuple[int, tuple[str, ...]]] = []

    def add_part(self, title: str, start: int) -> None:
        self._open(0, title, start)

    def add_paragraph(self, text: str, heading: bool, start: int) -> bool:
        """Opens a section if the paragraph is a heading, and says whether it was."""
        if len(text) > _LONGEST_HEADING:
            return False
        for level, pattern in enumerate(_LEVELS, 1):
            if match := pattern.match(text):
                rest = text[match.end() :].lstrip(" .:-–—")
                if rest[:1].islower() or rest.endswith(("。", "；", "，")) or _CONTENTS_ENTRY.search(rest):
                    return False  # a sentence that refers to the section, or its line in the contents
                self._open(level, text, start)
                return True
        if heading and any(map(str.isalpha, text)) and not text.startswith("("):
            self._open(len(_LEVELS) + 1, text, start)
            return True
        return False

    def sections(self, length: int) -> tuple[Section, ...]:
        ends = [start for start, _ in self._starts[1:]] + [length]
        return tuple(Section(start, end, path) for (start, path), end in zip(self._starts, ends, strict=False))

    def _open(self, level: int, title: str, start: int) -> None:
        self._path = [step for step in self._path if step[0] < level] + [(level, title)]
        self._starts.append((start, tuple(title for _, title in self._path)))
