"""Texts as unit vectors from a frozen encoder."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from filingloop.models.encoder import load_encoder
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.model import ModelVersion, Task

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE_ENCODER = "google-bert/bert-base-chinese"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_TOKENS = 128  # sentence encoders are trained on no more
_AT_A_TIME = 2_000


def embed(version: ModelVersion, texts: Sequence[str], threads: int, say: Callable[[str], None]) -> NDArray[np.float32]:
    tokenizer, encoder = Tokenizer.load(version, Task.EMBED), load_encoder(version, Task.EMBED, threads)
    longest, found = min(MOST_TOKENS, tokenizer.capacity), []
    for start in range(0, len(texts), _AT_A_TIME):
        part = texts[start : start + _AT_A_TIME]
        found += encoder.run([tokenizer.single(tokenizer.encode(text).ids[:longest]) for text in part])
        say(f"{len(found):,} of {len(texts):,} texts encoded")
    vectors = np.stack(found)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
