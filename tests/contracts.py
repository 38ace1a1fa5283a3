"""Invented supply agreements, no two alike, with a clause that the default reader does not find."""

import csv
from pathlib import Path
from random import Random

QUESTION = "Is there an exit clause?"
_NAMES = [
    "Alder",
    "Brixham",
    "Corvid",
    "Dunlin",
    "Eskdale",
    "Fenwick",
    "Garnet",
    "Hollis",
    "Isolde",
    "Juniper",
    "Kestrel",
]
_GOODS = ["valves", "timber", "linen", "solvents", "bearings", "cartons", "pigments", "cables", "seeds", "glassware"]
_DUTIES = [
    "{a} shall deliver {n} crates of {goods} to the {b} depot each month.",
    "{b} shall pay each invoice from {a} for {goods} within {n} days.",
    "Title to the {goods} passes to {b} at dock {n} of {a}.",
    "{a} warrants the {goods} against defects for {n} weeks after {b} receives them.",
    "{b} may inspect up to {n} samples of the {goods} at the {a} works.",
    "{a} shall keep {n} pallets of {goods} in reserve for {b}.",
    "Prices of {goods} quoted by {a} to {b} hold for {n} weeks.",
]
_EXITS = [
    "{a} may walk away from the supply of {goods} on {n} days' written notice to {b}.",
    "On giving {a} {n} days' written notice, {b} may walk away from its orders of {goods}.",
    "After {n} days' written notice, either {a} or {b} may walk away from this trade in {goods}.",
]


def contract(number):
    """Its text, and its exit clause or an empty string."""
    random = Random(number)

    def filled(template):
        a, b = random.sample(_NAMES, 2)
        return template.format(a=a, b=b, goods=random.choice(_GOODS), n=random.randrange(11, 190))

    sentences = [filled(template) for template in random.sample(_DUTIES, 3)]
    clause = filled(random.choice(_EXITS)) if number % 4 else ""
    sentences.insert(random.randrange(4), clause)
    return "\n\n".join(filter(None, sentences)) + "\n", clause


def write_contracts(folder, numbers):
    """By path, each one's clause."""
    Path(folder).mkdir(exist_ok=True)
    clauses = {}
    for number in numbers:
        text, clauses[f"{folder}/{number}.txt"] = contract(number)
        Path(f"{folder}/{number}.txt").write_text(text)
    Path("questions.txt").write_text(QUESTION)
    return clauses


def write_rows(path, *rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def share_right(sheet, clauses):
    guesses = {row["document"]: row["answer"] or row["candidate"] or "" for row in sheet.to_dicts()}
    return sum(guesses[path].rstrip(".") == clause.rstrip(".") for path, clause in clauses.items()) / len(clauses)
