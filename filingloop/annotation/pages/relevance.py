"""The page for relevance: tick the passages that answer the question."""

from msgspec.structs import replace

from filingloop.annotation.pages.card import Case, Page, Results, page_config, result, values
from filingloop.schemas.answer import Status
from filingloop.schemas.label import InvalidLabel, Label

NONE = "None of these"

_CONFIG = page_config(
    "Tick every passage that holds the answer.",
    '<Choices name="relevant" toName="text" choice="multiple" value="$passages"/>',
)


def _names(case: Case) -> list[str]:
    return [f"Passage {number + 1}" for number in range(len(case.ranked))]


def _fields(case: Case) -> dict[str, object]:
    return {"passages": [{"value": name} for name in (*_names(case), NONE)]}


def _prefill(case: Case) -> Results:
    if case.predicted and (case.predicted.answer or case.predicted.candidate):
        return [result("relevant", "choices", choices=["Passage 1"])]
    is_declined = case.predicted and case.predicted.status is Status.NO_ANSWER
    return [result("relevant", "choices", choices=[NONE])] if is_declined else []


def _parse(case: Case, results: Results) -> Label:
    ticked = set(values(results, "choices", "choices"))
    names = _names(case)
    if unknown := ticked - {*names, NONE}:
        raise InvalidLabel(f"{min(unknown)!r:.60} is not one of the page's choices")
    if not ticked or (NONE in ticked and len(ticked) > 1):
        raise InvalidLabel(f"it has both a passage and “{NONE}”; remove one" if ticked else "nothing is ticked")
    passages = (replace(each, relevant=name in ticked) for name, each in zip(names, case.ranked, strict=True))
    return replace(case.blank, passages=tuple(passages))


PAGE = Page(
    title="passage relevance",
    config=_CONFIG,
    instruction="<p>Tick every passage that holds the answer. One that is only about the subject does not count.</p>",
    in_context=False,
    fields=_fields,
    prefill=_prefill,
    parse=_parse,
)
