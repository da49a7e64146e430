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

from spacy.language import Language

from ...corpus import blank_pipeline
from ...corpus.split import count_texts
from ...evaluation.summary import spacy_scores
from ...files import protect_inputs
from ...loading import import_code, use_gpu
from ...nn import require_torch
from ...progress import Console
from ...training.gold import Data
from ...training.trainer import count_tokens
from .distillation import distil
from .options import TrainOptions
from .outputs import MODEL, REPORT, check_output, save
from .plan import Sizes, make_plan
from .reading import read_inputs
from .scoring import evaluate, score_lines
from .splits import Splits, train_supervised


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
        gold, recipe = inputs.gold, inputs.trainer.recipe
        n_words, n_texts = count_tokens(gold.train), count_texts(gold.train)
        sizes = Sizes(n_words, n_texts, bool(gold.dev), bool(gold.test))
        plan = make_plan(
            sizes, has_text=options.has_text, is_cheap=recipe.is_cheap, curve=options.curve
        )
        splits = Splits(gold, plan)
        if options.is_rules_only:
            console.say("There is nothing to train, so the pipeline has only rules.")
            trained = splits.gather({plan.final: blank_pipeline(recipe.language)})
        elif options.has_text:
            trained = distil(inputs, splits)
        else:
            trained = train_supervised(splits, inputs.trainer)
        figures = evaluate(inputs, splits, trained)
        if options.folder:
            save(trained, figures, recipe, folder)
    if figures:
        for line in score_lines(trained):
            console.say(line)
    if options.folder:
        if figures:
            console.say(f"A report of its errors is in {folder / REPORT / 'report.html'}")
        console.say(f"Load the pipeline with: spacy.load({(folder / MODEL).as_posix()!r})")
    if recipe.is_nested:
        console.say('It writes to doc.spans["sc"], with probabilities in attrs["scores"].')
    return Result(trained.nlp, _scores(figures) if figures else {}, figures)


def _scores(figures: dict[str, Any]) -> dict[str, Any]:
    is_agreement = figures["training"]["is_agreement"]
    scores = {"agreement": figures["total"]["f1"]} if is_agreement else spacy_scores(figures)
    return scores | {"interval": figures["interval"] and tuple(figures["interval"]["f1"])}
