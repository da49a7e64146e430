"""`--recall`: the thresholds that reach a recall on held-out data."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..annotation import without_annotation
from ..bulk.drift import MEAN_PROBS_KEY, MIN_ENTITIES, sum_probs
from ..corpus.language import tokenize
from ..errors import InputError
from ..pipeline import CRFPipe, spans_key_of
from ..pipeline.by_label import OTHER_LABELS, ByLabel, check_labels, read_by_label
from ..training.calibration import HeldOut
from .comparison import Comparison, compare
from .figures import Json, scores_by_label

# A target counts as met if a one-sided binomial test shows so with this confidence.
CONFIDENCE = 0.95
# Below this threshold, entities would cover much of any text. It is usually a mistake in the
# annotation that would ask for one.
LOWEST_THRESHOLD = 1e-4
# A label with a target gets this threshold even if it needs none. It costs little precision, and
# new text is usually harder than the held-out data.
HIGHEST_THRESHOLD = 0.25
_DOCS_IN_BATCH = 64


def read_recall_targets(
    recall: ByLabel | Iterable[str] | None, labels: Collection[str] | None = None
) -> dict[str, float]:
    """Return the target for each label, or raise `InputError`.

    recall: The values of `--recall`, such as `["PER=0.98", "ORG=0.9"]`, or a mapping. A number
        without a label applies to all other labels.
    labels: The labels that the pipeline will have. Without them, only the syntax is checked, and
        the result can be passed in again once they are known.
    """
    if isinstance(recall, Iterable) and not isinstance(recall, str | Mapping):
        recall = ",".join(sorted(map(str, recall), key=lambda value: "=" in value)) or None
    targets = read_by_label("recall", recall)
    if labels is None:
        return targets
    check_labels("recall", targets, labels)
    if OTHER_LABELS in targets:
        return dict.fromkeys(sorted(labels), targets.pop(OTHER_LABELS)) | targets
    return targets


def set_recall_targets(nlp: Language, held_out: HeldOut, recall: Mapping[str, float]) -> Json:
    """Choose the `token_threshold` that meets each label's target, and save it in `nlp`.

    Recall here is coverage: the share of a label's entities that have every character inside
    some predicted entity. It is measured on the docs' raw text, as `tag` will see it. Call this
    after calibration, because the temperature changes the probabilities.

    held_out: Pipelines like `nlp`, or `nlp` itself, each with gold docs that it has not seen.
        They get the same setting.
    recall: What `read_recall_targets` returned.

    Returns the report's "recall", which lacks the labels that have no held-out entity.
    """
    labels = {label for pipe in _recognizers(nlp).values() for label in pipe.labels}
    targets = read_recall_targets(recall, labels)
    pipelines = [nlp, *(fold for fold, _ in held_out)]
    _set_thresholds(pipelines, {})
    before: list[Comparison] = []
    needs: dict[str, list[float]] = defaultdict(list)
    for fold, comparisons, docs in _predict(held_out):
        before += comparisons
        for label, needed in _needed_thresholds(fold, comparisons, docs):
            needs[label].append(needed)
    thresholds = {
        label: choose_threshold(needs[label], target) for label, target in targets.items()
    }
    _set_thresholds(pipelines, thresholds)
    after = [one for _, comparisons, _ in _predict(held_out) for one in comparisons]
    total_before, labels_before = scores_by_label(before)
    total_after, labels_after = scores_by_label(after)
    rows = {
        label: {
            "target": target,
            "token_threshold": thresholds[label],
            "before": labels_before[label],
            "after": labels_after[label],
        }
        for label, target in targets.items()
        if needs[label]
    }
    return {"labels": rows, "total": {"before": total_before, "after": total_after}}


def describe_recall(figures: Json, labels: Iterable[str]) -> Iterator[str]:
    """Say what each target gains and costs, and whether the held-out data shows that it is met.

    figures: What `set_recall_targets` returned.
    labels: The labels for which the user named a target.
    """
    for label in sorted({*labels} - {*figures["labels"], OTHER_LABELS}):
        yield f"Recall target for {label}: it cannot be promised, as none is held out."
    for label, row in figures["labels"].items():
        before, after, target = row["before"], row["after"], row["target"]
        yield (
            f"Recall target for {label}, {100 * target:g}%: coverage goes from "
            f"{before['coverage']:.1%} to {after['coverage']:.1%}, and precision from "
            f"{before['precision']:.1%} to {after['precision']:.1%}."
        )
        if after["gold"] - after["covered"] > allowed_misses(after["gold"], target):
            yield (
                f"That target cannot be promised: {after['covered']:,} of {after['gold']:,} "
                f"held-out entities do not show it with {CONFIDENCE:.0%} confidence. Label more."
            )


def record_mean_probs(nlp: Language, comparisons: Iterable[Comparison]) -> None:
    """Save each label's mean probability in `nlp.meta`, for `tag` to compare its own with.

    comparisons: The calibrated predictions on held-out data.
    """
    predicted = (entity for one in comparisons for entity in (*one.predicted, *one.unscored))
    sums = sum_probs((entity.label, entity.prob) for entity in predicted)
    nlp.meta[MEAN_PROBS_KEY] = {
        label: round(total / number, 3)
        for label, (number, total) in sorted(sums.items())
        if number >= MIN_ENTITIES
    }


def allowed_misses(n_entities: int, target: float) -> int:
    """The most misses with which a sample still shows a recall of `target`, with `CONFIDENCE`.

    That is the largest k with `P(Binomial(n_entities, 1 - target) <= k) <= 1 - CONFIDENCE`, and
    -1 if the sample is too small even without a miss.
    """
    if not 0 < target < 1:
        return -1 if target else n_entities
    misses = numpy.arange(1, n_entities + 1)
    log_ratios = numpy.log((n_entities - misses + 1) / misses * (1 - target) / target)
    log_probs = n_entities * math.log(target) + numpy.append(0, log_ratios.cumsum())
    return int((numpy.exp(log_probs).cumsum() <= 1 - CONFIDENCE).sum()) - 1


def choose_threshold(needs: Sequence[float], target: float) -> float:
    """Return the highest threshold that meets the target, or else that comes closest.

    needs: For each gold entity, the highest threshold that covers it. That is infinite if the
        entity is covered already.
    """
    n_misses = allowed_misses(len(needs), target)
    if n_misses < 0:  # Too few to be confident, so meet the target on the sample at least.
        n_misses = len(needs) - math.ceil(round(target * len(needs), 9))
    threshold = min(
        (need for need in sorted(needs)[n_misses:] if need >= LOWEST_THRESHOLD), default=math.inf
    )
    # Probabilities differ slightly between processors, so leave a margin.
    return min(float(f"{0.99 * threshold:.3g}"), HIGHEST_THRESHOLD)


def _recognizers(nlp: Language) -> dict[str, CRFPipe]:
    return {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, CRFPipe)}


def _set_thresholds(pipelines: Iterable[Language], thresholds: dict[str, float]) -> None:
    for nlp in pipelines:
        for name, pipe in _recognizers(nlp).items():
            # As a string, it can hold any label, and `spacy.load(config=...)` can replace it.
            own = [f"{label}={p}" for label, p in thresholds.items() if label in pipe.labels]
            pipe.token_threshold = ",".join(own) or None
            nlp.get_pipe_config(name)["token_threshold"] = pipe.token_threshold


def _predict(held_out: HeldOut) -> Iterator[tuple[Language, list[Comparison], list[Doc]]]:
    """Yield each batch's pipeline, comparisons and predicted docs."""
    for nlp, docs in held_out:
        for golds in minibatch(docs, _DOCS_IN_BATCH):
            predicted = list(nlp.pipe(_tokenize(gold, nlp) for gold in golds))
            pairs = zip(golds, predicted, strict=True)
            yield nlp, [compare(gold, doc, spans_key_of(nlp)) for gold, doc in pairs], predicted


def _tokenize(gold: Doc, nlp: Language) -> Doc:
    """The raw text's tokens, or else the gold ones if the tokenizer refuses or changes it."""
    with suppress(InputError):
        if (doc := tokenize(gold.text, nlp)).text == gold.text:
            return doc
    return without_annotation(gold, vocab=nlp.vocab)


def _needed_thresholds(
    nlp: Language, comparisons: list[Comparison], docs: list[Doc]
) -> Iterator[tuple[str, float]]:
    """Yield each gold entity's label, and the lowest marginal among its uncovered tokens."""
    marginals: dict[str, numpy.ndarray] = defaultdict(lambda: numpy.zeros(sum(map(len, docs))))
    for pipe in _recognizers(nlp).values():
        for decoder in pipe.decoders(docs):
            for label, column in zip(decoder.labels, decoder.label_marginals().T, strict=True):
                marginals[label] = numpy.maximum(marginals[label], column)
    offset = 0
    for one, doc in zip(comparisons, docs, strict=True):
        token_starts = doc.to_array("IDX").astype("int64")
        for entity, chars in one.uncovered_chars().items():
            tokens = offset + token_starts.searchsorted(chars, side="right") - 1
            yield entity.label, marginals[entity.label][tokens].min(initial=math.inf).item()
        offset += len(doc)
