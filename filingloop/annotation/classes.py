"""Classes and scores as people write them, made uniform."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from filingloop.documents.text import fold
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.model import Task

_LIST = re.compile(r"""\[\s*(?:(['"]).*\1\s*|[\d,\s]+)\]""")  # as pandas saves one
_LISTED = re.compile(r"""'([^']+)'|"([^"]+)"|(\d+)""")
# "1,250" may be either of two numbers.
_NUMBER = re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}%?$)(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?%?")
_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")
_SUMS = ("total", "grand total", "sum", "合计", "总计")
_LARGEST = 1e15
_SEPARATORS = re.compile(r"\s*[,;，；、]\s*")


def uniform(labels: Sequence[Label], known: Iterable[str] = ()) -> list[Label]:
    """Gives each class and tag one spelling: the one in `known`, or else its commonest.

    A comma or a semicolon parts classes where each part is also a class on its own.
    """
    names = Counter(name for label in labels for name in label.names)
    spellings = {normalize_name(name): name for name in [*sorted(sorted(names), key=names.__getitem__), *known]}
    has_decimal_commas = any(name.endswith(",0") for name in names) and all(map(_NUMBER.fullmatch, names))

    def parts(name: str) -> list[str]:
        if _LIST.fullmatch(name):
            return ["".join(each) for each in _LISTED.findall(name)]
        split = [name] if has_decimal_commas else _SEPARATORS.split(name)
        return split if all(normalize_name(each) in spellings for each in split) else [name]

    def respelt(label: Label) -> Label:
        classes = {each for name in label.classes for each in renamed[name]}
        passages = (
            replace(each, marks=tuple(replace(mark, tag=spellings[normalize_name(mark.tag)]) for mark in each.marks))
            for each in label.passages
        )
        return replace(label, classes=tuple(sorted(classes)), passages=tuple(passages))

    renamed = {name: {spellings.get(normalize_name(each), each) for each in parts(name)} for name in names}
    return [respelt(label) if label.task in (Task.CLASSIFY, Task.TAG) else label for label in labels]


def of_model(labels: Sequence[Label], name: str) -> list[Label]:
    """An export may hold the labels of several models, and one must not learn another's."""
    models = {label.model for label in labels if label.model}
    if len(models) > 1 and name not in models:
        raise BadInput(f"the file has labels for {' and '.join(sorted(models))}, and none for {name}")
    return [label for label in labels if len(models) < 2 or label.model == name]


def as_score(label: Label) -> Label:
    """A table does not say whether its labels are classes or scores."""
    if label.task is not Task.CLASSIFY:
        return label
    said = _NEGATIVE.sub(r"-\1\2", fold("|".join(label.classes)))
    if fold(label.text).strip(" :") in _SUMS:
        raise InvalidLabel("it sums up the other rows")
    if not _NUMBER.fullmatch(said) or abs(score := float(said.replace(",", ".").removesuffix("%"))) > _LARGEST:
        raise InvalidLabel(f"the score {said!r:.60} is not a plain number such as -0.35")
    return replace(label, task=Task.SCORE, classes=(), score=score)


def normalize_name(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(name.casefold().split()))
