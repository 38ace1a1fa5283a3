"""What one training of the table model teaches, and how."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from filingloop.annotation.parts import Part, part_of
from filingloop.answering.answerer import Answerer
from filingloop.answering.teaching import formulas, table
from filingloop.jobs.curriculum import GENERAL_FROM
from filingloop.jobs.material import Material
from filingloop.models.table.model import decoder_of, load_weights
from filingloop.models.training.fit import SUPERVISED, Fitted
from filingloop.models.training.table import Worked, fit_table, table_recipe
from filingloop.schemas.answer import Question
from filingloop.schemas.errors import NothingToLearn
from filingloop.schemas.lessons import Lesson
from filingloop.schemas.training import Recipe, TrainingRequest

_MOST_GENERATED = 12_000
_LEAST_GENERATED = 1_000  # they also keep it from forgetting what the labels do not show
_MOST_FILINGS = 1_000  # that questions are generated from


class Taught(NamedTuple):
    lessons: dict[object, Lesson]  # by topic
    is_general: bool  # it answers other questions too
    recipe: Recipe
    fitted: Fitted


def teach_table_model(
    request: TrainingRequest,
    material: Material,
    serving: Answerer,
    cells: Sequence[tuple[str, Question]],
    counts: Counter[str],
    folders: tuple[Path, Path],
    threads: int,
    progress: Callable[[str, int, int], None],
) -> Taught:
    """`cells` are the unlabelled ones, whose filings' tables it makes up questions about."""
    # A formula has its years built in, so it is not for a question that names its own.
    lessons = formulas.lessons(lambda: (each for each in material.cases(Part.TRAINING) if not each.ask.when.is_several))
    topics: dict[object, Lesson] = {}

    def worked(part: Part) -> Iterator[Worked]:
        for case in material.cases(part):
            if not case.filing.document.tables or not case.label.row or case.topic in lessons:
                continue
            found = table.worked(case, serving.excerpt(case.filing, case.ask, table.tables_of(case)))
            counts[f"{part} labels with {'a' if found else 'no'} derivation"] += 1
            if found and part is Part.TRAINING:
                topics.setdefault(case.topic, Lesson(question=case.label.question))
            yield from [Worked(*found)] if found else []

    labelled, validation = list(worked(Part.TRAINING)), list(worked(Part.CALIBRATION))
    if not lessons and all(each.derivations[0].form == "none" for each in labelled):
        raise NothingToLearn(
            "there is nothing to learn: no training label's answer can be derived from its filing's tables"
        )
    wanted = min(max(3 * len(labelled), _LEAST_GENERATED), _MOST_GENERATED) * bool(labelled and request.semi_supervised)
    generated = list(_generated(material, cells, wanted, Random(request.seed))) if wanted else []
    counts.update({"formulas": len(lessons), "generated examples": len(generated)})
    start = load_weights(request.base)
    start = start if decoder_of(start) is request.decoder or not labelled else {}
    recipe = table_recipe(request, len(labelled), is_new=not start)
    folders[0].mkdir(parents=True, exist_ok=True)
    examples = labelled, generated, validation
    scores = fit_table(start, request.decoder, examples, recipe, folders, threads, partial(progress, SUPERVISED))
    is_general = len(topics) >= GENERAL_FROM
    return Taught(
        lessons if is_general else topics | lessons,
        is_general,
        recipe,
        Fitted({SUPERVISED: scores}, 0, bool(generated)),
    )


def _generated(
    material: Material, cells: Sequence[tuple[str, Question]], wanted: int, random: Random
) -> Iterator[Worked]:
    labelled = [(label.content, Question(id="", text="")) for label in material.parts[Part.TRAINING]]
    sources = list(
        {
            content: (content, question)
            for content, question in (*labelled, *cells)
            if part_of(content) is Part.TRAINING
        }.values()
    )
    sources = sources[:_MOST_FILINGS]
    strangers: list[str] = []
    for filing, _ in material.filings_of(sources, to_train_on=True):
        yield from (Worked(*each) for each in table.generated(filing, strangers, -(-wanted // len(sources)), random))
        strangers += [row.label for each in filing.document.tables[:5] for row in each.rows]
