"""Learning curves: as a plot or a table, and the labels that each strategy needs to match random."""

from pathlib import Path

import polars as pl

from filingloop.documents.writing import check_writable, replacing, write_csv
from filingloop.schemas.errors import BadInput
from filingloop.schemas.selection import StrategyName

_ENDINGS = (".png", ".svg", ".pdf", ".csv")


def check_curves_path(path: Path) -> None:
    if path.suffix.lower() not in _ENDINGS:
        raise BadInput(f"the plot's name must end in one of {', '.join(_ENDINGS)}; {path.name!r} does not")
    check_writable(path, "plot")


def summarise(curves: pl.DataFrame) -> pl.DataFrame:
    """For each strategy: its last and its mean macro-F1, and the labels with which it first has random's last."""
    score = pl.col("macro_f1")
    goal = curves.filter(strategy=StrategyName.RANDOM)["macro_f1"][-1]
    return curves.group_by("strategy", maintain_order=True).agg(
        macro_f1=score.last(),
        mean=score.mean().round(4),
        labels_to_match_random=pl.col("labels").filter(score >= goal).min(),
    )


def write_curves(curves: pl.DataFrame, path: Path) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".csv":
            return write_csv([curves], partial)
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 5), layout="constrained")
        axes = figure.subplots()
        for (name,), curve in curves.group_by("strategy", maintain_order=True):
            labels, score, spread = curve["labels"], curve["macro_f1"], curve["deviation"]
            style = {"color": "black", "linestyle": "--"} if name == StrategyName.RANDOM else {}
            (line,) = axes.plot(labels, score, label=name, marker=".", **style)  # type: ignore[arg-type]
            axes.fill_between(labels, score - spread, score + spread, color=line.get_color(), alpha=0.1, linewidth=0)
            if style:
                axes.axhline(score[-1], color="grey", linewidth=0.6)
        axes.set(xlabel="Labels", ylabel="Macro-F1", title="Mean over the seeds, with one standard deviation")
        axes.legend(loc="lower right", frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=150)
