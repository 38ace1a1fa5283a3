"""The pages for a text's classes, its score and its entities."""

from collections.abc import Sequence

from msgspec.structs import replace

from filingloop.annotation.pages.card import Case, Page, Results, marks, page_config, result, values, with_marks
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.prediction import CLASS_SEPARATOR

NO_ENTITIES = "No entities"
_COLOURS = ("#e09b00", "#1f77b4", "#2ca02c", "#d62728", "#9467bd", "#17becf", "#8c564b", "#e377c2")


def _guess(case: Case) -> str:
    if not (reading := case.reading) or reading.confidence is None:
        return "No model has an opinion yet."
    said = ", ".join(reading.classes) or (f"{len(reading.entities)} marked" if reading.score is None else reading.score)
    return f"The model says: {said} ({min(reading.confidence, 0.99):.0%} sure)"


def _offered(names: Sequence[str]) -> list[dict[str, str]]:
    return [{"value": name} for name in names]


def _class_fields(case: Case) -> dict[str, object]:
    """The page has a control for one class and another for several, so that a project can go from one to the other."""
    one, several = ([], case.choices) if case.is_multi_label else (case.choices, [])
    return {"guess": _guess(case), "one": _offered(one), "several": _offered(several)}


def _prefill_classes(case: Case) -> Results:
    classes = list(case.reading.classes) if case.reading else []
    return [result("several" if case.is_multi_label else "one", "choices", choices=classes)] if classes else []


def _parse_classes(case: Case, results: Results) -> Label:
    ticked = values(results, "choices", "choices")
    if unknown := set(ticked) - set(case.choices):
        raise InvalidLabel(f"{min(unknown)!r:.60} is not one of the page's classes")
    spellings = {name.casefold(): name for name in case.choices}
    parts = (part.strip() for each in values(results, "textarea", "text") for part in each.split(CLASS_SEPARATOR))
    typed = [spellings.get(name.casefold(), name) for name in parts if name]
    if typed and not case.is_multi_label and case.reading and tuple(ticked) == case.reading.classes:
        ticked = []  # the model's guess was left standing
    classes = tuple(sorted({*ticked, *typed}))
    if not classes or (len(classes) > 1 and not case.is_multi_label):
        raise InvalidLabel("it has several classes, and a text takes one" if classes else "no class is ticked or typed")
    return replace(case.blank, classes=classes)


def _prefill_score(case: Case) -> Results:
    score = case.reading and case.reading.score
    return [] if score is None else [result("score", "number", number=float(f"{score:.3g}"))]


def _parse_score(case: Case, results: Results) -> Label:
    scores = [each["value"]["number"] for each in results if each["type"] == "number"]
    if len(scores) != 1 or type(scores[0]) not in (int, float):
        raise InvalidLabel("it needs one number")
    return replace(case.blank, score=float(scores[0]))


def _tag_fields(case: Case) -> dict[str, object]:
    tags = [{"value": name, "background": _COLOURS[at % len(_COLOURS)]} for at, name in enumerate(case.choices)]
    return {"guess": _guess(case), "tags": tags}


def _prefill_tags(case: Case) -> Results:
    text, entities = case.display.text, case.reading.entities if case.reading else ()
    spans = ({"start": each.start, "end": each.end, "labels": [each.tag]} for each in entities)
    return [
        result("tags", "labels", **span, text=text[each.start : each.end]) | {"id": f"entity{each.start}"}
        for span, each in zip(spans, entities, strict=True)
    ]


def _parse_tags(case: Case, results: Results) -> Label:
    found = list(marks(case.display, results))
    if unknown := {mark.tag for _, mark in found} - set(case.choices):
        raise InvalidLabel(f"{min(unknown)!r:.60} is not one of the page's tags")
    if bool(found) == (NO_ENTITIES in values(results, "choices", "choices")):
        raise InvalidLabel(f"it has both a mark and “{NO_ENTITIES}”; remove one" if found else "nothing is marked")
    return replace(case.blank, passages=with_marks(case.display, found))


CLASSES = Page(
    title="classes",
    config=page_config(
        "$guess",
        '<Choices name="one" toName="text" choice="single" value="$one"/>',
        '<Choices name="several" toName="text" choice="multiple" value="$several"/>',
        '<TextArea name="other" toName="text" maxSubmissions="1" editable="true" placeholder="Another class"/>',
        "Type a class that is not listed, and press Enter.",
    ),
    instruction="<p>The model's guess is ticked. Correct it, or type a class that the list lacks, and submit.</p>",
    in_context=False,
    fields=_class_fields,
    prefill=_prefill_classes,
    parse=_parse_classes,
)
SCORE = Page(
    title="scores",
    config=page_config("$guess", '<Number name="score" toName="text"/>'),
    instruction="<p>The model's guess is filled in. Correct it, on the same scale as the other labels, and submit.</p>",
    in_context=False,
    fields=lambda case: {"guess": _guess(case)},
    prefill=_prefill_score,
    parse=_parse_score,
)
TAGS = Page(
    title="entities",
    config=page_config(
        "$guess",
        '<Labels name="tags" toName="text" value="$tags"/>',
        "Pick a tag and drag over the words. To remove a mark, click it and press Backspace.",
        f'<Choices name="flag" toName="text" choice="single"><Choice value="{NO_ENTITIES}"/></Choices>',
    ),
    instruction=f"<p>Mark every entity in the text, or tick <b>{NO_ENTITIES}</b>. What is left unmarked is none.</p>",
    in_context=False,
    fields=_tag_fields,
    prefill=_prefill_tags,
    parse=_parse_tags,
)
