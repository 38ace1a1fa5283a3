"""Text as search terms: stems or Chinese words, with the glossary's names for one thing made one term."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Any, cast

import Stemmer

from filingloop.documents.text import HAN, fold, has_chinese
from filingloop.schemas.model import Glossary

Terms = tuple[str, ...]

_WORD = re.compile(rf"[a-z]+&[a-z]+\b|\d+(?:[.,]\d+)*|[{HAN}]+|[^\W\d_{HAN}]+|%")
# "Net income (loss)" and "provided by/(used in)" offer the other sign's wording.
_SIGN_WORD = (
    r"(?:loss(?:es)?|income|benefit|expense|deficit|used|provided|gains?|increase|decrease|earnings|provision"
    r"|recovery|profit|credit|charge)"
)
_ALTERNATIVE = re.compile(
    rf"/? ?\((?:{_SIGN_WORD}|(?:used|provided|benefit|provision) (?:in|by|for|from))\) ?/?|/{_SIGN_WORD}\b"
    r"| or (?:loss|used in|expense)\b"
)
_PER_SHARE = re.compile(r"\bper ((?:basic|diluted|and| )*)(?:(?:class [a-c]|common|ordinary) )*share")
_MOVABLE = ("basic", "diluted")  # they turn up anywhere inside a name, so they are put after it
_SMALL = (
    "a an and are as at be been by did do does for from had has have how in into is it its of on or our s that the"
    " their there these this those to was we were what when where which who whom whose with"
    " 的 之 是 为 了 和 及 与 或 在 于 有 等 其 所 吗 呢 以及 多少 什么 谁 哪 哪些 哪个 哪家 哪里 哪儿"
)
_SMALL_WORDS = frozenset(_SMALL.split())
_SPACED = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")  # a narrow column or a justified line spreads a word out
_stemmer = Stemmer.Stemmer("english")
_own_names: Glossary = ()
_remembered: list[Any] = []

stem = lru_cache(maxsize=1 << 14)(_stemmer.stemWord)


def by_glossary[Function: Callable[..., Any]](function: Function) -> Function:
    """Remembers a function's results for as long as the glossary stays the same."""
    _remembered.append(lru_cache(maxsize=1 << 15)(function))
    return cast(Function, _remembered[-1])


def use_glossary(own_names: Glossary) -> None:
    """Adds a user's names to the glossary, in this whole process, in place of any that were added before."""
    global _own_names
    if own_names != _own_names:
        _own_names = own_names
        for function in _remembered:
            function.cache_clear()


def _stems(text: str) -> list[str]:
    text = _ALTERNATIVE.sub(" ", fold(text))
    if "per " in text:
        text = _PER_SHARE.sub(r"per share \1", text)
    found = _chinese_words(text) if has_chinese(text) else _WORD.findall(text)
    words = [word for word in found if word not in _SMALL_WORDS]
    if len(words) < 20:
        words.sort(key=_MOVABLE.__contains__)
    return list(_stemmer.stemWords(words))


def _chinese_words(text: str) -> list[str]:
    import rjieba  # loading its dictionary takes a moment, which English need not wait for

    # Without guessing at unknown words, the same name is always cut in the same way.
    runs = _WORD.findall(_SPACED.sub("", text))
    return [word for run in runs for word in (rjieba.cut(run, False) if has_chinese(run) else [run])]


@lru_cache(maxsize=1 << 15)
def _parts(word: str) -> list[str]:
    """The shorter words in a long one: 竞争 and 对手 in 竞争对手."""
    import rjieba

    return [part for part in rjieba.cut_for_search(word, False) if part != word]


def spellings(pattern: str) -> Iterator[str]:
    return map("".join, product(*(part.split("|") for part in re.split("[{}]", pattern))))


@cache
def _entries(is_chinese: bool) -> list[tuple[str, list[str]]]:
    """Each term of the shipped glossary in one language, with its names."""
    topics = tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8")).values()
    return [
        (key, [" ".join(spelling.split()) for pattern in patterns for spelling in spellings(pattern)])
        for topic in topics
        for key, patterns in topic.items()
        if has_chinese(key) == is_chinese
    ]


@by_glossary
def glossary_names() -> frozenset[str]:
    """Every name in it, in lower case."""
    shipped = (name for is_chinese in (False, True) for _, names in _entries(is_chinese) for name in names)
    keys = (key.replace(" ", "") for key, _ in _entries(True))
    return frozenset(map(fold, (*shipped, *keys, *(name for key, others in _own_names for name in (key, *others)))))


def other_names(text: str) -> list[tuple[str, list[str]]]:
    """Each name from the glossary that is in the text, with those that can take its place and mean the same."""
    folded, terms = fold(text), find_terms(text)

    def can_replace(name: str, other: str) -> bool:
        is_alike = ("loss" in other) == ("loss" in name)
        return other != name and is_alike and find_terms(folded.replace(name, other, 1)) == terms

    found = [
        (name, [other for other in names if can_replace(name, other)])
        for _, names in _entries(has_chinese(text))
        for name in names
        if name in folded
    ]
    return [(name, others) for name, others in found if others]


class _Names:
    def __init__(self) -> None:
        self._meanings: dict[Terms, Terms] = {}
        self._lengths: dict[str, list[int]] = defaultdict(list)  # of the names with each first stem, the longest first

    def add(self, name: str, meaning: Terms) -> None:
        if stems := tuple(_stems(name)):
            self._meanings[stems] = meaning
            self._lengths[stems[0]] = sorted({*self._lengths[stems[0]], len(stems)}, reverse=True)

    def terms(self, stems: list[str], loose: bool) -> list[str]:
        terms: list[str] = []
        position = 0
        while position < len(stems):
            for length in self._lengths.get(stems[position], ()):
                if meaning := self._meanings.get(name := tuple(stems[position : position + length])):
                    terms += meaning
                    terms += [stem for stem in name if stem not in meaning] if loose else []
                    position += len(name)
                    break
            else:
                terms.append(stems[position])
                position += 1
        return terms


@by_glossary
def _glossary(with_chinese: bool) -> _Names:
    names = _Names()
    for key, spelled in _entries(False) + (_entries(True) if with_chinese else []):
        is_whole = has_chinese(key)
        terms = tuple(term for word in key.split() for term in ([word] if is_whole or "_" in word else _stems(word)))
        for spelling in [key.replace(" ", "")] * is_whole + spelled:
            names.add(spelling, terms)
    for key, others in _own_names:
        known = _glossary(True) if has_chinese(key) and not with_chinese else names
        meaning = tuple(known.terms(_stems(key), loose=False))
        for other in others:
            names.add(other, meaning)
    return names


def find_terms(text: str, *, loose: bool = False) -> Terms:
    """With `loose`, a name's own stems are kept beside its term, for recall: "sales" then finds "cost of sales"."""
    stems, is_chinese = _stems(text), has_chinese(text)
    terms = _glossary(is_chinese).terms(stems, loose)
    if loose and is_chinese:
        terms += [part for word in stems if len(word) > 2 and not word.isascii() for part in _parts(word)]
    return tuple(terms)


label_terms = by_glossary(find_terms)  # labels recur within a filing and between filings
