"""What the table model is told of a question and of each item. It learns what the clues are worth."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from filingloop.answering.reasoning.items import Item, Kind
from filingloop.answering.reasoning.mentions import MOST_WORDS, Mention, Mentions, terms_of, words_of
from filingloop.answering.reasoning.particulars import Particulars
from filingloop.documents.dates import YEAR, read_dating
from filingloop.documents.numbers import PERCENT, SHARES
from filingloop.documents.text import fold
from filingloop.models.table.forms import SCALES, Facet
from filingloop.models.table.trunk import WORD_BUCKETS, Input
from filingloop.schemas.document import Document

_PARTS = ("label", "caption", "heading")
_SCALE_WORDS = ("", "thousand", "million", "billion")
_PADDING = 2


def as_input(document: Document, particulars: Particulars, items: Sequence[Item]) -> Input:
    clues, words = _Clues(document, particulars, items), words_of(particulars.question)[:MOST_WORDS]
    links = np.zeros((len(items), len(_PARTS) + 1, len(words) + _PADDING), bool)
    for number, item in enumerate(items):
        for part, name in enumerate(_PARTS):
            links[number, part, clues.mentions(item, name).words[getattr(item, name)]] = True
        links[number, -1, [at for at, word in enumerate(words) if word == str(item.year)]] = True
    in_table = np.array([item.kind is Kind.CELL for item in items])
    named = [*links[in_table].any(axis=0), links[~in_table, 1].any(axis=0)]
    shapes = [[at == 0 for at in range(links.shape[2])], np.arange(links.shape[2]) / links.shape[2]]
    return Input(
        words=np.array([*map(_bucket, words), *[0] * _PADDING]),
        word_clues=np.array([*named, *shapes], np.float16).T,
        clues=np.array([list(clues.of(number)) for number in range(len(items))], np.float16),
        links=links,
        keys=np.array(clues.keys(), np.int16).T,
        facets=np.array([[not facet or facet in item.facets for facet in Facet] for item in items]),
        is_number=np.array([item.value is not None for item in items]),
        in_table=in_table,
        scales=np.array(
            [[not word or (item.lacks_scale and word in clues.scales) for word in _SCALE_WORDS] for item in items]
        ),
    )


def _bucket(word: str) -> int:
    """0 is padding, and 1 a word that is hidden."""
    shape = "<year>" if re.fullmatch(YEAR, word) else "<number>" if word[0].isdigit() else word
    return 2 + zlib.crc32(shape.encode()) % (WORD_BUCKETS - 2)


class _Clues:
    def __init__(self, document: Document, particulars: Particulars, items: Sequence[Item]) -> None:
        self._document, self._asked, self._items = document, particulars, items
        self._cells = [item for item in items if item.cell]
        self._mentions = {
            (part, is_cell): Mentions(
                particulars.question, {getattr(item, part) for item in items if bool(item.cell) == is_cell}
            )
            for part in _PARTS
            for is_cell in (True, False)
        }
        asked = terms_of(particulars.question)
        named = [asked & frozenset().union(*(terms_of(getattr(item, part)) for part in _PARTS)) for item in items]
        findable = len(frozenset().union(*named)) or 1
        self._covered = [(len(each) / findable, len(each) / (len(asked) or 1)) for each in named]
        self._best = dict.fromkeys(Kind, 0.0)
        for (covered, _), item in zip(self._covered, items, strict=True):
            self._best[item.kind] = max(self._best[item.kind], covered)
        self._years = sorted({item.year for item in self._cells if item.year}, reverse=True)
        self._along = self._groups(
            lambda item: (item.evidence.start, item.unit == PERCENT, bool(item.year), _is_sum(item.heading))
        )
        self._down = self._groups(
            lambda item: (_table(item), item.heading, item.column, item.caption, _is_sum(item.label))
        )

    def mentions(self, item: Item, part: str) -> Mentions:
        return self._mentions[part, bool(item.cell)]

    @cached_property
    def scales(self) -> dict[str, list[float]]:
        """Those that the question or the text names, with the signs that they are the table's."""
        question, found = fold(self._asked.question), {}
        text = fold(self._document.text) if len(self._document.tables) < 3 else ""
        printed = {abs(item.printed) for item in self._cells if item.printed}
        for scale, word in zip(SCALES[1:], _SCALE_WORDS[1:], strict=True):
            # "$24.9 million" in a sentence shows that the table's 24,912 is in thousands.
            sizes = [
                abs(item.value) / 10**scale
                for item in self._items
                if not item.cell and item.value and item.value != item.printed
            ]
            recur = sum(any(abs(size - each) <= size / 100 for each in printed) for size in sizes)
            if recur or word in question or word in text:
                found[word] = [word in question, f"in {word}s" in text, word in text, min(recur, 4) / 4, recur > 0]
        return found

    def of(self, number: int) -> Iterator[float]:
        item, (covered, of_all) = self._items[number], self._covered[number]
        yield from (item.kind is kind for kind in Kind)
        for part in _PARTS:
            yield from self.mentions(item, part).of[getattr(item, part)] if getattr(item, part) else Mention()
        yield from (covered, of_all, self._best[item.kind] - covered, covered == self._best[item.kind])
        yield from (self._best[Kind.CELL], self._best[Kind.AMOUNT], self._best[Kind.READ])
        yield from self._of_time(item)
        yield from self._of_place(item)
        yield from self._of_size(item)
        yield from self._of_reading(item)
        yield item.lacks_scale
        for word in _SCALE_WORDS[1:]:
            yield from self.scales.get(word, [0] * 5)

    def keys(self) -> list[list[int]]:
        def ranks(key: Callable[[Item], object]) -> list[int]:
            values = list(map(key, self._items))
            order = {value: rank for rank, value in enumerate(sorted({each for each in values if each is not None}), 1)}  # type: ignore[type-var]
            return [order.get(value, 0) for value in values]

        return [
            ranks(lambda item: item.evidence.start),
            [item.column for item in self._items],
            [item.year or 0 for item in self._items],
            ranks(lambda item: item.unit),
            ranks(lambda item: None if item.value is None else abs(item.value)),
            ranks(_table),
            *(ranks(lambda item, part=part: getattr(item, part) or None) for part in _PARTS),  # type: ignore[misc]
            ranks(lambda item: re.sub(r"\d", "", item.heading) if item.cell else None),
            *([self.mentions(item, part).order.get(getattr(item, part), 0) for item in self._items] for part in _PARTS),
        ]

    def _of_time(self, item: Item) -> Iterator[float]:
        years, year = self._asked.years, item.year
        yield from (year is not None, not years, len(years) > 1, year in years, bool(set(years) - set(self._years)))
        yield from (year in self._years[at : at + 1] for at in range(3))
        if not years or year is None:
            yield from [0] * 8
        else:
            yield from (year == each for each in (years[0], years[-1], min(years), max(years)))
            yield from (min(years) <= year <= max(years), year == min(years) - 1, year + 1 in years, year - 1 in years)
        datings = [read_dating(text) for text in (item.heading, item.label)] if item.cell else []
        for own in ({each.month for each in datings}, {each.quarter and -each.quarter for each in datings}):
            yield from (bool(own & self._asked.parts_of_year), bool(own - {None}))

    def _of_place(self, item: Item) -> Iterator[float]:
        rows, heading = item.cell.table.rows if item.cell else (None,), fold(item.heading) * bool(item.cell)
        yield from (item.evidence is rows[0], item.evidence is rows[-1], _is_sum(item.label), not item.label)
        yield from (item.column == 1, bool(item.cell) and item.place is item.cell.row.cells[-1])  # type: ignore[union-attr]
        yield from (_is_sum(heading), bool(re.search("change|increase|decrease|varia|growth", heading)))
        yield from (facet in item.facets for facet in list(Facet)[1:])
        yield from (item.unit == PERCENT, item.unit == SHARES, "/" in item.unit, not item.unit)
        yield bool(item.cell) and not terms_of(self._asked.question).isdisjoint(terms_of(item.cell.table.title))  # type: ignore[union-attr]

    def _of_size(self, item: Item) -> Iterator[float]:
        if item.value is None or item.printed is None:
            yield from [0] * 17
            return
        yield from (
            item.value < 0,
            not item.value,
            any(abs(item.printed) == each.number for each in self._asked.figures),
        )
        for groups in (self._along, self._down):
            values = groups[item.place.start]
            sizes = list(map(abs, values))
            yield from (item.value == max(values), item.value == min(values), abs(item.value) == max(sizes))
            yield from (abs(item.value) == min(sizes), min(len(values), 5) / 5)
        bound = self._asked.bound(item)
        yield from (
            (0,) * 4 if bound is None else (item.value > bound, item.value < bound, abs(item.value) > abs(bound), 1)
        )

    def _of_reading(self, item: Item) -> Iterator[float]:
        start, end = item.place.start, item.place.end
        over = [each for each in self._read if each.place.start < end and start < each.place.end]
        best = max((each.margin for each in self._read), default=None)
        margin = max((each.margin for each in over), default=None)
        yield from (
            best is not None,
            _squashed(best),
            margin is not None,
            _squashed(margin),
            bool(over) and margin == best,
        )
        yield any(each.place == item.place for each in over)
        if item.kind < Kind.READ:
            yield from [0] * 5
            return
        text = self._document.slice(item.place)
        yield from (
            min(len(text), 300) / 300,
            len(text) < 25,
            any(map(str.isdigit, text)),
            start == item.evidence.start,
        )
        yield item.evidence.end - end < 2

    @cached_property
    def _read(self) -> list[Item]:
        return [item for item in self._items if item.kind is Kind.READ]

    def _groups(self, key: Callable[[Item], Hashable]) -> dict[int, list[Decimal]]:
        """By each figure's place: the values of those like it, in the years that are asked about."""
        groups: dict[Hashable, list[Decimal]] = defaultdict(list)
        found, years = {}, self._asked.years
        for item in self._items:
            if item.value is not None:
                is_asked = len(years) < 2 or not item.year or min(years) <= item.year <= max(years)
                found[item.place.start] = group = groups[key(item), is_asked]
                group.append(item.value)
        return found


def _table(item: Item) -> int:
    return item.cell.table.start if item.cell else -1


def _is_sum(text: str) -> bool:
    return bool(re.search(r"^\W*(?:sub-?)?total|total\W*$|^consolidated|合计", text, re.IGNORECASE))


def _squashed(margin: float | None) -> float:
    return 0 if margin is None else float(np.tanh(margin / 8))
