"""The cross-encoder, which scores how well a passage answers a question."""

from collections.abc import Iterator, Sequence

import numpy as np

from filingloop.models.encoder import Encoder, Tokens
from filingloop.models.tokenizer import Tokenizer


def ranking_sequences(tokenizer: Tokenizer, pairs: Sequence[tuple[str, str]]) -> Iterator[Tokens]:
    ids = (each.ids for each in tokenizer.encode_each([text for pair in pairs for text in pair], offsets=False))
    return (
        tokenizer.pair(question, passage[: tokenizer.capacity - len(question)])
        for question, passage in zip(ids, ids, strict=True)
    )


class Ranker:
    def __init__(self, tokenizer: Tokenizer, encoder: Encoder) -> None:
        self.tokenizer, self._encoder = tokenizer, encoder

    def score(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The log-odds that each passage is relevant to its question."""
        results = map(np.ndarray.tolist, self._encoder.run(ranking_sequences(self.tokenizer, pairs)))
        return [logits[-1] - logits[0] if len(logits) > 1 else logits[0] for logits in results]
