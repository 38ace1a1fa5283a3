"""Arrays of boxes in a PDF page's coordinates: rows of left, bottom, right and top, with y growing upwards."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from filingloop.documents.formats.pdf_calls import Integers, Mask

Boxes = NDArray[np.float32]
Points = NDArray[np.float32]  # rows of x and y
Matrix = NDArray[np.float32]  # 3 by 3, applied to row vectors as in the PDF specification
_BOXES_PER_BATCH = 512  # bounds the memory of `find_containing_boxes`


def create_boxes(rows: object) -> Boxes:
    return np.array(rows, np.float32).reshape(-1, 4)


def create_matrix(coefficients: NDArray[np.float32]) -> Matrix:
    return np.column_stack([coefficients.reshape(3, 2), np.array([0, 0, 1], np.float32)])


def transform_points(points: Points, matrix: Matrix) -> Points:
    return points @ matrix[:2, :2] + matrix[2, :2]


def transform_boxes(boxes: Boxes, matrix: Matrix) -> Boxes:
    corners = np.stack([transform_points(boxes[:, [x, y]], matrix) for x in (0, 2) for y in (1, 3)])
    return np.hstack([corners.min(0), corners.max(0)])


def rotate_upright(boxes: Boxes, turns: int) -> Boxes:
    """Rows of left, top, right and bottom, with y growing downwards, for text rotated clockwise by `turns` quarters."""
    left, bottom, right, top = boxes.T
    top, bottom = -top, -bottom
    for _ in range(turns):
        left, top, right, bottom = top, -right, bottom, -left
    return np.stack([left, top, right, bottom], axis=1)


def get_centres(boxes: Boxes) -> Points:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def get_sizes(boxes: Boxes) -> Points:
    return boxes[:, 2:] - boxes[:, :2]


def get_areas(boxes: Boxes) -> NDArray[np.float32]:
    return get_sizes(boxes).prod(axis=1)


def merge_boxes(boxes: Boxes) -> Boxes:
    """The bounding box of all `boxes`, as one row without a first axis."""
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def is_inside(points: Points, boxes: Boxes) -> Mask:
    """Whether each point is in its corresponding box, or in the only box."""
    x, y = points.T
    return (boxes[..., 0] <= x) & (x <= boxes[..., 2]) & (boxes[..., 1] <= y) & (y <= boxes[..., 3])


def find_containing_boxes(points: Points, boxes: Boxes) -> Iterator[tuple[Integers, Integers]]:
    """Batches of point indices and box indices, one pair for each point in each box, in the order of the boxes."""
    if not len(boxes):
        return
    order = np.argsort(points[:, 1])
    sorted_y = points[order, 1]
    for offset in range(0, len(boxes), _BOXES_PER_BATCH):
        batch = boxes[offset : offset + _BOXES_PER_BATCH]
        starts = np.searchsorted(sorted_y, batch[:, 1])
        counts = np.maximum(np.searchsorted(sorted_y, batch[:, 3], "right") - starts, 0)
        box_indices = np.repeat(np.arange(len(batch)), counts)
        point_indices = order[np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)]
        x = points[point_indices, 0]
        inside = (batch[box_indices, 0] <= x) & (x <= batch[box_indices, 2])
        yield point_indices[inside], box_indices[inside] + offset


def is_inside_any(points: Points, boxes: Boxes) -> Mask:
    inside = np.zeros(len(points), bool)
    for point_indices, _ in find_containing_boxes(points, boxes):
        inside[point_indices] = True
    return inside
