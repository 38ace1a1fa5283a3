"""A PDF page's glyphs as arrays, and the words that they form."""

import ctypes
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from filingloop.documents.formats.pdf_calls import Integers, Mask, call_each, get_address, read_structs
from filingloop.documents.formats.pdf_geometry import Boxes, get_sizes, rotate_upright
from filingloop.documents.layout.words import Word
from filingloop.documents.text import squeeze

DIAGONAL = 4  # the value of `Glyphs.turns` for text that is parallel to no edge of the page
_MAX_SKEW = 0.15  # quarter turns
_SAMPLE_STEP = 8  # glyphs
_BOLD_NAMES = (b"bold", b"black", b"heavy", b"semibd", b"simhei")
_SPACES = np.array([0, 9, 10, 13, 0x20, 0xA0, 0x3000])


@dataclass
class Glyphs:
    """Parallel arrays, in the order of PDFium's text page, without spaces."""

    indices: Integers  # into the text page
    codes: Integers
    boxes: Boxes  # of the font's full height
    handles: Integers  # of their text objects
    # Some writers make one text object for each glyph. Reading the style of each is slow, so the first one of a word
    # or number stands for the others.
    style_handles: Integers
    fonts: Integers
    turns: Integers  # clockwise quarter turns of the baseline, or DIAGONAL
    is_unmapped: Mask  # the font has no Unicode value for it, so its code is the font's own
    word_ids: Integers  # equal for glyphs with no space between them

    def __len__(self) -> int:
        return len(self.indices)

    def select(self, mask: Mask) -> Glyphs:
        return self if mask.all() else Glyphs(*(getattr(self, field.name)[mask] for field in fields(self)))

    @property
    def is_digit(self) -> Mask:
        return _is_digit(self.codes)

    @property
    def text(self) -> str:
        """One character for each glyph."""
        return self.codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _is_digit(codes: Integers) -> Mask:
    return (codes >= ord("0")) & (codes <= ord("9"))


def find_run_starts(values: NDArray[np.generic]) -> Mask:
    """Whether each element differs from the previous one."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def read_glyphs(text_page: pdfium.PdfTextPage) -> Glyphs:
    address = get_address(text_page.raw)
    codes = call_each("FPDFText_GetUnicode", address, range(text_page.count_chars()))
    hyphens = np.flatnonzero((codes == 2) | (codes == 0xFFFE))  # how PDFium reports a hyphen that ends a line
    codes[hyphens[call_each("FPDFText_HasUnicodeMapError", address, hyphens) != 1]] = ord("-")
    indices = np.flatnonzero(~(codes == _SPACES[:, None]).any(axis=0) & (codes < 0x110000))
    handles = _read_object_handles(address, indices)
    indices, handles = indices[handles != 0], handles[handles != 0]
    codes = codes[indices]
    starts_word = find_run_starts(indices - np.arange(len(indices)))
    starts_object = find_run_starts(handles)
    is_alone = starts_object & np.roll(starts_object, -1)
    continues_style = is_alone & np.roll(is_alone, 1) & ~starts_word & ~find_run_starts(_is_digit(codes))
    starts_style = starts_object & ~continues_style
    styles = starts_style.cumsum() - 1
    fonts = call_each("FPDFTextObj_GetFont", handles[starts_style])[styles]
    matrices = read_structs("FPDFText_GetMatrix", address, indices[starts_style], width=6)
    angles = np.arctan2(-matrices[:, 1], matrices[:, 0]) / (np.pi / 2)
    turns = np.where(np.abs(angles - angles.round()) > _MAX_SKEW, DIAGONAL, angles.round().astype(np.int64) % 4)
    is_unmapped = call_each("FPDFText_HasUnicodeMapError", address, indices[starts_style]) == 1
    boxes = read_structs("FPDFText_GetLooseCharBox", address, indices, width=4)[:, [0, 3, 2, 1]]
    return Glyphs(
        indices,
        codes,
        boxes,
        handles,
        handles[starts_style][styles],
        fonts,
        turns[styles],
        is_unmapped[styles],
        starts_word.cumsum(),
    )


def _read_object_handles(address: int, indices: Integers) -> Integers:
    """The text object of each glyph. An object's glyphs are adjacent, so equal samples give those between them."""
    samples = call_each("FPDFText_GetTextObject", address, np.append(indices[::_SAMPLE_STEP], indices[-1:]))
    handles = np.repeat(samples[:-1], _SAMPLE_STEP)[: len(indices)]
    is_unknown = np.repeat(samples[:-1] != samples[1:], _SAMPLE_STEP)[: len(indices)]
    is_unknown[::_SAMPLE_STEP] = False
    handles[is_unknown] = call_each("FPDFText_GetTextObject", address, indices[is_unknown])
    return handles


def build_words(glyphs: Glyphs, turns: int, origin: Boxes) -> list[Word]:
    """The words of `glyphs`, which are all rotated by `turns`, in upright coordinates relative to `origin`."""
    glyphs = glyphs.select(glyphs.codes > 32)
    if not len(glyphs):
        return []
    boxes = rotate_upright(glyphs.boxes, turns) - origin
    is_original = ~_find_overprints(glyphs.codes, boxes)
    glyphs, boxes = glyphs.select(is_original), boxes[is_original]
    left, top, right, bottom = boxes.T
    size = np.maximum(bottom - top, 1)
    follows_space = find_run_starts(glyphs.word_ids)
    larger, smaller = np.maximum(size[1:], size[:-1]), np.minimum(size[1:], size[:-1])
    apart = follows_space[1:] | (left[1:] - right[:-1] > 0.3 * size[1:]) | (left[1:] < left[:-1] - 0.2 * size[1:])
    apart |= np.abs(np.diff(bottom)) > np.where(smaller < 0.8 * larger, 0.14, 0.22) * larger
    starts = np.concatenate([[0], np.flatnonzero(apart) + 1])
    fonts = glyphs.fonts[starts].tolist()
    is_bold = {font: _is_bold(font) for font in set(fonts)}
    characters = glyphs.text
    texts = [characters[start:end] for start, end in pairwise([*starts.tolist(), len(glyphs)])]
    if not characters.isprintable():
        texts = [squeeze(text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")) for text in texts]
    columns = (left[starts], np.maximum.reduceat(right, starts), top[starts], bottom[starts], follows_space[starts])
    rows = zip(texts, *(column.tolist() for column in columns), map(is_bold.get, fonts), strict=True)
    return [Word(*row) for row in rows if row[0]]


def _find_overprints(codes: Integers, boxes: Boxes) -> Mask:
    """The glyphs that repeat an earlier one at almost the same position, as simulated bold and shadows do."""
    width, height = get_sizes(boxes).T
    by_bottom = np.argsort(boxes[:, 3])
    line_ids = np.zeros(len(codes), np.int64)
    line_ids[by_bottom[1:]] = (np.diff(boxes[by_bottom, 3]) > 0.1 * height[by_bottom[1:]]).cumsum()
    order = np.lexsort((boxes[:, 0], line_ids << 21 | codes))
    first, second = order[:-1], order[1:]
    offsets = np.abs(boxes[first] - boxes[second])
    repeats = (codes[first] == codes[second]) & (offsets[:, 3] < 0.1 * height[first])
    repeats &= offsets[:, 0] < np.minimum(0.4 * width[first], 0.12 * height[first])
    # The characters of one ligature, such as "ff", share its box.
    repeats &= (offsets[:, 0] > 0) | (second != first + 1) | _is_digit(codes[first])
    is_overprint = np.zeros(len(codes), bool)
    is_overprint[np.maximum(first, second)[repeats]] = True
    return is_overprint


def _is_bold(font: int) -> bool:
    name = ctypes.create_string_buffer(256)
    call_each("FPDFFont_GetBaseFontName", np.array([font]), ctypes.addressof(name), len(name))
    return any(mark in name.value.lower() for mark in _BOLD_NAMES)
