"""Finds the glyphs of a PDF page that are struck through."""

import numpy as np
import pypdfium2 as pdfium

from filingloop.documents.formats.pdf_calls import Mask, get_address, read_outputs
from filingloop.documents.formats.pdf_geometry import (
    Boxes,
    find_containing_boxes,
    get_centres,
    get_sizes,
    is_inside_any,
    rotate_upright,
)
from filingloop.documents.formats.pdf_glyphs import Glyphs
from filingloop.documents.formats.pdf_objects import Graphics

_MAX_THICKNESS = 4.5  # points; the bounds of a stroke are twice as thick as the stroke
_MAX_BRIGHTNESS = 220  # of 255
# In heights of the font's box:
_MIN_ELEVATION, _MAX_ELEVATION = 0.12, 0.48  # above the baseline; an underline is below and an overline above
_MAX_OVERHANG = 1.5  # beyond the struck text; table rules and the grid lines of charts extend further
_MAX_CELL_WIDTH = 8  # a line this short may strike a figure across its whole cell
_SEARCH_DISTANCE = 8.0  # points between a line and the centres of the glyphs that it may strike


def find_strike_lines(graphics: Graphics, rules: Boxes) -> Boxes:
    """`rules`, and the lines that are too thick to be rules."""
    thickness = get_sizes(graphics.boxes).min(axis=1)
    is_line = graphics.is_stroked & (graphics.segment_counts == 2) & (thickness < _MAX_THICKNESS)
    return np.concatenate([rules, graphics.boxes[is_line & (graphics.colours[:, :3].mean(axis=1) < _MAX_BRIGHTNESS)]])


def find_struck(text_page: pdfium.PdfTextPage, glyphs: Glyphs, turns: int, lines: Boxes, marked: Boxes) -> Mask:
    """For `glyphs` rotated by `turns`. `lines` are drawn on the page, and `marked` are of StrikeOut annotations."""
    is_struck = is_inside_any(get_centres(glyphs.boxes), marked)
    if not len(lines):
        return is_struck
    lines = rotate_upright(lines, turns)
    width, height = get_sizes(lines).T
    lines = lines[(height < _MAX_THICKNESS) & (width > height)]
    boxes = rotate_upright(glyphs.boxes, turns)
    line_y, sizes = get_centres(lines)[:, 1], get_sizes(boxes)[:, 1]
    neighbourhoods = np.column_stack([lines[:, 0], line_y - _SEARCH_DISTANCE, lines[:, 2], line_y + _SEARCH_DISTANCE])
    centres = get_centres(boxes)
    for glyph_indices, line_indices in find_containing_boxes(centres, neighbourhoods):
        is_near = np.abs(centres[glyph_indices, 1] - line_y[line_indices]) < 0.3 * sizes[glyph_indices]
        glyph_indices, line_indices = glyph_indices[is_near], line_indices[is_near]
        if not len(glyph_indices):
            continue
        origins = read_outputs(
            "FPDFText_GetCharOrigin", get_address(text_page.raw), glyphs.indices[glyph_indices], width=2, dtype=float
        )
        baselines = rotate_upright(np.tile(origins, 2), turns)[:, 1]
        elevations = (baselines - line_y[line_indices]) / sizes[glyph_indices]
        crosses = (elevations > _MIN_ELEVATION) & (elevations < _MAX_ELEVATION)
        for line_index in np.unique(line_indices[crosses]):
            crossed = glyph_indices[crosses & (line_indices == line_index)]
            overhang = max(
                boxes[crossed, 0].min() - lines[line_index, 0], lines[line_index, 2] - boxes[crossed, 2].max()
            )
            size, length = sizes[crossed].max(), lines[line_index, 2] - lines[line_index, 0]
            if overhang < _MAX_OVERHANG * size or (length < _MAX_CELL_WIDTH * size and overhang < length / 2):
                is_struck[crossed] = True
    return is_struck
