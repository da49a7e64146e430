"""Calibrating the trained pipeline, and scoring it for the report."""

from collections.abc import Iterator

from ...corpus.repeats import share_repeated
from ...evaluation.comparison import compare_on
from ...evaluation.figures import Json, gather_figures
from ...evaluation.recall import read_recall_targets, record_mean_probs, set_recall_targets
from ...evaluation.summary import record_score
from ...pipeline import CRFPipe, add_rules
from ...teaching.registry import split_spec
from ...training.calibration import calibrate_on
from ...training.gold import is_path
from .options import TrainOptions
from .outputs import MODEL
from .plan import DEV, TEST, Plan
from .reading import Inputs
from .splits import Trained

# A few sentences recur in any corpus. Past this share, the score is no held-out score.
_MOST_REPEATED_SHARE = 0.1
_AS_AGREEMENT = "against what labelled its text, on passages that the student did not see"


def evaluate(options: TrainOptions, inputs: Inputs, plan: Plan, trained: Trained) -> Json:
    """Finish the pipeline with its rules, temperature, recall targets and score.

    Returns the report's figures, which are empty if there is nothing to score on.
    """
    nlp = trained.nlp
    for pipeline in {nlp, *(each for each, _ in [*trained.calibration, *trained.scored])}:
        add_rules(pipeline, options.rules)
    if not trained.scored:
        return {}
    figures = _describe_data(options, inputs)
    notices = [*trained.notices, *_unlearned_labels(options, inputs)]
    if trained.calibration:
        calibrate_on(nlp, trained.calibration, exclude=inputs.recipe.uncalibrated)
    if options.recall_targets:
        pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, CRFPipe)]
        labels = {label for pipe in pipes for label in pipe.labels}
        targets = read_recall_targets(options.recall_targets, labels)
        figures["recall"], lines, unmet = set_recall_targets(nlp, trained.calibration, targets)
        notices += [*lines, *unmet]

    comparisons = compare_on(trained.scored, inputs.gold.labels)
    figures |= gather_figures(comparisons, trained.trained_on, n_folds=len(trained.scored))
    if trained.is_agreement:
        method, leak = _AS_AGREEMENT, None
        figures["probabilities"] = None
        notices.append("With no labelled data, the accuracy is unknown and nothing is calibrated.")
    else:
        method, leak = plan.method, _leak(inputs, plan)
        record_mean_probs(nlp, comparisons)
        if leak:
            notices.append(
                "For a score on new text, give --test with texts that no model has seen."
            )
        elif figures["interval"] is None or figures["interval"]["is_wide"]:
            notices.append("There is too little held-out data for this score to mean much.")
    names = [each if isinstance(each, str) else split_spec(each)[1] for each in options.teachers]
    figures["training"] = {
        "method": leak or method,
        "is_held_out": not leak,
        "is_agreement": trained.is_agreement,
        "teacher": ", ".join(names) or None,
        "models": trained.models,
        "sources": trained.sources,
        "curve": trained.curve,
        "notices": notices,
    }
    record_score(nlp.meta, figures)
    return figures


def _describe_data(options: TrainOptions, inputs: Inputs) -> Json:
    parts = options.test, options.data, options.dev, options.text, options.taught
    scored = next(part for part in parts if part is not None)
    return {
        "model": str(options.folder / MODEL) if options.folder else "the trained pipeline",
        "lang": inputs.nlp.lang,
        "data": str(scored) if is_path(scored) else "the given data",
        "train": str(options.data) if is_path(options.data) else "the training data",
        "raw": False,
        "data_problems": inputs.gold.n_problems,
    }


def _leak(inputs: Inputs, plan: Plan) -> str | None:
    """If the scored texts may not be new to the model, what to say in the place of the method."""
    gold, part = inputs.gold, plan.scored[0].part
    share = 0.0
    if part == TEST:
        share = share_repeated(gold.test, [*gold.train, *gold.dev])
    elif part == DEV:
        share = share_repeated(gold.dev, gold.train)
    if share > _MOST_REPEATED_SHARE:
        return f"on data of which {share:.0%} was also used in training, so it is too high"
    # A pipeline keeps no record of its training texts, as that would let others test for a text.
    if part != TEST and inputs.recipe.has_seen_labels:
        return "on texts that the starting pipeline may have been trained on, so it may be too high"
    return None


def _unlearned_labels(options: TrainOptions, inputs: Inputs) -> Iterator[str]:
    """Without raw text, a label is learned only from gold data. Say which others were named."""
    named = {*options.label_specs, *(pattern["label"] for pattern in inputs.patterns)}
    lacking = sorted(named - set(inputs.gold.labels) - {rule.label for rule in options.rules})
    if lacking and not options.has_text:
        yield (
            f"The gold data has no {', '.join(lacking)}, so the pipeline will not find any. To "
            "learn a label from a term list or a teacher, name it in --labels and give --text."
        )
