"""`spacy_lstm_crf.calibrate.v1`: fit the probabilities to the dev data before each save."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from spacy.language import Language
from spacy.training import Example
from spacy.util import registry, resolve_dot_names

from ..pipeline import LSTMCRFRecognizer
from ..pipeline.gold import make_targets

# The search's range, and the weight of a prior that keeps a small dev set near 1.
_LOG_RANGE = math.log(0.5), math.log(5.0)
_PRIOR_WEIGHT = 5.0
_MAX_WORDS = 100_000


@registry.callbacks("spacy_lstm_crf.calibrate.v1")
def create_calibrator() -> Callable[[Language], Language]:
    """A callback for `training.before_to_disk`."""
    examples: list[Example] = []

    def calibrate_on_dev(nlp: Language) -> Language:
        config = nlp.config.interpolate()
        if not examples:
            (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
            n_words = 0
            for example in corpus(nlp):
                examples.append(example)
                if (n_words := n_words + len(example)) > _MAX_WORDS:
                    break
        return calibrate(nlp, examples, exclude=config["training"]["frozen_components"])

    return calibrate_on_dev


def calibrate(
    nlp: Language, examples: Sequence[Example], *, exclude: Sequence[str] = ()
) -> Language:
    """Set the temperature of each `lstm_crf_ner` in the pipeline, from held-out examples."""
    docs = [example.predicted.copy() for example in examples]
    waiting: list[Any] = []
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, LSTMCRFRecognizer) and name not in exclude:
            for earlier in waiting:
                docs = list(earlier.pipe(docs) if hasattr(earlier, "pipe") else map(earlier, docs))
            waiting.clear()
            pairs = zip(docs, examples, strict=True)
            pipe.temperature = _fit(
                pipe, [Example(doc, example.reference) for doc, example in pairs]
            )
        waiting.append(pipe)
    return nlp


def _fit(ner: LSTMCRFRecognizer, examples: list[Example]) -> float:
    """The temperature at which the best path's entities best predict which of them are right."""
    decoder = ner.predict([example.predicted for example in examples]).decoder
    found = decoder.entities(probs=False)
    gold = make_targets(examples, ner.labels, None).gold
    unknown = (gold < 0) & (decoder.constraints.is_space == 0)
    expected = gold.copy()
    judged, right = [], []
    for start, end, label in zip(found.starts, found.ends, found.labels, strict=True):
        decoder.constraints.tags.write(expected, start, end, label)
        judged.append(not unknown[start:end].any())
        right.append((expected[start:end] == gold[start:end]).all())
    is_judged, is_right = numpy.array(judged, bool), numpy.array(right, bool)

    def cost(log_temperature: float) -> float:
        decoder.temperature = math.exp(log_temperature)
        probs = decoder.entities(probs=True).probs
        likelihoods = numpy.where(is_right, probs, 1 - probs)[is_judged]
        return -numpy.log(likelihoods + 1e-6).sum() + _PRIOR_WEIGHT * log_temperature**2

    return round(math.exp(_minimise(cost, *_LOG_RANGE)), 3) if is_judged.any() else 1.0


def _minimise(cost: Callable[[float], float], low: float, high: float) -> float:
    """Bisect on the slope, for a cost with one minimum."""
    while high - low > 0.02:
        middle = (low + high) / 2
        low, high = (low, middle) if cost(middle - 0.005) < cost(middle + 0.005) else (middle, high)
    return (low + high) / 2
