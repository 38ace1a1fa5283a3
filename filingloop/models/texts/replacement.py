"""TF-IDF word replacement (UDA): the words that say least are swapped for others that say as little."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from random import Random

from filingloop.documents.text import HAN_CHARACTER
from filingloop.models.texts.words import word_spans

RATE = 0.3
# Figures and negations turn a text's meaning round, however common they are.
_KEPT = re.compile(
    r"\d|^(?:no|not|never|none|nor|neither|without|cannot|nothing|hardly|unable)$|n['’]t$|[不未无無非没沒否勿难難]"
)


class Replacer:
    def __init__(self, corpus: Sequence[str], rate: float = RATE) -> None:
        texts = [[text[start:end].lower() for start, end in word_spans(text)] for text in corpus]
        spread = Counter(word for words in texts for word in set(words))
        self._rate, self._rarest = rate, math.log(max(len(texts), 1))
        self._idf = {word: math.log(len(texts) / count) for word, count in spread.items()}
        counts = Counter(word for words in texts for word in words)
        scores = {word: count * self._idf[word] for word, count in counts.items()}
        highest = max(scores.values(), default=0)
        self.weights = {word: highest - score + 1e-9 for word, score in scores.items() if not _KEPT.search(word)}
        # A word gives way to one of its own script.
        self._draws = {}
        for is_chinese in (False, True):
            words = [word for word in self.weights if bool(HAN_CHARACTER.match(word)) == is_chinese]
            self._draws[is_chinese] = words, list(accumulate(self.weights[word] for word in words))

    def chances(self, words: Sequence[str]) -> list[float]:
        """That each word of a text is replaced."""
        counts = Counter(words)
        tfidf = [counts[word] / len(words) * self._idf.get(word, self._rarest) for word in words]
        highest = max(tfidf, default=0)
        gaps = [highest - each for each in tfidf]
        mean = sum(gaps) / max(len(gaps), 1)
        return [
            min(self._rate * gap / mean, 1) if gap and not _KEPT.search(word) else 0.0
            for word, gap in zip(words, gaps, strict=True)
        ]

    def reword(self, text: str, random: Random) -> str:
        spans, parts, done = word_spans(text), [], 0
        for (start, end), chance in zip(spans, self.chances([text[a:b].lower() for a, b in spans]), strict=True):
            words, weights = self._draws[bool(HAN_CHARACTER.match(text, start))]
            if words and random.random() < chance:
                parts += [text[done:start], *random.choices(words, cum_weights=weights)]
                done = end
        return "".join([*parts, text[done:]])
