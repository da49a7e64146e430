"""`spacy_lstm_crf.BiLSTMEncoder.v1`: the BiLSTM as an ordinary tok2vec."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import ArgsKwargs, Model, to_numpy, torch2xp, xp2torch
from thinc.types import Floats2d

from ..errors import InputError
from ..nn.bilstm import Cell
from ..nn.embedding import GrowingEmbedding
from ..nn.encoder import Encoder
from ..nn.inputs import Text
from ..nn.words import CharEncoder, WordDropout, WordEncoder
from .cuts import CutText, chunks, cut
from .features import count_words, describe_words, mention_keys, shared_vocab
from .fingerprint import Fingerprint, check_vectors, take_fingerprint
from .shim import ModuleShim
from .vectors import fit_vectors, vector_width

# Tokens whose states are in memory at once when predicting.
_CPU_CHUNK = 2048
_GPU_CHUNK = 32768


@registry.architectures("spacy_lstm_crf.BiLSTMEncoder.v1")
def build_bilstm_encoder(
    *,
    width: int = 128,
    lstm_width: int = 256,
    depth: int = 1,
    cell: Cell = "coupled",
    include_context: bool = True,
    include_chars: bool = True,
    char_embed_width: int = 32,
    char_width: int = 96,
    word_width: int = 32,
    max_words: int = 50_000,
    shape_width: int = 16,
    include_static_vectors: bool = True,
    tune_vectors: bool = False,
    word_dropout: WordDropout = "frequency",
    state_dropout_ratio: float = 0.6,
    whitening_power: float = -0.35,
) -> Model[list[Doc], list[Floats2d]]:
    """Encode each token in `width` values. See docs/reference.md."""
    for name, value in (("lstm_width", lstm_width), ("char_width", char_width)):
        if value < 2 or value % 2:
            raise InputError(f"{name} covers two directions, so it must be even, not {value}.")
    sizes = {"depth": depth, "char_embed_width": char_embed_width, "max_words": max_words}
    for name, value in (sizes | {"width": width, "word_width": word_width}).items():
        if value < 1:
            raise InputError(f"{name} must be at least 1, not {value}.")
    if not abs(whitening_power) <= 1:
        raise InputError(f"whitening_power must be from -1 to 1, not {whitening_power}.")
    chars = partial(
        CharEncoder, embed_width=char_embed_width, hidden_width=char_width // 2, cell=cell
    )
    words = partial(
        WordEncoder,
        word_width=word_width,
        max_words=max_words,
        shape_width=shape_width,
        tune_vectors=tune_vectors,
        word_dropout=word_dropout,
    )
    encoder = partial(
        Encoder,
        width=width,
        lstm_width=lstm_width,
        depth=depth,
        cell=cell,
        include_context=include_context,
        state_dropout_ratio=state_dropout_ratio,
    )
    return Model(
        "bilstm_encoder",
        _forward,
        init=partial(_init, include_static_vectors, 0.0 if tune_vectors else whitening_power),
        dims={"nO": width},
        attrs={"dropout_rate": 0.0, "stream": _stream, "count_words": _count_words},
        shims=[EncoderShim(partial(_assemble, encoder, words, chars if include_chars else None))],
    )


class EncoderShim(ModuleShim):
    """The encoder's weights, and the fingerprint of the vectors that they were trained with."""

    fingerprint = Fingerprint()
    _accepted: tuple | None = None

    def check_vectors(self, vocab: Vocab) -> None:
        vectors = vocab.vectors
        state = vectors.shape, len(getattr(vectors, "key2row", ()))
        if not self._accepted or self._accepted[0] is not vectors or self._accepted[1] != state:
            check_vectors(vocab, len(self.module.words.vector_mean), self.fingerprint)
            self._accepted = vectors, state

    def reset(self) -> None:
        super().reset()
        self.fingerprint, self._accepted = Fingerprint(), None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_accepted": None}

    def _to_arrays(self) -> dict[str, Any]:
        return super()._to_arrays() | self.fingerprint.to_arrays()

    def _from_arrays(self, arrays: dict[str, Any], version: int) -> None:
        blank = Fingerprint().to_arrays()
        super()._from_arrays({name: arrays[name] for name in arrays.keys() - blank.keys()}, version)
        self.fingerprint = Fingerprint.from_arrays(arrays if version > 1 else blank)
        self._accepted = None


def find_encoders(model: Model) -> list[EncoderShim]:
    """Our encoders among a model's layers."""
    return [shim for node in model.walk() for shim in node.shims if isinstance(shim, EncoderShim)]


def _assemble(
    encoder: Callable[..., Encoder],
    words: Callable[..., WordEncoder],
    chars: Callable[[], CharEncoder] | None,
) -> Encoder:
    return encoder(words=words(chars=chars() if chars else None))


def _init(
    include_vectors: bool, power: float, model: Model, X: list[Doc] | None = None, Y: Any = None
) -> None:
    shim = cast(EncoderShim, model.shims[0])
    shim.reset()
    for module in shim.module.modules():
        if isinstance(module, GrowingEmbedding):
            module.learn_keys(numpy.zeros(0, "int64"))  # makes the row for unknown keys
    if include_vectors and X:
        shim.module.set_vectors(*fit_vectors(X[0].vocab, power=power))
        if vector_width(X[0].vocab):
            shim.fingerprint = take_fingerprint(X[0].vocab)


def _count_words(model: Model, docs: list[Doc]) -> None:
    """Let word dropout depend on how frequent a word is in `docs`."""
    cast(ModuleShim, model.shims[0]).module.words.counts = count_words(docs)


def _ready_shim(model: Model) -> EncoderShim:
    shim = cast(EncoderShim, model.shims[0])
    if not len(shim.module.words.embed.weight):
        raise InputError("The BiLSTM encoder has no weights. Call nlp.initialize() first.")
    return shim


def _describe(encoder: Encoder, vocab: Vocab, text: CutText) -> Text:
    orths, firsts, word_ids = numpy.unique(text.orths, return_index=True, return_inverse=True)
    mean = to_numpy(torch2xp(encoder.words.vector_mean))
    return Text(
        words=describe_words(vocab, orths, text.shapes[firsts], mean),
        word_ids=word_ids,
        segment_lengths=numpy.diff(text.segments),
        mentions=numpy.unique(mention_keys(text.lowers, text.windows), return_inverse=True)[1],
    )


def _stream(model: Model, docs: list[Doc]) -> Iterator[Floats2d]:
    """The states of all the docs' tokens, in order, a few windows at a time."""
    shim = _ready_shim(model)
    if not docs:
        return
    whole, vocab = cut(docs), shared_vocab(docs)
    shim.check_vectors(vocab)
    for windows in chunks(whole.windows, _CPU_CHUNK if shim.uses_kernels else _GPU_CHUNK):
        text = whole.part(windows)
        if shim.uses_kernels:
            from .frozen import FrozenEncoder

            yield cast(Floats2d, shim.frozen(FrozenEncoder)(vocab, text))
        else:
            inputs = ArgsKwargs((_describe(shim.module, vocab, text),), {})
            yield cast(Floats2d, torch2xp(shim.predict(inputs)))


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    xp = model.ops.xp
    ends = numpy.cumsum([len(doc) for doc in docs])[:-1].tolist()
    if not any(docs):
        return [model.ops.alloc2f(0, model.get_dim("nO")) for _ in docs], lambda d_states: []
    if not is_train:
        return xp.split(xp.concatenate(list(_stream(model, docs))), ends), lambda d_states: []

    shim = _ready_shim(model)
    vocab = shared_vocab(docs)
    shim.check_vectors(vocab)
    text = _describe(shim.module, vocab, cut(docs))
    shim.module.words.learn_keys(text.words)
    shim.weights_changed()
    options = {"train": True, "dropout_prob": model.attrs["dropout_rate"] or 0.0}
    states, backprop_states = shim.begin_update(ArgsKwargs((text,), options))

    def backprop(d_states: list[Floats2d]) -> list[Doc]:
        gradient = xp2torch(xp.concatenate(d_states), device=states.device)
        backprop_states(ArgsKwargs((states,), {"grad_tensors": [gradient]}))
        return []

    return xp.split(torch2xp(states), ends), backprop
