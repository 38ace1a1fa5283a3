"""Other line items, and arithmetic on them, in wordings that nothing was fitted to. The tags are the key."""

import argparse
from collections import defaultdict

from benchmarks.fit_line_items import fitting_documents
from benchmarks.fit_weights import as_if_new
from benchmarks.pdf_tables import printed
from benchmarks.shared import report, share, tagged_filings
from benchmarks.tag_questions import HELD_OUT, TagQuestion, computed_questions, line_item_questions, segment_questions
from filingloop.answering.answerer import Answerer
from filingloop.answering.filing import Filing
from filingloop.documents.parse import parse_filing
from filingloop.models.calibration import calibration_error
from filingloop.models.catalog import find_models
from filingloop.schemas.answer import Prediction, Question, Status
from filingloop.schemas.settings import Settings

Answered = list[tuple[TagQuestion, Prediction]]


def summary(name: str, answered: Answered) -> None:
    sure = [question.accepts(each.answer.value) for question, each in answered if each.answer.answer]
    guesses = [
        (
            each.answer.confidence,
            bool(each.answer.answer or each.answer.candidate) and question.accepts(each.best.value),
        )
        for question, each in answered
        if each.answer.confidence is not None
    ]
    report(
        name,
        questions=len(answered),
        found=share(sum(sure), len(answered)),
        precision=share(sum(sure), len(sure)),
        best_guess=share(sum(is_right for _, is_right in guesses), len(answered)),
        wrongly_no_answer=share(sum(each.answer.status is Status.NO_ANSWER for _, each in answered), len(answered)),
        calibration_error=round(calibration_error(guesses), 3),
    )


def show_misses(answerer: Answerer) -> None:
    """Of the split that may be tuned on."""
    answered: dict[str, Answered] = defaultdict(list)
    for name, document in fitting_documents().items():
        filing = Filing(document, answerer.tokenizer)
        asked = (("line items", each) for each, weight in as_if_new(name, filing, 0.1) if weight == 1)
        for source in (asked, (("computed", each) for each in computed_questions(document, "fit"))):
            for kind, question in source:
                ((found,),) = answerer.predict([(filing, [Question(id="", text=question.text)])])
                answered[kind].append((question, found))
                if not question.accepts(found.answer.value):
                    best = found.best
                    said = found.answer.status, found.route, found.chance, best.value, best.evidence[:70]
                    print(kind, name[:8], question.text, *question.accepted, "<>", *said, sep=" | ")
    for kind, each in answered.items():
        summary(kind, each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="show the misses of the split that may be tuned on")
    parser.add_argument("--pdf", action="store_true", help="ask the same of the filings as Chromium prints them")
    options, answerer = parser.parse_args(), Answerer(find_models(), Settings().cores)
    if options.fit:
        return show_misses(answerer)
    answered: dict[str, Answered] = defaultdict(list)
    for path in (each for each in tagged_filings() if each.name.startswith(HELD_OUT)):
        tagged = parse_filing(path.read_bytes())
        filing = Filing(parse_filing(printed(path).read_bytes()) if options.pdf else tagged, answerer.tokenizer)
        sources = {
            "line items": line_item_questions(tagged, "test"),
            "computed": computed_questions(tagged, "test"),
            "segments": segment_questions(tagged),
        }
        for kind, source in sources.items():
            asked = list(source)
            (found,) = answerer.predict([(filing, [Question(id="", text=question.text) for question in asked])])
            answered[kind] += zip(asked, found, strict=True)
    for name in sorted(answered):
        summary(name, answered[name])


if __name__ == "__main__":
    main()
