"""Choosing 500 of a million stored predictions, as a whole process."""

import hashlib
import sys
import tempfile
from pathlib import Path
from random import Random

from benchmarks.shared import report, timed
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.model import BUILT_IN, ModelSet
from filingloop.store.database import in_parts, to_json
from filingloop.store.tables import Batch, BatchQuestion
from filingloop.store.workspace import Workspace

CHOOSE = """
import sys
from pathlib import Path
from filingloop.jobs.select import choose
from filingloop.schemas.model import BUILT_IN, ModelSet
from filingloop.schemas.selection import PushRequest
from filingloop.store.workspace import Workspace
with (workspace := Workspace(Path(sys.argv[1]))).database.reading() as session:
    chosen, _ = choose(workspace, session, PushRequest(), 500)
assert len(chosen) == 500 and len({each.excerpt for each in chosen if not each.is_random}) == 350
"""


def fill(workspace: Workspace, filings: int, questions: int) -> None:
    """Invented predictions. A tenth are one boilerplate sentence, and are the most doubtful of all."""
    random = Random(0)
    words = ["".join(random.choices("abcdefghijklmnop", k=6)) for _ in range(3_000)]
    asked = {f"{number:032}": f"What is the {' '.join(random.sample(words, 3))}?" for number in range(questions)}

    def row(filing: int, key: str) -> tuple[object, ...]:
        is_boilerplate = random.random() < 0.1
        said = words[:40] if is_boilerplate else random.choices(words, k=40)
        chance = random.gauss(0.5, 0.001) if is_boilerplate else random.random()
        answer = Answer(status=Status.UNCERTAIN, candidate=said[5], confidence=chance, evidence=" ".join(said))
        content = hashlib.sha256(str(filing).encode()).hexdigest()
        return content, key, to_json(answer), chance, 0, to_json([(at, at + 500) for at in range(0, 80_000, 10_000)])

    with workspace.database.writing() as session:
        session.add(
            Batch(
                id="b",
                submitted=0,
                models=to_json(ModelSet(BUILT_IN, BUILT_IN)),
                parser="",
                filings=filings,
                cells=filings * questions,
            )
        )
        session.flush()
        for position, (key, text) in enumerate(asked.items()):
            session.add(
                BatchQuestion(batch_id="b", position=position, question_id=key, text=text, type="", concept="", key=key)
            )
        insert = "INSERT INTO answer (content, question_key, answer, chance, rival, leads) VALUES (?, ?, ?, ?, ?, ?)"
        for part in in_parts((row(filing, key) for filing in range(filings) for key in asked), 10_000):
            session.connection().exec_driver_sql(insert, part)


def main() -> None:
    for filings in (5_000, 50_000):
        with tempfile.TemporaryDirectory() as folder:
            fill(Workspace(Path(folder), create=True), filings, 20)
            usage = timed([sys.executable, "-c", CHOOSE, folder])
        report(
            "selection", predictions=20 * filings, seconds=round(usage.seconds, 1), peak_megabytes=usage.peak_megabytes
        )


if __name__ == "__main__":
    main()
