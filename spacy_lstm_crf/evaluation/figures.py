"""Every figure of the report, as the plain data that `report.json` holds."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from operator import attrgetter
from typing import Any

from spacy.tokens import Doc

from ..annotation import all_spans
from .comparison import Comparison
from .confidence import expected_calibration_error, reliability_bins, threshold_curve
from .mistakes import KINDS, Mistake, context, describe, find_suspects, locate_mistakes
from .scores import LEVEL, Counts, Entity, bootstrap_intervals, count_by, total, total_by

Json = dict[str, Any]

# With fewer documents than this, an interval that resamples them is too coarse to be of use.
LEAST_DOCUMENTS = 20
# Past either of these, the page says that the score means little.
WIDE_INTERVAL, FEW_ENTITIES = 0.15, 50
MOST_SUSPECTS = 20


def gather_figures(
    comparisons: Sequence[Comparison], train: Iterable[Doc] | None = None, *, n_folds: int = 1
) -> Json:
    """Measure the comparisons. With `train`, also split the scores by seen and unseen entities.

    `n_folds` is the number of models that made them, in a cross-validation.
    """
    overall, labels = scores_by_label(comparisons)
    found = locate_mistakes(comparisons)
    kinds = Counter(mistake.kind for _, mistake in found)
    return {
        "size": {
            "documents": len(comparisons),
            "tokens": sum(one.n_tokens for one in comparisons),
            "unknown_tokens": sum(one.n_unknown_tokens for one in comparisons),
            "unscored_predictions": sum(len(one.unscored) for one in comparisons),
        },
        "total": overall,
        "interval": _interval(comparisons, n_folds),
        "labels": labels,
        "familiarity": None if train is None else _familiarity(comparisons, train),
        "nesting": _nesting(comparisons),
        "error_kinds": {kind: kinds[kind] for kind in KINDS},
        "confusion": _confusion(labels, (mistake for _, mistake in found)),
        "probabilities": _probabilities(comparisons, overall["gold"]),
        "suspects": [
            {"document": place + 1, "start": one.start, "end": one.end}
            | {"note": describe(one, comparisons[place])}
            for place, one in find_suspects(found, comparisons)[:MOST_SUSPECTS]
        ],
        "errors": list_errors(found, comparisons),
    }


def scores_by_label(comparisons: Sequence[Comparison]) -> tuple[Json, dict[str, Json]]:
    """Return the scores over all labels, and those of each label.

    Beside the scores by exact match, "coverage" is the share of the gold entities that have every
    character inside some predicted entity, whatever its label and boundaries.
    """
    labels = total_by(count_by(one.gold, one.predicted, attrgetter("label")) for one in comparisons)
    covered = Counter(
        entity.label
        for one in comparisons
        for entity, chars in one.uncovered_chars().items()
        if not chars
    )

    def row(counts: Counts, n_covered: int) -> Json:
        coverage = n_covered / counts.gold if counts.gold else 0.0
        return counts.to_json() | {"covered": n_covered, "coverage": coverage}

    rows = {label: row(labels[label], covered[label]) for label in sorted(labels)}
    return row(total(labels.values()), covered.total()), rows


def bootstrap_units(comparisons: Sequence[Comparison]) -> tuple[str, list[Counts]]:
    """Return what to resample, "document" or "sentence", and the counts of each one."""
    # A name recurs within a document, so a document's sentences are not independent.
    if len(comparisons) >= LEAST_DOCUMENTS:
        return "document", [one.counts for one in comparisons]
    return "sentence", [counts for one in comparisons for counts in count_by_sentence(one)]


def _interval(comparisons: Sequence[Comparison], n_folds: int) -> Json | None:
    unit, units = bootstrap_units(comparisons)
    if len(units) < 2:
        return None
    # Folds share their training data, so their scores vary more than a bootstrap sees. This is
    # the correction of Nadeau and Bengio (2003), "Inference for the generalization error".
    widening = math.sqrt(1 + n_folds / (n_folds - 1)) if n_folds > 1 else 1.0
    overall = total(units)
    bounds = {}
    for name, ends in bootstrap_intervals(units).items():
        score = getattr(overall, name)
        bounds[name] = [min(max(end + (widening - 1) * (end - score), 0.0), 1.0) for end in ends]
    # With few entities, all may be right or all wrong, which gives an interval of no width.
    is_wide = bounds["f1"][1] - bounds["f1"][0] > WIDE_INTERVAL or overall.gold < FEW_ENTITIES
    return {"level": LEVEL, "unit": unit, "units": len(units), "is_wide": is_wide, **bounds}


def count_by_sentence(one: Comparison) -> list[Counts]:
    """The counts of each sentence of the text."""
    starts = one.sentence_starts
    counts = count_by(one.gold, one.predicted, lambda ent: bisect_right(starts, ent.start) - 1)
    return [counts.get(index, Counts()) for index in range(len(starts))]


def _familiarity(comparisons: Sequence[Comparison], train: Iterable[Doc]) -> Json:
    # Whitespace is left out, as it depends on the file's format and not on the name.
    known = {"".join(span.text.split()) for doc in train for span in all_spans(doc)}

    def split(one: Comparison) -> dict[str, Counts]:
        def group(entity: Entity) -> str:
            name = "".join(one.text[entity.start : entity.end].split())
            return "seen" if name in known else "unseen"

        return count_by(one.gold, one.predicted, group)

    counts = total_by(map(split, comparisons))
    return {name: counts.get(name, Counts()).to_json() for name in ("seen", "unseen")}


def _nesting(comparisons: Sequence[Comparison]) -> Json | None:
    """Scores for the entities that lie inside another, and for the rest, if any do."""

    def split(one: Comparison) -> dict[str, Counts]:
        # A right prediction is placed as the gold entity that it matches is.
        inner = _inner(one.gold) | (_inner(one.predicted) - set(one.gold))
        return count_by(one.gold, one.predicted, lambda ent: "inner" if ent in inner else "outer")

    counts = total_by(map(split, comparisons))
    if "inner" not in counts:
        return None
    return {name: counts.get(name, Counts()).to_json() for name in ("outer", "inner")}


def _inner(entities: Iterable[Entity]) -> set[Entity]:
    inner, furthest = set(), 0
    for entity in sorted(entities, key=lambda each: (each.start, -each.end, each.label)):
        if entity.end <= furthest:
            inner.add(entity)
        furthest = max(furthest, entity.end)
    return inner


def _confusion(labels: dict[str, Json], mistakes: Iterable[Mistake]) -> Json:
    """Account for every gold and every predicted entity, once each."""
    names = sorted(labels)
    same_span = {gold: dict.fromkeys(names, 0) | {gold: labels[gold]["correct"]} for gold in names}
    gold = {name: {"wrong_boundary": 0, "missed": 0} for name in names}
    predicted = {name: {"wrong_boundary": 0, "spurious": 0} for name in names}
    for mistake in mistakes:
        kind = mistake.kind
        if kind == "wrong_label":
            same_span[mistake.gold[0].label][mistake.predicted[0].label] += 1
            continue
        for table, entities in ((gold, mistake.gold), (predicted, mistake.predicted)):
            for entity in entities:
                table[entity.label][kind] += 1
    return {"same_span": same_span, "other_gold": gold, "other_predicted": predicted}


def _probabilities(comparisons: Sequence[Comparison], n_gold: int) -> Json | None:
    outcomes = [outcome for one in comparisons for outcome in one.outcomes]
    bins = reliability_bins(outcomes)
    if not bins:
        return None
    return {
        "entities": sum(row["entities"] for row in bins),
        "calibration_error": expected_calibration_error(outcomes),
        "reliability": bins,
        "thresholds": [
            {"threshold": threshold, **counts.to_json()}
            for threshold, counts in threshold_curve(outcomes, n_gold).items()
        ],
    }


def list_errors(found: list[tuple[int, Mistake]], comparisons: Sequence[Comparison]) -> list[Json]:
    """Describe mistakes, each given with its comparison's place, the most confident first."""
    ranked = sorted(found, key=lambda pair: pair[1].rank)
    return [error_figures(mistake, place + 1, comparisons[place]) for place, mistake in ranked]


def error_figures(mistake: Mistake, number: int, comparison: Comparison) -> Json:
    """Describe a mistake in the document that has this number, counted from 1."""
    before, after = context(mistake, comparison)
    return {
        "kind": mistake.kind,
        "prob": mistake.prob,
        "document": number,
        "start": mistake.start,
        "end": mistake.end,
        "before": before,
        "text": comparison.text[mistake.start : mistake.end],
        "after": after,
        "gold": [asdict(entity) for entity in mistake.gold],
        "predicted": [asdict(entity) for entity in mistake.predicted],
    }
