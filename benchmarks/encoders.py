"""The reader and the ranker on ragged windows of real filings, from text in to scores out, beside transformers.

python -m benchmarks.encoders serving    # on the GPU if there is one; else on one core, with `make peers`
python -m benchmarks.encoders training   # on a GPU
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers

from benchmarks.shared import FACTS, PEERS, ROOT, report
from filingloop.documents.parse import parse_filing
from filingloop.documents.questions import read_questions
from filingloop.models.catalog import find_models, model_folder
from filingloop.models.device import has_cuda, torch_device
from filingloop.models.encoder import load_encoder
from filingloop.models.ranker import Ranker, ranking_sequences
from filingloop.models.reader import Reader, Reading
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import TorchEncoder
from filingloop.models.training import loop, tuning
from filingloop.models.training.examples import Example
from filingloop.models.training.objectives import RankingLoss, SpanLoss
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.training import RankLoss, Recipe, Tuning

Pairs = Sequence[tuple[str, str]]

DEVICE = torch_device()
KINDS = {
    Task.READ: transformers.AutoModelForQuestionAnswering,
    Task.RANK: transformers.AutoModelForSequenceClassification,
}
WINDOWS = 8_192 if has_cuda() else 64
USUAL_BATCH, SORTED_BATCHES = 32, (64, 128, 256, 512) if has_cuda() else (4,)
ROUNDS = 3 if has_cuda() else 1
WARM_STEPS, STEPS = 20, 100


def ragged_pairs(tokenizer: Tokenizer, count: int) -> Pairs:
    """No passage recurs. They have 30 to 384 tokens with their question, and most are long."""
    questions = [question.text for question, _ in read_questions(FACTS / "annual/questions.csv")]
    random, pairs = Random(0), []
    paths = sorted((FACTS / "annual/filings").iterdir())[: count // 512 + 1]
    texts = [(text := parse_filing(path.read_bytes()).text, tokenizer.encode(text).offsets) for path in paths]
    while len(pairs) < count:
        question, (text, offsets) = random.choice(questions), random.choice(texts)
        length = max(round(random.triangular(30, 380, 360)) - len(tokenizer.encode(question).ids) - 4, 5)
        first = random.randrange(len(offsets) - length)
        pairs.append((question, text[offsets[first][0] : offsets[first + length][0]]))
    return list(dict.fromkeys(pairs))


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS + has_cuda()):  # a GPU's first round warms it up
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times[-ROUNDS:])


def with_transformers(version: ModelVersion, task: Task) -> Callable[[Pairs, int, bool], object]:
    """It stops at the logits, so it is spared the offsets and the spans."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(version))
    model = KINDS[task].from_pretrained(model_folder(version), dtype="float16" if has_cuda() else "float32").to(DEVICE)

    @torch.inference_mode()
    def run(pairs: Pairs, size: int, is_sorted: bool) -> object:
        pairs, found = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1])) if is_sorted else pairs, []
        for at in range(0, len(pairs), size):
            encoded = tokenizer(*map(list, zip(*pairs[at : at + size], strict=True)), padding=True, return_tensors="np")
            found += model(**{name: torch.from_numpy(each).to(DEVICE) for name, each in encoded.items()}).values()
        return [each.cpu() for each in found]

    return run


def serving(version: ModelVersion, task: Task) -> None:
    tokenizer, encoder = Tokenizer.load(version, task), load_encoder(version, task)
    pairs, theirs = ragged_pairs(tokenizer, WINDOWS), with_transformers(version, task)
    reader, readings = Reader(tokenizer, encoder), [Reading(*pair) for pair in pairs]
    ours = partial(reader.read, readings) if task is Task.READ else partial(Ranker(tokenizer, encoder).score, pairs)
    own, usual = seconds(ours), seconds(partial(theirs, pairs, USUAL_BATCH, False))
    peers = {f"sorted, {size}": seconds(partial(theirs, pairs, size, True)) for size in SORTED_BATCHES}
    if task is Task.RANK and not has_cuda():
        peers |= sentence_transformers(version, pairs)
    sequences = list(ranking_sequences(tokenizer, pairs))
    exact = TorchEncoder(model_folder(version), task, DEVICE)
    gaps = np.concatenate([(a - b).ravel() for a, b in zip(encoder.run(sequences), exact.run(sequences), strict=True)])
    agreement = {"mean_logit_gap": round(float(np.abs(gaps).mean()), 4)}
    if task is Task.READ:
        both = zip(reader.read(readings), Reader(tokenizer, exact).read(readings), strict=True)
        agreement["same_answer"] = np.mean([a[:2] == b[:2] or max(a.margin, b.margin) < 0 for a, b in both]).round(4)
    report(
        version.name,
        mean_tokens=round(np.mean([len(each.ids) for each in sequences])),
        windows_a_second=round(len(pairs) / own, 1),
        times_transformers=round(usual / own, 2),
        times={name: round(each / own, 2) for name, each in peers.items()},
        **agreement,
    )


def sentence_transformers(version: ModelVersion, pairs: Pairs) -> dict[str, float]:
    command = [PEERS.parent.parent / "backends/bin/python", "-P", ROOT / "benchmarks/peer_backends.py"]
    given = json.dumps([str(model_folder(version)), pairs]).encode()
    quiet = os.environ | {"CI": "true"}  # which turns OpenVINO's telemetry off
    printed = subprocess.run(command, input=given, env=quiet, check=True, capture_output=True).stdout
    return json.loads(printed.splitlines()[-1])


def training(version: ModelVersion, task: Task) -> None:
    """Whole steps of 32 windows in bf16, with every weight tuned. The Trainer is also tried grouped by length."""
    tokenizer, folder, random = Tokenizer.load(version, task), model_folder(version), Random(0)
    pairs = ragged_pairs(tokenizer, (WARM_STEPS + STEPS) * USUAL_BATCH + 100)[: (WARM_STEPS + STEPS) * USUAL_BATCH]
    target = (1, 2) if task is Task.READ else (0,)
    examples = [Example((tokenizer.encode(a).ids,), (tokenizer.encode(b).ids,), target) for a, b in pairs]
    marks: list[float] = []

    def mark(step: int, *_: object) -> None:
        if step in (WARM_STEPS, WARM_STEPS + STEPS - 1):
            torch.cuda.synchronize()
            marks.append(time.perf_counter())

    class Marking(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            mark(state.global_step)

    recipe = Recipe(tuning=Tuning.FULL, learning_rate=3e-5, epochs=1, batch_size=USUAL_BATCH)
    loss = SpanLoss(tokenizer, examples) if task is Task.READ else RankingLoss(tokenizer, examples, 1, RankLoss.BOTH)
    loop.train(tuning.tunable(folder, task, recipe), [loss], lambda _: 0, recipe, None, mark)
    their_tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    labels = {"start_positions": 1, "end_positions": 2} if task is Task.READ else {"labels": random.random()}
    rows = [dict(their_tokenizer(*pair)) | labels for pair in pairs]
    for strategy in ("random", "group_by_length"):
        with TemporaryDirectory() as scratch:
            quiet = {"save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}
            options = {"per_device_train_batch_size": USUAL_BATCH, "train_sampling_strategy": strategy, **quiet}
            transformers.Trainer(
                KINDS[task].from_pretrained(folder, dtype="float32"),
                transformers.TrainingArguments(scratch, num_train_epochs=1, bf16=True, **options),
                train_dataset=rows,
                processing_class=their_tokenizer,
                callbacks=[Marking],
            ).train()
    own, usual, grouped = np.diff(marks)[::2]
    report(
        version.name,
        milliseconds_a_step=round(1000 * own / (STEPS - 1), 1),
        times_trainer=round(usual / own, 2),
        times_grouped_trainer=round(grouped / own, 2),
    )


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    if not has_cuda():
        torch.set_num_threads(1)
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
    models, job = find_models(), {"serving": serving, "training": training}[sys.argv[1]]
    report("hardware", device=torch.cuda.get_device_name() if has_cuda() else "one core", torch=torch.__version__)
    job(models.reader, Task.READ)
    job(models.ranker, Task.RANK)
