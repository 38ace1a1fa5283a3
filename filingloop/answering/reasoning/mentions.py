"""Where in a question each label, caption or heading is mentioned, and how fully."""

import math
import re
from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher
from typing import NamedTuple

from filingloop.answering.naming import without_asides
from filingloop.documents.dates import YEAR
from filingloop.documents.text import fold
from filingloop.retrieval.terms import by_glossary, label_terms, stem

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[%$/]")
_FOOTNOTE = re.compile(r"\((?:\d\d?|[a-z])\)|(?<=[a-z]{3})\d\b")
MOST_WORDS = 60


class Mention(NamedTuple):
    """The shares weigh each term by how few of the excerpt's texts have it."""

    of_text: float = 0  # the share of the text that the question has
    of_name: float = 0  # likewise, without its asides
    of_question: float = 0  # the share of the question's findable terms that the text has
    run: float = 0  # the share of its words that the question has in a row
    is_quoted: float = 0
    is_longest: float = 0  # no other text is quoted over the same words and more
    is_first: float = 0  # of the longest
    is_last: float = 0
    behind: float = 0  # how much worse it fits than the text that fits best
    is_best: float = 0
    length: float = 0
    lacks: float = 0  # terms that the question does not have


@by_glossary
def words_of(text: str) -> tuple[str, ...]:
    return tuple(map(stem, _WORD.findall(_FOOTNOTE.sub(" ", fold(text)))))


@by_glossary
def terms_of(text: str) -> frozenset[str]:
    """Years are matched apart."""
    terms = label_terms(_FOOTNOTE.sub(" ", text), loose=True)
    return frozenset(term for term in terms if not re.fullmatch(YEAR, term))


class Mentions:
    def __init__(self, question: str, texts: Collection[str]) -> None:
        self._words, self._asked = words_of(question)[:MOST_WORDS], terms_of(question)
        counts = Counter(term for text in texts for term in terms_of(text))
        self._weights = {term: math.log(1 + len(texts) / count) for term, count in counts.items()}
        runs = {text: self._run(text) for text in texts}
        longest = {
            text: run
            for text, run in runs.items()
            if len(run) > 0.5 * len(words_of(text))
            and not any(
                set(run) < set(other) and len(other) > 0.7 * len(words_of(name)) for name, other in runs.items()
            )
        }
        self.order = {
            text: 1 + sorted({run.start for run in longest.values()}).index(run.start) for text, run in longest.items()
        }
        self.words = {text: self._named(text, run) for text, run in runs.items()}
        shares = {text: self._shares(text) for text in texts}
        fits = {text: max(own, name) * of_question for text, (own, name, of_question) in shares.items()}
        best, last = max(fits.values(), default=0), max(self.order.values(), default=0)
        self.of = {
            text: Mention(
                *shares[text],
                run=len(run) / max(len(words_of(text)), 1),
                is_quoted=0 < len(run) == len(words_of(text)),
                is_longest=text in longest,
                is_first=self.order.get(text) == 1,
                is_last=self.order.get(text) == last,
                behind=best - fits[text],
                is_best=0 < fits[text] == best,
                length=min(len(run), 6) / 6,
                lacks=min(len(terms_of(text) - self._asked), 4) / 4,
            )
            for text, run in runs.items()
        }

    def _run(self, text: str) -> range:
        """The longest stretch of the question that the text has too."""
        if self._asked.isdisjoint(terms_of(text)):
            return range(0)
        start, _, size = SequenceMatcher(None, self._words, words_of(text), autojunk=False).find_longest_match()
        return range(start, start + size)

    def _named(self, text: str, run: range) -> list[int]:
        if len(run) > 0.7 * len(words_of(text)):
            return list(run)
        return [at for at, word in enumerate(self._words) if word in terms_of(text)]

    def _shares(self, text: str) -> tuple[float, float, float]:
        def share(terms: frozenset[str], among: frozenset[str]) -> float:
            weights = [(self._weights.get(term, 0), term in terms) for term in sorted(among)]
            return sum(weight for weight, is_there in weights if is_there) / (sum(each for each, _ in weights) or 1)

        own = terms_of(text)
        return share(self._asked, own), share(self._asked, terms_of(without_asides(text))), share(own, self._asked)
