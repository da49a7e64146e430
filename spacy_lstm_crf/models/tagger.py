"""`spacy_lstm_crf.CRFTagger.v1`: the CRF's scores, over any tok2vec."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model, to_numpy, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..errors import InputError
from ..nn.head import Head
from .shim import ModuleShim


class TagScores(NamedTuple):
    """The CRF's scores for a batch of docs, or their gradient. See `crf/`."""

    emissions: Any  # (all the docs' tokens, tags)
    transitions: Any  # (tags + 1, tags + 1)


@registry.architectures("spacy_lstm_crf.CRFTagger.v1")
def build_crf_tagger(
    tok2vec: Model[list[Doc], list[Floats2d]], use_crf: bool = True
) -> Model[list[Doc], TagScores]:
    """Score tags and transitions. See docs/reference.md.

    `initialize` takes the number of labels as `Y`.
    """
    return Model(
        "crf_tagger",
        _forward,
        init=_init,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        attrs={"use_crf": use_crf, "count_labels": _count_labels, "add_label": _add_label},
        shims=[ModuleShim(partial(Head, learn_transitions=use_crf))],
    )


def _shim(model: Model) -> ModuleShim:
    return cast(ModuleShim, model.shims[0])


def _init(model: Model, X: list[Doc], Y: int) -> None:
    tok2vec = model.layers[0]
    tok2vec.initialize(X=X)
    width = tok2vec.maybe_get_dim("nO") or tok2vec.predict(X)[0].shape[1]
    _shim(model).module.reset(input_width=width, n_labels=Y)
    _shim(model).weights_changed()


def _count_labels(model: Model) -> int:
    """How many labels the weights are for: none before `initialize`."""
    return len(_shim(model).module.bias) // 4


def _add_label(model: Model, margin: float) -> None:
    _shim(model).module.add_label(margin)
    _shim(model).weights_changed()


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[TagScores, Callable]:
    if not _count_labels(model):
        raise InputError("The CRF tagger has no weights. Call nlp.initialize() first.")
    if not is_train:
        return _predict(model, docs), lambda d_scores: []

    shim, xp = _shim(model), model.ops.xp
    transitions = shim.module.transitions
    states, backprop_states = model.layers[0](docs, is_train)
    inputs = xp2torch(xp.concatenate(states), requires_grad=True, device=shim.device)
    emissions, backprop_emissions = shim.begin_update(ArgsKwargs((inputs,), {}))

    def backprop(d_scores: TagScores) -> list[Doc]:
        outputs = [emissions, transitions] if transitions.requires_grad else [emissions]
        gradients = [xp2torch(array, device=shim.device) for array in d_scores[: len(outputs)]]
        backprop_emissions(ArgsKwargs((outputs,), {"grad_tensors": gradients}))
        ends = numpy.cumsum([len(doc) for doc in docs])[:-1].tolist()
        return backprop_states(xp.split(torch2xp(cast(Tensor, inputs.grad)), ends))

    return TagScores(torch2xp(emissions), torch2xp(transitions)), backprop


def _states(tok2vec: Model, docs: list[Doc]) -> Iterator[Floats2d]:
    if "stream" in tok2vec.attrs:
        yield from tok2vec.attrs["stream"](tok2vec, docs)
    elif any(docs):
        yield tok2vec.ops.xp.concatenate(
            [states for states in tok2vec.predict(docs) if len(states)]
        )


def _predict(model: Model, docs: list[Doc]) -> TagScores:
    shim = _shim(model)
    shape = sum(map(len, docs)), len(shim.module.bias)
    emissions = model.ops.alloc2f(*shape, zeros=False)
    end = 0
    for states in _states(model.layers[0], docs):
        start, end = end, end + len(states)
        if shim.uses_kernels:
            from .frozen import freeze_head

            shim.frozen(freeze_head)(to_numpy(states), cast(numpy.ndarray, emissions[start:end]))
        else:
            inputs = ArgsKwargs((xp2torch(states, device=shim.device),), {})
            emissions[start:end] = cast(Floats2d, torch2xp(shim.predict(inputs)))
    return TagScores(emissions, torch2xp(shim.module.transitions))
