"""Trains a classifier, a scorer or a tagger, calibrates it, and puts it through the gate."""

import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from random import Random

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from filingloop.annotation.classes import uniform
from filingloop.jobs.fingerprints import digest, predicting_version
from filingloop.jobs.models import CHECKPOINTS, HELD_OUT, as_served, at_hand, record_of
from filingloop.jobs.pace import Pace
from filingloop.jobs.predict import load_model
from filingloop.jobs.text_material import FOLDS, fold_of, unlabelled_texts
from filingloop.jobs.texts import kept_vectors
from filingloop.jobs.train import store_labels
from filingloop.jobs.training_labels import check_teachable
from filingloop.models.catalog import DESCRIPTION, copy_encoder, model_folder
from filingloop.models.texts import figures, readings
from filingloop.models.texts.head import Rows, Space, save_head
from filingloop.models.texts.model import Tagger, language_of, read_description, served_encoder
from filingloop.models.texts.pooling import Encode, Pooler, Vectors, windows
from filingloop.models.texts.replacement import Replacer
from filingloop.models.texts.words import tidy
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training import heads
from filingloop.models.training.distillation import distil
from filingloop.models.training.fit import Fitted
from filingloop.models.training.pooled import tune_encoder
from filingloop.models.training.ssf import choose_annealing
from filingloop.models.training.tagger import examples_of, train_tagger
from filingloop.models.training.team import together
from filingloop.models.training.tuning import choose_student_recipe, choose_text_recipe
from filingloop.schemas.label import Label
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.prediction import Description, Reading
from filingloop.schemas.training import Annealing, Decision, Distilling, Recipe, TrainingRequest, Tuning, VersionRecord
from filingloop.store import registry
from filingloop.store.database import in_parts
from filingloop.store.model_files import portable
from filingloop.store.tables import Version
from filingloop.store.workspace import Workspace

HeldOut = dict[int, Reading]  # by label: what the candidate made of its text without having seen it

_PLENTY = 10_000  # labels, beside which unlabelled texts add nothing but time
_LEAST_UNLABELLED = 20
_REWORDED_SHARE = 3  # one unlabelled text in so many is encoded a second time, reworded
_AT_A_TIME = 30_000  # characters, between words of progress


class TextTraining:
    def __init__(
        self, workspace: Workspace, job_id: str, request: TrainingRequest, labels: list[Label], pace: Pace, threads: int
    ) -> None:
        self._workspace, self._request, self._pace, self._threads = workspace, request, pace, threads
        self._given, self._folder = labels, workspace.models / job_id
        self._version = ModelVersion(request.name, job_id, str(self._folder), lessons=job_id)
        with workspace.database.reading() as session:
            serving = registry.serving(session, request.subject)
        labels = uniform(labels, record_of(serving).classes if serving else ())
        # A label of the file's and one of the workspace's may be of the same text. The earlier in the list stands.
        self._labels = list({label.text: label for label in labels[::-1]}.values())[::-1]
        self._gold = [label.reading for label in self._labels]
        self._folds = np.array([fold_of(label.text) for label in self._labels])

    def run(self, incumbent: Version | None) -> VersionRecord:
        request, labels = self._request, self._labels
        check_teachable(request.task, labels)
        description = Description(
            task=request.task,
            name=request.name,
            classes=tuple(sorted({name for label in labels for name in label.names})),
            is_multi_label=any(len(label.classes) > 1 for label in labels),
            languages=tuple(sorted({language_of(label.text) for label in labels} - {""})),
        )
        self._pace.say("gathering unlabelled texts")
        unlabelled = self._unlabelled()
        self._folder.mkdir(exist_ok=True)
        train = self._tagger if request.task is Task.TAG else self._classifier_or_scorer
        description, recipe, fitted, held_out = train(description, Tokenizer.of_any(request.base), unlabelled)
        (self._folder / DESCRIPTION).write_bytes(msgspec.json.encode(description))
        unseen = {digest(label.text): held_out.get(at) for at, label in enumerate(labels)}
        (self._folder / HELD_OUT).write_bytes(msgspec.msgpack.encode(unseen))
        counts = {
            "training labels": len(labels),
            "held-out labels": len(held_out),
            "unlabelled texts": len(unlabelled),
            "pseudo-labels": fitted.pseudo_labels,
        }
        return VersionRecord(
            request=request,
            labels=store_labels(self._workspace, self._given),
            recipe=recipe,
            counts=dict(+Counter(counts)),
            validation=fitted.validation,
            used_unlabelled=fitted.used_unlabelled,
            classes=list(description.classes),
            against=registry.title(incumbent) if incumbent else "",
            gate=self._judge(incumbent, held_out),
        )

    def _unlabelled(self) -> list[str]:
        request, labels = self._request, self._labels
        is_needless = not request.semi_supervised or request.task is Task.SCORE or len(labels) > _PLENTY
        if is_needless and not request.distilling:
            return []
        texts = unlabelled_texts(self._workspace, request.name, request.unlabelled, labels, request.seed)
        return texts if len(texts) >= _LEAST_UNLABELLED else []

    def _tagger(
        self, description: Description, tokenizer: Tokenizer, unlabelled: Sequence[str]
    ) -> tuple[Description, Recipe, Fitted, HeldOut]:
        held, tags = self._held_from_encoder(), description.classes
        pairs = [(label.text, gold) for label, gold in zip(self._labels, self._gold, strict=True)]
        training, validation = (
            list(examples_of(tokenizer, tags, list(compress(pairs, side)))) for side in (~held, held)
        )
        others = examples_of(tokenizer, tags, [(text, Reading()) for text in unlabelled])
        recipe = self._recipe([each.length for each in training], description)
        base, paths = model_folder(self._request.base), self._paths(recipe)
        fitted = train_tagger(tags, recipe, base, (training, validation, others), paths, self._pace.step)
        self._pace.say("calibrating it in the form in which it is served")
        tagger, rows = Tagger(self._version, self._threads), np.flatnonzero(held).tolist()
        texts = [pairs[at][0] for at in rows]
        plain = tagger.read(description, texts)
        description = readings.with_trust(description, plain, [self._gold[at] for at in rows])
        return (
            description,
            recipe,
            fitted,
            {at: readings.trusted(description, each) for at, each in zip(rows, plain, strict=True)},
        )

    def _classifier_or_scorer(
        self, description: Description, tokenizer: Tokenizer, unlabelled: Sequence[str]
    ) -> tuple[Description, Recipe, Fitted, HeldOut]:
        request, base = self._request, model_folder(self._request.base)
        texts, others = [tidy(label.text) for label in self._labels], list(map(tidy, unlabelled))
        recipe = self._recipe([sum(len(each.ids) for each in windows(tokenizer, text)) for text in texts], description)
        if others:
            recipe = replace(recipe, annealing=request.annealing or choose_annealing(len(texts), len(others)))
        if request.distilling:
            recipe, folds = self._student(request.distilling, tokenizer, texts, others, recipe.annealing)
            others = others * request.semi_supervised
        elif recipe.tuning is Tuning.HEAD:
            description, folds = replace(description, encoder=portable(request.base)), self._every_fold()
            copy_encoder(base, self._folder)
        else:
            held = self._held_from_encoder()
            labelled = list(compress(texts, ~held)), heads.targets_of(description, list(compress(self._gold, ~held)))
            step, folds = partial(self._pace.step, "encoder"), [np.flatnonzero(held)]
            tune_encoder(description, recipe, base, tokenizer, labelled, others, self._paths(recipe), step)
        self._pace.say("preparing the encoder in the form in which it is served")
        pooler = Pooler(served_encoder(self._version, description)[0], self._threads)
        encode = kept_vectors(self._workspace, pooler) if description.encoder else pooler.encode
        plain, reworded = [*texts, *others], []
        if others and description.encoder:
            replacer, random = Replacer(plain), Random(request.seed)
            reworded = [replacer.reword(text, random) for text in others[: len(others) // _REWORDED_SHARE]]
        vectors = self._encoded(encode, [*plain, *reworded])
        self._pace.say("fitting the head")
        space, rows = Space.of(plain, vectors[: len(plain)]), np.arange(len(vectors))
        course = heads.Course(
            space.features([*plain, *reworded], vectors),
            self._gold,
            unlabelled=rows[len(texts) : len(plain)],
            reworded=rows[len(plain) :],
            folds=folds,
            is_fair=[not label.is_chosen for label in self._labels],
        )
        trained = (
            heads.train_scorer(description, course)
            if request.task is Task.SCORE
            else heads.train_classifier(description, course, recipe.annealing, request.seed, self._pace.say)
        )
        save_head(self._folder, space, trained.linear)
        used = trained.used_unlabelled or bool(others and not description.encoder)
        return trained.description, recipe, Fitted(trained.validation, trained.pseudo_labels, used), trained.held_out

    def _student(
        self,
        student: Distilling,
        tokenizer: Tokenizer,
        texts: Sequence[str],
        others: Sequence[str],
        annealing: Annealing,
    ) -> tuple[Recipe, list[Rows]]:
        """Makes its encoder. Returns the folds that the teacher's had not learned from, and so cannot give away."""
        teacher, held = at_hand(self._workspace, student.teacher), self._held_from_encoder()
        recipe = replace(choose_student_recipe(self._request, folder := model_folder(teacher)), annealing=annealing)
        sequences = [each for text in (*compress(texts, ~held), *others) for each in windows(tokenizer, text)]
        work = distil, folder, Task.EMBED, student.layers, recipe, sequences, (paths := self._paths(recipe))
        together(paths[0].parent, self._threads, self._pace.step, *work)
        return recipe, self._every_fold() if read_description(teacher).encoder else [np.flatnonzero(held)]

    def _recipe(self, lengths: Sequence[int], description: Description) -> Recipe:
        return choose_text_recipe(self._request, model_folder(self._request.base), lengths, len(description.classes))

    def _paths(self, recipe: Recipe) -> tuple[Path, Path]:
        """A job that resumes with other labels, or after an upgrade, starts again."""
        checkpoints = self._folder / CHECKPOINTS
        checkpoints.mkdir(exist_ok=True)
        for converted in self._folder.glob("served-*"):
            shutil.rmtree(converted, ignore_errors=True)
        return checkpoints / f"{digest(recipe, self._labels, predicting_version())}.safetensors", self._folder

    def _every_fold(self) -> list[Rows]:
        """Where all texts are alike but for their figures, they take turns."""
        folds = self._folds if len(set(self._folds)) > 1 else np.arange(len(self._folds)) % FOLDS
        return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def _held_from_encoder(self) -> NDArray[np.bool_]:
        """The first fold, but for the texts that alone could teach a class or a tag."""
        held = np.isin(np.arange(len(self._labels)), self._every_fold()[0])
        taught = {name for label in compress(self._labels, ~held) for name in label.names}
        spared = held & [label.names <= taught for label in self._labels]
        return spared if spared.any() else held

    def _encoded(self, encode: Encode, texts: Sequence[str]) -> Vectors:
        found: list[Vectors] = []
        for part in in_parts(texts, max(_AT_A_TIME * len(texts) // sum(map(len, texts)), 1)):
            self._pace.say(f"encoding text {sum(map(len, found)) + 1:,} of {len(texts):,}")
            found.append(encode(part))
            self._pace.give_way()
        return np.vstack(found)

    def _judge(self, incumbent: Version | None, held_out: HeldOut) -> Decision:
        """Each model is judged on labels that it had not seen. Those that were chosen for their doubt cannot judge."""
        task, labels = self._request.task, self._labels
        rows = [at for at in held_out if not labels[at].is_chosen]
        if incumbent is None:
            own = figures.summary(task, [(held_out[at], self._gold[at]) for at in rows or held_out])
            reasons = ["it is the first model of its name"]
            return Decision(passed=True, reasons=reasons, labels=len(rows or held_out), candidate=own)
        self._pace.say(f"comparing it with {registry.title(incumbent)}")
        version = as_served(self._workspace, incumbent)
        taught = msgspec.msgpack.decode((model_folder(version) / HELD_OUT).read_bytes(), type=dict[str, Reading | None])
        new = [at for at in rows if digest(labels[at].text) not in taught]
        found = load_model(self._workspace, version, self._threads).read([labels[at].text for at in new])
        theirs = {at: taught.get(digest(labels[at].text)) for at in rows} | dict(zip(new, found, strict=True))
        judged = [(reading, held_out[at], self._gold[at]) for at, reading in theirs.items() if reading]
        before, after = [(old, gold) for old, _, gold in judged], [(own, gold) for _, own, gold in judged]
        earlier, student = record_of(incumbent).gate.candidate[figures.HEADLINES[task]], self._request.distilling
        return figures.compare(task, before, after, earlier, student.allowance if student else None)
