"""Tagged texts as JSON: `text` with spans, as doccano and spaCy keep them; or `tokens` with `tags`."""

from functools import partial
from pathlib import Path
from typing import Any

from filingloop.annotation.formats import conll
from filingloop.annotation.formats.entry import Entry, entry
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage
from filingloop.schemas.model import Task

_SPANS = ("entities", "spans", "label", "labels")
_TAGS = ("tags", "ner_tags", "labels")


def is_tagged(items: list[dict[str, Any]]) -> bool:
    spans = (item[name] for item in items for name in _SPANS if "text" in item and isinstance(item.get(name), list))
    has_spans = any(isinstance(each, list | dict) for own in spans for each in own)
    return has_spans or (bool(items) and all("tokens" in item and item.keys() & _TAGS for item in items))


def read(path: Path, items: list[dict[str, Any]]) -> list[Entry]:
    return [entry(f"{path}, entry {number}", partial(_label, item)) for number, item in enumerate(items, 1)]


def _label(item: dict[str, Any]) -> Label:
    try:
        if "tokens" in item and item.keys() & _TAGS:
            tags = next(item[name] for name in _TAGS if name in item)
            return conll.tagged_tokens(
                [[str(token), str(tag)] for token, tag in zip(item["tokens"], tags, strict=True)]
            )
        text, spans = item["text"], next(item[name] for name in _SPANS if name in item)
        marks = [
            _mark(text, *(each if isinstance(each, list) else (each["start"], each["end"], each.get("label"))))
            for each in spans
        ]
        if not text.strip():
            raise InvalidLabel("its text is empty")
    except KeyError, TypeError, ValueError, AttributeError, StopIteration:
        raise InvalidLabel(
            "it needs `text` and `entities`, each with a start, an end and a label; or as many `tags` as `tokens`"
        ) from None
    return Label(task=Task.TAG, passages=(Passage(text, marks=tuple(marks)),))


def _mark(text: str, start: int, end: int, tag: str) -> Mark:
    span = text[start:end]
    if not (0 <= start < end <= len(text) and span.strip() and tag.strip()):
        raise InvalidLabel(f"the span {start}-{end} has no label, or holds none of the text's {len(text)} characters")
    return Mark(end - len(span.lstrip()), start + len(span.rstrip()), tag.strip())
