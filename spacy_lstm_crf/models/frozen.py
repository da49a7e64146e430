"""Prediction on the CPU: the twins of the modules in `nn/`, with weights packed for the kernels.

Nothing here uses PyTorch, which a server need not have, and whose threads do not survive a fork.
"""

import numpy
from numpy import ndarray
from spacy.vocab import Vocab

from ..crf.transitions import Transitions
from ..kernels.activations import apply_tanh
from ..kernels.context import add_mean_of_others
from ..kernels.lstm import run_forward, sort_sequences
from ..kernels.matmul import Affine, pack
from ..kernels.unique import number_keys
from ..nn.inputs import KeyIndex, Words, final_states
from .cuts import CutText
from .features import WordReader, mention_keys
from .vectors import vectors_state
from .weights import Arrays
from .word_table import WordTable

_NOT_SAVED = numpy.empty((0, 0, 0), "float32")


def _within(arrays: Arrays, module: str) -> Arrays:
    """One module's weights, by its own names for them."""
    prefix = module + "."
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


class _Recurrence:
    def __init__(self, lstm: Arrays) -> None:
        self.width = lstm["recurrent"].shape[1]
        pairs = zip(lstm["recurrent"], lstm["peepholes"], strict=True)
        self.weights = [(pack(recurrent), pack(peepholes)) for recurrent, peepholes in pairs]

    def __call__(self, table: ndarray, rows: ndarray, lengths: ndarray) -> ndarray:
        table = numpy.ascontiguousarray(table).reshape(len(table), 2, -1)
        states = numpy.empty((len(rows), 2, self.width), "float32")
        sequences = sort_sequences(lengths)
        for direction, weights in enumerate(self.weights):
            run_forward(table, rows, sequences, direction, *weights, states, _NOT_SAVED)
        return states.reshape(len(rows), -1)


def _affine(layer: Arrays) -> Affine:
    return Affine(layer["weight"], layer["bias"])


def _embedding(table: Arrays) -> tuple[KeyIndex, ndarray]:
    return KeyIndex(*table["_extra_state"]), table["weight"]


class _Chars:
    def __init__(self, chars: Arrays) -> None:
        self.index, embeddings = _embedding(_within(chars, "embed"))
        self.table = numpy.ascontiguousarray(_affine(_within(chars, "lstm"))(embeddings))
        self.recur = _Recurrence(_within(chars, "lstm"))

    def __call__(self, words: Words) -> ndarray:
        states = self.recur(self.table, self.index.find(words.chars), words.char_lengths)
        finals = states.reshape(2 * len(states), -1)[final_states(words.char_lengths)]
        return finals.reshape(len(words.keys), -1)


class _Context:
    def __init__(self, context: Arrays) -> None:
        weight, bias = context["weight"], context["bias"]
        self.width = len(bias)
        self.parts = Affine(weight, numpy.pad(bias, (0, weight.shape[1] - len(bias))))

    def __call__(self, states: ndarray, lowers: ndarray, windows: ndarray) -> ndarray:
        total = parts = numpy.ascontiguousarray(self.parts(states))
        if parts.shape[1] > self.width:
            mentions = number_keys(mention_keys(lowers, windows))
            total = numpy.empty((len(states), self.width), "float32")
            add_mean_of_others(parts, mentions, total)
        return apply_tanh(total)


class FrozenEncoder:
    """The twin of `nn.encoder.Encoder`. A word's pre-activations are worked out only once."""

    def __init__(self, arrays: Arrays, reader: WordReader) -> None:
        settings, words = reader.settings, _within(arrays, "words")
        self.reader = reader
        self.embeddings = [_embedding(_within(words, name)) for name in ("embed", "shapes")]
        self.chars = _Chars(_within(words, "chars")) if settings.include_chars else None
        weight, vector_weight = arrays["lstm.weight"], arrays["vector_weight"]
        if settings.tune_vectors:
            projection = words["vector_projection"]
            vector_weight = numpy.einsum("vw,wg->vg", projection, weight[: projection.shape[1]])
        if len(vector_weight):
            vector_weight = Affine(vector_weight)(words["whitening"])
        self.input = Affine(numpy.vstack([weight, vector_weight]), arrays["lstm.bias"])
        self.table = WordTable(self.input.width)
        self.recur = _Recurrence(_within(arrays, "lstm"))
        self.context = _Context(_within(arrays, "context"))
        upper = [_within(arrays, f"upper.{level}") for level in range(settings.depth - 1)]
        self.upper = [(_affine(lstm), _Recurrence(lstm)) for lstm in upper]

    def _preactivations(self, words: Words, out: ndarray) -> None:
        pairs = zip(self.embeddings, (words.keys, words.shapes), strict=True)
        parts = [weight[index.find(keys)] for (index, weight), keys in pairs]
        if self.chars:
            parts.append(self.chars(words))
        self.input(numpy.concatenate([*parts, words.vectors], axis=1), out)

    def __call__(self, vocab: Vocab, text: CutText) -> ndarray:
        def fill(orths: ndarray, out: ndarray) -> ndarray:
            words = self.reader.describe(vocab, orths)
            self._preactivations(words, out)
            return words.lowers

        table, rows, lowers = self.table.lookup(text.orths, (vocab, vectors_state(vocab)), fill)
        lengths = text.segments[1:] - text.segments[:-1]
        states = self.recur(table, rows, lengths)
        for layer, recur in self.upper:
            states += recur(layer(states), numpy.arange(len(states)), lengths)
        return self.context(states, lowers, text.windows)


class FrozenHead:
    """The twin of `nn.head.Head`."""

    def __init__(self, arrays: Arrays) -> None:
        self.emit = _affine(arrays)
        stacked = arrays["transitions"].reshape(-1, *arrays["transitions"].shape[-2:])
        self.transitions = [Transitions(scores) for scores in stacked]
        self.emit_by_crf = [self.emit]
        if len(stacked) > 1:
            parts = (numpy.hsplit(arrays[name], len(stacked)) for name in ("weight", "bias"))
            self.emit_by_crf = list(map(Affine, *parts))
