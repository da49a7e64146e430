"""Comparing two versions of a pipeline, on annotated data or on raw text."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from spacy.util import minibatch

from ..bulk import BatchTagger
from ..errors import InputError
from .comparison import Comparison
from .figures import (
    Json,
    bootstrap_units,
    count_by_sentence,
    error_figures,
    list_errors,
    scores_by_label,
)
from .mistakes import Mistake, find_mistakes
from .scores import LEVEL, Counts, Entity, count_by, paired_f1_interval, total, total_by

# On raw text, which may be of any size, further disagreements are counted and not listed.
MAX_LISTED = 10_000
_TEXTS_IN_BATCH = 128
# This level leaves 5% of the resampled differences above the interval.
_LEVEL_FOR_CHOICE = 0.9
_NO_SCORES = Counts().to_json() | {"covered": 0, "coverage": 0.0}


def compare_versions(new: Sequence[Comparison], old: Sequence[Comparison]) -> Json:
    """Return what changed from `old` to `new`, which are two models' results on the same docs.

    An error is fixed, or new, only if the other model makes no error on that entity.
    """
    # A nested pipeline is scored on more gold entities than a flat one, so use the new one's.
    old = [replace(before, gold=after.gold) for before, after in zip(old, new, strict=True)]
    (new_total, new_labels), (old_total, old_labels) = scores_by_label(new), scores_by_label(old)
    fixed: list[tuple[int, Mistake]] = []
    added: list[tuple[int, Mistake]] = []
    n_remaining = 0
    for place, (before, after) in enumerate(zip(old, new, strict=True)):
        old_mistakes, new_mistakes = find_mistakes(before), find_mistakes(after)
        fixed += ((place, one) for one in _not_among(old_mistakes, new_mistakes))
        added += ((place, one) for one in _not_among(new_mistakes, old_mistakes))
        n_remaining += len(new_mistakes)
    (unit, new_units), (_, old_units) = bootstrap_units(new), bootstrap_units(old)
    interval = None
    if len(new_units) > 1:
        bounds = paired_f1_interval(new_units, old_units)
        interval = {"level": LEVEL, "unit": unit, "units": len(new_units), "f1": bounds}
    return {
        "total": {"before": old_total, "after": new_total},
        "labels": {
            label: {
                "before": old_labels.get(label, _NO_SCORES),
                "after": new_labels.get(label, _NO_SCORES),
            }
            for label in sorted({*old_labels, *new_labels})
        },
        "f1_change": new_total["f1"] - old_total["f1"],
        "interval": interval,
        "remaining_errors": n_remaining - len(added),
        "fixed_errors": list_errors(fixed, old),
        "new_errors": list_errors(added, new),
    }


def is_clearly_worse(new: Sequence[Comparison], old: Sequence[Comparison]) -> bool:
    """Whether the F1 of `new` is below that of `old`, on the same docs, by more than chance.

    A name recurs within a document, so one mistake can count many times, and whole documents are
    resampled. A few documents may all agree by chance, so the sentences must show it too.
    """
    by_document = [[one.counts for one in side] for side in (new, old)]
    by_sentence = [[c for one in side for c in count_by_sentence(one)] for side in (new, old)]
    return all(
        paired_f1_interval(*units, level=_LEVEL_FOR_CHOICE)[1] < 0
        for units in (by_document, by_sentence)
    )


def _not_among(mistakes: list[Mistake], others: list[Mistake]) -> list[Mistake]:
    taken = {subject for other in others for subject in _subjects(other)}
    return [mistake for mistake in mistakes if taken.isdisjoint(_subjects(mistake))]


def _subjects(mistake: Mistake) -> Iterable[Hashable]:
    """What a mistake is about: its entities, and its characters if it has no gold entity."""
    return [*(mistake.gold or range(mistake.start, mistake.end)), *mistake.predicted]


def find_disagreements(new: BatchTagger, old: BatchTagger, texts: Iterable[str]) -> Json:
    """Return where two models disagree on raw text, with the old one in the place of the gold."""
    labels: dict[str, Counts] = {}
    listed: list[Json] = []
    n_texts = n_skipped = n_disagreements = 0
    for n_texts, one in enumerate(_tag_with_both(new, old, texts), 1):
        if one is None:
            n_skipped += 1
            continue
        labels = total_by([labels, count_by(one.gold, one.predicted, attrgetter("label"))])
        for mistake in find_mistakes(one):
            n_disagreements += 1
            if len(listed) < MAX_LISTED:
                listed.append(error_figures(mistake, n_texts, one))
    if n_texts == n_skipped:
        raise InputError("There is no text that both pipelines can tag.")

    def row(counts: Counts) -> Json:
        old, new, both = counts.gold, counts.predicted, counts.correct
        return {"old": old, "new": new, "both": both, "agreement": counts.f1 if old or new else 1.0}

    def confidence(error: Json) -> float:
        entities = error["gold"] + error["predicted"]
        return max(1.0 if entity["prob"] is None else entity["prob"] for entity in entities)

    return {
        "size": {"texts": n_texts, "skipped": n_skipped},
        "total": row(total(labels.values())),
        "labels": {label: row(labels[label]) for label in sorted(labels)},
        "n_disagreements": n_disagreements,
        "disagreements": sorted(listed, key=confidence, reverse=True),
    }


def _tag_with_both(
    new: BatchTagger, old: BatchTagger, texts: Iterable[str]
) -> Iterator[Comparison | None]:
    """Yield a comparison for each text, or `None` if either model cannot tag it."""
    for batch in minibatch(texts, _TEXTS_IN_BATCH):
        for text, *rows in zip(batch, old(batch), new(batch), strict=True):
            if any("error" in row for row in rows):
                yield None
                continue
            gold, predicted = (
                [Entity(ent["start"], ent["end"], ent["label"], ent["prob"]) for ent in row["ents"]]
                for row in rows
            )
            yield Comparison(text, gold, predicted, [], [0], n_tokens=0, n_unknown_tokens=0)
