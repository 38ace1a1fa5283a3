"""Makes the best hits of each query into the task that a reviewer judges."""

from collections.abc import Sequence

from sqlmodel import select

from filingloop.annotation.display import MOST_PASSAGES, Display
from filingloop.annotation.pages import PAGES
from filingloop.annotation.pages.card import Case, to_card
from filingloop.answering.searching.ranking import Searched
from filingloop.jobs.models import choose_models
from filingloop.jobs.search import run_name, searching
from filingloop.schemas.collection import Filters
from filingloop.schemas.label import Label, Passage
from filingloop.schemas.model import Task
from filingloop.store.database import to_json
from filingloop.store.labels import label_key, last_position, plain_question
from filingloop.store.tables import Review
from filingloop.store.workspace import Workspace


def hit_reviews(workspace: Workspace, queries: Sequence[str], count: int, threads: int) -> list[Review]:
    """The next queries in their own order. None is chosen for its doubt, so the gate can use them all."""
    with workspace.database.reading() as session:
        last = last_position(session)
        sent = set(session.exec(select(Review.question).where(Review.task == Task.RANK, Review.content == "")))
    fresh = {plain_question(each): each for each in queries if plain_question(each) not in sent}
    reviews: list[Review] = []
    with searching(workspace, choose_models(workspace.folder, None, None), threads, lambda _: None) as search:
        for question in fresh.values():
            if len(reviews) == count:
                break
            if (found := search.find(question, Filters(), MOST_PASSAGES)).candidates:
                reviews.append(_review(question, found, last + 1 + len(reviews)))
    return reviews


def _review(question: str, found: Searched, position: int) -> Review:
    """The label has the question and the passages as the ranker is given them."""
    blank = Label(task=Task.RANK, question=found.query.asked, document=question)
    display = Display.of_hits(
        (run_name(each)[-80:], f"{each.passage.title}\n{each.passage.text}".strip()) for each in found.candidates
    )
    case = Case(blank, display, ranked=tuple(Passage(found.excerpt(each)) for each in found.candidates))
    card = to_card(PAGES[Task.RANK], label_key(blank), case, "The whole collection")
    card["data"]["question"] = question
    return Review(
        key=label_key(blank),
        task=Task.RANK,
        content="",
        question=plain_question(question),
        is_random=True,
        position=position,
        card=to_json(card),
        excerpt=to_json((question, "", "")),
    )
