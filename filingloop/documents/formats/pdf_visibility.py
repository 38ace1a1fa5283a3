"""Finds the glyphs of a PDF page that a viewer does not show.

Geometry and style select the candidates: glyphs that are under a later object, clipped, transparent, optional or of
their background's colour. PDFium then renders the page with and without them, so transparency, blend modes, masks and
optional content are decided as in a viewer. Most pages have no candidate and are never rendered.
"""

import ctypes
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from filingloop.documents.formats.pdf_calls import Integers, Mask, call_each, get_address, read_outputs
from filingloop.documents.formats.pdf_geometry import (
    Boxes,
    Points,
    create_boxes,
    find_containing_boxes,
    get_areas,
    get_centres,
    get_sizes,
    is_inside,
    is_inside_any,
    merge_boxes,
    transform_points,
)
from filingloop.documents.formats.pdf_glyphs import Glyphs, find_run_starts
from filingloop.documents.formats.pdf_objects import (
    MAX_RECTANGLE_SEGMENTS,
    MAX_RULE_THICKNESS,
    Graphics,
    PageObjects,
    read_segment_points,
)
from filingloop.documents.formats.pdf_render import Pixels, RegionRenderer

_MIN_CONTRAST = 12  # of 255, in any channel
_SAFE_CONTRAST = 48  # text with this contrast to its background is not a candidate
_MIN_VISIBLE_ROWS = 0.45  # the fraction of a glyph's pixel rows that must show; descenders often protrude from a patch
_MIN_SCAN_AREA = 0.5  # of the page
_MAX_PATCH_AREA = 0.05  # of the page
_MIN_GLYPH_SIZE = 1  # points
_MAX_LAYERS = 6
_FIRST_CJK_CODE = 0x2E80


class _Overlaps(NamedTuple):
    """For each glyph, its relation to the graphics at its centre."""

    is_covered: Mask  # by a later object that is not a scan, or by an annotation
    is_covered_opaquely: Mask
    is_under_scan: Mask
    is_on_image: Mask
    may_blend_in: Mask  # with the background


class VisibilityCheck:
    def __init__(
        self,
        page: pdfium.PdfPage,
        objects: PageObjects,
        graphics: Graphics,
        annotation_boxes: Boxes,
        has_optional_xobjects: bool,
    ) -> None:
        self._page, self._objects, self._graphics, self._annotation_boxes = page, objects, graphics, annotation_boxes
        self._frame = create_boxes(page.get_bbox())
        self._form_handles = np.array([container.handle for container in objects.containers[1:]], np.int64)
        alphas = read_outputs("FPDFPageObj_GetFillColor", self._form_handles, width=4, dtype=np.uint32)[:, 3]
        self._may_hide_forms = has_optional_xobjects or bool(
            (_is_optional(self._form_handles) | (alphas < _SAFE_CONTRAST)).any()
        )

    def find_hidden(self, text_page: pdfium.PdfTextPage, glyphs: Glyphs) -> Mask:
        centres = get_centres(glyphs.boxes)
        paint_order = self._objects.find_indices(glyphs.handles)
        container_indices = self._objects.container_indices[paint_order]
        starts_style = find_run_starts(glyphs.style_handles)
        handles, styles = glyphs.style_handles[starts_style], starts_style.cumsum() - 1
        modes = call_each("FPDFTextObj_GetTextRenderMode", handles)[styles]
        colours = read_outputs("FPDFPageObj_GetFillColor", handles, width=4, dtype=np.uint32).astype(np.int64)[styles]
        is_invisible = (modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE) | (modes == raw.FPDF_TEXTRENDERMODE_CLIP)
        is_invisible |= (modes == raw.FPDF_TEXTRENDERMODE_FILL) & (colours[:, 3] == 0)
        overlaps = self._find_overlaps(centres, paint_order, colours)
        is_clipped = self._find_clipped(glyphs, centres, container_indices)

        is_hidden = ~is_inside(centres, self._frame) | _is_illegible(glyphs)
        is_candidate = overlaps.is_covered | overlaps.is_under_scan | overlaps.may_blend_in | is_clipped
        is_candidate |= _is_optional(handles)[styles] | (colours[:, 3] < _SAFE_CONTRAST)
        is_candidate |= (modes != raw.FPDF_TEXTRENDERMODE_FILL) & (modes != raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
        is_candidate &= ~is_invisible
        # A form XObject is shown or hidden as a whole, so one glyph of each is sampled.
        in_form = self._may_hide_forms & (container_indices > 0) & ~is_invisible & ~is_hidden
        is_sample = np.zeros(len(glyphs), bool)
        is_sample[np.flatnonzero(in_form)[np.unique(container_indices[in_form], return_index=True)[1]]] = True
        is_candidate = (is_candidate | is_sample) & ~is_hidden

        # Whether a CJK font that is not embedded renders at all depends on the fonts installed on this machine.
        needs_system_font = _needs_system_font(glyphs)
        is_blank = is_candidate & needs_system_font & overlaps.may_blend_in
        is_blank[is_blank] = self._matches_background(glyphs.boxes[is_blank], colours[is_blank])
        is_hidden |= is_candidate & needs_system_font & (overlaps.is_covered_opaquely | is_clipped | is_blank)

        is_hidden |= self._find_unpainted(text_page, glyphs, is_candidate & ~needs_system_font)
        in_hidden_form = np.isin(container_indices, container_indices[is_sample & is_hidden])
        is_hidden |= self._find_unpainted(
            text_page, glyphs, in_form & in_hidden_form & ~is_candidate & ~needs_system_font
        )

        # An OCR layer is invisible or lies under the scan. It transcribes what a viewer shows, unless that is blank.
        is_transcript = (is_invisible & ~is_hidden) | (is_hidden & overlaps.is_under_scan)
        is_hidden[is_transcript] = False
        is_doubtful = is_transcript & ~(is_invisible & overlaps.is_on_image & ~overlaps.is_covered)
        return is_hidden | self._find_blank_words(glyphs, is_doubtful)

    def _find_overlaps(self, centres: Points, paint_order: Integers, colours: Integers) -> _Overlaps:
        graphics = self._graphics
        is_area = graphics.is_filled | (graphics.stroke_widths >= MAX_RULE_THICKNESS)
        areas = np.flatnonzero(is_area & (get_sizes(graphics.boxes).min(axis=1) >= MAX_RULE_THICKNESS))
        page_fractions = get_areas(graphics.boxes) / get_areas(self._frame)
        is_scan = graphics.is_image & (page_fractions >= _MIN_SCAN_AREA)
        if page_fractions[graphics.is_image].sum() >= _MIN_SCAN_AREA:  # some scanners store a page as strips
            is_scan |= graphics.is_image & (get_sizes(graphics.boxes)[:, 0] > 0.9 * get_sizes(self._frame)[0, 0])
        is_covered = is_inside_any(centres, self._annotation_boxes)
        is_under_scan, is_on_image = np.zeros((2, len(centres)), bool)
        backgrounds, covers = np.full((2, len(centres)), -1)
        for glyph_indices, area_indices in find_containing_boxes(centres, graphics.boxes[areas]):
            graphic_indices = areas[area_indices]
            is_later = graphics.indices[graphic_indices] > paint_order[glyph_indices]
            is_covered[glyph_indices[is_later & ~is_scan[graphic_indices]]] = True
            is_under_scan[glyph_indices[is_later & is_scan[graphic_indices]]] = True
            is_on_image[glyph_indices[graphics.is_image[graphic_indices]]] = True
            np.maximum.at(backgrounds, glyph_indices[~is_later], graphic_indices[~is_later])
            np.maximum.at(covers, glyph_indices[is_later], graphic_indices[is_later])

        is_rectangle = graphics.is_filled & (graphics.segment_counts > 0)
        is_rectangle &= graphics.segment_counts <= MAX_RECTANGLE_SEGMENTS
        # Index -1 selects the appended element, which stands for the white page.
        background_colours = np.vstack([graphics.colours, [255] * 4])[backgrounds]
        is_plain = np.append(is_rectangle, True)[backgrounds] & (background_colours[:, 3] == 255)
        is_on_patch = np.append(graphics.is_image & (page_fractions < _MAX_PATCH_AREA), False)[backgrounds]
        is_on_picture = np.append(graphics.segment_counts == 0, False)[backgrounds]
        may_blend_in = is_on_patch | (~is_on_picture & _is_similar(colours, background_colours, _SAFE_CONTRAST))
        may_blend_in |= ~is_plain & _is_similar(colours, np.full(4, 255), _SAFE_CONTRAST)

        is_opaque = np.zeros(len(graphics.indices) + 1, bool)
        used = np.unique(covers[covers >= 0])
        is_opaque[used] = graphics.segment_counts[used] <= MAX_RECTANGLE_SEGMENTS
        is_opaque[used] &= call_each("FPDFPageObj_HasTransparency", self._objects.handles[graphics.indices[used]]) == 0
        return _Overlaps(is_covered, is_covered & is_opaque[covers], is_under_scan, is_on_image, may_blend_in)

    def _find_clipped(self, glyphs: Glyphs, centres: Points, container_indices: Integers) -> Mask:
        """The glyphs outside the bounds of a clip path of their text object or of a form that contains it."""
        containers = self._objects.containers
        form_clips = _read_clips(self._form_handles)
        bounds = [self._frame[0]]
        cache: dict[int, Boxes] = {}
        for container, clip in zip(containers[1:], form_clips, strict=True):
            bounds.append(self._intersect_clip(bounds[container.parent], clip, container.parent, cache))
        starts_style = find_run_starts(glyphs.style_handles)
        style_containers = container_indices[starts_style]
        style_bounds = create_boxes(bounds)[style_containers]
        clips = _read_clips(glyphs.style_handles[starts_style])
        for index in np.flatnonzero(clips[:, 1] > 0):
            style_bounds[index] = self._intersect_clip(
                style_bounds[index], clips[index], style_containers[index], cache
            )
        return ~is_inside(centres, style_bounds[starts_style.cumsum() - 1])

    def _intersect_clip(self, bounds: Boxes, clip: Integers, container_index: int, cache: dict[int, Boxes]) -> Boxes:
        """`bounds` within a row of `_read_clips`. Objects share clip paths, so `cache` holds each path's bounds."""
        handle, path_count, key = clip.tolist()
        if path_count <= 0:
            return bounds
        if key not in cache:
            paths = []
            for index, count in enumerate(call_each("FPDFClipPath_CountPathSegments", handle, range(path_count))):
                segments = call_each("FPDFClipPath_GetPathSegment", handle, index, range(count))
                points = transform_points(
                    read_segment_points(segments), self._objects.containers[container_index].matrix
                )
                paths.append([*points.min(0, initial=np.inf), *points.max(0, initial=-np.inf)])
            boxes = create_boxes(paths)
            cache[key] = np.concatenate([boxes[:, :2].max(0), boxes[:, 2:].min(0)])
        return np.concatenate([np.maximum(bounds[:2], cache[key][:2]), np.minimum(bounds[2:], cache[key][2:])])

    def _find_unpainted(self, text_page: pdfium.PdfTextPage, glyphs: Glyphs, is_candidate: Mask) -> Mask:
        """The candidates that change too few pixels of the rendered page."""
        is_unpainted = np.zeros(len(glyphs), bool)
        if not is_candidate.any():
            return is_unpainted
        candidates = glyphs.select(is_candidate)
        address = get_address(text_page.raw)
        edges = read_outputs("FPDFText_GetCharBox", address, candidates.indices, width=4, dtype=np.float64)
        boxes = create_boxes(edges[:, [0, 2, 1, 3]])
        boxes += [-0.3, 0, 0.3, 0]  # a thin stem can round to the neighbouring pixel
        renderer = RegionRenderer(self._page, self._objects, merge_boxes(boxes))
        background = renderer.render()
        slices = renderer.get_slices(boxes)
        inset = np.tile(get_sizes(boxes), 2) * [0.3, 0.3, -0.3, -0.3]
        layers = _assign_layers(candidates.handles, renderer.get_slices(boxes + inset), background.shape[:2])
        fractions = np.zeros(len(candidates), np.float32)
        for layer in np.unique(layers):
            pixels = renderer.render(np.unique(candidates.handles[layers == layer]))
            difference = np.maximum(pixels, background) - np.minimum(pixels, background)
            changed = (difference >= _MIN_CONTRAST).reshape(len(pixels), -1)
            for index in np.flatnonzero(layers == layer).tolist():
                rows, columns = slices[index]
                changed_rows = changed[rows, 3 * columns.start : 3 * columns.stop].any(axis=1)
                fractions[index] = _measure_painted_height(changed_rows, chr(candidates.codes[index]))
        is_unpainted[is_candidate] = _decide_small_glyphs(candidates, boxes, fractions < _MIN_VISIBLE_ROWS, fractions)
        return is_unpainted

    def _matches_background(self, boxes: Boxes, colours: Integers) -> Mask:
        if not len(boxes):
            return np.zeros(0, bool)
        renderer = RegionRenderer(self._page, self._objects, merge_boxes(boxes))
        pixels = renderer.render()
        samples = [pixels[index][0, 0] for index in renderer.get_slices(np.tile(get_centres(boxes), 2))]
        return _is_similar(colours, np.array(samples, np.int64), _MIN_CONTRAST)

    def _find_blank_words(self, glyphs: Glyphs, is_candidate: Mask) -> Mask:
        """The candidates in words at whose position the page's graphics show nothing like text."""
        is_blank = np.zeros(len(glyphs), bool)
        if not is_candidate.any():
            return is_blank
        candidates = glyphs.select(is_candidate)
        starts_word = find_run_starts(candidates.word_ids)
        starts = np.flatnonzero(starts_word)
        boxes = np.hstack(
            [np.minimum.reduceat(candidates.boxes[:, :2], starts), np.maximum.reduceat(candidates.boxes[:, 2:], starts)]
        )
        renderer = RegionRenderer(self._page, self._objects, merge_boxes(boxes))
        pixels = renderer.render()
        is_blank_word = np.array([not _has_marks(pixels[index]) for index in renderer.get_slices(boxes)])
        is_blank[is_candidate] = is_blank_word[starts_word.cumsum() - 1]
        return is_blank


def _is_illegible(glyphs: Glyphs) -> Mask:
    """The glyphs that are too small to read. Where most are, the page has its own unit, and none is."""
    sizes = get_sizes(glyphs.boxes).max(axis=1)
    is_tiny = (sizes > 0) & (sizes < _MIN_GLYPH_SIZE)
    return is_tiny if 2 * is_tiny.sum() < len(is_tiny) else np.zeros(len(is_tiny), bool)


def _is_similar(colours: Integers, others: Integers, contrast: int) -> Mask:
    red, green, blue = (np.abs(colours[:, :3] - others[..., :3]) < contrast).T
    return red & green & blue


def _is_optional(handles: Integers) -> Mask:
    """Whether each object is in marked content of an optional content group."""
    is_optional = np.zeros(len(handles), bool)
    counts = call_each("FPDFPageObj_CountMarks", handles)
    size = ctypes.c_ulong()
    for depth in range(counts.max(initial=0)):
        marks = call_each("FPDFPageObj_GetMark", handles[counts > depth], depth)
        marks, inverse = np.unique(marks, return_inverse=True)
        names = np.zeros(len(marks), "<U2").astype("S8")  # a longer name does not fit, and leaves its buffer empty
        buffers = range(names.ctypes.data, names.ctypes.data + names.nbytes, names.itemsize)
        call_each("FPDFPageObjMark_GetName", marks, buffers, names.itemsize, ctypes.addressof(size))
        is_optional[counts > depth] |= (names == "OC".encode("utf-16-le").rstrip(b"\0"))[inverse]
    return is_optional


def _read_clips(handles: Integers) -> Integers:
    """For each object: its clip's handle, the clip's path count, and a key that is equal for shared clips."""
    clips = call_each("FPDFPageObj_GetClipPath", handles)
    counts = call_each("FPDFClipPath_CountPaths", clips)
    keys = np.zeros(len(handles), np.int64)
    keys[counts > 0] = call_each("FPDFClipPath_GetPathSegment", clips[counts > 0], counts[counts > 0] - 1, 0)
    return np.column_stack([clips, counts, keys])


def _needs_system_font(glyphs: Glyphs) -> Mask:
    fonts = np.unique(glyphs.fonts[glyphs.codes >= _FIRST_CJK_CODE])
    return np.isin(glyphs.fonts, fonts[call_each("FPDFFont_GetIsEmbedded", fonts) == 0])


def _assign_layers(handles: Integers, slices: list[tuple[slice, slice]], shape: tuple[int, ...]) -> Integers:
    """A layer for each glyph. Overlapping text objects get different layers, which are rendered separately."""
    depths = np.zeros(shape, np.uint8)
    layers = np.zeros(len(handles), np.int64)
    starts = np.flatnonzero(find_run_starts(handles)).tolist()
    for start, end in zip(starts, [*starts[1:], len(handles)], strict=True):
        layer = min(max(int(depths[index].max()) for index in slices[start:end]) + 1, _MAX_LAYERS)
        layers[start:end] = layer
        for index in slices[start:end]:
            depths[index] = layer
    return layers


def _measure_painted_height(changed_rows: Mask, character: str) -> float:
    """The fraction of a glyph's height that is painted. Glyphs such as "=" and "二" have blank rows of their own."""
    rows = np.flatnonzero(changed_rows)
    if not len(rows) or (character.isascii() and character not in "=:;"):
        return len(rows) / len(changed_rows)
    return float(rows[-1] - rows[0] + 1) / len(changed_rows)


def _decide_small_glyphs(glyphs: Glyphs, ink_boxes: Boxes, is_hidden: Mask, fractions: Points) -> Mask:
    """Punctuation has too few pixels to measure, so it is hidden with the larger glyphs on both sides in its word."""
    is_small = get_sizes(ink_boxes).max(axis=1) < 0.4 * get_sizes(glyphs.boxes).max(axis=1)
    is_small |= get_sizes(ink_boxes).min(axis=1) < 1
    has_previous = ~find_run_starts(glyphs.word_ids)
    has_next = np.roll(has_previous, -1)
    is_reliable = ~is_small
    hidden_count = np.add(has_previous & np.roll(is_hidden, 1), has_next & np.roll(is_hidden, -1), dtype=int)
    shown = is_reliable & ~is_hidden
    shown_count = np.add(has_previous & np.roll(shown, 1), has_next & np.roll(shown, -1), dtype=int)
    is_small_hidden = (shown_count == 0) & ((hidden_count > 0) | (fractions == 0))
    # A signature or a seal obscures single letters of a word that is still legible.
    is_obscured_letter = (shown_count == 2) & (fractions > 0) & ~glyphs.is_digit
    return np.where(is_small, is_small_hidden, is_hidden & ~is_obscured_letter)


def _has_marks(pixels: Pixels) -> bool:
    """Whether the middle of a word's box varies horizontally, which a blank area, a black box and a rule do not."""
    height, width, _ = pixels.shape
    middle = pixels[height // 4 : height - height // 4, width // 8 : width - width // 8, 1]
    return bool(
        np.ptp(middle, axis=1).max() >= _SAFE_CONTRAST or (width < 2 * height and np.ptp(middle) >= _SAFE_CONTRAST)
    )
