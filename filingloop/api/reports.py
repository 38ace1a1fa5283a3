"""The page that people audit a batch in, and what changed between two batches."""

import polars as pl

from filingloop.api.options import PathLike, Watcher, as_path, open_workspace
from filingloop.schemas.status import Reported


def report(
    batch: str,
    output: PathLike,
    *,
    other: str | None = None,
    precision: float | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Reported:
    """Writes one self-contained page. Of two batches it shows the later, with the answers that changed."""
    from filingloop.jobs import report as job

    names, advance = [batch, *filter(None, [other])], (watcher or Watcher()).advance
    return job.report(open_workspace(workspace), names, as_path(output), precision, advance)


def changes(
    earlier: str, later: str, *, precision: float | None = None, workspace: PathLike | None = None
) -> pl.DataFrame:
    """The later batch's rows that differ from the earlier's, whose `status_before` and so on stand beside them."""
    from filingloop.jobs import report as job

    return job.changes(open_workspace(workspace), earlier, later, precision).cells
