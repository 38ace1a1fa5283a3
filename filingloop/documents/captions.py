"""Cover pages print each value over its caption: "Delaware" over "(State of incorporation)"."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

_MOST_LINES = 3  # that a caption wraps over


class Placed(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def left(self) -> float: ...
    @property
    def right(self) -> float: ...


def pair_captions[P: Placed](rows: Sequence[Sequence[P]]) -> tuple[list[list[P]], int] | None:
    """Each value of the first row with the pieces of its caption, and how many rows that takes; None if it has none."""
    values = rows[0]
    if len(values) < 2 or values[0].text.startswith(("(", "[")):
        return None
    columns = _group_values(values, rows[1] if len(rows) > 1 else ())
    value_counts = list(map(len, columns))
    for used, row in enumerate(rows[1 : 1 + _MOST_LINES], 2):
        for piece in row:
            overlaps = [
                max(_measure_overlap(value, piece) for value in column[: count or 1])
                for column, count in zip(columns, value_counts, strict=True)
            ]
            nearest = columns[overlaps.index(max(overlaps))]
            if max(overlaps) <= 0 and nearest[-1].text.endswith(")") and piece.text.startswith("("):
                columns.append([piece])  # its value spans rows, and was printed with an earlier one
                value_counts.append(0)
            else:
                nearest.append(piece)
        captions = [column[count:] for column, count in zip(columns, value_counts, strict=True) if column[count:]]
        if not all(caption[0].text.startswith(("(", "[")) for caption in captions):
            return None
        if all(caption[-1].text.endswith((")", "]")) for caption in captions):
            return columns, used
    return None


def _group_values[P: Placed](values: Sequence[P], captions: Sequence[P]) -> list[list[P]]:
    """A city and its state may be tagged in cells of their own: "Atlanta," and "Georgia" are one value."""
    groups = [[values[0]]]
    for previous, value in pairwise(values):
        shares_caption = any(
            caption.text.count("(") == 1 and caption.left <= previous.left and value.right <= caption.right
            for caption in captions
        )
        if previous.text.endswith(",") or value.text.startswith(",") or shares_caption:
            groups[-1].append(value)
        else:
            groups.append([value])
    return groups


def _measure_overlap(one: Placed, other: Placed) -> float:
    return min(one.right, other.right) - max(one.left, other.left)
