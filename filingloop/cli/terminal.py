"""Printing. Results go to standard output; progress and messages go to standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from filingloop.cli.options import INTERRUPTED
from filingloop.schemas.answer import Status
from filingloop.schemas.secrets import hidden
from filingloop.schemas.settings import read_settings
from filingloop.schemas.status import BatchStatus, Failure

if TYPE_CHECKING:
    from filingloop.api import Result, Watcher

SHOWN_ROWS = 40  # a longer sheet is only summed up
SHOWN_FAULTS = 20
_LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")

out, err = Console(), Console(stderr=True)


def plain(value: object) -> Text:
    """Text from a filing or a file name, which must act as neither markup nor an escape sequence."""
    return Text("" if value is None else _CONTROL.sub("?", str(value)))


def say(message: str) -> None:
    err.print(plain(hidden(message)), soft_wrap=True)


def say_unless_logging(message: str) -> None:
    """A log that another program reads holds JSON alone."""
    if read_settings().log_format == "text":
        say(message)


def report(result: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        out.print(plain(text), soft_wrap=True)


def print_json(value: object) -> None:
    print_exactly(msgspec.json.Encoder(decimal_format="number").encode(value).decode())


def print_exactly(text: str) -> None:
    """For other programs: in UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.flush()


def show_table(headings: Sequence[str], rows: Iterable[Iterable[object]], title: str = "") -> None:
    table = Table(
        box=box.SIMPLE_HEAD, title=plain(title) or None, title_justify="left", pad_edge=False, show_edge=False
    )
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    (out if out.is_terminal else Console(width=200)).print(table)


@contextmanager
def watching(what: str = "cells") -> Iterator[Watcher]:
    """Shows progress, with the rate and the time left, from when the first cell is waited for."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from filingloop.api import Watcher

    bar = Progress(BarColumn(), MofNCompleteColumn(), TextColumn(what + " {task.description}"), console=err)
    task = bar.add_task("")
    first: tuple[float, int] | None = None
    logged = 0.0

    def advance(finished: int, cells: int) -> None:
        nonlocal first, logged
        now = time.monotonic()
        first = first or (now, finished)
        rate = (finished - first[1]) / (now - first[0]) if finished > first[1] else 0
        pace = f"{rate:.1f}/s, {timedelta(seconds=round((cells - finished) / rate))} left" if rate else "starting"
        if err.is_terminal:
            bar.update(task, completed=finished, total=cells, description=pace)
            bar.start()
        elif now - logged > _LOG_SECONDS or finished == cells:
            logged = now
            say(f"{finished}/{cells} {what}, {pace}")

    try:
        yield Watcher(say, advance)
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. What was finished is kept; run the same command to resume.")
        raise typer.Exit(INTERRUPTED) from None


def summary(result: Result, output: Path) -> dict[str, object]:
    found = msgspec.structs.asdict(result.status) | {"sheet": str(output).encode(errors="replace").decode()}
    if not result.stored.has_answers:
        return found | {"rows": result.stored.rows}
    return found | {"statuses": {status.value: result.stored.tally[status] for status in Status}}


def show_scores(scores: dict[str, Any]) -> None:
    curve, classes, confusion = (
        scores.pop(name, None) for name in ("precision_against_coverage", "classes", "confusion")
    )
    show_table(["figure", "value"], scores.items())
    if curve is not None:
        show_table(["confidence from", "coverage", "precision"], map(dict.values, curve))
    if classes:
        show_table(["", *next(iter(classes.values()))], ([name, *own.values()] for name, own in classes.items()))
    if confusion:
        rows = ([name, *(count or "·" for count in own.values())] for name, own in confusion.items())
        show_table(["true ↓ found →", *next(iter(confusion.values()))], rows)


def show_sheet(result: Result, output: Path) -> None:
    tally = (_show_answers if result.stored.has_answers else _show_readings)(result)
    text = f"Wrote {result.stored.rows:,} rows to {output}{': ' * bool(tally)}{tally}. Batch {result.status.batch}."
    out.print(plain(text), soft_wrap=True)
    show_failures(result.status.failures)
    show_drift(result.status)


def _show_readings(result: Result) -> str:
    if result.stored.rows <= SHOWN_ROWS:
        sheet = result.sheet
        names = [name for name in ("id", "entity", "label", "confidence", "words", "text") if name in sheet.columns]
        show_table(names, ([str(cell)[:60] if cell is not None else "" for cell in row] for row in sheet[names].rows()))
    notes = result.stored.tally.most_common(3)
    return ", ".join(f"{count:,} with no label, as {note}" for note, count in notes)


def _show_answers(result: Result) -> str:
    counts = result.stored.tally
    if result.stored.rows <= SHOWN_ROWS:
        rows = (
            (
                Path(row["document"]).name,
                row["question_id"],
                row["status"],
                (row["answer"] or "")[:60],
                _number(row["value"]),
                row["unit"],
                row["page"],
            )
            for row in result.sheet.iter_rows(named=True)
        )
        show_table(["document", "question", "status", "answer", "value", "unit", "page"], rows)
    return ", ".join(f"{counts[status]:,} {status.replace('_', ' ')}" for status in Status if counts[status])


def show_drift(status: BatchStatus) -> None:
    for warning in status.drift:
        say(f"Warning: confidence drifts in batch {status.batch}: {warning}. Review some of its cells.")


def show_failures(failures: Sequence[Failure]) -> None:
    show_some([f"Failed: {each.document}: {each.cause}" for each in failures], "the sheet's notes give each cause")


def show_some(lines: Sequence[str], where_the_rest_is: str) -> None:
    for line in lines[:SHOWN_FAULTS]:
        say(line)
    if len(lines) > SHOWN_FAULTS:
        say(f"And {len(lines) - SHOWN_FAULTS:,} more; {where_the_rest_is}.")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.15g}"
