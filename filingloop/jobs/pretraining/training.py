"""Pre-trains an encoder, and passes it only if it does as well on a real task as the one that it began with."""

import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import msgspec

from filingloop.documents.glossary import GLOSSARY, read_glossary
from filingloop.documents.text import language_of
from filingloop.documents.writing import replacing
from filingloop.jobs.fingerprints import digest, predicting_version
from filingloop.jobs.models import CHECKPOINTS, as_served, at_hand
from filingloop.jobs.pace import Pace
from filingloop.jobs.predict import load_model
from filingloop.jobs.pretraining import corpus, windows
from filingloop.jobs.pretraining.request import workspace_contents
from filingloop.jobs.texts import is_table_part, load_texts
from filingloop.jobs.train import load_labels
from filingloop.models.catalog import languages_of, model_folder
from filingloop.models.device import has_cuda, torch_device
from filingloop.models.pretraining import course
from filingloop.models.pretraining.check import Check
from filingloop.models.pretraining.course import LONG, SHARES, SHORT, WINDOW_TOKENS, Course
from filingloop.models.pretraining.objectives import Window
from filingloop.models.texts.words import tidy
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training.team import together
from filingloop.retrieval.terms import use_glossary
from filingloop.schemas.document import Range
from filingloop.schemas.errors import NothingToLearn, UnreadableFiling
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Split
from filingloop.schemas.training import Decision, Exercise, Pretraining, TrainingRequest, VersionRecord
from filingloop.store import registry
from filingloop.store.database import in_parts
from filingloop.store.tables import Version
from filingloop.store.workspace import Workspace

_USUAL_TOKENS = {False: 1_000_000, True: 50_000_000}  # by whether there is a GPU
_GENERAL_SHARE = 0.25
_HELD_OUT = 20  # one window in so many
_LEAST_WINDOWS, _LEAST_HELD_OUT = 100, 5
_CHECK_TOKENS, _MOST_CHECKED = 20_000, 1_000
_MOST_ABBREVIATIONS = 200  # of one filing


class EncoderTraining:
    def __init__(self, workspace: Workspace, job_id: str, request: TrainingRequest, pace: Pace, threads: int) -> None:
        self._workspace, self._request, self._pace, self._threads = workspace, request, pace, threads
        self._plan: Pretraining = request.pretraining or Pretraining()
        self._folder = workspace.models / job_id
        self._tokenizer, self._counts = Tokenizer.of_any(request.base), Counter[str]()

    def run(self, incumbent: Version | None) -> VersionRecord:
        request, checkpoints = self._request, self._folder / CHECKPOINTS
        recipe, base = course.choose_recipe(request.epochs, request.seed), model_folder(request.base)
        # A job that resumes goes on with the windows that it began with, though the workspace has grown since.
        if not (path := checkpoints / f"course-{digest(recipe, predicting_version())}").exists():
            shutil.rmtree(self._folder, ignore_errors=True)
            made = self._course(recipe.epochs)
            with replacing(path) as partial:
                partial.write_bytes(msgspec.msgpack.encode((made, self._counts)))
        made, counts = msgspec.msgpack.decode(path.read_bytes(), type=tuple[Course, dict[str, int]])
        work = course.pretrain, base, list(self._plan.exercises), recipe, made, (checkpoints, self._folder)
        scores = together(checkpoints, self._threads, self._pace.step, *work)
        against, gate = self._judge(made.check, scores, incumbent)
        return VersionRecord(
            request=request,
            labels=request.labels,
            recipe=recipe,
            counts=counts,
            validation=scores,
            used_unlabelled=True,
            against=against,
            gate=gate,
        )

    def _course(self, epochs: int) -> Course:
        request, plan = self._request, self._plan
        use_glossary(read_glossary(self._workspace.folder / GLOSSARY))
        with self._workspace.database.reading() as session:
            own = request.unlabelled or workspace_contents(session)
        tokens = (plan.tokens or _USUAL_TOKENS[has_cuda()]) / len(course.in_turn(plan.exercises))
        general = _GENERAL_SHARE * bool(plan.general)
        drawn, held_out = self._draw(own, tokens * (1 - general))
        if len(drawn[SHORT]) < _LEAST_WINDOWS or len(held_out) < _LEAST_HELD_OUT:
            counts = "; ".join(f"{name}: {count:,}" for name, count in self._counts.items())
            raise NothingToLearn(
                f"there is too little to learn from: it takes {_LEAST_WINDOWS} windows, and the text and --tokens gave"
                f" {len(drawn[SHORT])} ({counts})"
            )
        # A corpus that is smaller than the tokens allow is gone through again, and the other parts keep their shares.
        size = sum(window.length for window in drawn[SHORT]) / (1 - general) / SHARES[SHORT]
        passes = min(tokens / size, epochs)
        drawn[LONG] = windows.first(drawn[LONG], size * passes * (1 - general) * SHARES[LONG])
        for stage, others in self._draw(plan.general, size * general)[0].items():
            self._counts["windows of general text"] += len(others)
            drawn[stage] = Random(request.seed).sample(drawn[stage] + others, len(drawn[stage]) + len(others))
        if Exercise.ENTITIES in plan.exercises:
            drawn = {stage: list(self._with_entities(each)) for stage, each in drawn.items()}
        self._counts.update({stage: len(each) for stage, each in drawn.items()})
        self._counts = +self._counts
        labels = load_labels(self._workspace, request.labels)
        labels = Random(0).sample(labels, min(len(labels), _MOST_CHECKED))
        texts = [tidy(label.text) for label in labels] or [window.text for window in held_out]
        return Course(drawn, Check(texts, ["".join(label.classes[:1]) for label in labels]), passes)

    def _draw(self, contents: Sequence[str], tokens: float) -> tuple[dict[str, list[Window]], list[Window]]:
        """The windows of each stage, and those that are held out."""
        seed, known = self._request.seed, languages_of(self._request.base)
        samples = {stage: windows.Sample(tokens * share, seed) for stage, share in SHARES.items()}
        held_out = windows.Sample(_CHECK_TOKENS, 0)
        for sentences in corpus.cleaned(self._texts(contents), self._counts):
            if language_of(" ".join(sentences[:200])) not in known:
                self._counts["texts in a language that the encoder lacks, dropped"] += 1
                continue
            names = sorted(windows.abbreviations(sentences))[:_MOST_ABBREVIATIONS]
            lengths, taught = {each: len(self._tokenizer.encode(each).ids) for each in sentences}, []
            for window in windows.packed(sentences, list(lengths.values()), WINDOW_TOKENS[SHORT]):
                if zlib.crc32(window.text.encode()) % _HELD_OUT:
                    taught += [window.text[each.start : each.end] for each in window.sentences]
                else:
                    held_out.offer([window])
            for stage, sample in samples.items():
                size = min(WINDOW_TOKENS[stage], self._tokenizer.capacity)
                cut = windows.packed(taught, [lengths[each] for each in taught], size)
                sample.offer(each._replace(abbreviations=windows.places_of(names, each.text)) for each in cut)
        return {stage: sample.drawn() for stage, sample in samples.items()}, held_out.drawn()

    def _texts(self, contents: Sequence[str]) -> Iterator[list[str]]:
        """Each as its paragraphs. A table's rows are texts of their own."""
        for number, content in enumerate(contents, 1):
            self._pace.step("corpus", number, len(contents))
            try:
                paragraphs = [each.text for each in load_texts(self._workspace, content, Split.PARAGRAPH)]
            except UnreadableFiling:
                self._counts["files that could not be read"] += 1
                continue
            yield from ([each] for each in paragraphs) if is_table_part(content) else [paragraphs]

    def _with_entities(self, drawn: Sequence[Window]) -> Iterator[Window]:
        version = self._plan.tagger
        tagger = version and load_model(self._workspace, at_hand(self._workspace, version), self._threads)
        for part in in_parts(drawn):
            self._pace.say("marking entities")
            texts = [window.text for window in part]
            found = (
                [tuple(Range(each.start, each.end) for each in reading.entities) for reading in tagger.read(texts)]
                if tagger
                else list(map(windows.glossary_entities, texts))
            )
            self._counts["entities"] += sum(map(len, found))
            yield from (window._replace(entities=own) for window, own in zip(part, found, strict=True))

    def _judge(self, check: Check, scores: dict[str, list[float]], incumbent: Version | None) -> tuple[str, Decision]:
        """Against the base, or the version that serves if that does better."""
        own = max(score for stage in scores.values() for score in stage[1:])
        rivals = {str(self._request.base): scores[SHORT][0]}
        if incumbent:
            self._pace.say(f"comparing it with {registry.title(incumbent)}")
            version = as_served(self._workspace, incumbent)
            network = Network(model_folder(version), Task.EMBED, dtype="float32").to(torch_device())
            rivals[version.name] = check.score(Tokenizer.of_any(version), network)
        rival = max(rivals, key=rivals.__getitem__)
        outcome = f"its best {check.name} is {own:.4f}, and that of {rival} is {rivals[rival]:.4f}"
        return rival, Decision(
            passed=own >= rivals[rival],
            reasons=[outcome],
            labels=len(check.texts),
            incumbent={check.name: round(rivals[rival], 4)},
            candidate={check.name: round(own, 4)},
        )
