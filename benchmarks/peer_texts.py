"""Runs in the peers' environment: SetFit's macro-F1, and the transformers pipeline's time."""

import json
import sys
import time
from pathlib import Path

PAIRS_A_LABEL = 10  # SetFit's default takes every pair of labels, which is 80,000 pairs and hours on two cores


def read(path: str) -> list[dict[str, str]]:
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def setfit(encoder: str, labels: str, test: str) -> dict[str, float]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.metrics import f1_score

    started, model = time.process_time(), SetFitModel.from_pretrained(encoder)
    arguments = TrainingArguments(
        output_dir=str(Path(labels).parent / "setfit"),
        num_iterations=PAIRS_A_LABEL // 2,
        save_strategy="no",
        report_to="none",
    )
    Trainer(model, arguments, train_dataset=Dataset.from_list(read(labels))).train()
    seconds, rows = time.process_time() - started, read(test)
    found = model.predict([row["text"] for row in rows])
    macro_f1 = f1_score([row["label"] for row in rows], list(found), average="macro")
    return {"macro_f1": round(macro_f1, 3), "processor_seconds": round(seconds)}


def pipeline(folder: str, texts: str) -> int:
    """In batches of 32. Its own head costs next to nothing."""
    import transformers

    classify = transformers.pipeline("text-classification", folder, batch_size=32, truncation=True)
    return len(classify([row["text"] for row in read(texts)]))


if __name__ == "__main__":
    print(json.dumps({"setfit": setfit, "pipeline": pipeline}[sys.argv[1]](*sys.argv[2:])))
