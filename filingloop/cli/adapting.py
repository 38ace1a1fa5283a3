"""The commands that adapt an encoder and shrink a model."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from filingloop.cli.options import AsJson, Detach, Workspace
from filingloop.cli.training import follow_training
from filingloop.schemas.training import ALLOWANCE, USUAL_RECIPE

Epochs = Annotated[int | None, typer.Option(help="At most.  [default: 3]")]


def pretrain(
    texts: Annotated[
        list[str] | None, typer.Argument(help="Filings, or tables of texts.  [default: the workspace's]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="[default: encoder]")] = None,
    recipe: Annotated[
        str, typer.Option(help="mlm, epat or fbert; or a list of tokens, entities, spans, capitals, order and pairs.")
    ] = USUAL_RECIPE,
    base: Annotated[str | None, typer.Option(help="The encoder to start from.  [default: by the language]")] = None,
    general: Annotated[list[str] | None, typer.Option(help="Other text, to make up a quarter of it.")] = None,
    tagger: Annotated[str | None, typer.Option(help="A model that marks entities, in place of the glossary.")] = None,
    check: Annotated[
        Path | None, typer.Option(help="Classified texts to judge it by.  [default: a classifier's in the workspace]")
    ] = None,
    tokens: Annotated[
        int | None, typer.Option(help="To train on, at most.  [default: a million, or 50 million on a GPU]")
    ] = None,
    epochs: Epochs = None,
    seed: int = 0,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Adapt an encoder to your own text, for `train --base`. Run again, it resumes."""
    from filingloop import api

    given = partial(api.pretrain, texts or (), name, general=general or (), tagger=tagger, check=check)
    planned = partial(given, recipe=recipe, base=base, tokens=tokens, epochs=epochs, seed=seed)
    follow_training(partial(planned, detach=detach, workspace=workspace), as_json)


def distill(
    name: Annotated[str, typer.Argument(help="A serving reader, ranker or classifier that was trained here.")],
    unlabelled: Annotated[
        list[str] | None, typer.Option(help="More filings, or a table of texts, to learn from.")
    ] = None,
    layers: Annotated[int | None, typer.Option(help="[default: a third of the teacher's]")] = None,
    allowance: Annotated[float, typer.Option(help="The F1 that it may lose, and still be promoted.")] = ALLOWANCE,
    epochs: Epochs = None,
    seed: int = 0,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Train a smaller and faster version of a model. Run again, it resumes."""
    from filingloop import api

    given = partial(api.distill, name, unlabelled=unlabelled or (), layers=layers, allowance=allowance)
    follow_training(partial(given, epochs=epochs, seed=seed, detach=detach, workspace=workspace), as_json)
