"""From all of a task's annotations to one label, or to the reason why there is none."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import combinations
from typing import Any, NamedTuple

from filingloop.annotation.pages.card import Results
from filingloop.models.metrics import same_value, same_words
from filingloop.schemas.label import InvalidLabel, Label, Verdict
from filingloop.schemas.model import Task

Annotation = dict[str, Any]

_NEAR_SCORE = 0.25  # of the larger; no two people give a text just the same number


class Outcome(NamedTuple):
    label: Label | None
    reason: str  # why there is no label, or why one reviewer's annotation was set aside
    is_conflict: bool
    reviewers: int  # whose annotations are valid
    labelled: float


def settle(annotations: Iterable[Annotation], read: Callable[[Results], Label]) -> Outcome | None:
    """None if there are only skips. Each reviewer counts once, with their latest annotation."""
    given = sorted((each for each in annotations if not each.get("was_cancelled")), key=_when)
    if not given:
        return None
    labels, faults = [], []
    for annotation in {_who(each): each for each in given}.values():
        try:
            labels.append(read(annotation["result"]))
        except InvalidLabel as error:
            faults.append(str(error))
        except KeyError, TypeError, AttributeError:
            faults.append("its result is not in the form that the page gives")
    labelled = _when(given[-1])
    if not labels:
        return Outcome(None, faults[-1], False, 0, labelled)
    for first, second in combinations(labels, 2):
        if not _agree(first, second):
            return Outcome(None, f"one says {_gist(first)}, another {_gist(second)}", True, len(labels), labelled)
    # Whoever found it in the filing, or found that it is not there, knows more than "not in these passages".
    best = min(labels, key=lambda label: label.verdict is Verdict.NOT_IN_PASSAGES)
    return Outcome(best, "".join(faults[-1:]), False, len(labels), labelled)


def _agree(first: Label, second: Label) -> bool:
    if first.score is not None and second.score is not None:
        return math.isclose(first.score, second.score, rel_tol=_NEAR_SCORE)
    if first.task is not Task.READ:
        return (first.passages, first.classes) == (second.passages, second.classes)
    if Verdict.NOT_IN_PASSAGES in (first.verdict, second.verdict):
        return not first.marked and not second.marked
    if first.verdict is not second.verdict:
        return False
    if first.row and second.row and first.row.value is not None and second.row.value is not None:
        return same_value(first.row.value, second.row.value, first.row.unit)
    return same_words(_said(first), _said(second))


def _said(label: Label) -> str:
    """An annotation from a file has no row yet."""
    return label.row.answer if label.row else label.typed or "; ".join(label.marked)


def _gist(label: Label) -> str:
    relevant = [f"passage {number + 1}" for number, passage in enumerate(label.passages) if passage.relevant]
    said = _said(label) or ", ".join([*relevant, *label.classes]) or label.score
    return f"{said or label.verdict.replace('given', 'none').replace('_', ' ')!r:.80}"


def _who(annotation: Annotation) -> object:
    person = annotation.get("completed_by") or id(annotation)
    return person.get("id") if isinstance(person, dict) else person


def _when(annotation: Annotation) -> float:
    stamp: Any = annotation.get("updated_at") or annotation.get("created_at")
    return (datetime.fromisoformat(stamp) if isinstance(stamp, str) else stamp).timestamp() if stamp else 0.0
