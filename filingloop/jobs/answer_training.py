"""Trains a reader, a ranker or a table model, calibrates it, and puts it through the gate."""

import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial

import msgspec

from filingloop.answering.answerer import Answerer
from filingloop.answering.confidence import Thresholds
from filingloop.answering.served import topic
from filingloop.documents.writing import replacing
from filingloop.jobs.curriculum import Curriculum
from filingloop.jobs.fingerprints import answering_version, digest
from filingloop.jobs.judge import calibrate, judge
from filingloop.jobs.material import Material
from filingloop.jobs.models import CHECKPOINTS, at_hand, choose_models
from filingloop.jobs.pace import Pace
from filingloop.jobs.table_training import teach_table_model
from filingloop.jobs.train import store_labels
from filingloop.models.catalog import LESSONS, model_folder, read_lessons
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training.distillation import IMITATION, distil
from filingloop.models.training.examples import Examples
from filingloop.models.training.fit import Fitted, fit
from filingloop.models.training.team import together
from filingloop.models.training.tuning import choose_recipe, choose_student_recipe
from filingloop.schemas.label import Label
from filingloop.schemas.lessons import Lessons
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.training import Recipe, TrainingRequest, VersionRecord
from filingloop.store.workspace import Workspace


class AnswerTraining:
    def __init__(
        self, workspace: Workspace, job_id: str, request: TrainingRequest, labels: list[Label], pace: Pace, threads: int
    ) -> None:
        self._workspace, self._job_id, self._pace, self._threads = workspace, job_id, pace, threads
        self._request, self._labels = request, labels
        self._served = choose_models(workspace.folder, None, None)
        self._counts: Counter[str] = Counter()
        self._folder = workspace.models / job_id
        self._checkpoints = self._folder / CHECKPOINTS

    def run(self, new_labels: Sequence[Label]) -> VersionRecord:
        request, task, subject = self._request, self._request.task, self._request.subject
        self._pace.say("reading the labelled filings")
        serving = Answerer(self._served, self._threads)
        material = Material(self._workspace, self._labels, serving.tokenizer, self._counts, subject)
        cells = material.unlabelled_cells(request.unlabelled, request.seed)
        if task is Task.TABLE:
            work = (self._checkpoints, self._folder), self._threads, self._pace.step
            lessons, is_general, recipe, fitted = teach_table_model(
                request, material, serving, cells, self._counts, *work
            )
        else:
            curriculum = Curriculum(request, material, serving, self._counts)
            lessons, is_general = curriculum.lessons, curriculum.is_general
            recipe, fitted = self._fit(curriculum.examples(cells), curriculum.tokenizer)
        self._counts["pseudo-labels"] = fitted.pseudo_labels

        self._pace.say("calibrating it in the form in which it is served")
        incumbent = self._served.of(subject)
        fallback = None if is_general else read_lessons(incumbent).fallback or incumbent
        learned = Lessons(language=request.language, questions=tuple(lessons.values()), fallback=fallback)
        (self._folder / LESSONS).write_bytes(msgspec.json.encode(learned))
        version = ModelVersion("candidate", self._job_id, str(self._folder), lessons=self._job_id)
        candidate = Answerer(self._served.using(subject, version), self._threads)
        learned = calibrate(material, candidate, subject, learned, self._pace.give_way)
        (self._folder / LESSONS).write_bytes(msgspec.json.encode(learned))

        self._pace.say(f"comparing it with {incumbent.name}")
        covered = {topic(label.question) for label in self._labels}
        uncovered = [cell for cell in cells if is_general and topic(cell[1].text) not in covered]
        renewed = {topic(label.question) for label in new_labels}
        allowance = request.distilling.allowance if request.distilling else None
        decision = judge(material, (serving, candidate), renewed, uncovered, self._pace.give_way, allowance)
        fitted_to = Thresholds(trials=learned.trials)
        return VersionRecord(
            request=request,
            labels=store_labels(self._workspace, self._labels),
            recipe=recipe,
            counts=dict(+self._counts),
            validation=fitted.validation,
            used_unlabelled=fitted.used_unlabelled,
            questions=[lesson.question for lesson in lessons.values()],
            is_general=is_general,
            thresholds={
                f"{route} answered from": fitted_to.answered_from[route]
                for route in sorted({each.route for each in learned.trials})
            },
            against=str(incumbent),
            gate=decision,
        )

    def _fit(self, examples: Examples, tokenizer: Tokenizer) -> tuple[Recipe, Fitted]:
        request, student = self._request, self._request.distilling
        start = model_folder(at_hand(self._workspace, student.teacher) if student else request.base)
        labels, count = self._counts["training labels"], len(examples.training)
        recipe = choose_student_recipe(request, start) if student else choose_recipe(request, start, labels, count)
        examples = self._resumed(examples, digest(recipe, self._labels, answering_version()))
        run = partial(together, self._checkpoints, self._threads, self._pace.step)
        if not student:
            return recipe, run(fit, request, recipe, start, examples, (self._checkpoints, self._folder))
        shown = [*examples.training, *examples.unlabelled]
        sequences = [tokenizer.pair(each.questions[0], ids) for each in shown for ids in each.passages]
        paths = self._checkpoints / f"{IMITATION}.safetensors", self._folder
        return recipe, run(distil, start, request.task, student.layers, recipe, sequences, paths)

    def _resumed(self, examples: Examples, key: str) -> Examples:
        """A job that resumes goes on with the examples that it began with, though the workspace has grown since."""
        path = self._checkpoints / f"examples-{key}"
        if path.exists():
            examples = msgspec.msgpack.decode(path.read_bytes(), type=Examples)
        else:
            shutil.rmtree(self._folder, ignore_errors=True)
            with replacing(path) as partial_path:
                partial_path.write_bytes(msgspec.msgpack.encode(examples))
        self._counts.update({f"{name} examples": len(each) for name, each in examples._asdict().items()})
        return examples
