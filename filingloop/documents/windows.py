"""Overlapping windows of tokens that end on sentence boundaries."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from filingloop.schemas.document import Range


def cut_windows(token_ends: Sequence[int], sentences: Sequence[Range], size: int, overlap: int) -> list[range]:
    """Ranges of token positions, each of `size` at most, that together hold every token.

    `token_ends` has the offset at which each token ends. A window starts with the whole sentences that fit in the
    last `overlap` tokens of the one before. Only a sentence longer than a window is cut, with a plain overlap.
    """
    total = len(token_ends)
    overlap = min(overlap, size // 2)
    bounds = sorted({0, total, *(bisect_right(token_ends, sentence.start) for sentence in sentences)})
    windows: list[range] = []
    start = covered = 0
    while covered < total:
        sentence = bisect_right(bounds, covered)
        if bounds[sentence] - bounds[sentence - 1] <= size:
            # The first new sentence fits in a window, so the overlap gives way to it.
            start = max(start, bounds[bisect_left(bounds, bounds[sentence] - size)])
        end = bounds[bisect_right(bounds, start + size) - 1]
        if end > covered:
            following = bounds[bisect_left(bounds, max(end - overlap, start + 1))]
        else:
            end = start + size
            following = end - overlap
        windows.append(range(start, end))
        start, covered = following, end
    return windows
