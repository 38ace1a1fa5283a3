"""The page for answers: mark it, type it, or say that it is not there."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from filingloop.annotation.pages.card import Case, Page, Results, check_span, page_config, result, values, with_marks
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.document import Range
from filingloop.schemas.label import REVIEWED, InvalidLabel, Label, Mark, Verdict

ANSWER, NO_ANSWER, NOT_HERE = "Answer", "No answer", "Not in these passages"
_VERDICTS = {NO_ANSWER.lower(): Verdict.NOT_IN_FILING, NOT_HERE.lower(): Verdict.NOT_IN_PASSAGES}

_CONFIG = page_config(
    "$guess",
    f'<Labels name="answer" toName="text"><Label value="{ANSWER}" hotkey="1" background="#e09b00" selected="true"/>',
    "</Labels>",
    "Drag over the answer. To remove a mark, click it and press Backspace.",
    '<Choices name="flag" toName="text" choice="single">',
    f'<Choice value="{NO_ANSWER}" hotkey="2"/><Choice value="{NOT_HERE}" hotkey="3"/></Choices>',
    f"“{NO_ANSWER}” is about the whole filing, and not only these passages.",
    '<TextArea name="typed" toName="text" maxSubmissions="1" editable="true" placeholder="12.5% or 184.6 million"/>',
    "Type a computed value, or paste the answer from elsewhere in the filing.",
)


def _fields(case: Case) -> dict[str, str]:
    guess = case.predicted or Answer(status=Status.UNCERTAIN)
    said = guess.answer or guess.candidate or "no answer"
    sure = "" if guess.confidence is None else f" ({min(guess.confidence, 0.99):.0%} sure)"
    # Two questions may have the same words, and differ only in these.
    options = {"Type": case.blank.type, "XBRL concept": case.blank.concept}
    prefix = "".join(f"{name}: {value}. " for name, value in options.items() if value)
    return {"guess": f"{prefix}The model says: {said if len(said) < 90 else said[:90] + '…'}{sure}"}


def _prefill(case: Case) -> Results:
    guess = case.predicted
    if guess is None or not (said := guess.answer or guess.candidate):
        # Only a sure "no answer" is ticked: it is a claim about the whole filing, and easily waved through.
        return [result("flag", "choices", choices=[NO_ANSWER])] if guess and guess.status is Status.NO_ANSWER else []
    results = [result("typed", "textarea", text=[said])] if guess.formula else []
    if guess.start is not None and guess.end and (shown := case.display.shown_at(Range(guess.start, guess.end))):
        text = case.display.text[shown.start : shown.end]
        results.append(result("answer", "labels", start=shown.start, end=shown.end, text=text, labels=[ANSWER]))
    return results


def _parse(case: Case, results: Results) -> Label:
    spans = [each for each in results if each["type"] == "labels"]
    found = [_read_span(case, span["value"]) for span in spans]
    flags, typed = set(values(results, "choices", "choices")), set(values(results, "textarea", "text"))
    if unknown := {flag for flag in flags if flag.lower() not in _VERDICTS} | {
        mark.tag for _, mark in found if mark.tag.lower() not in (ANSWER.lower(), "")
    }:
        raise InvalidLabel(f"{min(unknown)!r:.60} is not one of the page's labels")
    if len(flags) > 1 or len(typed) > 1:
        raise InvalidLabel("it has two verdicts" if len(flags) > 1 else "it has two typed answers")
    passages = with_marks(case.display, [(number, replace(mark, tag="")) for number, mark in found])
    label = replace(case.blank, passages=passages, typed=min(typed, default=""))
    # Label Studio gives a span that a reviewer has drawn the origin "manual".
    is_guess_left = any(
        _is_at_guess(case, *mark) and span.get("origin") != "manual" for span, mark in zip(spans, found, strict=True)
    )
    verdict = _VERDICTS[min(flags).lower()] if flags else Verdict.GIVEN
    is_typed_elsewhere = typed and len(found) == is_guess_left and not _is_guess_text(case, label.typed)
    if verdict is Verdict.NOT_IN_PASSAGES and is_typed_elsewhere:
        verdict = Verdict.GIVEN  # they looked it up in the filing
    elif flags and (found or typed):
        raise InvalidLabel(f"it has both an answer and “{min(flags)}”; remove one")
    elif not (flags or found or typed):
        raise InvalidLabel("it is empty: nothing is marked, typed or ticked")
    guess = case.predicted
    if not guess or verdict is not Verdict.GIVEN:
        return replace(label, verdict=verdict)
    is_only_guess_marked = bool(found) and all(_is_at_guess(case, *mark) for mark in found)
    is_reviewed = guess.source == REVIEWED  # in a task that `label export` wrote
    if guess.formula or (is_reviewed and typed):
        is_accepted = _is_guess_text(case, label.typed)
    else:
        is_accepted = is_only_guess_marked and (not typed or _is_guess_text(case, label.typed))
    if is_accepted:
        return replace(label, row=case.best or guess)
    if not is_guess_left or is_reviewed:
        return label
    if is_only_guess_marked and not typed:
        raise InvalidLabel("the model's computed value was removed, but its operand is still marked; type the value")
    return replace(label, guess=guess)


def _read_span(case: Case, span: dict[str, Any]) -> tuple[int, Mark]:
    """A prefilled span stands for the guess, even if it also covers other text, as one in a wrapped cell does."""
    check_span(case.display, span)
    tag, guess = "".join(span.get("labels") or []), case.predicted
    if guess and guess.start is not None and guess.end:
        guess_span = Range(guess.start, guess.end)
        prefilled = [case.display.shown_at(guess_span)]
        if occurrences := case.display.find_occurrences(guess_span):
            prefilled.append(Range(occurrences[0][0].start, occurrences[-1][-1].end))  # as earlier versions sent it
        if Range(span["start"], span["end"]) in prefilled:
            with suppress(InvalidLabel):
                return case.display.build_mark(guess_span, tag)
    return case.display.mark(span["start"], span["end"], tag)


def _is_at_guess(case: Case, passage_index: int, mark: Mark) -> bool:
    offset, guess = case.display.passages[passage_index].start, case.predicted
    return bool(guess and (guess.start, guess.end) == (offset + mark.start, offset + mark.end))


def _is_guess_text(case: Case, text: str) -> bool:
    guess = case.predicted
    return bool(guess and text and text.split() == (guess.answer or guess.candidate).split())


PAGE = Page(
    title="answers",
    config=_CONFIG,
    instruction=(
        "<p>The model's guess is filled in. If it is right, submit. If not, remove it and drag over the right words or"
        " figure. Mark a figure as it is printed: its scale, sign and period are read from the filing.</p>"
        "<p>For a computed answer, mark the figures and type the result, in full or with its scale.</p>"
        f"<p><b>{NO_ANSWER}</b> means that the filing does not say. <b>{NOT_HERE}</b> means only that the passages"
        " shown do not. Skip a task that you cannot judge.</p>"
    ),
    in_context=True,
    fields=_fields,
    prefill=_prefill,
    parse=_parse,
)
