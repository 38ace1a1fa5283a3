"""Imports and exports labels."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlmodel import Session, col, select

from filingloop.annotation.classes import of_model
from filingloop.annotation.formats import choose_format, read_labels, write_labels
from filingloop.annotation.formats.entry import Entry
from filingloop.answering.reviewed import settled
from filingloop.documents.questions import FilingNames
from filingloop.documents.sources import Locations, fetch
from filingloop.documents.text import squeeze
from filingloop.documents.writing import check_writable
from filingloop.jobs.corrections import corrected_entries
from filingloop.jobs.fingerprints import content_key, is_content_key
from filingloop.jobs.ingest import stored_document
from filingloop.jobs.model_names import check_name, task_named, text_subjects
from filingloop.jobs.models import record_of
from filingloop.jobs.prediction_corrections import select_corrected_entries
from filingloop.jobs.tag_labels import is_tagged_filings, tag_labels
from filingloop.jobs.train import load_labels
from filingloop.schemas.answer import XBRL
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label, Passage, Verdict
from filingloop.schemas.model import TEXT_TASKS, Subject, Task
from filingloop.schemas.selection import Exported, Imported, SetAside
from filingloop.store import registry
from filingloop.store.labels import FILE, STUDIO, label_key, put_label, text_labels, valid_labels
from filingloop.store.tables import Batch, BatchFiling, Review, StoredLabel
from filingloop.store.workspace import Workspace

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell one, and UTF-8 cannot


class FileLabels(NamedTuple):
    labels: list[Label]
    invalid: list[SetAside]
    labelled: dict[str, float]  # by key; 0 where the file does not say when


def import_labels(workspace: Workspace, paths: Sequence[Path], model: str | None, task: Task | None) -> Imported:
    """`model` names the classifier, scorer or tagger that the labels are for, and `task` says which it is."""
    changed = count = 0
    set_aside: list[SetAside] = []
    models: set[str] = set()
    for labels, invalid, labelled in (part for path in paths for part in _parts(workspace, path, task)):
        labels = of_model(labels, model) if model else labels
        with workspace.database.writing() as session:
            for given, label in zip(labels, _named(session, labels, model), strict=True):
                changed += _put(session, label, labelled.get(label_key(given), 0))
                models |= {label.model} if label.task in TEXT_TASKS else set()
        count += len(labels)
        set_aside += invalid
    return Imported(imported=changed, unchanged=count - changed, invalid=set_aside, models=sorted(models))


def _named(session: Session, labels: Sequence[Label], model: str | None) -> list[Label]:
    """Where no model is named, they go to the one model that knows most of their classes or tags."""
    names = {}
    for task, own in {(label.task, label.model) for label in labels if label.task in TEXT_TASKS}:
        name = model or own or _model_that_knows(session, task, [each for each in labels if not each.model])
        names[task, own] = name and check_name(session, task, name)
    return [replace(label, model=names.get((label.task, label.model), "")) for label in labels]


def _model_that_knows(session: Session, task: Task, labels: Sequence[Label]) -> str:
    """Empty unless there is just one."""
    used = {name.casefold() for label in labels if label.task is task for name in label.names}
    subjects = (subject for subject in text_subjects(session) if subject.task is task)
    fitting = [each.name for each in subjects if 2 * len(used & _known_names(session, each)) > len(used)]
    return fitting[0] if len(fitting) == 1 else ""


def _known_names(session: Session, subject: Subject) -> set[str]:
    serving, labels = registry.serving(session, subject), text_labels(session, subject)
    names = [*(record_of(serving).classes if serving else ()), *(name for label in labels for name in label.names)]
    return {name.casefold() for name in names}


def _is_tag(label: Label) -> bool:
    return bool(label.row and label.row.source == XBRL)


def _put(session: Session, label: Label, labelled: float) -> bool:
    key = label_key(label)
    if _is_tag(label):
        stored = filter(None, (session.get(StoredLabel, (key, origin)) for origin in (FILE, STUDIO)))
        if not all(_is_tag(msgspec.json.decode(each.label, type=Label)) for each in stored):
            return False  # a person's label stands
    if labelled and session.get(Review, key) is not None:
        # An export of this workspace's own project says nothing that a later pull has not.
        pulled = session.get(StoredLabel, (key, STUDIO))
        return not (pulled and pulled.labelled >= labelled) and put_label(session, label, STUDIO, labelled)
    if label.task is Task.RANK and (earlier := session.get(StoredLabel, (key, FILE))):
        judged = (*msgspec.json.decode(earlier.label, type=Label).passages, *label.passages)
        label = replace(label, passages=tuple({passage.text: passage for passage in judged}.values()))
    return put_label(session, label, FILE, labelled or time.time())


def labels_in(workspace: Workspace, path: Path, task: Task | None = None) -> FileLabels:
    """The file's labels, tied to their filings, which are copied into the workspace."""
    parts = list(_parts(workspace, path, task))
    labelled = {key: when for part in parts for key, when in part.labelled.items()}
    return FileLabels(
        [each for part in parts for each in part.labels], [each for part in parts for each in part.invalid], labelled
    )


def _parts(workspace: Workspace, path: Path, task: Task | None) -> Iterator[FileLabels]:
    """Tagged filings come one at a time, as thousands of them hold more labels than memory does."""
    if not is_tagged_filings(path):
        yield _listed_labels(workspace, path, task)
        return
    for name, data, error in (
        each for location in Locations([str(path)], [workspace.folder]) for each in fetch(location)
    ):
        content, labels = content_key(data, name), []
        if not error:
            workspace.filings.put(content, data)
            document = stored_document(workspace, content)
            labels = list(tag_labels(document, content, name)) if document else []
            error = "it cannot be read" if not document else "" if labels else "it has no figures tagged in inline XBRL"
        yield FileLabels(labels, [SetAside(name, error)] if error else [], {})


def _listed_labels(workspace: Workspace, path: Path, task: Task | None) -> FileLabels:
    entries = read_labels(path, task)
    if not entries:
        raise BadInput(f"{path} holds no labels")
    if entries[0].sheet_row is not None:
        entries = corrected_entries(workspace, path, entries)
    elif entries[0].predicted_row is not None:
        entries = select_corrected_entries(workspace, entries)
    filings, invalid = _Filings(workspace, path.parent), []
    labelled: dict[str, float] = {}
    cells: dict[str, list[tuple[str, Label]]] = defaultdict(list)
    for entry in entries:
        try:
            label = filings.tie(entry)
            cells[label_key(label)].append((entry.place, label))
            labelled[label_key(label)] = entry.labelled
        except InvalidLabel as error:
            invalid.append(SetAside(entry.place, str(error)))
    documents, labels = lru_cache(maxsize=1)(partial(stored_document, workspace)), []
    for rows in sorted(cells.values(), key=lambda rows: rows[0][1].content):
        try:
            document = documents(rows[0][1].content) if rows[0][1].task is Task.READ else None
            # Each typed answer is first looked for in the filing, which makes it a mark.
            parts = [
                replace(settled(document, label), row=None) if len(rows) > 1 and not label.passages else label
                for _, label in rows
            ]
            labels.append(settled(document, _merged(parts)))
        except InvalidLabel as error:
            invalid.append(SetAside(rows[0][0], str(error)))
    return FileLabels(labels, invalid, labelled)


def _merged(labels: Sequence[Label]) -> Label:
    """Rows for one cell are its several answers, passages or entities. Several scores give their mean."""
    if len({(label.verdict, frozenset(label.classes)) for label in labels}) > 1:
        raise InvalidLabel("another row labels the same thing differently")
    passages: dict[tuple[str, int], Passage] = {}
    for passage in (each for label in labels for each in label.passages):
        earlier = passages.setdefault((passage.text, passage.start), passage)
        if earlier.relevant != passage.relevant:
            raise InvalidLabel("another row judges the same passage differently")
        passages[passage.text, passage.start] = replace(
            earlier, marks=tuple(dict.fromkeys(earlier.marks + passage.marks))
        )
    typed = "; ".join(dict.fromkeys(label.typed for label in labels if label.typed))
    scores = [label.score for label in labels if label.score is not None]
    return replace(labels[0], passages=tuple(passages.values()), typed=typed, score=fmean(scores) if scores else None)


class _Filings:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, folder
        self._of_context, self._of_name = cache(self._store_context), cache(self._find)

    def tie(self, entry: Entry) -> Label:
        if entry.label is None:
            raise InvalidLabel(entry.fault)
        label = replace(entry.label, is_from_file=True)
        texts = [label.question, label.typed, label.document, *label.classes, *(each.text for each in label.passages)]
        if any(map(_HALF_CHARACTER.search, texts)):
            raise InvalidLabel("its text holds half of a character")
        if "\0" in label.question + label.model:
            raise InvalidLabel("its question holds a NUL character")
        if label.content and not is_content_key(label.content):
            raise InvalidLabel(f"{label.content!r:.80} is not the key of a filing")
        if label.task in TEXT_TASKS and label.document:
            return self._of_whole_filing(label)
        if label.content or label.task is not Task.READ:
            return label
        if not label.question:
            raise InvalidLabel("the question is empty")
        if label.document and (content := self._of_name(label.document)):
            # A passage with no answer does not speak for the rest of its filing.
            is_partial = entry.context and label.verdict is Verdict.NOT_IN_FILING and not entry.is_verdict_stated
            return replace(label, content=content, verdict=Verdict.NOT_IN_PASSAGES if is_partial else label.verdict)
        if not entry.context.strip():
            raise InvalidLabel(
                f"the document {label.document!r:.200} is neither a file nor in one of the workspace's batches"
            )
        return replace(label, content=self._of_context(entry.context), document="")

    def _of_whole_filing(self, label: Label) -> Label:
        """A sheet shows only its opening."""
        document = stored_document(self._workspace, self._of_name(label.document) or "")
        if not document or not squeeze(document.text[: 2 * len(label.text)]).startswith(squeeze(label.text)):
            raise InvalidLabel(f"the filing {label.document!r:.200} cannot be found, or no longer opens with this text")
        return replace(label, document="", passages=(Passage(document.text),))

    def _store_context(self, context: str) -> str:
        return self._store(context.encode(errors="replace"), "")

    def _store(self, data: bytes, name: str) -> str:
        self._workspace.filings.put(content := content_key(data, name), data)
        return content

    def _find(self, name: str) -> str | None:
        for path in (self._folder / name.replace("\\", "/"), Path(name)):
            if os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
                _, data, error = next(fetch(next(iter(Locations([str(path)])))))
                if error:
                    raise InvalidLabel(f"the document {name!r}: {error}")
                return self._store(data, name)
        paths, contents = self._submitted
        if len(found := {contents[position] for position in paths.find(name)}) > 1:
            raise InvalidLabel(f"the document {name!r} fits several filings; give more of its path")
        return next(iter(found), None)

    @cached_property
    def _submitted(self) -> tuple[FilingNames, list[str]]:
        """Of a path that has had several contents, the latest."""
        query = select(BatchFiling.path, BatchFiling.content).join(Batch)
        query = query.where(BatchFiling.content != "", BatchFiling.texts == 0)
        with self._workspace.database.reading() as session:
            latest = dict(session.exec(query.order_by(col(Batch.submitted))).all())
        return FilingNames(list(latest), self._folder), list(latest.values())


def export_labels(
    workspace: Workspace, path: Path, format_name: str | None, task: Task | None, model: str | None
) -> Exported:
    format_name = choose_format(path, format_name)
    check_writable(path, "labels")
    with workspace.database.reading() as session:
        labels = [each for each in valid_labels(session, [task] if task else list(Task)) if model in (None, each.model)]
    if model:
        own = {label.text for label in labels}
        labels += [each for each in _taught(workspace, model) if each.text not in own]
    if not labels:
        raise BadInput(f"this workspace has no labels{f' for {model or task}' if model or task else ''}")
    written = write_labels(list(_with_whole_contexts(workspace, labels)), path, format_name)
    return Exported(exported=written, left_out=len(labels) - written)


def _taught(workspace: Workspace, model: str) -> list[Label]:
    """The serving version's labels, some of which `train --labels` may have given to it alone."""
    with workspace.database.reading() as session:
        task = task_named(session, model)
        serving = registry.serving(session, Subject(task, model)) if task else None
    return load_labels(workspace, record_of(serving).labels) if serving else []


def _with_whole_contexts(workspace: Workspace, labels: Sequence[Label]) -> Iterator[Label]:
    """A label that came with a long context kept only excerpts of it."""
    context = cache(lambda content: (workspace.filings.get(content) or b"").decode())
    for label in sorted(labels, key=lambda label: (label.task, label.document, label.content, label.question)):
        text = context(label.content) if label.content and not label.document else ""
        if text and all(text.startswith(each.text, each.start) for each in label.passages):
            marks = (
                replace(mark, start=each.start + mark.start, end=each.start + mark.end)
                for each in label.passages
                for mark in each.marks
            )
            label = replace(label, passages=(Passage(text, marks=tuple(marks)),))
        yield label
