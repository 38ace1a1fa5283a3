"""Rebuilds the Chinese reader that comes with the package: a LoRA adapter on the multilingual ranker.

    python -m benchmarks.fit_reader

It trains as `train read` does, on CMRC 2018's trial set, DRCD, and invented statements. CMRC's dev set is never seen.
Paragraphs are cut down to the sentences that matter, which makes it affordable on one core. Run again, it resumes.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from random import Random

import torch
from safetensors.torch import save_file

from benchmarks.chinese_statements import Asked, invented
from benchmarks.shared import DATA, SCRATCH, read_bytes, report
from filingloop.documents.text import simplified
from filingloop.models.adapter import ADAPTER
from filingloop.models.catalog import model_folder
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training import tuning
from filingloop.models.training.examples import reading_examples
from filingloop.models.training.loop import train
from filingloop.models.training.objectives import SpanLoss
from filingloop.schemas.document import Range
from filingloop.schemas.model import CHINESE_RANKER, Task
from filingloop.schemas.training import Recipe, Tuning

RECIPE = Recipe(tuning=Tuning.LORA, learning_rate=1.1e-3, epochs=1, batch_size=12, layer_decay=0.95, new_boost=2)
# Each file with the share of its questions that are asked of their sentence alone, among rivals, and of rivals alone.
# CMRC's answers are phrases, as a filing's are, and DRCD's mostly single names; so CMRC's are repeated.
SOURCES = {
    "cmrc2018/cmrc2018_trial": (1, 2, 0.4),
    "drcd/DRCD_dev": (0.7, 0.65, 0.2),
    "drcd/DRCD_test": (0.7, 0.65, 0.2),
}
_LONGEST_ANSWER, _SHORT, _LONG = 40, 75, 170  # characters
_INVENTED, _VALIDATION = 1_500, 60


def _pieces(text: str, answer: Range) -> list[Range]:
    """Sentences, with long ones cut at commas. No cut falls within the answer."""
    cuts = [0]
    for mark in re.finditer(r"[。！？；，]|$", text):
        is_inside = answer.start < mark.end() < answer.end
        if not is_inside and mark.end() > cuts[-1] and (mark[0] != "，" or mark.end() - cuts[-1] > _SHORT):
            cuts.append(mark.end())
    return list(map(Range, cuts, cuts[1:], strict=False))


def _variants(question: str, text: str, answer: Range, shares: tuple[float, ...], random: Random) -> Iterator[Asked]:
    pieces, pairs = _pieces(text, answer), set(pairwise(question))
    own = next(piece for piece in pieces if piece.start <= answer.start < piece.end)
    others = [piece for piece in pieces if text[answer.start : answer.end] not in text[piece.start : piece.end]]

    def joined(kept: list[Range], room: int) -> Asked:
        def likeness(piece: Range) -> float:
            said = text[piece.start : piece.end]
            return len(pairs & set(pairwise(said))) + (piece.end == own.start) + 3 * random.random()

        for piece in sorted(others, key=likeness, reverse=True):
            if sum(each.end - each.start for each in (*kept, piece)) <= room:
                kept.append(piece)
        shift = sum(each.end - each.start for each in kept if each.start < own.start) - own.start
        place = Range(answer.start + shift, answer.end + shift) if own in kept else None
        return Asked(
            question, "".join(text[each.start : each.end] for each in sorted(kept, key=lambda each: each.start)), place
        )

    for share, kept, room in zip(shares, ([own], [own], []), (0, _LONG, 100), strict=True):
        yield from (joined(list(kept), room) for _ in range(int(share + random.random())))


def _public(random: Random) -> Iterator[Asked]:
    for name, shares in SOURCES.items():
        for article in json.loads(read_bytes(DATA / f"{name}.json.gz"))["data"]:
            for paragraph in article["paragraphs"]:
                text = simplified(paragraph["context"])  # so that rivals are compared as the model sees them
                for asked in paragraph["qas"]:
                    given = asked["answers"][0]
                    answer = simplified(given["text"]).rstrip("。，；")
                    # Some offsets are wrong, so the nearest place that has the answer is taken.
                    starts = [found.start() for found in re.finditer(re.escape(answer), text)]
                    if starts and 0 < len(answer) <= _LONGEST_ANSWER:
                        start = min(starts, key=lambda at: abs(at - given["answer_start"]))
                        place = Range(start, start + len(answer))
                        yield from _variants(simplified(asked["question"]), text, place, shares, random)


def main() -> None:
    random, base = Random(0), CHINESE_RANKER
    tokenizer = Tokenizer.of_any(base)
    examples = [
        example
        for question, passage, answer in (*_public(random), *invented(_INVENTED, random))
        for example in reading_examples(tokenizer, [question], passage, answer, Counter())
    ]
    random.shuffle(examples)
    report("examples", count=len(examples), tokens=sum(example.length for example in examples))
    network = tuning.tunable(model_folder(base), Task.READ, RECIPE)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0  # one epoch does not overfit, and drawing the masks takes a fifth of the time
    started = time.perf_counter()

    def progress(step: int, steps: int) -> None:
        if step % 20 == 0:
            report("training", step=step, steps=steps, seconds=round(time.perf_counter() - started))

    SCRATCH.mkdir(parents=True, exist_ok=True)
    validation, checkpoint = SpanLoss(tokenizer, examples[:_VALIDATION]), SCRATCH / "reader.safetensors"
    objectives = [SpanLoss(tokenizer, examples[_VALIDATION:])]
    scores = train(network, objectives, validation.score, RECIPE, checkpoint, progress)
    report("validation", loss=[-score for score in scores])
    learned = {name: weight.detach().half() for name, weight in network.named_parameters() if weight.requires_grad}
    save_file(learned, ADAPTER)


if __name__ == "__main__":
    main()
