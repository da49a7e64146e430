"""`suggest --mistakes`: annotations that models which did not train on them disagree with."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import spacy
from spacy.language import Language

from ...corpus import ReadOptions
from ...corpus.repeats import NearDuplicates
from ...corpus.split import deal_folds
from ...evaluation.comparison import compare_on
from ...evaluation.mistakes import describe, find_suspects, locate_mistakes
from ...nn import require_torch
from ...pipeline import spans_key_of
from ...progress import Console
from ...training.calibration import calibrate_on
from ...training.gold import Data, read_gold
from ...training.recipe import Recipe
from ...training.trainer import Task, Trainer, count_tokens
from ...vectors.compacting import refuse_compact
from ..train.plan import CROSS_VALIDATE_BELOW, N_FOLDS
from .annotation_tools import Suggestion

# With much data, a model trained on half of it is good enough, and takes far less time.
_FOLDS_FOR_MUCH_DATA = 2
_MISTAKES_SHOWN = 10


def find_likely_mistakes(
    source: Data,
    nlp: Language,
    options: ReadOptions,
    n: int,
    excluded: NearDuplicates,
    console: Console,
    cores: int | None,
    overrides: Mapping[str, Any] | None,
) -> list[Suggestion]:
    """The texts of `source` that have its `n` most suspect annotations, by cross-validation."""
    refuse_compact(nlp.meta, str(nlp.path or "The model"), "the model for --mistakes")
    require_torch()
    with TemporaryDirectory() as scratch:
        recipe = _recipe_like(nlp, Path(scratch), overrides or {})
        data = read_gold({"train": source}, nlp, options, console, nested=recipe.nested)
        is_little = count_tokens(data.train) < CROSS_VALIDATE_BELOW
        folds = deal_folds(data.train, N_FOLDS if is_little else _FOLDS_FOR_MUCH_DATA)
        cores = cores or joblib.cpu_count(only_physical_cores=True)
        trainer = Trainer(recipe, nlp.vocab, Path(scratch), cores, -1, console)
        tasks = []
        for fold in folds:
            others = [doc for other in folds if other is not fold for doc in other]
            tasks.append(Task(others, data.labels, held_out=fold))
        models = trainer.train(f"Training {len(folds)} folds", tasks, log=True)
        held_out = list(zip(models, folds, strict=True))
        calibrate_on(models[0], held_out, exclude=recipe.uncalibrated)
    docs = [doc for fold in folds for doc in fold]
    comparisons = compare_on(held_out, data.labels)
    notes: dict[int, list[str]] = {}
    ranked = find_suspects(locate_mistakes(comparisons), comparisons)
    is_excluded = [bool(excluded.find(one.text)) for one in comparisons]
    suspects = [(place, mistake) for place, mistake in ranked if not is_excluded[place]]
    for rank, (place, mistake) in enumerate(suspects[:n], start=1):
        note = describe(mistake, comparisons[place])
        notes.setdefault(place, []).append(note)
        if rank <= _MISTAKES_SHOWN:
            console.say(f"{rank:>2}. {note}")
    found = []
    for place, own in notes.items():
        spans = [replace(span, prob=None) for span in comparisons[place].gold]
        found.append(Suggestion.of(docs[place], spans, note="\n".join(own)))
    return found


def _recipe_like(nlp: Language, scratch: Path, overrides: Mapping[str, Any]) -> Recipe:
    """A fresh model of `nlp`'s language, vectors and kind. `nlp` may have seen the mistakes."""
    vectors = None
    if nlp.vocab.vectors.size:
        vectors = str(scratch / "vectors")
        # Without the components and the tokenizer, worker processes need none of the user's code.
        spacy.blank(str(nlp.lang), vocab=nlp.vocab).to_disk(vectors)
    nested = bool(spans_key_of(nlp))
    recipe = Recipe(nlp.lang, vectors=vectors, vary_case=False, nested=nested, overrides=overrides)
    recipe.check()
    return recipe
