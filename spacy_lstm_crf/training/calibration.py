"""`spacy_lstm_crf.calibrate.v1`: fit the probabilities to the dev data before each save."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy
from spacy.attrs import LOWER
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry, resolve_dot_names

from ..models.cuts import read_columns
from ..pipeline import CRFPipe, spans_key_of
from ..pipeline.decoding import Decoder
from .reader import gold_example, split_long_doc

# The search's range, and the weight of a prior that keeps a small dev set near 1.
_LOG_RANGE = math.log(0.5), math.log(5.0)
_PRIOR_WEIGHT = 5.0
_MOST_WORDS = 100_000

# Pipelines, each with gold docs that it has not seen.
HeldOut = Sequence[tuple[Language, Sequence[Doc]]]
Cost = Callable[[float], float]


@registry.callbacks("spacy_lstm_crf.calibrate.v1")
def create_calibrator() -> Callable[[Language], Language]:
    """A callback for `training.before_to_disk`."""
    examples: list[Example] = []

    def calibrate_on_dev(nlp: Language) -> Language:
        config = nlp.config.interpolate()
        if not examples:
            (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
            examples.extend(_first_words(corpus(nlp)))
        return calibrate(nlp, examples, exclude=config["training"]["frozen_components"])

    return calibrate_on_dev


def calibrate(
    nlp: Language, examples: Sequence[Example], *, exclude: Sequence[str] = ()
) -> Language:
    """Set the temperature of each of our components in `nlp`, from held-out `examples`.

    The components named in `exclude` are left alone. Returns `nlp`.
    """
    _set_temperatures(nlp, [(nlp, examples)], exclude)
    return nlp


def calibrate_on(nlp: Language, held_out: HeldOut, *, exclude: Sequence[str] = ()) -> None:
    """Fit one temperature on `held_out`, and set it in those pipelines and in `nlp`.

    The components named in `exclude` are left alone.
    """
    folds = []
    for fold, docs in held_out:
        pieces = (piece for doc in docs for piece in split_long_doc(doc))
        examples = (gold_example(piece, spans_key_of(fold), fold.vocab) for piece in pieces)
        folds.append((fold, list(_first_words(examples))))
    _set_temperatures(nlp, folds, exclude)


def _first_words(examples: Iterable[Example]) -> Iterator[Example]:
    n_words = 0
    for example in examples:
        yield example
        if (n_words := n_words + len(example)) > _MOST_WORDS:
            return


def _set_temperatures(
    nlp: Language, folds: Sequence[tuple[Language, Sequence[Example]]], exclude: Sequence[str]
) -> None:
    costs = defaultdict(list)
    for fold, examples in folds:
        for place, (name, pipe) in enumerate(fold.pipeline):
            if not isinstance(pipe, CRFPipe) or name in exclude:
                continue
            # The component gets the docs as those before it leave them.
            copies = (example.predicted.copy() for example in examples)
            docs = list(fold.pipe(copies, disable=fold.pipe_names[place:]))
            prepared = list(map(Example, docs, (example.reference for example in examples)))
            for decoder, targets in zip(pipe.decoders(docs), pipe.targets(prepared), strict=True):
                if cost := _cost_of_temperature(decoder, targets.gold):
                    costs[name].append(cost)
    for name, ner in nlp.pipeline:
        if isinstance(ner, CRFPipe) and name not in exclude:
            ner.temperature = _best_temperature(costs[name])
            for fold, _ in folds:
                fold.get_pipe(name).temperature = ner.temperature  # type: ignore[attr-defined]


def _cost_of_temperature(decoder: Decoder, gold: numpy.ndarray) -> Cost | None:
    """How badly, at a log temperature, the best path's entities predict which of them are right.

    Each distinct name counts once, however often it occurs. Its mentions are not independent
    evidence, and the frequent names are the easy ones, of which new text has fewer.
    """
    found = decoder.entities(probs=False)
    unknown = (gold < 0) & (decoder.constraints.is_space == 0)
    (words,), _ = read_columns(decoder.constraints.docs, [LOWER])
    tags = gold.copy()
    names, right = [], []
    for start, end, label in zip(found.starts, found.ends, found.labels, strict=True):
        decoder.constraints.tags.write(tags, start, end, label)
        names.append(None if unknown[start:end].any() else words[start:end].tobytes())
        right.append((tags[start:end] == gold[start:end]).all())
    counts = Counter(names)
    weights = numpy.array([1 / counts[name] if name else 0 for name in names])

    def cost(log_temperature: float) -> float:
        decoder.temperature = math.exp(log_temperature)
        probs = decoder.entities(probs=True).probs
        surprises = -numpy.log(numpy.where(right, probs, 1 - probs) + 1e-6)
        return (weights * surprises).sum()

    return cost if weights.any() else None


def _best_temperature(costs: Sequence[Cost]) -> float:
    """Bisect on the slope of the total cost, which has one minimum."""

    def cost(log_temperature: float) -> float:
        return sum(each(log_temperature) for each in costs) + _PRIOR_WEIGHT * log_temperature**2

    low, high = _LOG_RANGE
    while high - low > 0.02:
        middle = (low + high) / 2
        low, high = (low, middle) if cost(middle - 0.005) < cost(middle + 0.005) else (middle, high)
    return round(math.exp((low + high) / 2), 3) if costs else 1.0
