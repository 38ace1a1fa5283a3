"""What a classifier, a scorer or a tagger is trained on: its labels, their folds, and unlabelled texts."""

import zlib
from collections.abc import Iterator, Sequence
from random import Random
from statistics import median

from sqlmodel import col, select

from filingloop.jobs.texts import is_table_part, load_texts, note_sources, store_all
from filingloop.models.texts.model import language_of
from filingloop.models.texts.words import letters_of, tidy
from filingloop.schemas.errors import UnreadableFiling
from filingloop.schemas.label import Label
from filingloop.schemas.prediction import Split
from filingloop.store.tables import BatchFiling, TextSource
from filingloop.store.workspace import Workspace

FOLDS = 5
MOST_TEXTS, MOST_CHARACTERS = 8_000, 1_200_000  # unlabelled, in one training
_SHORT, _LONG = 250, 5_000  # characters: of labels that are like sentences, and like whole filings
_FROM_ONE_FILING = 500


def fold_of(text: str) -> int:
    """Once and for all. Near copies share a fold."""
    return zlib.crc32(letters_of(text).encode()) % FOLDS


def give_texts(workspace: Workspace, model: str, sources: Sequence[str], split: Split) -> tuple[str, ...]:
    """Stores filings and tables for a model to learn from and ask about. Returns their keys."""
    inputs = store_all(workspace, sources)
    with workspace.database.writing() as session:
        note_sources(session, model, inputs, split)
    return tuple(dict.fromkeys(each.content for each in inputs))


def sources_of(workspace: Workspace, model: str, split: Split) -> list[TextSource]:
    """What the model has been given; or failing that, all of the workspace's filings and tables."""
    with workspace.database.reading() as session:
        own = session.exec(select(TextSource).where(TextSource.model == model).order_by(col(TextSource.content))).all()
        others = select(BatchFiling.content, BatchFiling.path).where(BatchFiling.content != "").distinct()
        return list(own) or [
            TextSource(model=model, content=content, split=split, path=path)
            for content, path in dict(sorted(session.exec(others).all())).items()
        ]


def split_like(labels: Sequence[Label]) -> Split:
    length = median([len(label.text) for label in labels] or [_SHORT])
    return Split.SENTENCE if length < _SHORT else Split.PARAGRAPH if length < _LONG else Split.FILING


def unlabelled_texts(
    workspace: Workspace, model: str, given: Sequence[str], labels: Sequence[Label], seed: int
) -> list[str]:
    """A random sample of those that are in the labels' languages. The `given` contents come before all others."""
    random, split = Random(seed), split_like(labels)
    sources = {source.content for source in sources_of(workspace, model, split)}
    contents = [each for group in (given, sorted(sources - set(given))) for each in random.sample(group, len(group))]
    seen, languages = {tidy(label.text) for label in labels}, {"", *(language_of(label.text) for label in labels)}
    found, size = [], 0
    for text in _texts(workspace, contents, split, labels, random):
        if (plain := tidy(text)) and plain not in seen and language_of(text) in languages:
            seen.add(plain)
            found.append(text)
            if len(found) == MOST_TEXTS or (size := size + len(text)) > MOST_CHARACTERS:
                break
    return random.sample(found, len(found))


def _texts(
    workspace: Workspace, contents: Sequence[str], split: Split, labels: Sequence[Label], random: Random
) -> Iterator[str]:
    """A filing's headings and page numbers are left out, by being shorter than any label."""
    shortest, most = (
        min(len(label.text) for label in labels),
        max(_FROM_ONE_FILING, MOST_TEXTS // max(len(contents), 1)),
    )
    for content in contents:
        try:
            texts = [each.text for each in load_texts(workspace, content, split)]
        except UnreadableFiling:
            continue
        if not is_table_part(content):
            texts = [text for text in texts if len(text) >= min(shortest, _SHORT)]
            texts = random.sample(texts, min(len(texts), most))
        yield from texts
