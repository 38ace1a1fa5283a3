"""Rebuilds filingloop/answering/line_items.json from the fitting wordings, the rows' names, and filers' tags."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache

import msgspec

from benchmarks.shared import ROOT, report, tagged_filings
from benchmarks.tag_questions import HELD_OUT, item_facts, read_wordings
from filingloop.answering.ask import Ask, read_question
from filingloop.answering.line_items import LineItem, LineItems, RowName, asking_terms, names_of, spelled
from filingloop.answering.naming import FILLER, OPTIONAL, naming_terms
from filingloop.answering.places import cell_at
from filingloop.documents.parse import parse_filing
from filingloop.retrieval.terms import label_terms, spellings
from filingloop.schemas.document import Document, Row

LEAST_SHARE = 0.35  # of the rows of a name, that must be the item
QUALIFIED = r"\b(?:incl|excl|before|after|net of|less|other than|attributable|not|without)"
Tagged = dict[int | None, list[Row]]  # by item; None for other concepts


@cache
def fitting_documents() -> dict[str, Document]:
    return {
        path.name: parse_filing(path.read_bytes()) for path in tagged_filings() if not path.name.startswith(HELD_OUT)
    }


@cache
def tagged_rows(name: str) -> Tagged:
    document, rows = fitting_documents()[name], defaultdict(list)
    for number, item in enumerate(read_wordings("items_fit")):
        rows[number] = [found.row for fact in item_facts(document, item) if (found := cell_at(document, fact))]
    taken = {row.start for each in rows.values() for row in each}
    others = (cell_at(document, fact) for fact in document.facts if fact.value is not None and not fact.dimensions)
    rows[None] = [each.row for each in others if each and each.row.start not in taken]
    return rows


@cache
def balances() -> list[bool]:
    facts = (
        [f for each in fitting_documents().values() for f in item_facts(each, item)]
        for item in read_wordings("items_fit")
    )
    return [2 * sum(not fact.period.start for fact in each) > len(each) for each in facts]


def is_plain(ask: Ask) -> bool:
    """Whether its words, in any order, are a name that a row may have."""
    return ask.question.startswith(("What was", "What were")) and not re.search(QUALIFIED, ask.subject)


@cache
def row_names(concept: str) -> tuple[RowName, ...]:
    names = set()
    for pattern in tomllib.loads((ROOT / "benchmarks/wordings/row_names.toml").read_text("utf-8")).get(concept, []):
        for spelling in spellings(pattern.removeprefix("!")):
            rest, _, around = spelling.partition("#")
            label, _, near = (" ".join(each.split()) for each in rest.partition("<"))
            # A bare "total" stands for any row without a name of its own.
            narrowing = set(label_terms(label)) & ({"total", "net", "cost"} if naming_terms(label) else set())
            parts = naming_terms(label), narrowing.union(label_terms(near)), label_terms(around)
            names.add(RowName(*map(spelled, parts), pattern.startswith("!")))
    return tuple(sorted(names))


def learn(filings: Sequence[str], unseen: Collection[str] = ()) -> LineItems:
    """`unseen` are wordings to leave out."""
    listed = read_wordings("items_fit")
    asks = [[read_question(each)[0] for each in item["wordings"].split("|") if each not in unseen] for item in listed]
    companies: dict[int | None, dict[str, set[str]]] = defaultdict(
        lambda: defaultdict(set)
    )  # that use a name for an item
    for filing in filings:
        for number, rows in tagged_rows(filing).items():
            for name in (name for row in rows for name in names_of(row)):
                companies[number][name].add(filing.split("-")[0])
    named = {number: Counter({name: len(each) for name, each in own.items()}) for number, own in companies.items()}
    for number, own in enumerate(asks):
        phrases = {naming_terms(ask.subject) - FILLER for ask in own if is_plain(ask)}
        named.setdefault(number, Counter()).update(
            {spelled(each): 0.5 for each in phrases if len(each) > 1 or "_" in spelled(each)}
        )
    # A balance and a flow may share a name, since their periods tell them apart.
    every = {
        kind: sum((each for number, each in named.items() if number is None or balances()[number] == kind), Counter())
        for kind in (True, False)
    }
    items, taken = [], {asking_terms(ask) - OPTIONAL for own in asks for ask in own}
    for number, (item, own) in enumerate(zip(listed, asks, strict=True)):
        wordings, is_balance = {spelled(asking_terms(ask)) for ask in own} - {""}, balances()[number]
        words = set(" ".join(wordings).split())
        # One filer's odd row is no name, unless people use all of its words.
        counts = {
            name: count for name, count in sorted(named[number].items()) if count >= 2 or set(name.split()) <= words
        }
        shares = {name: round(count / every[is_balance][name], 2) for name, count in counts.items()}
        wordings |= {name for name, share in shares.items() if share > 0.7 and counts[name] >= 3}
        names = {name: share for name, share in shares.items() if share >= LEAST_SHARE}
        question = item["wordings"].partition("|")[0]
        concepts = tuple(item["concepts"].split())
        as_named = ({*each.label.split(), *each.near.split()} for each in row_names(concepts[0]) if not each.around)
        wordings |= {
            spelled(each) for each in as_named if len(core := frozenset(each - OPTIONAL)) > 1 and core not in taken
        }
        others = spelled(frozenset(term for word in item["words"].split() for term in label_terms(word)))
        items.append(
            LineItem(concepts, question, is_balance, tuple(sorted(wordings)), others, names, row_names(concepts[0]))
        )
    return LineItems(tuple(items))


def main() -> None:
    learned = learn(list(fitting_documents()))
    lines = ",\n".join(msgspec.json.encode(each).decode() for each in learned.items)
    text = f'{{"items":[\n{lines}\n]}}\n'
    (ROOT / "filingloop/answering/line_items.json").write_text(text, encoding="utf-8")
    report("line items", items=len(learned.items), names=len(learned.names))


if __name__ == "__main__":
    main()
