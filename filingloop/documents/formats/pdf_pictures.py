"""Detects text that a PDF page shows only as pixels or outlines."""

from collections.abc import Iterator

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from filingloop.documents.formats.pdf_calls import Integers, Mask, call_each
from filingloop.documents.formats.pdf_geometry import (
    Boxes,
    create_boxes,
    find_containing_boxes,
    get_areas,
    get_centres,
    get_sizes,
    is_inside,
    merge_boxes,
)
from filingloop.documents.formats.pdf_glyphs import Glyphs
from filingloop.documents.formats.pdf_objects import MAX_RULE_THICKNESS, Graphics, PageObjects
from filingloop.documents.formats.pdf_render import Pixels, RegionRenderer

_MIN_SCAN_AREA = 0.3  # of the page
_MIN_EXCERPT_AREA = 0.08
_MAX_PAGE_NUMBER_GLYPHS = 20
_MAX_STAMP_GLYPHS = 250  # in the stamps, headers and footers that are added to a scan
_MARGIN_INSETS = (0.06, 0.15, -0.06, -0.15)  # fractions of the page size
_MIN_OUTLINE_SEGMENTS = 8  # of a path that may be a glyph
_MIN_OUTLINED_TEXT_SEGMENTS = 800  # about 40 glyphs
_MIN_INK_CONTRAST = 60  # of 255
_MAX_GREY_SATURATION = 40  # of 255
_MIN_STROKES_PER_ROW = 12
_MIN_LINE_COUNT = 3
# In points:
_MIN_REGION_SIZE = (100, 24)
_MAX_REGION_GAP = 24
_MIN_LINE_HEIGHT, _MAX_LINE_HEIGHT = 2.5, 22
_MIN_RULE_LENGTH = 12


def has_pictured_text(
    page: pdfium.PdfPage, objects: PageObjects, graphics: Graphics, stamps: Boxes, glyphs: Glyphs
) -> bool:
    """Whether the page is a scan or has a picture of text, and its visible `glyphs` do not transcribe that."""
    if not (graphics.is_image.any() or len(stamps) or graphics.segment_counts.sum() >= _MIN_OUTLINED_TEXT_SEGMENTS):
        return False
    frame = create_boxes(page.get_bbox())
    images = np.concatenate([graphics.boxes[graphics.is_image], stamps])
    images = images.clip(frame[:, [0, 1, 0, 1]], frame[:, [2, 3, 2, 3]])
    centres = get_centres(glyphs.boxes)
    # An image with much text on it is a background, or a scan with an OCR layer. A long stamp is in a margin.
    glyph_counts = np.zeros(len(images), np.int64)
    page_interior = frame + np.tile(get_sizes(frame), 2) * _MARGIN_INSETS
    for _, image_indices in find_containing_boxes(centres[is_inside(centres, page_interior[0])], images):
        glyph_counts += np.bincount(image_indices, minlength=len(images))
    images = images[(glyph_counts <= _MAX_STAMP_GLYPHS) & (get_areas(images) > 0)]
    regions = [(region, float(get_areas(images[members]).sum())) for region, members in _group_boxes(images)]
    regions += [(region, 0.0) for region in _find_outlined_regions(graphics)]
    for region, image_area in regions:
        if (get_sizes(region[None]) < _MIN_REGION_SIZE).any():
            continue
        renderer = RegionRenderer(page, objects, region)
        pixels = renderer.render()
        ink = _find_ink(pixels)
        inside = glyphs.select(is_inside(centres, region))
        stroke_count = _count_strokes(ink).sum()
        for index in renderer.get_slices(inside.boxes):
            ink[index] = False
        is_transcribed = 2 * _count_strokes(ink).sum() < stroke_count or _has_ocr_layer(inside)
        _erase_rules(ink, renderer.scale)
        _erase_rules(ink.T, renderer.scale)
        if _has_text_lines(ink, renderer.scale) or _has_text_lines(ink.T, renderer.scale):
            return True
        page_fraction = image_area / float(get_areas(frame)[0])
        if not is_transcribed and _may_be_scan(pixels, ink, page_fraction, len(glyphs)):
            return True
    return False


def _may_be_scan(pixels: Pixels, ink: Mask, page_fraction: float, glyph_count: int) -> bool:
    """For an image whose lines skew, noise or handwriting may hide. A page with less text needs less evidence."""
    if page_fraction < _MIN_EXCERPT_AREA:
        return False
    sample = pixels[::3, ::3].reshape(-1, 3)
    background = np.median(sample, axis=0)
    is_uniform = (np.abs(sample - background) < _MIN_INK_CONTRAST).all(axis=1).mean() > 0.7
    coloured_fraction = (np.ptp(sample, axis=1) > _MAX_GREY_SATURATION).mean()
    is_large = page_fraction >= _MIN_SCAN_AREA
    if is_large and glyph_count <= _MAX_PAGE_NUMBER_GLYPHS:
        return bool(is_uniform or coloured_fraction < 0.3)  # anything but a colour photograph
    if not (is_uniform and background.min() > 127 and coloured_fraction < 0.03 and sample.min() < 250):
        return False
    stroke_counts = _count_strokes(ink)
    is_dense = (stroke_counts >= _MIN_STROKES_PER_ROW).sum() > 0.6 * np.count_nonzero(stroke_counts)
    return bool(is_dense or (is_large and glyph_count <= _MAX_STAMP_GLYPHS))


def _find_outlined_regions(graphics: Graphics) -> Iterator[Boxes]:
    is_outline = graphics.is_filled & (graphics.segment_counts >= _MIN_OUTLINE_SEGMENTS)
    segment_counts = graphics.segment_counts[is_outline]
    for region, members in _group_boxes(graphics.boxes[is_outline]):
        if segment_counts[members].sum() >= _MIN_OUTLINED_TEXT_SEGMENTS:
            yield region


def _group_boxes(boxes: Boxes) -> Iterator[tuple[Boxes, Integers]]:
    """The bounds and the indices of each horizontal band of `boxes`, since a picture may be stored in many pieces."""
    if len(boxes):
        order = np.argsort(boxes[:, 1])
        gaps = boxes[order[1:], 1] - np.maximum.accumulate(boxes[order[:-1], 3])
        for members in np.split(order, np.flatnonzero(gaps > _MAX_REGION_GAP) + 1):
            yield merge_boxes(boxes[members]), members


def _has_ocr_layer(glyphs: Glyphs) -> bool:
    modes = call_each("FPDFTextObj_GetTextRenderMode", glyphs.style_handles)
    return bool((modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE).any())


def _find_ink(pixels: Pixels) -> Mask:
    grey = pixels[..., 1].astype(np.int16)
    return np.abs(grey - int(np.median(grey[::4, ::4]))) >= _MIN_INK_CONTRAST


def _find_bands(is_selected: Mask) -> Integers:
    """The start and end of each run of selected rows."""
    return np.flatnonzero(np.diff(is_selected, prepend=False, append=False)).reshape(-1, 2)


def _count_strokes(ink: Mask) -> Integers:
    """The number of runs of ink in each row."""
    return np.count_nonzero(ink[:, 1:] & ~ink[:, :-1], axis=1) + ink[:, 0]


def _erase_rules(ink: Mask, pixels_per_point: float) -> None:
    """Clears the thin bands of rows that hold long runs of ink, and the heading bands that span the picture."""
    ink_counts = np.count_nonzero(ink, axis=1)
    has_long_runs = ink_counts > _MIN_RULE_LENGTH * pixels_per_point * _count_strokes(ink)
    for start, end in _find_bands(has_long_runs):
        if end - start <= MAX_RULE_THICKNESS * pixels_per_point:
            ink[start:end] = False
    for start, end in _find_bands(ink_counts > 0.6 * ink.shape[1]):
        if end - start <= _MAX_LINE_HEIGHT * pixels_per_point:
            ink[start:end] = False


def _has_text_lines(ink: Mask, pixels_per_point: float) -> bool:
    """Whether most of `ink` is in lines of text: narrow bands of rows that each cross many strokes."""
    bands = _find_bands(_count_strokes(ink) >= _MIN_STROKES_PER_ROW)
    heights = (bands[:, 1] - bands[:, 0]) / pixels_per_point
    lines = bands[(heights >= _MIN_LINE_HEIGHT) & (heights <= _MAX_LINE_HEIGHT)]
    if len(lines) < _MIN_LINE_COUNT:
        return False
    margin = round(2 * pixels_per_point)  # for ascenders and descenders
    in_line = np.zeros(len(ink), bool)
    for start, end in lines:
        in_line[max(start - margin, 0) : end + margin] = True
    ink_counts = np.count_nonzero(ink, axis=1)
    ink_fraction = ink_counts[in_line].sum() / ink_counts.sum()
    row_fraction = in_line.sum() / (np.ptp(np.flatnonzero(ink_counts)) + 1)
    # A chart's title, labels and legend are lines too, but they are few and far apart.
    return bool(ink_fraction >= 0.88 or (ink_fraction >= 0.6 and row_fraction >= 0.42 and len(lines) >= 7))
