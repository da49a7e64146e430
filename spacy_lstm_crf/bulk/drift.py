"""Warning when a pipeline is much less confident than it was on its held-out data."""

import math
from collections.abc import Iterable, Iterator

# Where a pipeline's meta has the mean probability of each label's entities on held-out data.
MEAN_PROBS_KEY = "mean_ner_probs"
# Less probable entities are nearly all added by a setting for high recall, or by redaction.
# They are left out of the means, which should depend on the text and not on the settings.
MIN_COUNTED_PROB = 0.25
# A mean over fewer entities is neither recorded nor compared.
MIN_ENTITIES = 20

# For each label, the number of entities and the sum of their probabilities.
ProbSums = dict[str, tuple[int, float]]


def sum_probs(entities: Iterable[tuple[str, float | None]]) -> ProbSums:
    """Add up (label, probability) pairs by label."""
    sums: ProbSums = {}
    for label, prob in entities:
        if prob is not None and prob >= MIN_COUNTED_PROB:
            number, total = sums.get(label, (0, 0.0))
            sums[label] = number + 1, total + prob
    return sums


def drift_warnings(sums: ProbSums, expected: dict[str, float]) -> Iterator[str]:
    """Yield a warning if any label's mean probability is well below the `expected` one."""
    drops = []
    for label, (number, total) in sorted(sums.items()):
        # A drop counts if it is over 0.1 by two standard errors, for a deviation of 0.25.
        mean, margin = total / number, 0.1 + 0.5 / math.sqrt(number)
        if number >= MIN_ENTITIES and mean < expected.get(label, 0) - margin:
            drops.append(f"{label} {mean:.2f} against {expected[label]:.2f}")
    if drops:
        yield (
            "Warning: the mean probability is well below that on the held-out data in training "
            f"({', '.join(drops)}). This text seems to be of another kind, so expect more errors. "
            "Label a sample of it, and score that with `spacy lstm-crf report`."
        )
