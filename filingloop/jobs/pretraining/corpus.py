"""Clean sentences, each once, from any number of texts. What has been seen is kept on disk."""

import hashlib
import html
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing

from filingloop.annotation.likeness import bands
from filingloop.documents.sentences import split_sentences
from filingloop.documents.text import squeeze

KEPT = "sentences kept"
SHORT, NUMBERS = "fragments, dropped", "rows of numbers, dropped"
SAME, NEAR = "repeated sentences, dropped", "nearly repeated sentences, dropped"
_SHORTEST = 8  # characters
_MARKUP = re.compile(r"</?[A-Za-z][\w:-]*(?:\s[^<>]{0,2000})?/?>|https?://[!-~]+")
_WIDE = re.compile("[０-９Ａ-Ｚａ-ｚ％．＄]+")  # Chinese punctuation is wide by right


def cleaned(texts: Iterable[Iterable[str]], counts: Counter[str]) -> Iterator[list[str]]:
    """For each text, given as its paragraphs, the sentences that are new."""
    with closing(sqlite3.connect("")) as seen:  # a temporary file
        seen.execute("CREATE TABLE seen (key INTEGER PRIMARY KEY)")

        def is_new(*keys: int) -> bool:
            before = seen.total_changes
            seen.executemany("INSERT OR IGNORE INTO seen VALUES (?)", zip(keys))
            return seen.total_changes - before == len(keys)

        def verdict(sentence: str) -> str:
            if len(sentence) < _SHORTEST:
                return SHORT
            if sum(map(str.isalpha, sentence)) <= sum(map(str.isdigit, sentence)):
                return NUMBERS
            if not is_new(int.from_bytes(hashlib.blake2b(sentence.encode(), digest_size=7).digest())):
                return SAME
            return KEPT if is_new(*bands(sentence)) else NEAR

        for paragraphs in texts:
            judged = [(sentence, verdict(sentence)) for each in paragraphs for sentence in _sentences(each)]
            counts.update(outcome for _, outcome in judged)
            if kept := [sentence for sentence, outcome in judged if outcome == KEPT]:
                yield kept


def _sentences(paragraph: str) -> list[str]:
    text = _MARKUP.sub(" ", html.unescape(paragraph))
    text = squeeze(_WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text))
    return [text[each.start : each.end] for each in split_sentences(text)]
