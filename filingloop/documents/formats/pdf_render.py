"""Renders part of a PDF page with only selected text objects."""

import math

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from filingloop.documents.formats.pdf_calls import Integers, call_each
from filingloop.documents.formats.pdf_geometry import Boxes, create_boxes, get_sizes
from filingloop.documents.formats.pdf_objects import PageObjects

Pixels = NDArray[np.uint8]  # rows, columns, and red, green and blue
_PIXELS_PER_POINT = 1.5
_MAX_PAGE_SIDE = 3_000  # pixels


class RegionRenderer:
    """For the part of `page` in the box `region`. The page's rotation must be 0."""

    def __init__(self, page: pdfium.PdfPage, objects: PageObjects, region: Boxes) -> None:
        self._page = page
        self._text_handles = objects.handles[objects.types == raw.FPDF_PAGEOBJ_TEXT]
        frame = create_boxes(page.get_bbox())
        size = get_sizes(frame)[0]
        self.scale = min(_PIXELS_PER_POINT, _MAX_PAGE_SIDE / float(size.max()))
        self._page_size = [math.ceil(side * self.scale) for side in size]
        self._origin = frame[0, [0, 3, 0, 3]]
        self._factors = np.tile(self._page_size / size * [1, -1], 2)
        self._window = np.array([0, 0, *self._page_size])
        self._window = self._convert_boxes(region[None])[0]

    def _convert_boxes(self, boxes: Boxes) -> Integers:
        """Rows of left, top, right and bottom pixel, at least one pixel large, relative to the window and within it."""
        edges = ((boxes[:, [0, 3, 2, 1]] - self._origin) * self._factors).round() - self._window[[0, 1, 0, 1]]
        size = self._window[2:] - self._window[:2]
        starts = edges[:, :2].clip(0, size - 1)
        return np.hstack([starts, edges[:, 2:].clip(starts + 1, size)]).astype(np.int64)

    def get_slices(self, boxes: Boxes) -> list[tuple[slice, slice]]:
        """For each box, the index of its pixels in a result of `render`."""
        return [
            (slice(top, bottom), slice(left, right)) for left, top, right, bottom in self._convert_boxes(boxes).tolist()
        ]

    def render(self, text_handles: Integers | None = None) -> Pixels:
        """The graphics and annotations, and of the text objects only `text_handles`."""
        left, top, right, bottom = self._window.tolist()
        pixels = np.full((bottom - top, right - left, 3), 255, np.uint8)
        bitmap = raw.FPDFBitmap_CreateEx(
            right - left, bottom - top, raw.FPDFBitmap_BGR, pixels.ctypes.data, pixels.strides[0]
        )
        call_each("FPDFPageObj_SetIsActive", self._text_handles, False)
        if text_handles is not None:
            call_each("FPDFPageObj_SetIsActive", text_handles, True)
        flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER
        raw.FPDF_RenderPageBitmap(bitmap, self._page.raw, -left, -top, *self._page_size, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)
        call_each("FPDFPageObj_SetIsActive", self._text_handles, True)
        return pixels
