"""A batch as one web page that needs no network.

The grid's cells are JSON in the page. Each filing's evidence is a gzipped block of its own, which the browser unpacks
only when one of its cells is opened. So a page is written in flat memory, and a large one opens quickly.
"""

import gzip
from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from filingloop.documents.writing import replacing
from filingloop.reports.citations import Citation, Grid
from filingloop.reports.sheet import note_wording
from filingloop.schemas.answer import REPORT_MARK, Answer

_SHOWN = 120  # characters of an answer, in the grid


class Cell(Struct, frozen=True):
    question_id: str
    question: str
    answer: Answer
    citations: list[Citation]


class Filing(NamedTuple):
    about: tuple[str, str, str, str]  # its path, company, form and period
    cells: list[Cell]
    grids: list[Grid]


def write_page(path: Path, summary: Mapping[str, object], filings: Iterable[Filing]) -> None:
    script = "\n".join(_asset(f"{name}.js") for name in ("words", "common", "plots", "evidence", "grid", "main"))
    # The page's own script is all that may run, and nothing may be fetched.
    allowed = f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'; style-src 'unsafe-inline'"
    columns: dict[str, int] = {}
    questions: dict[str, str] = {}
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(_asset("page.html").format(mark=REPORT_MARK, allowed=allowed, style=_asset("page.css")))
        for filing in filings:
            for cell in filing.cells:
                columns.setdefault(cell.question_id, len(columns))
                note_wording(questions, cell.question_id, cell.question)
            cells = [(columns[cell.question_id], *_in_grid(cell.answer)) for cell in filing.cells]
            evidence = gzip.compress(msgspec.json.encode((filing.cells, filing.grids)), 6, mtime=0)
            file.write(
                _block("filing", _json((filing.about, cells))) + _block("evidence", b64encode(evidence).decode())
            )
        file.write(_block("summary", _json({**summary, "questions": list(questions.items())})))
        file.write(f"<script>{script}</script>\n</body>\n</html>\n")


def _in_grid(answer: Answer) -> tuple[object, ...]:
    value = None if answer.value is None else float(answer.value)
    return answer.status, (answer.answer or answer.candidate)[:_SHOWN], value, answer.unit, answer.confidence


def _json(value: object) -> str:
    """With no "<" in it, no text can end the block that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def _block(kind: str, text: str) -> str:
    return f'<script type="text/plain" class="{kind}">{text}</script>\n'


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
