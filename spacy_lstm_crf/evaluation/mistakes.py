"""Sorting the differences between gold and predicted entities into kinds."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from .comparison import Comparison
from .scores import Entity

KINDS = ("missed", "spurious", "wrong_label", "wrong_boundary")
CONTEXT_CHARS = 90
# Calibration covers only the predicted entities, so a model is overconfident that there is none.
_NO_ENTITY_PENALTY = 0.03
# A disagreement that recurs is more likely an error of the model than of the annotator.
_REPEAT_PENALTY = 0.02


@dataclass
class Mistake:
    """Gold and predicted entities that overlap but do not match, or one that overlaps nothing."""

    start: int
    end: int
    gold: list[Entity] = field(default_factory=list)
    predicted: list[Entity] = field(default_factory=list)

    @property
    def kind(self) -> str:
        if not self.predicted:
            return "missed"
        if not self.gold:
            return "spurious"
        spans = {(entity.start, entity.end) for entity in self.gold + self.predicted}
        return "wrong_label" if len(spans) == 1 else "wrong_boundary"

    @property
    def prob(self) -> float | None:
        """The probability of the likeliest wrong prediction."""
        return max((one.prob for one in self.predicted if one.prob is not None), default=None)

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key: the surest wrong predictions, then the gold that the model least believes."""
        if self.prob is not None:
            return 0, -self.prob
        gold_probs = [entity.prob for entity in self.gold if entity.prob is not None]
        return (1, min(gold_probs)) if gold_probs else (2, 0.0)


def find_mistakes(comparison: Comparison) -> list[Mistake]:
    """Give the mistakes in text order. Each entity without a match is in exactly one.

    Nested entities go in different mistakes, so that each side of one can be shown in a line.
    """
    gold, predicted = set(comparison.gold), set(comparison.predicted)
    mistakes: list[Mistake] = []
    unfinished: list[Mistake] = []
    for entity in sorted(gold ^ predicted):
        side = attrgetter("gold" if entity in gold else "predicted")
        unfinished = [mistake for mistake in unfinished if mistake.end > entity.start]
        fitting = [
            mistake
            for mistake in unfinished
            if not side(mistake) or side(mistake)[-1].end <= entity.start
        ]
        if fitting:
            mistake = min(fitting, key=lambda other: abs(other.end - entity.end))
        else:
            mistake = Mistake(entity.start, entity.end)
            mistakes.append(mistake)
            unfinished.append(mistake)
        mistake.end = max(mistake.end, entity.end)
        side(mistake).append(entity)
    return mistakes


def _suspicion(mistake: Mistake, comparison: Comparison) -> float:
    """How much likelier the model finds its own reading of these words than the annotation's."""
    own = mistake.prob
    if not mistake.predicted and mistake.gold[0] in comparison.nearby_probs:
        own = 1 - comparison.nearby_probs[mistake.gold[0]] - _NO_ENTITY_PENALTY
    return (own or 0.0) - min((entity.prob or 0.0 for entity in mistake.gold), default=0.0)


def locate_mistakes(comparisons: Sequence[Comparison]) -> list[tuple[int, Mistake]]:
    """The mistakes of all the comparisons, each with its text's place."""
    return [(place, each) for place, one in enumerate(comparisons) for each in find_mistakes(one)]


def find_suspects(
    found: Sequence[tuple[int, Mistake]], comparisons: Sequence[Comparison]
) -> list[tuple[int, Mistake]]:
    """Those of `locate_mistakes` where the model contradicts the annotation, the surest first."""
    wordings = [_wording(mistake, comparisons[place].text) for place, mistake in found]
    repeats = Counter(wordings)
    rated = []
    for (place, mistake), wording in zip(found, wordings, strict=True):
        if (rating := _suspicion(mistake, comparisons[place])) > 0:
            rated.append((rating - _REPEAT_PENALTY * repeats[wording], place, mistake))
    rated.sort(key=lambda row: -row[0])
    return [(place, mistake) for _, place, mistake in rated]


def _wording(mistake: Mistake, text: str) -> tuple:
    return tuple(
        tuple((text[ent.start : ent.end].lower(), ent.label) for ent in side)
        for side in (mistake.gold, mistake.predicted)
    )


def describe(mistake: Mistake, comparison: Comparison) -> str:
    """One line with what the annotation has, what the model has, and the words around them."""
    text = comparison.text
    gold, predicted = (
        ", ".join(f"{text[ent.start : ent.end]!r} {ent.label}" for ent in side) or "nothing"
        for side in (mistake.gold, mistake.predicted)
    )
    before, after = context(mistake, comparison)
    around = " ".join(f"{before}[{text[mistake.start : mistake.end]}]{after}".split())
    return f"Labelled {gold}, but the model has {predicted}, in: {around}"


def context(mistake: Mistake, comparison: Comparison) -> tuple[str, str]:
    """Give the text before and after a mistake: its sentence, cut with "…" where that is long."""
    text, starts = comparison.text, comparison.sentence_starts
    first = starts[bisect_right(starts, mistake.start) - 1]
    following = bisect_left(starts, mistake.end)
    last = starts[following] if following < len(starts) else len(text)
    before = text[max(first, mistake.start - CONTEXT_CHARS) : mistake.start]
    after = text[mistake.end : min(last, mistake.end + CONTEXT_CHARS)]
    if mistake.start - first > CONTEXT_CHARS:
        before = f"…{before}"
    if last - mistake.end > CONTEXT_CHARS:
        after = f"{after}…"
    return before.lstrip(), after.rstrip()
