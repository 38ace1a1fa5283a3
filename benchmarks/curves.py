"""`simulate` on an English and a Chinese set, beside small-text's strategies."""

import csv
import json
import subprocess

import numpy as np

from benchmarks.shared import DATA, PEERS, ROOT, SCRATCH, read_bytes, report
from filingloop.jobs import simulate
from filingloop.reports.curves import write_curves
from filingloop.schemas.selection import StrategyName
from filingloop.schemas.settings import Settings
from filingloop.store.workspace import Workspace


def main() -> None:
    workspace, cores = Workspace(SCRATCH / "curves", create=True), Settings().cores
    for part in ("train", "eval"):
        rows = json.loads(read_bytes(DATA / f"cfleb/finese/{part}_list.json.gz"))
        with (workspace.folder / f"{part}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *(row[1:3] for row in rows)])
    files = {
        "twitter_topic": (DATA / "twitter_topic/train_data.csv.gz", DATA / "twitter_topic/valid_data.csv.gz"),
        "finese": (workspace.folder / "train.csv", workspace.folder / "eval.csv"),
    }
    for name, (pool, test) in files.items():
        sets = simulate.as_vectors(workspace, simulate.read_sets(pool, test, print), None, cores, print)
        curves = simulate.simulate(sets, list(StrategyName), 2_000, 100, 5, cores)
        write_curves(curves, SCRATCH / f"{name}.png")
        scores = {
            each: part["macro_f1"].to_list() for (each,), part in curves.group_by("strategy", maintain_order=True)
        }
        sizes, stored = curves["labels"].unique().sort().to_list(), workspace.folder / "sets.npz"
        parts = zip(("pool", "test"), sets, strict=True)
        np.savez(
            stored,
            sizes=sizes,
            **{f"{part}_{field}": value for part, each in parts for field, value in each._asdict().items()},
        )
        peer = subprocess.run(
            [PEERS, "-m", "benchmarks.peer_curves", stored], cwd=ROOT, check=True, stdout=subprocess.PIPE
        )
        for strategy, curve in (scores | json.loads(peer.stdout)).items():
            matched = next(
                (size for size, score in zip(sizes, curve, strict=True) if score >= scores["random"][-1]), None
            )
            at = {f"at_{size}": round(curve[sizes.index(size)], 3) for size in (300, 1_200, 2_000)}
            report(name, strategy=strategy, **at, mean=round(float(np.mean(curve)), 3), labels_to_match_random=matched)


if __name__ == "__main__":
    main()
