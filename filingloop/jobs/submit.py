"""Checks a request to answer questions, and makes it a batch."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlmodel import Session, col, select

from filingloop.documents.questions import Listed, read_questions, tie_to_filings
from filingloop.documents.sources import Locations
from filingloop.documents.text import has_chinese
from filingloop.jobs.fingerprints import digest, parser_version, question_key
from filingloop.jobs.models import choose_models, shared
from filingloop.jobs.queueing import Input, Inputs, queue_batch, store_filings
from filingloop.jobs.runtimes import get_worker_runtimes
from filingloop.jobs.thresholds import check_precision
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Language, ModelSet
from filingloop.store.database import in_parts, to_json
from filingloop.store.tables import Batch, BatchQuestion, Stage, StoredAnswer
from filingloop.store.units import new_unit
from filingloop.store.workspace import Workspace

Asked = Callable[[int], list[BatchQuestion]]  # of the filing at a position, in the sheet's order


@dataclass(frozen=True)
class Request:
    """What the user asked for, checked as far as it can be without opening a filing."""

    locations: Locations
    questions: list[Listed]
    questions_folder: Path
    models: ModelSet
    precision: float

    @property
    def languages(self) -> set[Language]:
        """Those whose models it is likely to need. Its filings are not known until they are read."""
        return {Language.ENGLISH, *(Language.CHINESE for question, _ in self.questions if has_chinese(question.text))}


def check_request(
    filings: list[str],
    questions: Path | list[Listed],
    reader: str | None,
    ranker: str | None,
    precision: float,
    workspace: Path,
) -> Request:
    listed, files = (read_questions(questions), [questions]) if isinstance(questions, Path) else (questions, [])
    if not filings:
        raise BadInput("name at least one filing")
    locations, folder = Locations(filings, [*files, workspace]), files[0].parent if files else Path()
    return Request(locations, listed, folder, choose_models(workspace, reader, ranker), check_precision(precision))


def submit(workspace: Workspace, request: Request) -> str:
    """The batch's id, which comes from its contents: the same request is the same batch, and resumes it."""
    with workspace.storing():
        inputs = Inputs(store_filings(workspace, request.locations))
        models = request.models.with_each(partial(shared, workspace))
        tied = tie_to_filings(request.questions, (each.path for each in inputs), request.questions_folder)
        runtimes = get_worker_runtimes(workspace)
        keyed = [
            (question, question_key(question, models, runtimes), filing)
            for (question, _), filing in zip(request.questions, tied, strict=True)
        ]
        batch_id = digest(inputs.digest, keyed, request.precision)[:12]
        questions = [
            BatchQuestion(
                batch_id=batch_id,
                position=position,
                question_id=question.id,
                text=question.text,
                type=question.type or "",
                concept=question.concept,
                filing=filing,
                key=key,
            )
            for position, (question, key, filing) in enumerate(keyed)
        ]
        of_all = tied.count(None)
        batch = Batch(
            id=batch_id,
            submitted=time.time(),
            models=to_json(models),
            parser=parser_version(),
            filings=inputs.count if of_all else len(set(tied)),
            cells=inputs.count * of_all + len(tied) - of_all,
            precision=request.precision,
        )
        queue_batch(workspace, batch, questions, inputs, partial(_units, batch_id, asked_of(questions)))
    return batch_id


def asked_of(questions: Iterable[BatchQuestion]) -> Asked:
    by_filing: dict[int | None, list[BatchQuestion]] = defaultdict(list)
    for question in questions:
        by_filing[question.filing].append(question)
    return lambda position: sorted(by_filing[None] + by_filing.get(position, []), key=lambda each: each.position)


def answered(session: Session, contents: Collection[str]) -> set[tuple[str, str]]:
    """Each content with each key of a question that has been answered for it."""
    query = select(StoredAnswer.content, StoredAnswer.question_key)
    return {
        (content, key)
        for part in in_parts(contents)
        for content, key in session.exec(query.where(col(StoredAnswer.content).in_(part)))
    }


def _units(batch_id: str, asked: Asked, session: Session, inputs: list[tuple[int, Input]]) -> list[dict[str, Any]]:
    """One for each distinct file that has a question not answered before."""
    sizes = {each.content: each.size for _, each in inputs if each.content}
    done = answered(session, sizes)
    missing: dict[str, list[int]] = defaultdict(list)
    for position, each in inputs:
        missing[each.content] += [own.position for own in asked(position) if (each.content, own.key) not in done]
    return [
        new_unit(batch_id, Stage.INGEST, content, sizes[content], len(positions), positions)
        for content, positions in missing.items()
        if content and positions
    ]
