"""The gate's decision, calibration, and which labels may judge."""

from collections import Counter
from pathlib import Path
from random import Random

import pytest

from filingloop.annotation.parts import Part, part_of
from filingloop.answering import taught
from filingloop.jobs.fingerprints import content_key
from filingloop.jobs.material import Material
from filingloop.models.calibration import ABSENT, RIGHT, chances, fit_chances
from filingloop.models.gate import Grade, Pair, decide
from filingloop.schemas.label import Label
from filingloop.schemas.model import Subject, Task
from filingloop.store.workspace import Workspace
from tests.contracts import contract

GOOD, BAD = Grade(1, True), Grade(0, False)
GAINS = [Pair(BAD, GOOD, filing=str(number)) for number in range(30)]
NUMBER, SILENT = Grade(1, True, True, True, is_number=True), Grade(1, True, True, has_answer=False)


def test_a_clear_gain_is_promoted():
    assert decide(GAINS).passed


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (GAINS[:12], "needs about 8 more"),
        ([Pair(BAD, GOOD)] * 30, "from other filings"),
        ([pair._replace(incumbent=GOOD) for pair in GAINS], "no better"),
        ([pair._replace(candidate=Grade(0.4, False)) for pair in GAINS], "no better"),
        (GAINS + [Pair(BAD, Grade(0, False, True, True))] * 9, "sure and wrong rose from 0 to 9"),
        ([*GAINS, Pair(SILENT, Grade(0, False, True, True, False, gave_number=True))], "no_wrong_number"),
        (GAINS[:4] + [Pair(GOOD, BAD)] * 2 + [Pair(GOOD, GOOD)] * 30, "too few to tell"),
        ([*GAINS, Pair(NUMBER, Grade(0, False, is_number=True))], "exact_numbers fell from 1 to 0"),
        (
            [*GAINS, Pair(Grade(0, False, is_number=True), NUMBER._replace(score=0, is_right=False, gave_number=True))],
            "no_wrong_number",
        ),
        (GAINS + [Pair(SILENT, Grade(0, False, True, True, has_answer=False))] * 2, "abstention fell from 2 to 0"),
        (GAINS + [Pair(GOOD, BAD, had_new_labels=False)] * 3, "questions that had no new labels"),
    ],
)
def test_refusals_give_their_reason(pairs, reason):
    decision = decide(pairs)
    assert not decision.passed
    assert reason in "; ".join(decision.reasons)


def test_cells_with_no_label_can_refuse_it_too():
    assert "unlabelled cells" in decide(GAINS, [Pair(NUMBER, Grade(0, False, is_number=True))] * 2).reasons[0]


def test_an_equal_candidate_seldom_passes():
    random = Random(0)
    trials = [[Pair(*random.choices([GOOD, BAD], k=2), filing=str(each)) for each in range(40)] for _ in range(60)]
    assert sum(decide(pairs).passed for pairs in trials) <= 5


def test_calibration_follows_the_labels():
    clues = [(1, 2, 0, 0)] * 200
    fitted = chances(fit_chances(taught.PRIOR, clues, [RIGHT] * 60 + [ABSENT] * 140), clues[0])
    assert fitted == pytest.approx([0.3, 0, 0.7], abs=0.03)


def test_held_out_labels_are_unbiased_and_share_nothing_with_training(here, answerer):
    workspace, long = Workspace(Path("work"), create=True), "".join(contract(number)[0] for number in range(20))

    def label(text, part, **options):
        data = next(
            each for number in range(99) if part_of(content_key(each := f"{text} {number}".encode(), "")) is part
        )
        workspace.filings.put(content_key(data, ""), data)
        return Label(task=Task.READ, question="Who?", content=content_key(data, ""), **options)

    fair = label(contract(50)[0], Part.GATE)
    labels = [
        label(long, Part.TRAINING),
        label(long, Part.GATE),
        label(contract(51)[0], Part.GATE, is_chosen=True),
        fair,
    ]
    parts = Material(workspace, labels, answerer.tokenizer, Counter(), Subject(Task.READ)).parts
    assert (parts[Part.TRAINING], parts[Part.GATE]) == (labels[:1], [fair])
