"""Invented news of invented companies, with topics, scores and entities."""

import csv
import json
from pathlib import Path
from random import Random

FIRST = ["Harbor", "Nord", "Tessel", "Quill", "Amber", "Vesper", "Calder", "Orrin", "Pell", "Sable", "Wren", "Iver"]
SECOND = ["line Freight", "vik Marine", "ton Foods", "gate Mills", "field Energy", "ford Paper", "by Tools"]
TOWNS = ["Oslo", "Leeds", "Denver", "Porto", "Osaka", "Perth"]
TOPICS = {
    "audit": ["auditor found a material weakness", "restated its accounts after an audit", "auditors have resigned"],
    "deals": ["agreed to acquire a rival", "completed its merger", "received a takeover bid"],
    "dividend": ["raised its quarterly dividend", "declared a special dividend", "will pay shareholders a dividend"],
}
MOODS = {-0.8: "profit collapsed", -0.3: "sales slipped slightly", 0.3: "sales edged up", 0.8: "profit soared"}


def company(random):
    return random.choice(FIRST) + random.choice(SECOND)


def topics(count, seed=0, among=tuple(TOPICS)):
    random = Random(seed)
    names = [among[number % len(among)] for number in range(count)]
    return [
        {"text": f"{company(random)} {random.choice(TOPICS[name])} in {random.choice(TOWNS)}.", "label": name}
        for name in names
    ]


def moods(count, seed=0):
    random = Random(seed)
    scores = [random.choice(list(MOODS)) for _ in range(count)]
    return [
        {
            "text": f"At {company(random)}, {MOODS[each]} in {random.choice(TOWNS)}.",
            "label": each + random.gauss(0, 0.1),
        }
        for each in scores
    ]


def entities(count, seed=0):
    random, found = Random(seed), []
    for _ in range(count):
        name, town, opening = company(random), random.choice(TOWNS), random.choice(["", "today ", "we hear that "])
        text = f"{opening}{name} {random.choice(TOPICS[random.choice(list(TOPICS))])} in {town}."
        spans = [(len(opening), len(opening + name), "ORG"), (len(text) - len(town) - 1, len(text) - 1, "LOC")]
        found.append({"text": text, "entities": spans})
    return found


def write(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        if str(path).endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return path
