"""A text as classifiers and scorers read it, and its words."""

import html
import re

from filingloop.documents.text import CJK, HAN, HAN_CHARACTER, squeeze

_LINK = re.compile(r"https?://[!-~]+")
_WORD = re.compile(rf"[{HAN}]+|[^\W{CJK}]+(?:(?:['’-]|(?<=\d)[.,](?=\d))[^\W{CJK}]+)*%?")


def tidy(text: str) -> str:
    """A link is a dozen tokens that say nothing. A text that is only a link keeps it."""
    return squeeze(_LINK.sub(" ", html.unescape(text))) or squeeze(text)


def letters_of(text: str) -> str:
    """What texts share that differ only in their figures, links and spacing."""
    return re.sub(r"[\W\d_]+", "", tidy(text).casefold())


def word_spans(text: str) -> list[tuple[int, int]]:
    spans = []
    for run in _WORD.finditer(text):
        if not HAN_CHARACTER.match(run[0]):
            spans.append(run.span())
            continue
        import rjieba  # it takes a second to load its dictionary

        spans += [(run.start() + start, run.start() + end) for _, start, end in rjieba.tokenize(run[0])]
    return spans
