"""Text to tokens, with offsets, and a question and a passage to one sequence."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import tokenizers

from filingloop.documents.text import simplified
from filingloop.models.catalog import model_folder
from filingloop.models.conversion import SHAPE, TOKENIZER, converted, save_tokenizer
from filingloop.models.encoder import Tokens
from filingloop.schemas.model import ModelVersion, Task

_AT_A_TIME = 256  # texts


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" or "</s>" in a filing is just text
        # Each family marks a pair in its own way; one example shows how.
        example = self._tokenizer.encode("a", "a")
        parts = example.sequence_ids
        first, second = parts.index(0), parts.index(1)
        self._opening = example.ids[:first]
        self._between = example.ids[first + parts.count(0) : second]
        self._closing = example.ids[second + parts.count(1) :]
        self._second_type = example.type_ids[second]
        self.opening_length = len(self._opening)
        marks = len(self._opening) + len(self._between) + len(self._closing)
        self.capacity: int = json.loads((folder / SHAPE).read_bytes())["positions"] - marks

    @classmethod
    def load(cls, version: ModelVersion, task: Task) -> Tokenizer:
        return cls(converted(version, task))

    @classmethod
    def of_any(cls, version: ModelVersion) -> Tokenizer:
        """Of a model that is to be trained, and so need not be converted. It loads transformers."""
        return cls.of_folder(model_folder(version))

    @classmethod
    def of_folder(cls, model: Path) -> Tokenizer:
        with TemporaryDirectory() as folder:
            save_tokenizer(model, Path(folder))
            return cls(Path(folder))

    def encode(self, text: str) -> tokenizers.Encoding:
        """Models are shown traditional Chinese as simplified, so that the two match."""
        return self._tokenizer.encode(simplified(text), add_special_tokens=False)

    def encode_each(self, texts: Sequence[str], *, offsets: bool = True) -> Iterator[tokenizers.Encoding]:
        """A text that recurs is encoded once. Another thread works ahead, while the caller uses what is ready."""
        encode = self._tokenizer.encode_batch if offsets else self._tokenizer.encode_batch_fast
        distinct = list(dict.fromkeys(texts))
        parts = (distinct[at : at + _AT_A_TIME] for at in range(0, len(distinct), _AT_A_TIME))
        with ThreadPoolExecutor(1) as ahead:
            made = ahead.map(lambda part: encode(list(map(simplified, part)), add_special_tokens=False), parts)
            encodings, known = chain.from_iterable(made), {}
            for text in texts:
                if text not in known:
                    known[text] = next(encodings)
                yield known[text]

    def pair(self, question: list[int], passage: list[int]) -> Tokens:
        first, second = self._opening + question + self._between, passage + self._closing
        return Tokens(first + second, [0] * len(first) + [self._second_type] * len(second))

    def single(self, text: list[int]) -> Tokens:
        ids = self._opening + text + self._closing
        return Tokens(ids, [0] * len(ids))

    def passage_start(self, question: list[int]) -> int:
        """The position of the passage's first token in a pair."""
        return len(self._opening) + len(question) + len(self._between)
