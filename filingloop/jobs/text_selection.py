"""Chooses the texts that reviewers should classify, score or tag next, and makes them into tasks."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import msgspec
import numpy as np
from sqlmodel import Session, col, select

from filingloop.annotation.display import Display
from filingloop.annotation.likeness import Vectors
from filingloop.annotation.pages import PAGES
from filingloop.annotation.pages.card import Case, case_of, to_card
from filingloop.annotation.strategies import STRATEGIES, Pool
from filingloop.jobs import predict
from filingloop.jobs.fingerprints import digest
from filingloop.jobs.models import as_served, at_hand, record_of
from filingloop.jobs.text_material import sources_of, split_like
from filingloop.jobs.texts import kept_vectors, load_texts
from filingloop.jobs.train import load_labels, usual_encoder
from filingloop.models.texts.model import read_description
from filingloop.models.texts.pooling import Pooler, unit
from filingloop.models.texts.words import letters_of, tidy
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.label import Label, Passage
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.prediction import PredictionRequest, Reading, Split, Text
from filingloop.schemas.selection import PushRequest
from filingloop.store import registry
from filingloop.store.database import add_missing, to_json
from filingloop.store.labels import last_position, text_key, text_labels
from filingloop.store.tables import BatchFiling, Review, TextSource
from filingloop.store.workspace import Workspace

_FRESH = 3_000  # texts that a model reads for one choice, unless a batch has read more already
_FRESH_CHARACTERS = 1_000_000
_MOST_POOL = 100_000
_REMEMBERED = 5_000  # labels that new texts are compared with
_LIKENESS = 1_000  # characters of a text that it is compared by


class _Item(NamedTuple):
    key: str  # its label's
    text: Text
    reading: Reading | None
    source: TextSource


class TextSelection:
    def __init__(self, workspace: Workspace, request: PushRequest, threads: int) -> None:
        self._workspace, self._request, self._threads, subject = workspace, request, threads, request.subject
        with workspace.database.reading() as session:
            serving = registry.serving(session, subject)
            self._labels = text_labels(session, subject)
            self._sent = dict(session.exec(select(Review.key, Review.excerpt).where(Review.task == subject.key)).all())
            offered = _last_offered(session, request)
        self._model: ModelVersion | None = None
        self._base: ModelVersion | None = None
        if serving:
            self._model = as_served(workspace, serving)
            self._base = at_hand(workspace, record_of(serving).request.base)
            self._labels += load_labels(workspace, record_of(serving).labels)
        known = read_description(self._model).classes if self._model else ()
        named = (*known, *offered.choices, *request.classes, *(name for each in self._labels for name in each.names))
        self.choices = tuple(sorted({name.casefold(): name for name in named[::-1]}.values()))
        has_several = any(len(label.classes) > 1 for label in self._labels)
        self._is_multi_label = request.is_multi_label or offered.is_multi_label or has_several

    def check(self) -> None:
        request = self._request
        if not self.choices and request.task is not Task.SCORE:
            raise BadInput(f"{request.model} has no labels yet, so name its classes or tags with --classes")
        if not self._sources():
            raise BadInput("there are no texts to choose from; name filings or a table with --texts")

    def reviews(self, count: int) -> list[Review]:
        """In the order in which to review them. Those drawn at random are mixed in."""
        if not count or not (items := self._pool(count)):
            return []
        random = np.random.default_rng([self._request.seed, len(self._sent)])
        share = min(int(self._request.random_share * count + random.random()), count)
        drawn, rest = np.split(random.permutation(len(items)), [share])
        chosen = self._by_strategy([items[at] for at in rest], count - share, random)
        picked = [(item, False) for item in chosen]
        for at in drawn:
            picked.insert(random.integers(len(picked) + 1), (items[at], True))
        with self._workspace.database.reading() as session:
            last = last_position(session)
        return [self._review(*each, position) for position, each in enumerate(picked, last + 1)]

    def _sources(self) -> list[TextSource]:
        request, split = self._request, split_like(self._labels)
        sources = sources_of(self._workspace, request.model, Split.PARAGRAPH if request.task is Task.TAG else split)
        if request.batch:
            with self._workspace.database.reading() as session:
                own = set(session.exec(select(BatchFiling.content).where(BatchFiling.batch_id == request.batch)))
            sources = [source for source in sources if source.content in own]
        return Random(f"{request.seed}/{len(self._sent)}").sample(sources, len(sources))

    def _pool(self, count: int) -> list[_Item]:
        """Texts that have been neither sent nor labelled. Boilerplate counts once."""
        subject = self._request.subject
        taken = {*self._sent, *(text_key(subject, [label.text]) for label in self._labels)}
        seen = {_plain(label.text) for label in self._labels} | set(self._sent.values())
        items: list[_Item] = []
        size = 0
        for source, is_stored in self._in_turn():
            is_enough = len(items) >= max(_FRESH, 5 * count) or (size > _FRESH_CHARACTERS and len(items) >= 2 * count)
            if len(items) >= _MOST_POOL or (is_enough and not is_stored):
                break
            for text, reading in self._read(source):
                key, plain = text.key or text_key(subject, [text.text]), text.key or _plain(text.text)
                if key not in taken and plain not in seen and any(map(str.isalpha, text.text)):
                    seen.add(plain)
                    items.append(_Item(key, text, reading, source))
                    size += _FRESH_CHARACTERS // 20 if text.key else len(text.text)
        return items

    def _in_turn(self) -> Iterator[tuple[TextSource, bool]]:
        """First those that the model has read."""
        sources, stored = self._sources(), set()
        with self._workspace.database.reading() as session:
            for split in {source.split for source in sources} if self._model else ():
                stored |= {(content, split) for content in predict.contents_read(session, self._prediction(split)[1])}
        pairs = [(source, (source.content, source.split) in stored) for source in sources]
        return iter(sorted(pairs, key=lambda pair: not pair[1]))

    def _prediction(self, split: str) -> tuple[PredictionRequest, str]:
        assert self._model
        request = PredictionRequest(
            task=self._request.task, name=self._request.model, model=self._model, split=Split(split)
        )
        return request, predict.readings_key(request)

    def _read(self, source: TextSource) -> Sequence[tuple[Text, Reading | None]]:
        workspace = self._workspace
        try:
            if not self._model:
                texts = load_texts(workspace, source.content, split := Split(source.split))
                return [(predict.as_kept(self._request.subject, split, text), None) for text in texts]
            request, key = self._prediction(source.split)
            with workspace.database.reading() as session:
                stored = predict.stored_readings(session, key, [source.content])
            if stored:
                return stored[source.content]
            rows = predict.read_contents(workspace, request, [source.content], key, self._threads)
        except UnreadableFiling:
            return []
        with workspace.database.writing() as session:
            add_missing(session, rows)
        return msgspec.msgpack.decode(rows[0].readings, type=predict.Read)

    def _by_strategy(self, items: Sequence[_Item], count: int, random: np.random.Generator) -> list[_Item]:
        if not items or not count:
            return []
        texts = [item.text.text for item in items]
        encode = kept_vectors(self._workspace, Pooler(self._base or usual_encoder(texts), self._threads))

        def encoded(texts: Sequence[str]) -> Vectors:
            return encode([tidy(text[:_LIKENESS]) for text in texts]).astype(np.float32)

        sample = encoded(texts[:100])
        earlier = [label.text for label in self._labels[-_REMEMBERED:]]
        known = unit(encoded(earlier) - sample.mean(0)) if earlier else sample[:0]
        outlooks = [_outlook(item.reading) for item in items]
        groups = np.unique([group for group, _ in outlooks], return_inverse=True)[1]
        pool = Pool(
            np.array([chances for _, chances in outlooks]),
            groups,
            lambda positions: unit(encoded([texts[at] for at in positions]) - sample.mean(0)),
            known,
        )
        return [items[at] for at in STRATEGIES[self._request.strategy](pool, count, random)]

    def _review(self, item: _Item, is_random: bool, position: int) -> Review:
        request, source = self._request, item.source
        text = load_texts(self._workspace, source.content, Split.FILING)[0].text if item.text.key else item.text.text
        blank = Label(task=request.task, model=request.model, passages=(Passage(text),), is_chosen=not is_random)
        case = Case(
            blank,
            Display.of_text(text),
            reading=item.reading,
            choices=self.choices,
            is_multi_label=self._is_multi_label,
        )
        place = f"row {item.text.id}" if item.text.id else f"page {item.text.page}" if item.text.page else ""
        card = to_card(PAGES[request.task], item.key, case, " · ".join(filter(None, (source.path, place))))
        return Review(
            key=item.key,
            task=request.subject.key,
            content=source.content,
            question="",
            is_random=is_random,
            position=position,
            card=to_json(card),
            excerpt=_plain(item.text.text),
        )


def _last_offered(session: Session, request: PushRequest) -> Case:
    """The classes that were named for an earlier push hold for this one."""
    latest = select(Review.card).where(Review.task == request.subject.key).order_by(col(Review.position).desc())
    card = session.exec(latest.limit(1)).first()
    return case_of(msgspec.json.decode(card)["data"]) if card else Case(Label(task=request.task), Display.of_text(""))


def _plain(text: str) -> str:
    return digest(letters_of(text))


def _outlook(reading: Reading | None) -> tuple[str, list[float]]:
    """What to spread the choice over, and the chances of three outcomes."""
    if reading is None or reading.confidence is None:
        return "", [0.5, 0.5, 0]
    if len(reading.classes) == 1 and sum(reading.chances.values()) <= 1.001:
        return reading.classes[0], [*reading.chances.values(), 0, 0][:3]
    least = min(reading.entities, key=lambda each: each.confidence, default=None)
    group = "".join(reading.classes[:1]) or (least.tag if least else "")
    return group, [(1 + reading.confidence) / 2, (1 - reading.confidence) / 2, 0]
