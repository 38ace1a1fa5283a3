"""Classifiers, scorers and taggers at their defaults, through the commands.

python -m benchmarks.texts few-labels twitter_topic thucnews   # 300 labels, with unlabelled texts and without
python -m benchmarks.texts once phrasebank fiqa_task1 finnl ner_finer_ord sbd_legal
python -m benchmarks.texts setfit                              # it needs `make peers`
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import text_sets
from benchmarks.shared import PEERS, ROOT, report
from filingloop.models.embedder import ENGLISH_ENCODER

FILINGLOOP = [sys.executable, "-m", "filingloop"]
TASKS = {
    "phrasebank": "classify",
    "finnl": "classify",
    "fiqa_task1": "score",
    "ner_finer_ord": "tag",
    "sbd_legal": "tag",
}
SEEDS = 3


def printed(*command: object) -> dict:
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def peer(*arguments: object) -> dict:
    return printed(PEERS, "-P", ROOT / "benchmarks/peer_texts.py", *arguments)


def trained(workspace: str, task: str, name: str, labels: Path, test: Path, *options: object) -> dict:
    where, started = ("--workspace", workspace, "--json"), time.perf_counter()
    record = printed(*FILINGLOOP, "train", task, "--name", name, "--labels", labels, *options, *where)["record"]
    seconds = round(time.perf_counter() - started)
    scores = printed(*FILINGLOOP, "evaluate", test, "--model", name, *where)
    figures = {name: value for name, value in scores.items() if not isinstance(value, dict)}
    return figures | {"seconds": seconds, "tuning": record["recipe"]["tuning"], "validation": record["validation"]}


def few_labels(name: str) -> None:
    """Only the first seed's time is a cold one, as the workspace keeps the pool's vectors."""
    found: dict[str, list[float]] = {"with": [], "without": []}
    with TemporaryDirectory() as workspace:
        for seed in range(SEEDS):
            labels, unlabelled, test = text_sets.few_labels(name, seed)
            for way, options in (("with", ["--unlabelled", unlabelled]), ("without", ["--supervised"])):
                figures = trained(workspace, "classify", f"{way}{seed}", labels, test, *options, "--seed", seed)
                found[way].append(figures["macro_f1"])
                report(f"{name} {way} unlabelled texts, seed {seed}", **figures)
    report(name, **{way: round(mean(scores), 3) for way, scores in found.items()})


def once(name: str) -> None:
    training, test = getattr(text_sets, name)()
    with TemporaryDirectory() as workspace:
        files = text_sets.write(name, training), text_sets.write(f"{name}-test", test)
        report(name, labels=len(training), **trained(workspace, TASKS[name], name, *files))


def main(job: str, *names: str) -> None:
    if job in ("few-labels", "once"):
        for name in names:
            (once if job == "once" else few_labels)(name)
        return
    if job == "setfit":
        labels, _, test = text_sets.few_labels("twitter_topic", 0)
        report("SetFit", **peer("setfit", ENGLISH_ENCODER, labels, test))


if __name__ == "__main__":
    main(*sys.argv[1:])
