"""Pre-training and distillation, through the commands.

python -m benchmarks.adapting recipes twitter_topic|thucnews [TOKENS [RECIPE...]]
python -m benchmarks.adapting student twitter_topic|thucnews
"""

import sys
import time
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import text_sets
from benchmarks.shared import report, share, timed
from benchmarks.texts import FILINGLOOP, SEEDS, printed, trained
from filingloop.schemas.training import RECIPES

_TIMED = 5_000  # texts


def recipes(name: str, workspace: str, tokens: str = "300000", *chosen: str) -> None:
    """Each recipe trains once, on the training file's texts. A refused encoder is its base again, and is not tried."""
    texts = text_sets.write(f"{name}-texts", [{"text": row["text"]} for row in text_sets.topics(name)[0]])
    check = text_sets.few_labels(name, SEEDS)[0]  # a draw that no classifier below is trained on
    for recipe in chosen or ("none", *RECIPES):
        base = []
        if recipe != "none":
            options, started = ("--name", recipe, "--recipe", recipe, "--tokens", tokens), time.perf_counter()
            version = printed(
                *FILINGLOOP, "pretrain", texts, *options, "--check", check, "--workspace", workspace, "--json"
            )
            minutes, record = share(time.perf_counter() - started, 60), version["record"]
            report(recipe, minutes=minutes, state=version["state"], check=record["validation"], **record["counts"])
            if version["state"] != "serving":
                continue
            base = ["--base", recipe]
        scores = []
        for seed in range(SEEDS):
            labels, _, test = text_sets.few_labels(name, seed)
            figures = trained(workspace, "classify", f"{recipe}{seed}", labels, test, *base, "--supervised")
            scores.append(figures["macro_f1"])
        report(f"{name}, {recipe}", macro_f1=scores, mean=round(mean(scores), 3))


def student(name: str, workspace: str) -> None:
    """Both predict texts that have no stored vector, as whole processes."""
    (labels, unlabelled, test), where = text_sets.few_labels(name, 0), ("--workspace", workspace)
    report("teacher", **trained(workspace, "classify", "topics", labels, test, "--unlabelled", unlabelled))
    started = time.perf_counter()
    version = printed(*FILINGLOOP, "distill", "topics", *where, "--json")
    report("distilling", minutes=share(time.perf_counter() - started, 60), gate=version["record"]["gate"]["reasons"])
    report(
        "student", macro_f1=printed(*FILINGLOOP, "evaluate", test, "--model", "topics@2", *where, "--json")["macro_f1"]
    )
    texts = text_sets.write(
        f"{name}-timed", [{"text": f"{row['text']} ."} for row in text_sets.topics(name)[0][:_TIMED]]
    )
    teacher, own = (
        timed([*FILINGLOOP, "predict", texts, "--model", each, "-o", f"{workspace}/sheet.csv", *where]).seconds
        for each in ("topics@1", "topics@2")
    )
    report("predict", teacher=round(teacher, 1), student=round(own, 1), times=share(teacher, own))


if __name__ == "__main__":
    job, name, *options = sys.argv[1:]
    with TemporaryDirectory() as folder:
        {"recipes": recipes, "student": student}[job](name, folder, *options)
