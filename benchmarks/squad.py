"""SQuAD 2 through `run`, each paragraph a file, against the same reader in plain transformers fp32."""

import json
import tempfile

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from benchmarks.shared import DATA, SCRATCH, report
from filingloop import api
from filingloop.jobs.evaluation.public import SquadQuestion, read_set, score_set
from filingloop.schemas.model import DEFAULT_READER

SQUAD = DATA / "squad2/dev_subset.json.gz"
LONGEST = 30


@torch.inference_mode()
def reference(questions: list[SquadQuestion]) -> list[dict[str, str]]:
    """Shares no code with the product: transformers' own windows, and the usual decoding."""
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_READER)
    model = AutoModelForQuestionAnswering.from_pretrained(DEFAULT_READER).eval()
    options = {"truncation": "only_second", "max_length": 512, "stride": 128, "return_overflowing_tokens": True}
    rows = []
    for question in questions:
        best, answer = 0.0, ""
        for window in tokenizer(question.text, question.context, **options).encodings:
            output = model(input_ids=torch.tensor([window.ids]))
            scores = output.start_logits[0, :, None] + output.end_logits[0, None, :]
            inside = torch.tensor([part == 1 for part in window.sequence_ids])
            allowed = (inside[:, None] & inside[None, :]).triu().tril(LONGEST - 1)
            margin, place = (scores - scores[0, 0]).masked_fill(~allowed, -1e4).flatten().max(0)
            if margin > best:
                first, last = divmod(int(place), len(window.ids))
                best, answer = float(margin), question.context[window.offsets[first][0] : window.offsets[last][1]]
        rows.append({"question_id": question.id, "answer": answer})
    return rows


def main() -> None:
    questions = read_set(SQUAD)
    saved = SCRATCH / "squad-fp32.json"  # it takes ten minutes, and no change to the product alters it
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(reference(questions)))
    report("transformers fp32", **score_set(json.loads(saved.read_text()), questions))
    with tempfile.TemporaryDirectory() as workspace:
        report("filingloop run", **api.evaluate_set(SQUAD, workspace=workspace))


if __name__ == "__main__":
    main()
