"""The words that decided a class: those whose removal costs it most."""

from collections.abc import Callable, Sequence

import numpy as np

from filingloop.documents.sentences import split_sentences
from filingloop.models.texts.head import Matrix
from filingloop.models.texts.words import word_spans

Margins = Callable[[Sequence[str]], Matrix]  # each class's log-odds, for each text

_SHOWN, _TRIED = 5, 8  # words
_WHOLE = 400  # characters; of a longer text, the sentence that speaks most for the class is explained
_LEAST_SHARE = 0.2  # of the greatest cost


def deciding_words(texts: Sequence[str], classes: Sequence[Sequence[int]], margins: Margins) -> list[tuple[str, ...]]:
    """The most decisive first. Each removal costs a pass, so only the words that say most on their own are tried."""

    def rated(groups: Sequence[Sequence[str]]) -> list[Matrix]:
        distinct = list(dict.fromkeys(each for group in groups for each in group))
        found = dict(zip(distinct, margins(distinct) if distinct else [], strict=True))
        return [
            np.array([found[each][list(own)].sum() for each in group], np.float32)
            for group, own in zip(groups, classes, strict=True)
        ]

    sentences = [_sentences(text) if len(text) > _WHOLE else [] for text in texts]
    passages = [
        group[scores.argmax()] if group else text
        for text, group, scores in zip(texts, sentences, rated(sentences), strict=True)
    ]
    words = [list(dict.fromkeys(text[start:end] for start, end in word_spans(text))) for text in passages]
    tried = [[own[at] for at in np.argsort(-scores)[:_TRIED]] for own, scores in zip(words, rated(words), strict=True)]
    shorter = [[text, *(_without(text, word) for word in own)] for text, own in zip(passages, tried, strict=True)]
    found = []
    for own, scores in zip(tried, rated(shorter), strict=True):
        costs = scores[0] - scores[1:]
        least = _LEAST_SHARE * costs.max(initial=0)
        found.append(tuple(own[at] for at in np.argsort(-costs)[:_SHOWN] if costs[at] > least))
    return found


def _sentences(text: str) -> list[str]:
    spans = split_sentences(text)
    return [text[at : min(at + _WHOLE, each.end)] for each in spans for at in range(each.start, each.end, _WHOLE)]


def _without(text: str, word: str) -> str:
    for start, end in reversed(word_spans(text)):
        if text[start:end] == word:
            text = text[:start] + text[end:]
    return " ".join(text.split())
