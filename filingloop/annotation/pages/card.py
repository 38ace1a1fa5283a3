"""What every page shares. A card is a Label Studio task that carries all that is needed to read its annotations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from filingloop.annotation.aligned import PAGE_WIDTH
from filingloop.annotation.display import Display
from filingloop.schemas.answer import Answer
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage
from filingloop.schemas.prediction import Reading

Results = list[dict[str, Any]]  # of one annotation or prediction

KEY, HIDDEN = "filingloop_key", "filingloop"  # fields of a task's data
_FRAME = """<View><Style>
.card {{ display: flex; gap: 20px; align-items: flex-start; }}
.passages {{ flex: 1; min-width: 0; overflow-x: auto; }}
.passages .lsf-htx-richtext {{ white-space: pre-wrap; min-width: {width}ch; }}
.passages * {{ font: 13px/1.55 ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace !important; }}
.passages .lsf-richtext__line:hover {{ background: rgba(128, 128, 128, 0.1); }}
.side {{ flex: 0 0 250px; position: sticky; top: 0; overflow-wrap: anywhere; }}
.question * {{ font-size: 18px !important; line-height: 1.3 !important; margin: 0 0 6px !important; }}
.note * {{ font-size: 12px !important; line-height: 1.4 !important; font-weight: normal !important;
  margin: 0 0 8px !important; opacity: 0.8; }}
</Style><View className="card">
<View className="passages"><Text name="text" value="$text"/></View>
<View className="side">
  <View className="question"><Header value="$question"/></View>
  <View className="note"><Header value="$filing"/></View>
  {controls}
</View></View></View>"""


def page_config(*controls: str) -> str:
    """The passages, and beside them the question and these controls. One that is not a tag is a note."""
    note = '<View className="note"><Header value="{}"/></View>'
    return _FRAME.format(
        width=PAGE_WIDTH + 2,
        controls="\n  ".join(each if each.startswith("<") else note.format(each) for each in controls),
    )


class Case(Struct, frozen=True, omit_defaults=True):
    """One cell, or one text, as a reviewer is shown it."""

    blank: Label  # says what is asked of which filing
    display: Display
    predicted: Answer | None = None
    ranked: tuple[Passage, ...] = ()  # each passage as the ranker sees it
    best: Answer | None = None  # an uncertain prediction in full, with the value, unit and period that it omits
    # The rest are for a text that is to be classified, scored or tagged.
    reading: Reading | None = None
    choices: tuple[str, ...] = ()  # the classes or tags on offer
    is_multi_label: bool = False


@dataclass(frozen=True)
class Page:
    title: str
    config: str
    instruction: str
    in_context: bool  # whether a passage is shown with what is around it
    fields: Callable[[Case], dict[str, Any]]  # that its own controls show
    prefill: Callable[[Case], Results]
    parse: Callable[[Case, Results], Label]  # raises InvalidLabel


def to_card(page: Page, key: str, case: Case, filing: str) -> dict[str, Any]:
    hidden = msgspec.structs.replace(case, display=msgspec.structs.replace(case.display, text=""))
    data = {
        "question": case.blank.question or case.blank.model,
        "filing": filing,
        **page.fields(case),
        "text": case.display.text,
        "random_share": not case.blank.is_chosen,
        KEY: key,
        HIDDEN: msgspec.json.encode(hidden).decode(),
    }
    guess = case.predicted or case.reading
    sure = (guess and guess.confidence) or 0.0
    prediction = {"model_version": "filingloop", "score": sure, "result": page.prefill(case)}
    return {"data": data, "predictions": [prediction] if prediction["result"] else []}


def case_of(data: dict[str, Any]) -> Case:
    case = msgspec.json.decode(data[HIDDEN], type=Case)
    return msgspec.structs.replace(case, display=msgspec.structs.replace(case.display, text=data["text"]))


def result(name: str, kind: str, **value: object) -> dict[str, Any]:
    return {"id": name, "from_name": name, "to_name": "text", "type": kind, "value": value}


def values(results: Results, kind: str, field: str) -> list[str]:
    """What was ticked or typed, over all the controls of a kind."""
    found = [each["value"][field] for each in results if each["type"] == kind]
    return [text.strip() for each in found for text in ([each] if isinstance(each, str) else each) if text.strip()]


def marks(display: Display, results: Results) -> Iterator[tuple[int, Mark]]:
    for span in (each["value"] for each in results if each["type"] == "labels"):
        check_span(display, span)
        yield display.mark(span["start"], span["end"], "".join(span.get("labels") or []))


def check_span(display: Display, span: dict[str, Any]) -> None:
    """Checks a span against its text. Label Studio checks nothing."""
    start, end = span["start"], span["end"]
    if not (type(start) is type(end) is int and 0 <= start < end <= len(display.text)):
        raise InvalidLabel(f"the span {start}-{end} does not lie in the text, which has {len(display.text)} characters")
    if span.get("text") is not None and _bare(span["text"]) != _bare(display.text[start:end]):
        raise InvalidLabel(
            f"the span {start}-{end} says {span['text']!r:.80}, but the text has {display.text[start:end]!r:.80}"
        )


def with_marks(display: Display, found: Sequence[tuple[int, Mark]]) -> tuple[Passage, ...]:
    return tuple(
        msgspec.structs.replace(
            passage, marks=tuple(sorted({mark for at, mark in found if at == number}, key=lambda mark: mark.start))
        )
        for number, passage in enumerate(display.passages)
    )


def _bare(text: str) -> str:
    """The browser gives each line break as a backslash and an n."""
    return "".join(text.replace("\\n", "").split())
