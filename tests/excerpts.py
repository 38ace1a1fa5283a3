"""Invented tables with their paragraphs and questions, in TAT-QA's format."""

import json
from pathlib import Path
from random import Random

_PRODUCTS = ["Ropes", "Anchors", "Sails", "Winches", "Buoys", "Paint", "Charts", "Lanterns", "Pumps", "Flags", "Oars"]


def tatqa_context(number):
    random = Random(number)
    rows = {name: random.sample(range(1_100, 9_900), 3) for name in random.sample(_PRODUCTS, 4)}
    (first, (new, old, _)), (second, figures), *_ = rows.items()
    bound = sorted(figures)[0] + 1
    asked = {
        "lookup": (f"What were the sales of {first} in 2018?", [f"{old:,}"], "span", "thousand"),
        "both": (
            f"What were the sales of {first} in 2019 and 2018 respectively?",
            [f"{new:,}", f"{old:,}"],
            "multi-span",
            "thousand",
        ),
        "change": (f"What was the change in {first} from 2018 to 2019?", new - old, "arithmetic", "thousand"),
        "mean": (
            f"What was the average of {second} from 2017 to 2019?",
            round(sum(figures) / 3, 2),
            "arithmetic",
            "thousand",
        ),
        "year": (f"In which year was {second} the largest?", [str(2019 - figures.index(max(figures)))], "span", ""),
        "count": (f"How many years did {second} exceed ${bound:,} thousand?", "2", "count", ""),
    }
    table = [["", "2019", "2018", "2017"], *([name, *(f"{each:,}" for each in own)] for name, own in rows.items())]
    return {
        "table": {"uid": str(number), "table": table},
        "paragraphs": [{"text": "Sales by product were as follows (in thousands):"}],
        "questions": [
            {"uid": f"{number}-{name}", "question": text, "answer": answer, "answer_type": kind, "scale": scale}
            for name, (text, answer, kind, scale) in asked.items()
        ],
    }


def write_tatqa(path, numbers, change=lambda context: context):
    Path(path).write_text(json.dumps([change(tatqa_context(number)) for number in numbers]))
    return path
