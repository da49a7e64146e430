"""The component."""

import math
import zlib
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

import numpy
import torch
from spacy.language import Language
from spacy.pipeline.ner import ner_score
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate, torch2xp, xp2torch

from ..crf.loss import Targets, crf_loss, softmax_loss
from ..crf.tags import tag_set
from ..errors import InputError
from ..models import TagScores
from .annotate import write_entities
from .constraints import Constraints
from .decoding import Decoder, Entities
from .gold import make_targets
from .marks import owner_of
from .saving import SavedPipe, new_cfg

# A new label starts out at most exp(-6) times as likely as the old ones, on any span.
_NEW_LABEL_MARGIN = 6.0


class Predictions(NamedTuple):
    entities: Entities
    decoder: Decoder


class LSTMCRFRecognizer(SavedPipe):
    """Finds named entities with a CRF, and gives each its probability.

    The keyword arguments are attributes that may be changed at any time, without training
    again. docs/reference.md describes them.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], TagScores],
        name: str = "lstm_crf_ner",
        *,
        probabilities: bool = True,
        min_prob: float = 0.0,
        recall_bias: float = 0.0,
        overwrite: bool = False,
        spans_key: str | None = None,
        spans_min_prob: float = 0.05,
        incorrect_spans_key: str | None = None,
        scorer: Callable | None = ner_score,
    ) -> None:
        if "count_labels" not in model.attrs:
            raise InputError(
                f"The model of '{name}' must be a spacy_lstm_crf.CRFTagger. An encoder goes in "
                "that model's tok2vec setting."
            )
        self.vocab = vocab
        self.model: Model = model
        self.name = name
        self.probabilities = probabilities
        self.min_prob = min_prob
        self.recall_bias = recall_bias
        self.overwrite = overwrite
        self.spans_key = spans_key
        self.spans_min_prob = spans_min_prob
        self.incorrect_spans_key = incorrect_spans_key
        self.scorer = scorer
        self.cfg = new_cfg()
        self._check_settings()

    def _check_settings(self) -> None:
        _probability("min_prob", self.min_prob)
        _probability("spans_min_prob", self.spans_min_prob)
        if not abs(self.recall_bias) <= 1e6:
            raise InputError(f"recall_bias must be from -1e6 to 1e6, not {self.recall_bias}.")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def is_resizable(self) -> bool:
        return True

    @property
    def temperature(self) -> float:
        """What the CRF's scores are divided by for probabilities. Calibration sets it."""
        return self.cfg["temperature"]

    @temperature.setter
    def temperature(self, value: float) -> None:
        if not 0 < value < math.inf:
            raise InputError(f"The temperature must be a positive number, not {value}.")
        self.cfg["temperature"] = float(value)

    @property
    def _owner(self) -> str:
        """Tells our entities from another instance's, also one of the same name elsewhere."""
        return f"{self.name}:{self.cfg['model_id']}"

    def add_label(self, label: str) -> int:
        """Add a label, before or after training. Returns 0 if it was there already, else 1."""
        if not isinstance(label, str) or not label:
            raise InputError(f"A label must be a string that is not empty, not {label!r}.")
        if label.startswith("!"):
            raise InputError(
                f"A label cannot start with '!', as {label!r} does. To train against a span, put "
                "it in the span group that incorrect_spans_key names."
            )
        if label in self.cfg["labels"]:
            return 0
        if self._n_trained_labels:
            self.model.attrs["add_label"](self.model, _NEW_LABEL_MARGIN * self.temperature)
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def set_output(self, nO: int) -> None:
        raise NotImplementedError(f"'{self.name}' is resized by add_label, one label at a time.")

    def _add_labels_of(self, examples: Iterable[Example]) -> None:
        for label in sorted({ent.label_ for example in examples for ent in example.reference.ents}):
            self.add_label(label)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Take the labels from `labels` or else from the examples, and start from fresh weights."""
        # spaCy's check would read the whole corpus a second time, so it is given our copy.
        examples = list(get_examples()) if callable(get_examples) else []
        checked = (lambda: examples) if callable(get_examples) else get_examples
        validate_get_examples(checked, "LSTMCRFRecognizer.initialize")
        for label in labels or ():
            self.add_label(label)
        if labels is None:
            self._add_labels_of(examples)
        if not self.labels:
            raise InputError(
                f"The training data for '{self.name}' has no entities, so there are no labels to "
                "learn. Entities must be in the reference docs' doc.ents; `spacy lstm-crf check` "
                "shows what a file holds. To initialize without data, call add_label first."
            )
        sample = [example.predicted for example in examples if len(example.predicted)][:10]
        self.model.initialize(X=sample or [Doc(self.vocab, words=["x"])], Y=len(self.labels))
        # A corpus may give one reference several times over, tokenised in different ways.
        references = [next(same).y for _, same in groupby(examples, lambda example: id(example.y))]
        for node in self.model.walk():
            if "count_words" in node.attrs:
                node.attrs["count_words"](node, references)
        origin = repr((self.labels, [len(doc) for doc in references])).encode()
        self.cfg["model_id"] = f"{zlib.crc32(origin + self.model.shims[0].to_bytes()):08x}"
        self.temperature = 1.0

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. A label that has not been seen before is added."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = examples if isinstance(examples, list) else list(examples)
        validate_examples(examples, "LSTMCRFRecognizer.update")
        docs = [example.predicted for example in examples]
        if not any(docs):
            return losses
        self._require_weights()
        self._add_labels_of(examples)
        targets = make_targets(examples, self.labels, self.incorrect_spans_key)
        set_dropout_rate(self.model, drop)
        if targets.rejected or (targets.gold != targets.structure).any():
            scores, backprop = self.model.begin_update(docs)
            loss, d_scores = self._loss(scores, targets)
            backprop(d_scores)
            losses[self.name] += loss
        elif any("listener" in node.name for node in self.model.walk()):
            # A shared encoder learns from its other listeners only once the last has answered.
            states, backprop = self.model.layers[0].begin_update(docs)
            backprop([0 * array for array in states])
        if sgd:
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: TagScores) -> tuple[float, TagScores]:
        """The loss of the model's output for these examples, and its gradient."""
        examples = list(examples)
        validate_examples(examples, "LSTMCRFRecognizer.get_loss")
        if isinstance(scores, Predictions):
            scores = TagScores(scores.decoder.emissions, scores.decoder.transitions)
        if not len(scores.emissions):
            return 0.0, TagScores(*(0 * array for array in scores))
        return self._loss(scores, make_targets(examples, self.labels, self.incorrect_spans_key))

    def _loss(self, scores: TagScores, targets: Targets) -> tuple[float, TagScores]:
        tensors = [xp2torch(array, requires_grad=True) for array in scores]
        objective = crf_loss if self.model.attrs["use_crf"] else softmax_loss
        loss = objective(tensors[0], tensors[1], targets)
        if not math.isfinite(loss.item()):
            raise InputError(
                f"The loss of '{self.name}' is no longer finite. Either the learning rate is too "
                "high and the weights have diverged, or the word vectors hold a NaN or an infinity."
            )
        gradients = torch.autograd.grad(loss, tensors, materialize_grads=True)
        return loss.item(), TagScores(*map(torch2xp, gradients))

    def _require_weights(self) -> None:
        if not self._n_trained_labels:
            raise InputError(f"'{self.name}' has no weights yet. Call nlp.initialize() first.")

    def _decoder(self, docs: list[Doc]) -> Decoder:
        self._require_weights()
        labels, owner = self.labels, self._owner
        scores = self.model.predict(docs)
        constraints = Constraints(docs, tag_set(len(labels)))
        constraints.respect_entities(
            labels, lambda ent: not self.overwrite and owner_of(ent) != owner
        )
        return Decoder(scores, constraints, labels, self.temperature)

    def predict(self, docs: Iterable[Doc]) -> Predictions:
        """Find the docs' entities, without changing the docs."""
        self._check_settings()
        decoder = self._decoder(list(docs))
        entities = decoder.entities(
            probs=self.probabilities, min_prob=self.min_prob, recall_bias=self.recall_bias
        )
        return Predictions(entities, decoder)

    def set_annotations(self, docs: Iterable[Doc], predictions: Predictions) -> None:
        """Write what `predict` found for these docs."""
        docs, (entities, decoder) = list(docs), predictions
        write_entities(docs, entities, decoder.constraints, decoder.labels, self._owner)
        if self.spans_key is not None:
            for doc, found in zip(docs, decoder.candidates(self.spans_min_prob), strict=True):
                scores = numpy.array([prob for _, prob in found], "float32")
                spans = [span for span, _ in found]
                doc.spans[self.spans_key] = SpanGroup(
                    doc, name=self.spans_key, spans=spans, attrs={"scores": scores}
                )

    def span_probs(self, doc: Doc, min_prob: float = 0.05) -> list[tuple[Span, float]]:
        """Every possible entity with at least `min_prob`, in order, overlapping rivals included."""
        return self._decoder([doc]).candidates(_probability("min_prob", min_prob))[0]

    def nbest(self, doc: Doc, n: int = 5) -> list[tuple[list[Span], float]]:
        """The `n` likeliest sets of entities for the whole doc, best first."""
        if n < 1:
            raise InputError(f"nbest needs an n of at least 1, not {n}.")
        return self._decoder([doc]).analyses(n)


def _probability(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is a probability, so it must be from 0 to 1, not {value}.")
    return value
