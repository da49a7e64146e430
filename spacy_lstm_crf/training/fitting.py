"""One run of spaCy's training loop, with or without dev data."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training.loop import (
    create_evaluation_callback,
    create_train_batches,
    train_while_improving,
)
from spacy.util import registry, resolve_dot_names


def fit(nlp: Language, folder: Path, *, choose_on_dev: bool) -> Iterator[int]:
    """Train an initialized pipeline by its config, and yield the number of each finished step.

    `folder` gets the pipeline without its vocabulary: the checkpoint that is best on the dev
    corpus if `choose_on_dev`, and else the last. Unlike `spacy train`, this does not calibrate,
    and does not write the vectors again at each checkpoint.
    """
    config = nlp.config.interpolate()
    settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    train, dev = resolve_dot_names(config, [settings["train_corpus"], settings["dev_corpus"]])
    optimizer = settings["optimizer"]
    evaluate: Callable[[], tuple[float, dict[str, float]]] = (
        create_evaluation_callback(nlp, dev, settings["score_weights"])
        if choose_on_dev
        else lambda: (0.0, {})
    )
    steps = train_while_improving(
        nlp,
        optimizer,
        create_train_batches(nlp, train, settings["batcher"], settings["max_epochs"]),
        evaluate,
        dropout=settings["dropout"],
        accumulate_gradient=settings["accumulate_gradient"],
        patience=settings["patience"] if choose_on_dev else 0,
        max_steps=settings["max_steps"],
        eval_frequency=settings["eval_frequency"],
        exclude=settings["frozen_components"],
        annotating_components=settings["annotating_components"],
        before_update=settings["before_update"],
    )
    best_score = float("-inf")
    for _, info, is_best in steps:
        if is_best and choose_on_dev:
            best_score = info["score"]
            with nlp.use_params(optimizer.averages):
                nlp.to_disk(folder, exclude=["vocab"])
        yield info["step"]
    with nlp.use_params(optimizer.averages):
        if evaluate()[0] >= best_score:
            nlp.to_disk(folder, exclude=["vocab"])
