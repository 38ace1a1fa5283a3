"""What each objective hides or shuffles. Places are among a window's own tokens."""

from collections.abc import Sequence
from itertools import pairwise, permutations
from random import Random

MASKED_SHARE = 0.15
SPAN_SHARE = 0.2
LONGEST_SPAN = 16
MOST_PIECES = 3
ORDERS = [order for count in range(1, MOST_PIECES + 1) for order in permutations(range(count))]
_SPAN_ENDS = 0.18  # the chance at each token
_SPAN_CHANCES = [(1 - _SPAN_ENDS) ** length for length in range(LONGEST_SPAN)]


def masked_tokens(count: int, random: Random) -> list[int]:
    return sorted(random.sample(range(count), _share_of(count, MASKED_SHARE, random)))


def masked_entities(count: int, sentences: Sequence[Sequence[range]], random: Random) -> list[int]:
    """Whole entities: one of each sentence's and then others, while they fit in the share. The first always does."""
    shuffled = [random.sample(each, len(each)) for each in random.sample(sentences, len(sentences)) if each]
    masked: set[int] = set()
    for entity in [each[0] for each in shuffled] + [entity for each in shuffled for entity in each[1:]]:
        if not masked or len(masked) + len(entity) <= MASKED_SHARE * count:
            masked.update(entity)
    return sorted(masked)


def span_length(random: Random) -> int:
    return random.choices(range(1, LONGEST_SPAN + 1), _SPAN_CHANCES)[0]


def masked_spans(count: int, random: Random) -> list[range]:
    """Two tokens at least lie between any two, since a span is told from the two on each side of it."""
    lengths: list[int] = []
    left = _share_of(count, SPAN_SHARE, random)
    while left > 0:
        length = min(span_length(random), count // 2 or 1)
        if lengths and length > 2 * left:  # nearer to the share without it
            break
        lengths.append(length)
        left -= length
    free = count - sum(lengths) - 2 * (len(lengths) - 1)
    starts, taken, spans = sorted(random.randint(0, free) for _ in lengths), 0, []
    for start, length in zip(starts, lengths, strict=True):
        spans.append(range(start + taken, start + taken + length))
        taken += length + 2
    return spans


def corrupted(ids: Sequence[int], places: Sequence[int], mask: int, words: Sequence[int], random: Random) -> list[int]:
    """As in BERT: of the chosen tokens 80% become the mask, 10% another word, and 10% stay."""
    shown = list(ids)
    for place in places:
        draw = random.random()
        shown[place] = mask if draw < 0.8 else random.choice(words) if draw < 0.9 else ids[place]
    return shown


def reordered(count: int, breaks: Sequence[int], random: Random) -> tuple[list[range], int]:
    """Pieces in a new order, and its number in ORDERS. They are cut at `breaks` if there are enough."""
    pieces = random.randint(1, min(MOST_PIECES, count))
    cuts = sorted(random.sample(breaks if len(breaks) >= pieces - 1 else range(1, count), pieces - 1))
    parts, order = [range(*each) for each in pairwise([0, *cuts, count])], tuple(random.sample(range(pieces), pieces))
    return [parts[at] for at in order], ORDERS.index(order)


def _share_of(count: int, share: float, random: Random) -> int:
    """Rounded at random, so that it is right on average."""
    return max(int(count * share + random.random()), 1)
