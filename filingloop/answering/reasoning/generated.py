"""Makes up questions about real tables, each with its derivation. Labelled ones are too few to learn from alone."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from filingloop.answering.naming import without_asides
from filingloop.answering.reasoning.items import Item
from filingloop.answering.reasoning.mentions import terms_of
from filingloop.documents.numbers import PERCENT
from filingloop.models.table.forms import FORMS, Derivation

_UNANSWERABLE = 0.08
_TRIES = 8
_SUM = re.compile(r"^total|^net (?!sales|rev)|consolidated|elimination", re.IGNORECASE)


@cache
def _templates() -> list[dict[str, Any]]:
    stored = tomllib.loads(files(__package__).joinpath("generated.toml").read_text("utf-8"))["question"]
    return [each for each in stored for _ in range(each.get("share", 1))]


def generate(items: Sequence[Item], strangers: Sequence[str], random: Random) -> tuple[str, list[Derivation]] | None:
    """`strangers` are the labels of other tables' rows, for questions that have no answer. None if nothing fits."""
    rows: dict[int, dict[str, int]] = defaultdict(dict)
    for number, item in enumerate(items):
        if item.cell and item.label:
            rows[item.evidence.start].setdefault(_column(item), number)
    for _ in range(_TRIES * bool(rows)):
        if made := _filled(random.choice(_templates()), items, list(rows.values()), strangers, random):
            return made
    return None


def _filled(
    template: dict[str, Any],
    items: Sequence[Item],
    rows: list[dict[str, int]],
    strangers: Sequence[str],
    random: Random,
) -> tuple[str, list[Derivation]] | None:
    first = random.choice(rows)
    own = items[next(iter(first.values()))]
    near = [row for row in rows if row is not first and row.keys() == first.keys()]
    by_row = dict(zip("abc", [first, *random.sample(near, min(len(near), 2))], strict=False))
    dated = sorted((name for name in first if name.isdigit()), reverse=True)
    columns = dated or [name for name in first if name]
    wanted = {column for _, column in template["operands"].split()} & set("xyz")
    if len(columns) < len(wanted):
        return None
    chosen = [0] if "=" in template["operands"] else sorted(random.sample(range(len(columns)), len(wanted)))
    by_column = {key: [columns[at]] for key, at in zip("xyz", chosen, strict=False)}
    by_column |= {"*": dated, "-": [] if dated else [each for each in columns if not _SUM.search(each)]}
    heads = [(row, items[next(iter(row.values()))]) for row in (first, *near)]
    by_rows = {key: [row] for key, row in by_row.items()} | {
        "*": [row for row, head in heads if head.caption == own.caption and not _SUM.search(head.label)],
        "=": [row for row, head in heads if head.label == own.label and not _SUM.search(head.caption)],
    }
    parts = [
        [row[each] for row in by_rows.get(rows_key, ()) for each in by_column[column]]
        for rows_key, column in template["operands"].split()
    ]
    if not all(parts) or (len(parts) == len(parts[0]) == 1 and "*" in template["operands"]):
        return None
    operands = [at for part in parts for at in part]
    names = {key: _name(items[next(iter(row.values()))], items, random) for key, row in by_row.items()}
    names |= (
        {key: by_column[key][0] for key in wanted}
        | {"label": own.label.lower()}
        | {"caption": (own.caption or own.cell.table.title[-60:] if own.cell else "").rstrip(":").lower()}
    )
    if len(operands) > 1 and "keep" in template:
        operands, names["bound"] = _kept(template["keep"], items, operands, random)
    elif "keep" in template or len({items[at].unit == PERCENT for at in operands}) > 1:
        return None
    form = template["form"].replace("spans", "span") if len(operands) == 1 else template["form"]
    least, most, start = FORMS[form].least, FORMS[form].most, FORMS[form].ordered_from
    operands = operands if start is None else operands[:start] + sorted(operands[start:])
    wording = re.sub(
        r"\[(.*?)\]", lambda match: random.choice(match[1].split("|")), random.choice(template["wordings"])
    )
    facet = FORMS[form].facet
    if not least <= len(operands) <= most or ("{caption}" in wording and not names["caption"]):
        return None
    if facet and not all(facet in items[at].facets for at in operands):
        return None
    if random.random() < _UNANSWERABLE and (spoiled := _spoiled(wording, names, items, strangers, random)):
        return wording.format_map(spoiled) + "?", [Derivation("none")]
    return wording.format_map(names) + "?", [Derivation(form, tuple(operands))]


def _column(item: Item) -> str:
    return str(item.year) if item.year and str(item.year) in item.heading else item.heading.lower()


def _name(item: Item, items: Sequence[Item], random: Random) -> str:
    """As people do, it drops asides and the odd word, and adds the caption or the heading where they are needed."""
    words = (without_asides(item.label) if random.random() < 0.7 else item.label).strip(" :,").split()
    if len(words) > 3 and random.random() < 0.3:
        words.pop(random.randrange(len(words)))
    name = " ".join(words) or item.label
    if item.caption and (
        any(each.label == item.label and each.caption != item.caption for each in items) or random.random() < 0.15
    ):
        caption = item.caption.rstrip(":").lower()
        name = random.choice([f"{name} {caption}", f"{caption} for {name}", f"{caption} from {name}"])
    twins = {each.heading for each in items if each.evidence == item.evidence and each.year == item.year}
    heading = re.sub(r"(?i)\b(?:years?|ended|fiscal|as of)\b|\w+ \d\d?,|\d{4}|\(.*\)", "", item.heading).strip()
    return f"{heading.lower()} {name}" if item.year and len(twins) > 1 and heading else name


def _kept(rule: str, items: Sequence[Item], operands: list[int], random: Random) -> tuple[list[int], str]:
    """Those that a comparison picks, and its bound."""
    order = sorted(operands, key=lambda at: items[at].value or 0)
    cut = random.randrange(1, len(order))
    low, high = (items[at].printed or Decimal(0) for at in order[cut - 1 : cut + 1])
    bound = next((each for digits in range(-9, 4) if low < (each := round((low + high) / 2, digits)) < high), None)
    kept = {"largest": order[-1:], "smallest": order[:1], "above": order[cut:], "below": order[:cut]}[rule]
    first = items[order[-1]]
    scale = {1000: " thousand", 10**6: " million"}.get(
        int(first.value / first.printed) if first.value and first.printed else 1, ""
    )
    return kept if bound is not None else [], f"{bound or 0:,f}{'%' if first.unit == PERCENT else scale}"


def _spoiled(
    wording: str, names: dict[str, str], items: Sequence[Item], strangers: Sequence[str], random: Random
) -> dict[str, str] | None:
    """Names a year or a row that the table lacks."""
    if "{x}" in wording and names["x"].isdigit() and random.random() < 0.4:
        years = [item.year for item in items if item.year]
        return names | {
            "x": str(random.choice([max(years) + random.randint(1, 2), min(years) - random.randint(1, 12)]))
        }
    stranger = random.choice(strangers or [""])
    terms = terms_of(stranger)
    known = {frozenset().union(*map(terms_of, (item.label, item.caption, item.heading))) for item in items}
    is_strange = terms and all(2 * len(terms & each) <= len(terms) for each in known)
    return names | {"a": stranger.lower()} if "{a}" in wording and is_strange else None
