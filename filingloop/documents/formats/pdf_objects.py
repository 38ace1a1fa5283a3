"""The objects that a PDF page paints, including those in form XObjects, in paint order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from filingloop.documents.formats.pdf_calls import Integers, Mask, call_each, get_address, read_outputs, read_structs
from filingloop.documents.formats.pdf_geometry import (
    Boxes,
    Matrix,
    Points,
    create_boxes,
    create_matrix,
    get_sizes,
    transform_boxes,
    transform_points,
)

MAX_RULE_THICKNESS = 3.0  # points
MAX_RECTANGLE_SEGMENTS = 5
_MAX_RULE_BRIGHTNESS = 220  # of 255
_MAX_GRID_SEGMENTS = 2_000


class Container(NamedTuple):
    """The page, or a form XObject on it."""

    handle: int
    parent: int  # an index into `PageObjects.containers`
    matrix: Matrix  # from its children's coordinates to the page's


@dataclass
class PageObjects:
    """Parallel arrays. An object's index is its position in the paint order."""

    handles: Integers
    types: Integers
    container_indices: Integers
    containers: list[Container]  # the first is the page

    def find_indices(self, handles: Integers) -> Integers:
        order = np.argsort(self.handles)
        return order[np.searchsorted(self.handles[order], handles)]

    def read_bounds(self, indices: Integers) -> Boxes:
        boxes = read_outputs("FPDFPageObj_GetBounds", self.handles[indices], width=4, dtype=np.float32)
        container_indices = self.container_indices[indices]
        for index in np.unique(container_indices[container_indices > 0]):
            selected = container_indices == index
            boxes[selected] = transform_boxes(boxes[selected], self.containers[index].matrix)
        return boxes


@dataclass
class Graphics:
    """The page's paths, images and shadings, as parallel arrays."""

    indices: Integers  # into `PageObjects`
    boxes: Boxes
    is_image: Mask
    is_filled: Mask  # true for images and shadings too
    is_stroked: Mask
    stroke_widths: Points
    colours: Integers  # rows of red, green, blue and alpha: of the fill, or else of the stroke
    segment_counts: Integers  # 0 for images and shadings


def list_objects(page: pdfium.PdfPage) -> PageObjects:
    containers = [Container(get_address(page.raw), 0, np.eye(3, dtype=np.float32))]
    handles = call_each("FPDFPage_GetObject", containers[0].handle, range(raw.FPDFPage_CountObjects(page.raw)))
    columns = zip(*_flatten_forms(handles, 0, containers), strict=True)
    handles, types, container_indices = map(np.concatenate, columns)
    return PageObjects(handles, types, container_indices, containers)


def _flatten_forms(handles: Integers, parent: int, containers: list[Container]) -> Iterator[tuple[Integers, ...]]:
    """Runs of handles, types and container indices. Appends each form to `containers`."""
    types = call_each("FPDFPageObj_GetType", handles)
    parents = np.full(len(handles), parent)
    start = 0
    for index in np.flatnonzero(types == raw.FPDF_PAGEOBJ_FORM).tolist():
        yield handles[start:index], types[start:index], parents[start:index]
        form = handles[index : index + 1]
        matrix = create_matrix(read_structs("FPDFPageObj_GetMatrix", form, width=6)) @ containers[parent].matrix
        containers.append(Container(int(form[0]), parent, matrix))
        child_count = call_each("FPDFFormObj_CountObjects", form)[0]
        children = call_each("FPDFFormObj_GetObject", int(form[0]), range(child_count))
        yield from _flatten_forms(children, len(containers) - 1, containers)
        start = index + 1
    yield handles[start:], types[start:], parents[start:]


def read_graphics(objects: PageObjects) -> Graphics:
    indices = np.flatnonzero(objects.types != raw.FPDF_PAGEOBJ_TEXT)
    handles, types = objects.handles[indices], objects.types[indices]
    fill_modes, stroke_modes = read_outputs("FPDFPath_GetDrawMode", handles, width=2, dtype=np.int32).T
    is_filled, is_stroked = (fill_modes != 0) | (types != raw.FPDF_PAGEOBJ_PATH), stroke_modes != 0
    colours = np.zeros((len(indices), 4), np.int64)
    colours[is_filled] = read_outputs("FPDFPageObj_GetFillColor", handles[is_filled], width=4, dtype=np.uint32)
    colours[~is_filled] = read_outputs("FPDFPageObj_GetStrokeColor", handles[~is_filled], width=4, dtype=np.uint32)
    widths = np.zeros(len(indices), np.float32)
    widths[is_stroked] = read_structs("FPDFPageObj_GetStrokeWidth", handles[is_stroked], width=1)[:, 0]
    segment_counts = np.maximum(call_each("FPDFPath_CountSegments", handles), 0)
    is_image = types == raw.FPDF_PAGEOBJ_IMAGE
    return Graphics(
        indices, objects.read_bounds(indices), is_image, is_filled, is_stroked, widths, colours, segment_counts
    )


def read_segment_points(segments: Integers) -> Points:
    return read_outputs("FPDFPathSegment_GetPoint", segments, width=2, dtype=np.float32)


def find_rules(objects: PageObjects, graphics: Graphics) -> Boxes:
    """The page's horizontal and vertical lines."""
    is_path = graphics.segment_counts > 0
    is_thin = get_sizes(graphics.boxes).min(axis=1) < MAX_RULE_THICKNESS
    # A shaded row is painted cell by cell, and its narrow spacer cells have the shape of rules.
    is_tint = (graphics.colours[:, :3].mean(axis=1) > _MAX_RULE_BRIGHTNESS) & ~graphics.is_stroked
    is_outline = is_path & ~graphics.is_filled & graphics.is_stroked
    is_rectangle = graphics.segment_counts == MAX_RECTANGLE_SEGMENTS
    frames = graphics.boxes[is_outline & is_rectangle & ~is_thin]
    borders = [frames[:, side] for side in ([0, 1, 2, 1], [0, 3, 2, 3], [0, 1, 0, 3], [2, 1, 2, 3])]
    is_grid = (
        is_outline & ~is_rectangle & (graphics.segment_counts > 2) & (graphics.segment_counts <= _MAX_GRID_SEGMENTS)
    )
    grids = [_split_grid(objects, index) for index in graphics.indices[is_grid]]
    return np.concatenate([graphics.boxes[is_path & is_thin & ~is_tint & ~is_grid], *borders, *grids])


def _split_grid(objects: PageObjects, index: int) -> Boxes:
    """The lines of the path at `index`, if all of them are horizontal or vertical."""
    path = objects.handles[index : index + 1]
    segments = call_each("FPDFPath_GetPathSegment", int(path[0]), range(call_each("FPDFPath_CountSegments", path)[0]))
    types = call_each("FPDFPathSegment_GetType", segments)
    if (types == raw.FPDF_SEGMENT_BEZIERTO).any():
        return create_boxes([])
    matrix = create_matrix(read_structs("FPDFPageObj_GetMatrix", path, width=6))
    matrix = matrix @ objects.containers[objects.container_indices[index]].matrix
    points = transform_points(read_segment_points(segments), matrix)
    lines = np.hstack([np.minimum(points[:-1], points[1:]), np.maximum(points[:-1], points[1:])])
    lines = lines[types[1:] == raw.FPDF_SEGMENT_LINETO]
    return lines if (get_sizes(lines).min(axis=1) < 0.5).all() else create_boxes([])
