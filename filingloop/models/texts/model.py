"""A trained classifier, scorer or tagger, as it is served."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice

import msgspec
import numpy as np
from msgspec.structs import replace

from filingloop.documents.text import HAN_CHARACTER, is_chinese
from filingloop.models.catalog import DESCRIPTION, model_folder
from filingloop.models.encoder import Encoder, load_encoder
from filingloop.models.texts import readings, tagging
from filingloop.models.texts.head import Features, Matrix, load_head
from filingloop.models.texts.pooling import Encode, Pooler
from filingloop.models.texts.reasons import deciding_words
from filingloop.models.texts.words import tidy
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.prediction import Description, Reading

CHINESE, ENGLISH = "Chinese", "English"


def language_of(text: str) -> str:
    """Empty for a mixture, or for a text that is mostly figures."""
    if HAN_CHARACTER.search(text, 0, 5_000):
        return CHINESE * is_chinese(text)
    return ENGLISH * (2 * sum(map(str.isalpha, text[:200])) > len(text[:200]))


def read_description(version: ModelVersion) -> Description:
    path = version.path / DESCRIPTION
    try:
        return msgspec.json.decode(path.read_bytes(), type=Description)
    except (OSError, msgspec.DecodeError) as error:
        raise ModelUnavailable(f"{version.name} is not a classifier, scorer or tagger that filingloop made") from error


def served_encoder(version: ModelVersion, description: Description) -> tuple[ModelVersion, Task]:
    """Versions that left a public encoder as it was share one converted copy of it."""
    if (shared := description.encoder) and not shared.folder:
        return ModelVersion(shared.name, shared.revision, copy=str(model_folder(version))), Task.EMBED
    return version, Task.TAG if description.task is Task.TAG else Task.EMBED


class Tagger:
    def __init__(self, version: ModelVersion, threads: int) -> None:
        self._tokenizer = Tokenizer.load(version, Task.TAG)
        self._encoder: Encoder = load_encoder(version, Task.TAG, threads)

    def read(self, description: Description, texts: Sequence[str]) -> list[Reading]:
        parts = [tagging.tokenize(self._tokenizer, text) for text in texts]
        logits = iter(self._encoder.run([window.tokens for part in parts for window in part.windows]))
        return [
            readings.tagged(description, part, tagging.word_chances(part.windows, [*islice(logits, len(part.windows))]))
            if part.words
            else Reading(confidence=1)
            for part in parts
        ]


class TextModel:
    def __init__(self, version: ModelVersion, threads: int = 1, keep: Callable[[Pooler], Encode] | None = None) -> None:
        """`keep` stores the vectors of an encoder that later versions will use too."""
        self.description = read_description(version)
        self._version, self._threads = version, threads
        if self.description.task is not Task.TAG:
            self._pooler = Pooler(served_encoder(version, self.description)[0], threads)
            self._encode = keep(self._pooler) if keep and self.description.encoder else self._pooler.encode
            self._space, self._linear = load_head(model_folder(version))

    def read(self, texts: Sequence[str], *, explain: bool = False) -> list[Reading]:
        distinct = dict.fromkeys(texts)
        refusals = {text: Reading(note=why) for text in distinct if (why := self._why_not(text))}
        sound = [text for text in distinct if text not in refusals]
        found = refusals | dict(zip(sound, self._read(sound, explain) if sound else [], strict=True))
        return [found[text] for text in texts]

    def _why_not(self, text: str) -> str:
        if not tidy(text):
            return "the text is empty"
        language, taught = language_of(text), self.description.languages
        return f"the model had no labels in {language}" if language and taught and language not in taught else ""

    def _read(self, texts: Sequence[str], explain: bool) -> list[Reading]:
        if self.description.task is Task.TAG:
            return self._tagger.read(self.description, texts)
        texts = list(map(tidy, texts))
        features = self._space.features(texts, self._encode(texts))
        if self.description.task is Task.SCORE:
            disagreements = np.subtract(*features.parts(self._linear.weights))
            return readings.scored(self.description, self._linear(features)[:, 0], disagreements[:, 0])
        found = readings.classified(self.description, self._linear(features))
        if not explain:
            return found
        chosen = [[self.description.classes.index(name) for name in each.classes] for each in found]
        words = deciding_words(texts, chosen, self._margins)
        return [replace(each, words=own) for each, own in zip(found, words, strict=True)]

    def _margins(self, texts: Sequence[str]) -> Matrix:
        """Each class's log-odds."""
        features: Features = self._space.features(texts, self._pooler.encode(texts))
        logits = self._linear(features)
        if self.description.is_multi_label:
            return logits
        chances = readings.class_chances(logits.astype(float), False).clip(1e-12, 1 - 1e-12)
        return np.log(chances / (1 - chances)).astype(np.float32)

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self._version, self._threads)
