"""Positioned HTML elements: where each stands on its page, and where its words stand, by estimated glyph widths."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from filingloop.documents.blocks import Block, Paragraph
from filingloop.documents.formats.css import Style, TextStyle, Transform
from filingloop.documents.formats.images import Image
from filingloop.documents.text import squeeze

# Advance widths in ems, typical of text fonts. The fonts themselves are not available.
_GLYPH_WIDTHS = {
    **dict.fromkeys("iljI.,:;'’|!", 0.24),
    **dict.fromkeys("ftr()[]-/", 0.33),
    **dict.fromkeys("0123456789$€£", 0.54),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ&", 0.65),
    **dict.fromkeys("mwMW%—", 0.82),
}
_LETTER_WIDTH, _SPACE_WIDTH, _MIN_WORD_GAP = 0.51, 0.25, 0.11
_LINE_HEIGHT = 1.15
_DEFAULT_PAGE_WIDTH = 800
_MAX_WORD_COUNT = 400  # an element with more is a container of ordinary flow content
_MAX_WRAPPED_LENGTH = 200
_WORD_OR_SPACE = re.compile(r"\S+|\s")


@dataclass(slots=True)
class BoxWord:
    text: str
    left: float
    right: float
    bottom: float
    size: float
    is_bold: bool
    estimate: float  # the part of `left` that is the estimated width of the text before it in its line
    right_estimate: float  # the same for `right`


@dataclass(slots=True)
class TextBox:
    """The text of a positioned element, both as words at page coordinates and as it would be read in the flow."""

    page: object  # boxes with the same `page` have the same origin
    words: list[BoxWord]
    paragraphs: list[Paragraph]


type Content = Block | Image | TextBox


@lru_cache(maxsize=1 << 14)
def _estimate_width(text: str) -> float:
    """Returns the width in ems. CJK characters are square."""
    return sum(_GLYPH_WIDTHS.get(character, _LETTER_WIDTH if character < "\u2e80" else 1) for character in text)


class _LineSetter:
    """Sets the text of one element in lines. The positions of its words are relative to the start of their line."""

    def __init__(self, width: float | None) -> None:
        self.lines: list[list[BoxWord]] = [[]]
        self.word_count = 0
        self._width = width
        self._cursor = self._estimate = 0.0  # the offset of the next glyph, and the part of it that is estimated
        self._inline_starts: list[tuple[float, float]] = []  # those two at the start of each open inline element
        self._has_space = False

    def add_text(self, text: str, style: TextStyle) -> None:
        if self.word_count > _MAX_WORD_COUNT:
            return
        size, spacing = style.font_size * style.scale, style.letter_spacing * style.scale
        is_preformatted = style.white_space.startswith("pre")
        # Converters use a wide letter spacing to jump from one column to the next.
        for token in text if spacing > 0.5 * size else _WORD_OR_SPACE.findall(text):
            if not token.isspace():
                self._add_word(token, size, spacing, style)
            elif token == "\n" and is_preformatted:
                self.break_line()
            elif is_preformatted or token == "\xa0" or (self.lines[-1] and not self._has_space):
                self._cursor += _SPACE_WIDTH * size + spacing + style.word_spacing * style.scale
                self._has_space = True

    def start_inline(self, style: Style, text_style: TextStyle) -> None:
        for name in ("margin-left", "padding-left"):
            if length := style.properties.get(name):
                self._cursor += text_style.scale * length.resolve(text_style.font_size)
        self._inline_starts.append((self._cursor, self._estimate))

    def end_inline(self, style: Style, text_style: TextStyle) -> None:
        """An inline block takes up its stated width, whatever its content."""
        start, estimate = self._inline_starts.pop()
        width = style.properties.get("width")
        if width and not width.fraction and style.display == "inline-block":
            self._cursor, self._estimate = start + text_style.scale * width.resolve(text_style.font_size), estimate

    def break_line(self) -> None:
        if self.lines[-1]:
            self.lines.append([])
        self._cursor = self._estimate = 0

    def _add_word(self, text: str, size: float, spacing: float, style: TextStyle) -> None:
        estimate = _estimate_width(text) * size
        width = max(estimate + spacing * (len(text) - 1), 0.3 * estimate)
        line = self.lines[-1]
        gap = (self._cursor - line[-1].right) / max(size, 1) if line else float("inf")
        if -2 < gap < (_MIN_WORD_GAP if self._has_space else 0.6):
            line[-1].text += text
            line[-1].right, line[-1].right_estimate = self._cursor + width, self._estimate + estimate
        else:
            wraps = self._width and style.white_space not in ("pre", "nowrap")
            if line and wraps and self._cursor + width > 1.1 * (self._width or 0):
                self.break_line()
            right, right_estimate = self._cursor + width, self._estimate + estimate
            self.lines[-1].append(
                BoxWord(text, self._cursor, right, 0, size, style.is_bold, self._estimate, right_estimate)
            )
            self.word_count += 1
        self._cursor += width + spacing
        self._estimate += estimate
        self._has_space = False


@dataclass(slots=True)
class Frame:
    """An open positioned element. It is the containing block of its descendants, and lays out its own text."""

    page: object
    text_style: TextStyle
    left: float = 0
    top: float = 0
    width: float | None = None
    height: float | None = None
    is_absolute: bool = False
    is_right_anchored: bool = False
    is_bottom_anchored: bool = False
    is_rotated: bool = False
    has_text_boxes: bool = False  # among its descendants
    has_flow_children: bool = False  # a descendant frame left its text in the flow
    # The calls to make on a `_LineSetter`. They are deferred, as few frames of an ordinary filing become text boxes.
    _steps: list[tuple[Callable[..., None], tuple[Any, ...]]] = field(default_factory=list)

    def add_text(self, text: str, style: TextStyle) -> None:
        self._steps.append((_LineSetter.add_text, (text, style)))

    def start_inline(self, style: Style, text_style: TextStyle) -> None:
        self._steps.append((_LineSetter.start_inline, (style, text_style)))

    def end_inline(self, style: Style, text_style: TextStyle) -> None:
        self._steps.append((_LineSetter.end_inline, (style, text_style)))

    def break_line(self) -> None:
        self._steps.append((_LineSetter.break_line, ()))

    def build_text_box(self, paragraphs: list[Paragraph]) -> TextBox | None:
        """`paragraphs` is the element's own text as read in the flow. Returns None if it is better left so."""
        setter = _LineSetter(self.width)
        for method, arguments in self._steps:
            method(setter, *arguments)
        lines = [line for line in setter.lines if line]
        is_running_text = len(lines) > 1 and any(len(paragraph.text) > _MAX_WRAPPED_LENGTH for paragraph in paragraphs)
        if not lines or is_running_text or self.is_rotated or setter.word_count > _MAX_WORD_COUNT:
            return None
        heights = [_LINE_HEIGHT * max(word.size for word in line) for line in lines]
        bottom = self.top + (self.height or 0) - sum(heights) if self.is_bottom_anchored else self.top
        for line, height in zip(lines, heights, strict=True):
            bottom += height
            offset = self._align_line(line[-1].right)
            for word in line:
                word.left, word.right, word.bottom = word.left + offset, word.right + offset, bottom
                if offset != self.left:
                    word.estimate = word.right_estimate = 0
        words = [word for line in lines for word in line]
        if len(paragraphs) == 1 and self.text_style.white_space == "pre":
            paragraphs = [_respace(paragraphs[0], words)]
        return TextBox(self.page, words, paragraphs)

    def _align_line(self, line_width: float) -> float:
        if self.width is None:
            return self.left - line_width if self.is_right_anchored else self.left
        share = {"right": 1, "end": 1, "center": 0.5}.get(self.text_style.alignment, 0)
        return self.left + share * (self.width - line_width)


def has_absolute_position(style: Style) -> bool:
    sides = ("left", "right", "top", "bottom")
    return style.position in ("absolute", "fixed") and any(map(style.properties.get, sides))


def open_frame(parent: Frame, style: Style, text_style: TextStyle) -> Frame:
    """Returns the frame of a positioned element, whose containing block is `parent`."""
    properties, scale = style.properties, parent.text_style.scale
    parent_width, parent_height = parent.width or _DEFAULT_PAGE_WIDTH, parent.height or 0

    def resolve(name: str, container: float, factor: float) -> float | None:
        length = properties.get(name)
        if not length or (length.fraction and not container):
            return None
        return float(factor * length.resolve(text_style.font_size, container / (scale or 1)))

    left, right = resolve("left", parent_width, scale), resolve("right", parent_width, scale)
    top, bottom = resolve("top", parent_height or 1_100, scale), resolve("bottom", parent_height or 1_100, scale)
    width, height = resolve("width", parent_width, text_style.scale), resolve("height", parent_height, text_style.scale)
    if not has_absolute_position(style):  # it stands wherever the flow puts it, so it starts a coordinate system
        return Frame(object(), text_style, width=width, height=height)
    transform = properties.get("transform", Transform())
    frame = Frame(parent.page, text_style, parent.left, parent.top, width, height, is_absolute=True)
    frame.is_rotated = parent.is_rotated or transform.is_rotated
    if left is not None:
        frame.left += left
        if width is None and right is not None:
            frame.width = parent_width - left - right
    elif right is not None:
        frame.left += parent_width - right - (width or 0)
        frame.is_right_anchored = True
    if top is not None:
        frame.top += top
    elif bottom is not None:
        frame.top += parent_height - bottom - (height or 0)
        frame.is_bottom_anchored = True
    frame.left += scale * transform.x + (resolve("margin-left", parent_width, scale) or 0)
    frame.top += scale * transform.y + (resolve("margin-top", parent_width, scale) or 0)
    return frame


def _respace(paragraph: Paragraph, words: Sequence[BoxWord]) -> Paragraph:
    """Converters cancel spaces and open gaps with CSS, so "3 18 .9" in the markup may be displayed as "318.9"."""
    text = squeeze(" ".join(word.text for word in words))
    if text == paragraph.text or text.replace(" ", "") != paragraph.text.replace(" ", ""):
        return paragraph
    offsets = [offset for offset, character in enumerate(text) if character != " "] if paragraph.facts else []
    facts = [
        replace(
            fact,
            start=offsets[count_glyphs(paragraph.text, fact.start)],
            end=offsets[count_glyphs(paragraph.text, fact.end) - 1] + 1,
        )
        for fact in paragraph.facts
    ]
    return Paragraph(text, paragraph.heading, facts)


def count_glyphs(text: str, end: int) -> int:
    """Returns the number of characters other than spaces in `text[:end]`."""
    return end - text.count(" ", 0, end)
