"""`train`: from whatever the user has to a calibrated pipeline and its report.

    options -> read -> plan -> teachers -> annotate -> fit -> evaluate -> save

Each stage has a module: `options`, `reading`, `plan`, `distillation` for the teachers and their
student, `splits` for fitting on gold data alone, `scoring` and `outputs`.
"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from spacy.language import Language

from ...corpus import blank_pipeline
from ...evaluation.summary import closing_lines, result_scores
from ...files import protect_inputs
from ...loading import import_code, use_gpu
from ...nn import require_torch
from ...progress import Console
from ...training.gold import Data
from ...training.trainer import Trainer
from .distillation import distil
from .options import TrainOptions
from .outputs import check_output, save
from .plan import make_plan
from .reading import read_inputs
from .scoring import evaluate
from .splits import Splits, measure, train_supervised


@dataclass(frozen=True)
class Result:
    """What `train` gives: the pipeline, its held-out scores, and all that `report.json` holds.

    `scores` has spaCy's keys `ents_p`, `ents_r`, `ents_f` and `ents_per_type`, and F1's
    `interval`. With no labelled data it has `agreement` and `interval` only. A pipeline of
    rules alone has neither scores nor a report, unless there is data to score it on.
    """

    nlp: Language
    scores: dict[str, Any]
    report: dict[str, Any]


def train(
    data: Data | None = None, output: str | PathLike | None = None, **keywords: Any
) -> Result:
    """Train, calibrate and score a pipeline, as `spacy lstm-crf train` does.

    data: Gold data, as a path, `Doc`s, `Example`s or `(text, [(start, end, label)])` pairs.
    output: The folder for `model-best`, `report` and `config.cfg`. With None, nothing is kept.
    keywords: The command's flags with `_` for `-`, such as `vectors="en_core_web_lg"`. They are
        the fields of `TrainOptions`, which describes them, and of `ReadOptions`.

    Returns a `Result`. Raises `InputError`, and leaves an earlier pipeline whole, on bad input.
    """
    options = TrainOptions.from_keywords(data=data, output=output, **keywords)
    console = Console(options.quiet)
    if not options.is_rules_only:
        require_torch()
    import_code(options.code)
    use_gpu(options.gpu_id)
    with TemporaryDirectory() as temporary, protect_inputs(*options.all_inputs):
        scratch = Path(temporary)
        folder = options.folder or scratch / "output"
        check_output(options, folder)
        inputs = read_inputs(options, folder, scratch, console)
        recipe = inputs.recipe
        plan = make_plan(
            measure(inputs.gold),
            has_text=options.has_text,
            is_cheap=recipe.is_cheap,
            curve=options.curve,
        )
        splits = Splits(inputs.gold, plan)
        cores = options.cores or joblib.cpu_count(only_physical_cores=True)
        trainer = Trainer(
            recipe, inputs.nlp.vocab, scratch, cores, options.gpu_id, console, options.code
        )
        if options.is_rules_only:
            trained = splits.gather({plan.final: blank_pipeline(recipe.language)})
        elif options.has_text:
            trained = distil(options, inputs, splits, trainer, folder)
        else:
            trained = train_supervised(splits, trainer)
        figures = evaluate(options, inputs, plan, trained)
        if options.folder:
            save(trained, figures, recipe, options.folder)
    console.say()
    for line in closing_lines(
        figures, options.folder, has_vectors=recipe.has_vectors, nested=recipe.is_nested
    ):
        console.say(line)
    return Result(trained.nlp, result_scores(figures), figures)
