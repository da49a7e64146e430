"""The two heads, which give a CRF's scores over any tok2vec.

`spacy_lstm_crf.CRFTagger.v1` has one CRF for all the labels, and `SpanCRFTagger.v1` one for each.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, Optimizer, Shim, get_array_module, to_numpy
from thinc.types import Floats2d

from ..crf.tags import tag_set, tags_among
from ..crf.transitions import Transitions
from ..errors import InputError
from .encoder import encoder_of, refuse_parser
from .term_features import TermFeatures, term_features_of
from .weights import Weights

if TYPE_CHECKING:
    from .frozen import FrozenHead

# The weights that a label's tags share learn this many times as fast as each tag's own.
_SHARED_RATE = 2.0


class TagScores(NamedTuple):
    """The CRF's scores for a batch of docs, or their gradient. See `crf/`.

    With a CRF for each label, their emissions lie side by side and their transitions are stacked.
    """

    emissions: Any  # (all the docs' tokens, tags)
    transitions: Any  # (tags + 1, tags + 1)

    def by_crf(self) -> list["TagScores"]:
        """Each CRF's own scores, as host arrays. Those that were on the host are not copied."""
        emissions, transitions = map(to_numpy, self)
        if transitions.ndim == 2:
            return [TagScores(emissions, transitions)]
        return list(map(TagScores, numpy.hsplit(emissions, len(transitions)), transitions))


class DecodingScores(NamedTuple):
    """One CRF's scores on the host, with emissions that may be worked out only when asked for."""

    emissions_of: Callable[[slice], numpy.ndarray]  # a stretch of the tokens
    transitions: Transitions


@registry.architectures("spacy_lstm_crf.CRFTagger.v1")
def build_crf_tagger(
    tok2vec: Model[list[Doc], list[Floats2d]],
    use_crf: bool = True,
    use_terms: bool = False,
    term_dropout: float = 0.3,
    term_boost: float = 1.0,
) -> Model[list[Doc], TagScores]:
    """A model that scores the tags of one CRF, from the states that `tok2vec` gives.

    Without `use_crf` it learns no transitions. With `use_terms` it also weighs the matches of a
    term list, of which training hides the share `term_dropout`, and which count `term_boost` times
    as much in prediction. `initialize` takes the number of labels as `Y`.
    """
    head = HeadWeights(use_crf=use_crf, crf_per_label=False)
    terms = TermFeatures(term_dropout, term_boost) if use_terms else None
    return _build("crf_tagger", tok2vec, head, terms)


@registry.architectures("spacy_lstm_crf.SpanCRFTagger.v1")
def build_span_crf_tagger(
    tok2vec: Model[list[Doc], list[Floats2d]],
    use_terms: bool = False,
    term_dropout: float = 0.3,
    term_boost: float = 1.0,
) -> Model[list[Doc], TagScores]:
    """A model that scores the tags of one CRF for each label, from the states of `tok2vec`.

    The other settings are as for `build_crf_tagger`, and so is `initialize`.
    """
    head = HeadWeights(use_crf=True, crf_per_label=True)
    terms = TermFeatures(term_dropout, term_boost) if use_terms else None
    return _build("span_crf_tagger", tok2vec, head, terms)


def _build(
    name: str, tok2vec: Model, head: "HeadWeights", terms: TermFeatures | None
) -> Model[list[Doc], TagScores]:
    shims: list[Shim] = [head, terms] if terms else [head]
    return Model(
        name,
        _forward,
        init=_init,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        shims=shims,
        attrs={"resize_output": refuse_parser},
    )


class HeadWeights(Weights["FrozenHead"]):
    """The weights of the tag scores and the transitions."""

    sized_by_data = "bias"

    def __init__(self, *, use_crf: bool, crf_per_label: bool) -> None:
        transitions = (None,) * (3 if crf_per_label else 2)
        super().__init__({"weight": (None, None), "bias": (None,), "transitions": transitions})
        self.use_crf, self.crf_per_label = use_crf, crf_per_label
        self._shares_by_label = False

    def _build_module(self) -> Any:
        from ..nn.head import FlatHead, SpanHead

        return (SpanHead if self.crf_per_label else FlatHead)(learn_transitions=self.use_crf)

    def _freeze(self) -> "FrozenHead":
        from .frozen import FrozenHead

        return FrozenHead(self.arrays)

    @property
    def n_labels(self) -> int:
        """How many labels the weights are for: none before `initialize`."""
        if not self.is_initialized:
            return 0
        if self.crf_per_label:
            return len(self.arrays["transitions"])
        return tags_among(len(self.arrays["bias"])).n_labels

    def initialize(self, *, input_width: int, n_labels: int) -> None:
        """Start from fresh random weights."""
        self.module.initialize(input_width=input_width, n_labels=n_labels)
        self._shares_by_label = False
        self.weights_changed()

    def prepare_for_pretrained_encoder(self) -> None:
        """Make a fresh head learn as suits an encoder that already tells kinds of names apart.

        It starts from zeros, as random weights would add noise that few labels never correct.
        The four tags of a label also share a part of their weights, so that a one-word name
        teaches the tags of longer ones too. Neither helps an encoder that starts from scratch.
        """
        if not self.crf_per_label:
            self.module.weight.data.zero_()
            self._shares_by_label = True
            self.weights_changed()

    def finish_update(self, optimizer: Optimizer) -> None:
        if self._shares_by_label:
            groups = _SHARED_RATE * tag_set(self.n_labels).by_label
            self.trainable.apply_shared_gradient(optimizer, "weight", groups)
        super().finish_update(optimizer)

    def add_label(self, margin: float) -> None:
        """Add a label whose entities score at least `margin` below some other reading."""
        self.module.add_label(margin)
        self.weights_changed()


def head_of(model: Model) -> HeadWeights | None:
    """The weights of `model`, if it is one of our taggers."""
    return next((shim for shim in model.shims if isinstance(shim, HeadWeights)), None)


def _init(model: Model, X: list[Doc], Y: int) -> None:
    tok2vec = model.layers[0]
    tok2vec.initialize(X=X)
    width = tok2vec.maybe_get_dim("nO") or tok2vec.predict(X)[0].shape[1]
    if terms := term_features_of(model):
        width += terms.width
    cast(HeadWeights, head_of(model)).initialize(input_width=width, n_labels=Y)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[TagScores, Callable]:
    head, xp = cast(HeadWeights, head_of(model)), model.ops.xp
    if not head.is_initialized:
        raise InputError("The CRF tagger has no weights. Initialize its component first.")
    if not is_train:
        return _predict(model, head, docs), lambda d_scores: []

    states, backprop_states = model.layers[0](docs, is_train)
    inputs = xp.concatenate(states)
    width = inputs.shape[1]
    if terms := term_features_of(model):
        inputs = xp.hstack([inputs, xp.asarray(terms.of_docs(docs, is_train=True))])
    scores, backprop_scores = head.trainable.run_for_update(inputs)

    def backprop(d_scores: TagScores) -> list[Doc]:
        ends = numpy.cumsum([len(doc) for doc in docs])[:-1].tolist()
        d_states = xp.ascontiguousarray(backprop_scores(d_scores)[:, :width])
        return backprop_states(xp.split(d_states, ends))

    return TagScores(*scores), backprop


def _states(tok2vec: Model, docs: list[Doc]) -> Iterator[Floats2d]:
    if encoder := encoder_of(tok2vec):
        yield from encoder.stream(docs)
    elif any(docs):
        by_doc = [states for states in tok2vec.predict(docs) if len(states)]
        yield tok2vec.ops.xp.concatenate(by_doc)


def _head_inputs(model: Model, docs: list[Doc]) -> Iterator[Floats2d]:
    """The states, a stretch of tokens at a time, with any term features beside them."""
    terms = term_features_of(model)
    features = terms.of_docs(docs) if terms else None
    for states in _states(model.layers[0], docs):
        if features is not None:
            xp = get_array_module(states)
            own, features = features[: len(states)], features[len(states) :]
            states = xp.hstack([states, xp.asarray(own)])
        yield states


def _predict(model: Model, head: HeadWeights, docs: list[Doc]) -> TagScores:
    emissions: Any = model.ops.alloc2f(sum(map(len, docs)), len(head.arrays["bias"]), zeros=False)
    end = 0
    for states in _head_inputs(model, docs):
        start, end = end, end + len(states)
        if head.uses_kernels:
            head.frozen.emit(to_numpy(states), emissions[start:end])
        else:
            emissions[start:end] = head.trainable.run(states)[0]
    return TagScores(emissions, model.ops.xp.asarray(head.arrays["transitions"]))


def scores_to_decode(model: Model, docs: list[Doc]) -> list[DecodingScores]:
    """The scores of each CRF of an initialized tagger, in no more memory than its states take."""
    head = cast(HeadWeights, head_of(model))
    frozen = head.frozen
    if not head.uses_kernels or frozen.emit.width <= frozen.emit.depth:
        getters = [own.emissions.__getitem__ for own in model.predict(docs).by_crf()]
    else:  # With so many tags, the states are smaller than the emissions, so they are kept instead.
        empty = numpy.zeros((0, frozen.emit.depth), "float32")
        states = numpy.concatenate([empty, *map(to_numpy, _head_inputs(model, docs))])
        getters = [partial(_emit, layer, states) for layer in frozen.emit_by_crf]
    return list(map(DecodingScores, getters, frozen.transitions))


def _emit(layer: Callable, states: numpy.ndarray, tokens: slice) -> numpy.ndarray:
    return layer(states[tokens])
