"""The answers that differ between two sheets."""

from typing import NamedTuple

import polars as pl

COMPARED = ("status", "answer", "value", "unit", "period", "candidate")


class Changes(NamedTuple):
    cells: pl.DataFrame
    shared: int  # the cells that both sheets have


def compare(earlier: pl.DataFrame, later: pl.DataFrame) -> Changes:
    """A filing that has moved is known by its name, and a question that was reworded by an id that the user gave it."""
    own_id = pl.when(~pl.col("question_id").str.contains(r"^q\d+_*$")).then("question_id").alias("own_id")
    old = earlier.with_columns(pl.col("document").replace(_moved(earlier, later)), own_id).with_row_index("old")
    new = later.with_columns(own_id).with_row_index("new")
    pairs = pl.DataFrame(schema={"new": pl.UInt32, "old": pl.UInt32})
    for keys in (["document", "question", "question_id"], ["document", "question"], ["document", "own_id"]):
        left, right = (
            sheet.join(pairs, on=number, how="anti").select(number, *keys).filter(pl.struct(keys).is_unique())
            for sheet, number in ((new, "new"), (old, "old"))
        )
        pairs = pl.concat([pairs, left.join(right, on=keys).select("new", "old")])
    before = old.select("old", pl.col(*COMPARED, "confidence", "source").name.suffix("_before"))
    both = new.join(pairs, on="new").join(before, on="old").sort("new").drop("new", "old", "own_id")
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_before")) for name in COMPARED)
    return Changes(both.filter(differs), len(both))


def _moved(earlier: pl.DataFrame, later: pl.DataFrame) -> dict[str, str]:
    """For the paths that only the earlier sheet has: the later's, where the file's name tells just one."""
    name = pl.col("document").str.extract(r"([^/]*)$")
    old, new = (sheet.select("document", name=name).unique() for sheet in (earlier, later))
    old, new = (
        own.join(other, on="document", how="anti").filter(pl.col("name").is_unique())
        for own, other in ((old, new), (new, old))
    )
    return dict(old.join(new, on="name").select("document", "document_right").iter_rows())
