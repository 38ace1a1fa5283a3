"""Makes each chosen cell into the task that a reviewer sees."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace
from sqlmodel import col, select

from filingloop.annotation.display import lay_out
from filingloop.annotation.pages import PAGES
from filingloop.annotation.pages.card import Case, to_card
from filingloop.answering.evidence import Candidate
from filingloop.answering.figures import row_passage
from filingloop.answering.places import find_text
from filingloop.jobs.ingest import load_document
from filingloop.jobs.select import Chosen
from filingloop.schemas.answer import Answer, Prediction
from filingloop.schemas.document import Document, Range
from filingloop.schemas.label import Label, Passage
from filingloop.schemas.model import Task
from filingloop.store.database import in_parts, to_json
from filingloop.store.labels import get_variant, label_key, last_position, plain_question
from filingloop.store.tables import BatchFiling, Review
from filingloop.store.workspace import Workspace

_REMOVED = "(a filing of a removed batch)"  # which its labels have kept in the workspace
_OPENING = 1_500  # characters of a filing that are shown where no search found anything


def make_reviews(workspace: Workspace, task: Task, chosen: Sequence[Chosen]) -> list[Review]:
    by_filing: dict[str, list[int]] = defaultdict(list)
    for number, each in enumerate(chosen):
        by_filing[each.content].append(number)
    paths: dict[str, str] = {}
    with workspace.database.reading() as session:
        last = last_position(session)
        for part in in_parts(by_filing):
            named = select(BatchFiling.content, BatchFiling.path).where(col(BatchFiling.content).in_(part))
            paths |= dict(session.exec(named).all())
    reviews = []
    for content, numbers in by_filing.items():
        document = load_document(workspace, content)
        reviews += [
            _review(document, paths.get(content, _REMOVED), task, chosen[number], last + 1 + number)
            for number in numbers
        ]
    return reviews


def _review(document: Document, path: str, task: Task, chosen: Chosen, position: int) -> Review:
    blank = Label(
        task=task,
        question=chosen.question,
        type=chosen.type,
        concept=chosen.concept if task is Task.READ else "",
        content=chosen.content,
        document=path,
        is_chosen=not chosen.is_random,
    )
    page, (answer, leads) = PAGES[task], _placed(document, chosen.prediction)
    display, shown = lay_out(document, leads, in_context=page.in_context)
    ranked = tuple(_as_ranked(document, lead) for lead in shown) if task is Task.RANK else ()
    is_candidate_placed = answer.candidate and answer == chosen.prediction.answer
    case = Case(blank, display, answer, ranked, best=chosen.prediction.best if is_candidate_placed else None)
    profile = document.profile
    filing = " · ".join(str(each) for each in (profile.company, profile.form, profile.period_end, path) if each)
    return Review(
        key=label_key(blank),
        task=task,
        content=chosen.content,
        question=plain_question(chosen.question),
        type=get_variant(blank).type,
        concept=get_variant(blank).concept,
        is_random=chosen.is_random,
        position=position,
        card=to_json(to_card(page, label_key(blank), case, filing)),
        excerpt=to_json(chosen.excerpt),
    )


def _placed(document: Document, prediction: Prediction) -> tuple[Answer, list[Range]]:
    """The answer and the leads, its own first. Their offsets are out if an upgrade has parsed the filing anew."""
    answer, leads = prediction.answer, [lead for lead in prediction.leads if lead.end <= len(document.text)]
    if answer.start is None or answer.end is None:
        return answer, leads or [Range(0, min(_OPENING, len(document.text)))]
    own: Range | None = Range(answer.start, answer.end)
    first, *others = answer.evidence.split("\n") if answer.formula else [answer.evidence]
    leads = [*filter(None, (find_text(document.text, each) for each in others)), *leads]
    if first not in document.text[max(answer.end - len(first), 0) : answer.start + len(first)]:
        own, leads = find_text(document.text, first), []
        answer = replace(answer, start=None, end=None, formula="")
    if own is None:
        return answer, [Range(0, min(_OPENING, len(document.text)))]
    holding = [lead for lead in leads if lead.start <= own.start and own.end <= lead.end]
    return answer, [*(holding[:1] or [own]), *leads]


def _as_ranked(document: Document, lead: Range) -> Passage:
    for table in document.tables:
        for row in table.rows if table.start <= lead.start < table.end else ():
            if row.start <= lead.start and lead.end <= row.end:
                return Passage(row_passage(Candidate(table, row, row.cells[0])), lead.start, is_row=True)
    return Passage(document.slice(lead), lead.start)
