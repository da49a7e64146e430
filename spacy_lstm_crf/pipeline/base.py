"""What the two components share: labels, temperature, initialization and training."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..annotation import ABSENT_LABELS
from ..crf.loss import Targets, crf_loss, softmax_loss
from ..errors import InputError
from ..models import TagScores
from ..models.encoder import encoder_of, find_encoders
from ..models.tagger import DecodingScores, head_of, scores_to_decode
from ..models.term_features import TermFeatures, term_features_of
from ..models.term_list import TermList
from ..nn import require_torch
from .by_label import ByLabel, check_labels, read_by_label
from .constraints import Constraints
from .decoding import Decoder, DecodingSettings
from .invisible import hide_invisible
from .marks import owner_of
from .saving import SavedPipe, new_cfg

# A new label starts out at most exp(-6) times as likely as another reading, on any span.
_NEW_LABEL_MARGIN = 6.0
# `initialize` reads no further than this, so a corpus may be endless.
MAX_SURVEYED_WORDS = 1_000_000


class CRFPipe(SavedPipe):
    """A component whose model scores one or more CRFs. Subclasses read and write the Docs."""

    architecture: str
    crf_per_label: bool
    spans_key: Any

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], TagScores],
        name: str,
        *,
        min_prob: ByLabel = 0.0,
        recall_bias: ByLabel = 0.0,
        token_threshold: ByLabel | None = None,
        overwrite: bool = False,
        incorrect_spans_key: str | None = None,
        scorer: Callable | None,
    ) -> None:
        head = head_of(model)
        if head is None or head.crf_per_label != self.crf_per_label:
            raise InputError(
                f"The model of '{name}' must be a {self.architecture}. An encoder goes in that "
                "model's tok2vec setting."
            )
        self.vocab = vocab
        self.model: Model = model
        self.name = name
        self.min_prob = min_prob
        self.recall_bias = recall_bias
        self.token_threshold = token_threshold
        self.overwrite = overwrite
        self.incorrect_spans_key = incorrect_spans_key
        self.scorer = scorer
        self.cfg = new_cfg()
        self.decoding_settings()

    def targets(self, examples: Sequence[Example]) -> list[Targets]:
        """What the examples' references say of their predicted docs, for each CRF."""
        raise NotImplementedError

    def decoders(self, docs: list[Doc]) -> list[Decoder]:
        """For each CRF, what answers questions about these docs."""
        raise NotImplementedError

    def _gold_spans(self, reference: Doc) -> Iterable[Span]:
        raise NotImplementedError

    def _is_annotated(self, reference: Doc) -> bool:
        raise NotImplementedError

    def pipe(
        self, stream: Iterable[Doc], *, batch_size: int = 128, **options: Any
    ) -> Iterator[Doc]:
        """Annotate a stream of docs, and yield them in order.

        options: Keyword arguments for `predict`, as `nlp.pipe` passes on from `component_cfg`.
        """
        error_handler = self.get_error_handler()
        for docs in minibatch(stream, size=batch_size):
            try:
                self.set_annotations(docs, self.predict(docs, **options))
                yield from docs
            except Exception as error:
                error_handler(self.name, self, docs, error)

    def decoding_settings(self) -> DecodingSettings:
        """Check all the settings, and return those that may differ by label."""
        names = DecodingSettings._fields
        settings = DecodingSettings(*(read_by_label(name, getattr(self, name)) for name in names))
        if self.labels:  # A new component has none until it is initialized or loaded.
            for name, values in zip(names, settings, strict=True):
                check_labels(name, values, self.labels)
        return settings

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

    def _respect_entities(self, constraints: Constraints, labels: Sequence[str]) -> None:
        owner = self._owner

        def is_kept(ent: Span) -> bool:
            # A rule's match on `BatchTagger`'s arrays is no Span, and has no owner.
            return not self.overwrite and not (isinstance(ent, Span) and owner_of(ent) == owner)

        constraints.respect_entities(labels, is_kept)

    def _scores(self, docs: list[Doc], constraints: Constraints) -> list[DecodingScores]:
        """Each CRF's scores for the tokens in `constraints.decoded`, which this may narrow."""
        # `BatchTagger` passes arrays in the place of docs, but only if they have nothing to hide.
        if docs and isinstance(docs[0], Doc):
            if self.cfg.get("skips_invisible"):
                docs = hide_invisible(docs, constraints, spaces_only=False)
            elif self.cfg.get("skips_no_break_spaces"):  # Saved pipelines keep their results.
                docs = hide_invisible(docs, constraints, spaces_only=True)
        return scores_to_decode(self.model, docs)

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
        if self._head.is_initialized:
            self._head.add_label(_NEW_LABEL_MARGIN * self.temperature)
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def add_terms(self, label: str, terms: Iterable[str]) -> None:
        """Add `terms` to the term list under `label`, which takes effect at once.

        After training, `label` must be one that the list had then.
        """
        if isinstance(terms, str):
            raise InputError(f"add_terms takes a list of terms, such as [{terms!r}].")
        features = self._term_features
        if self._head.is_initialized and label not in features.terms.labels:
            raise InputError(
                f"'{self.name}' has learned to weigh terms of {', '.join(features.terms.labels)}, "
                f"and not of {label!r}. Train again with that list too."
            )
        patterns = ({"label": label, "pattern": term} for term in terms)
        features.terms = features.terms.extended(patterns, self.vocab)

    @property
    def _term_features(self) -> TermFeatures:
        if features := term_features_of(self.model):
            return features
        raise InputError(
            f"'{self.name}' uses no term list. Train it with --terms, or set its model's use_terms."
        )

    def set_output(self, nO: int) -> None:
        raise NotImplementedError(f"'{self.name}' is resized by add_label, one label at a time.")

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        terms: Iterable[Any] | None = None,
    ) -> None:
        """Take the labels from `labels` or else from the examples, and start from fresh weights.

        Only the examples' first million words are read. `update` adds labels that come later.
        `terms` are `entity_ruler` patterns, for a model that has `use_terms`.
        """
        require_torch()
        if terms is not None:
            self._term_features.terms = TermList().extended(terms, self.vocab)
        if term_features_of(self.model) and not len(self._term_features.terms):
            raise InputError(f"'{self.name}' has use_terms, so `initialize` needs some `terms`.")
        sample: list[Doc] = []
        found: set[str] = set()
        counts: Counter[str] = Counter()
        lengths, previous = [], None
        for example in _survey(get_examples, f"{type(self).__name__}.initialize"):
            if len(sample) < 10 and len(example.predicted):
                sample.append(example.predicted)
            # A corpus may give one reference several times over, tokenised in different ways.
            if example.reference is not previous:
                previous = example.reference
                found.update(span.label_ for span in self._gold_spans(previous))
                counts.update(token.text for token in previous)
                lengths.append(len(previous))
        for label in sorted(found) if labels is None else labels:
            self.add_label(label)
        if not self.labels:
            place = f"doc.spans[{self.spans_key!r}]" if self.crf_per_label else "doc.ents"
            raise InputError(
                f"The training data for '{self.name}' has no entities, so there are no labels to "
                f"learn. They must be in the reference docs' {place}; `spacy lstm-crf check` "
                "shows what a file holds. To initialize without data, call add_label first."
            )
        self.model.initialize(X=sample or [Doc(self.vocab, words=["x"])], Y=len(self.labels))
        for encoder in find_encoders(self.model):
            encoder.count_words(counts)
        origin = repr((self.labels, lengths)).encode()
        self.cfg["model_id"] = f"{zlib.crc32(origin + self._head.to_bytes()):08x}"
        # A shared encoder has already read all of the tokens.
        self.cfg["skips_invisible"] = encoder_of(self.model.layers[0]) is not None
        self.temperature = 1.0

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch, with a dropout rate `drop`, and take a step if `sgd` is given.

        Returns `losses` with ours added. A label that has not been seen before is added.
        """
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = examples if isinstance(examples, list) else list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        docs = [example.predicted for example in examples]
        if not any(docs):
            return losses
        self._require_weights()
        references = [example.reference for example in examples if len(example.reference)]
        for label in sorted({span.label_ for doc in references for span in self._gold_spans(doc)}):
            self.add_label(label)
        set_dropout_rate(self.model, drop)
        keys: Any = self.incorrect_spans_key, ABSENT_LABELS
        if any(self._is_annotated(doc) or any(map(doc.spans.get, keys)) for doc in references):
            scores, backprop = self.model.begin_update(docs)
            loss, d_scores = self.get_loss(examples, scores)
            backprop(d_scores)
            losses[self.name] += loss
        elif any("listener" in node.name for node in self.model.walk()):
            # A shared encoder learns from its other listeners only once the last has answered.
            states, backprop = self.model.layers[0].begin_update(docs)
            backprop([0 * array for array in states])
        if sgd:
            self.finish_update(sgd)
        return losses

    def get_loss(self, examples: Iterable[Example], scores: Any) -> tuple[float, TagScores]:
        """The loss for these examples, and its gradient. `scores` is the model's or `predict`'s."""
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.get_loss")
        by_crf = scores.by_crf()
        gradient = [TagScores(*map(numpy.zeros_like, own)) for own in by_crf]
        total = 0.0
        if len(by_crf[0].emissions):
            self._require_finite(*chain(*by_crf))
            objective = crf_loss if self._head.use_crf else softmax_loss
            for own, targets, d_own in zip(by_crf, self.targets(examples), gradient, strict=True):
                value, d_own.emissions[:], d_own.transitions[:] = objective(
                    own.emissions, own.transitions, targets
                )
                total += float(value)
        d_emissions, d_transitions = zip(*gradient, strict=True)
        joined = numpy.hstack(d_emissions), numpy.stack(d_transitions)
        d_scores = joined if self.crf_per_label else gradient[0]
        return total, TagScores(*map(self.model.ops.xp.asarray, d_scores))

    def _require_finite(self, *scores: numpy.ndarray) -> None:
        # Far short of infinity, the differences between scores are already lost to rounding.
        if not all(abs(array).max() < 1e12 for array in scores):
            raise InputError(
                f"The loss of '{self.name}' is no longer finite. Either the learning rate is too "
                "high and the weights have diverged, or the word vectors hold a NaN or an infinity."
            )

    def _require_weights(self) -> None:
        if not self._head.is_initialized:
            raise InputError(
                f"'{self.name}' has no weights yet. Call nlp.get_pipe({self.name!r}).initialize("
                "lambda: examples, nlp=nlp), which leaves the other components as they are."
            )


def _survey(get_examples: Callable[[], Iterable[Example]], method: str) -> Iterator[Example]:
    """The examples of the first `MAX_SURVEYED_WORDS` words, checked as spaCy checks them."""
    # spaCy's check would read the whole corpus, so it is given only the start.
    examples = iter(get_examples() if callable(get_examples) else ())
    first = list(islice(examples, 1))
    validate_get_examples((lambda: first) if callable(get_examples) else get_examples, method)
    n_words, previous = 0, None
    for example in chain(first, examples):
        validate_examples([example], method)
        yield example
        n_words += 1 + len(example.reference) * (example.reference is not previous)
        previous = example.reference
        if n_words > MAX_SURVEYED_WORDS:
            return


def entity_labels(nlp: Language) -> list[str]:
    """The labels of all the pipeline's components that set entities or spans, in order."""
    found: set[str] = set()
    for name, labels in nlp.pipe_labels.items():
        if {"doc.ents", "doc.spans"} & set(nlp.get_pipe_meta(name).assigns):
            found.update(labels)
    return sorted(found)


def check_probability(name: str, value: float) -> float:
    """Return `value`, or raise InputError if the setting `name` is no probability."""
    if not 0 <= value <= 1:
        raise InputError(f"{name} is a probability, so it must be from 0 to 1, not {value}.")
    return value
