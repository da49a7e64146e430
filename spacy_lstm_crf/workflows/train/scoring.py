"""Calibrating the trained pipeline, and scoring it for the report."""

from collections.abc import Iterator

from ...corpus.repeats import share_repeated
from ...evaluation.comparison import compare_on
from ...evaluation.figures import Json, gather_figures
from ...evaluation.recall import describe_recall, record_mean_probs, set_recall_targets
from ...evaluation.summary import record_score
from ...pipeline import add_rules
from ...teaching.registry import split_spec
from ...training.calibration import calibrate_on
from ...training.gold import is_path
from .comparing import BASELINE_ROW
from .outputs import MODEL
from .plan import DEV, TEST, Part
from .reading import Inputs
from .splits import Splits, Trained

# A few sentences recur in any corpus. Past this share, the score is no held-out score.
_MOST_REPEATED_SHARE = 0.1
_AS_AGREEMENT = "against what labelled its text, on passages that the student did not see"


def evaluate(inputs: Inputs, splits: Splits, trained: Trained) -> Json:
    """Finish the pipeline with its rules, temperature, recall targets and score.

    Returns the report's figures, which are empty if there is nothing to score on.
    """
    options, plan, nlp, notices = inputs.options, splits.plan, trained.nlp, trained.notices
    for pipeline in {nlp, *(each for each, _ in [*trained.calibration, *trained.scored])}:
        add_rules(pipeline, options.rules)
    if not trained.scored:
        return {}
    figures = _describe_data(inputs)
    named = {*options.label_specs, *(pattern["label"] for pattern in inputs.patterns)}
    if lacking := ", ".join(sorted(named.difference(*nlp.pipe_labels.values()))):
        notices.append(
            f"The pipeline will not find any {lacking}. To learn a label that the gold data lacks, "
            "name it in --labels, and give --text with a teacher or a term list that has it."
        )
    if trained.calibration:
        calibrate_on(nlp, trained.calibration, exclude=inputs.trainer.recipe.uncalibrated)
    elif not options.is_rules_only:
        notices.append("The probabilities are not calibrated, which takes labelled data or --dev.")
    if options.recall_targets:
        figures["recall"] = set_recall_targets(nlp, trained.calibration, options.recall_targets)
        notices += describe_recall(figures["recall"], options.recall_targets)

    comparisons = compare_on(trained.scored, inputs.gold.labels)
    known = splits.docs(*plan.scored[0].run.train) if len(plan.scored) == 1 else []
    figures |= gather_figures(comparisons, known or None, n_folds=len(trained.scored))
    if plan.scored:
        method, leak = plan.method, _leak(inputs, plan.scored[0].part)
        record_mean_probs(nlp, comparisons)
    else:  # There are no gold labels, so the teachers' were scored on.
        method, leak = _AS_AGREEMENT, None
        figures["probabilities"] = None
    notices += _notices_on_score(splits, figures, is_held_out=not leak)
    names = [each if isinstance(each, str) else split_spec(each)[1] for each in options.teachers]
    figures["training"] = {
        "method": leak or method,
        "is_held_out": not leak,
        "is_agreement": not plan.scored,
        "teacher": ", ".join(names) or None,
        "models": trained.models,
        "sources": trained.sources,
        "curve": trained.curve,
        "notices": notices,
    }
    record_score(nlp.meta, figures)
    return figures


def score_lines(trained: Trained) -> Iterator[str]:
    """What to print of a pipeline that `evaluate` has scored."""
    yield ""
    for row in trained.models:
        title = "Baseline" if row["name"] == BASELINE_ROW else row["name"].title()
        speed, kept = row["words_per_second"], "  (kept)" if row["kept"] else ""
        yield f"{title:<9} F1 {100 * row['f1']:4.1f}{speed:>10,} words a second{kept}"
    yield trained.nlp.meta["notes"]
    yield from trained.notices


def _describe_data(inputs: Inputs) -> Json:
    options = inputs.options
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


def _leak(inputs: Inputs, part: Part) -> str | None:
    """If the texts of `part` may not be new to the model, what to say in place of the method."""
    gold, share = inputs.gold, 0.0
    if part == TEST:
        share = share_repeated(gold.test, [*gold.train, *gold.dev])
    elif part == DEV:
        share = share_repeated(gold.dev, gold.train)
    if share > _MOST_REPEATED_SHARE:
        return f"on data of which {share:.0%} was also used in training, so it is too high"
    # A pipeline keeps no record of its training texts, as that would let others test for a text.
    if part != TEST and inputs.trainer.recipe.has_seen_labels:
        return "on texts that the starting pipeline may have been trained on, so it may be too high"
    return None


def _notices_on_score(splits: Splits, figures: Json, *, is_held_out: bool) -> Iterator[str]:
    if not splits.plan.scored:
        yield "The accuracy is unknown. To measure it, label a hundred texts and give --test."
    elif not is_held_out:
        yield "For a score on new text, give --test with texts that no model has seen."
    elif splits.scores_on_sentences:
        yield "Sentences were held out, as there are few documents, so the score is too high."
    elif figures["interval"] is None or figures["interval"]["is_wide"]:
        yield "There is too little held-out data for this score to mean much."
