"""Turns a question and the items of its excerpt into vectors, which the decoders choose among."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.models.table.forms import SCALES
from filingloop.models.table.layers import Array, Layers

WIDTH = 96
WORD_BUCKETS = 8192
_WORD_WIDTH = 24
_LINK_WIDTH = 24


class Input(NamedTuple):
    """One question and its excerpt; or several, padded and stacked."""

    words: NDArray[np.int64]  # by word: its bucket, from 1
    word_clues: NDArray[np.float16]
    clues: NDArray[np.float16]  # by item
    links: NDArray[np.bool_]  # by item, by part of it (label, heading and so on) and by word: whether it names it
    keys: NDArray[np.int16]  # by item: its row, column, year and so on, which relate it to another; 0 for none
    facets: NDArray[np.bool_]  # by item: those that it has
    is_number: NDArray[np.bool_]
    in_table: NDArray[np.bool_]
    scales: NDArray[np.bool_]  # by item: those that it may be in


def stacked(inputs: Sequence[Input]) -> Input:
    def padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
        whole = np.zeros((len(arrays), *np.max([each.shape for each in arrays], axis=0)), arrays[0].dtype)
        for number, each in enumerate(arrays):
            whole[number][tuple(slice(size) for size in each.shape)] = each
        return whole

    return Input(*map(padded, zip(*inputs, strict=True)))


class Encoded(NamedTuple):
    given: Input
    question: Array
    items: Array
    summary: Array  # of the question, the tables and the paragraphs

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.given.facets[..., 0]


def encode(layers: Layers, given: Input) -> Encoded:
    xp, is_word, present = layers.xp, given.words > 0, given.facets[..., 0]
    # Buckets start at zero, so a word that training never met says nothing.
    embedded = layers.weight("words", WORD_BUCKETS, _WORD_WIDTH)[layers.array(given.words)]
    words = layers.join([layers.dropout(embedded), layers.floats(given.word_clues)])
    for number, reach in enumerate((1, 2)):
        words = words * layers.floats(is_word)[..., None]
        around = [xp.roll(words, shift, 1) for shift in range(-reach, reach + 1)]  # every question ends in padding
        words = layers.dense(f"phrase {number}", WIDTH, *around) + (words if number else 0)
    question = layers.dense("question", WIDTH, layers.largest(words, is_word), words[:, 0])

    # An item learns its part in the question from the words around those that name it: "from 2018", "over total".
    count, items, _, length = given.links.shape
    links = (given.links / np.maximum(given.links.sum(-1, keepdims=True), 1)).reshape(count, -1, length)
    named = (layers.floats(links) @ layers.linear("link", _LINK_WIDTH, words)).reshape(count, items, -1)
    own = layers.linear("item", WIDTH, layers.floats(given.clues), named)
    vectors = layers.dropout((own + layers.linear("item's question", WIDTH, question)[:, None]).clip(min=0))
    rivals = layers.linear("rivals", WIDTH, layers.largest(vectors, present))[:, None]
    vectors = vectors + layers.dropout((layers.linear("item again", WIDTH, vectors) + rivals).clip(min=0))
    pooled = (layers.largest(vectors, present & (given.in_table == side)) for side in (True, False))
    return Encoded(given, question, vectors, layers.dense("summary", WIDTH, question, *pooled))


def relations(given: Input, cases: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    """How each item of a case stands to another one, by each key: the same, later, next or just before. -1 is none."""
    keys = given.keys[cases]
    other = (given.keys[cases, others] * (others >= 0)[:, None])[:, None]
    known, gap = (keys != 0) & (other != 0), keys - other
    return np.concatenate([known & test for test in (gap == 0, gap > 0, gap == 1, gap == -1)], axis=-1)


def item_scores(layers: Layers, encoded: Encoded, cases: Any, goals: Array, last: Any, first: Any) -> Array:
    """For each step of a decoder, how well each item meets its goal, after the operands `last` and `first`."""
    related = np.concatenate([relations(encoded.given, cases, np.asarray(each)) for each in (last, first)], axis=-1)
    related, items = layers.floats(related), layers.array(cases)
    hidden = layers.linear("choice", WIDTH, encoded.items)[items] + layers.linear("relation", WIDTH, related)
    hidden = (hidden + layers.linear("goal", WIDTH, goals)[:, None]).clip(min=0)
    wanted = layers.linear("wanted", WIDTH + related.shape[-1], goals)[..., None]
    matched = (encoded.items[items] @ wanted[:, :WIDTH]) / WIDTH**0.5 + related @ wanted[:, WIDTH:]
    return (layers.linear("score", 1, hidden) + matched)[..., 0]


def scale_chances(layers: Layers, encoded: Encoded) -> Array:
    """By item: the log of each scale's chance. Only one that the excerpt or the question names can be chosen."""
    logits = layers.linear("scale", len(SCALES), encoded.items, layers.floats(encoded.given.clues))
    return layers.among(logits, encoded.given.scales)
