"""Prediction on the CPU: the modules of `nn/`, with their weights packed for the kernels.

Nothing here computes with PyTorch, whose thread pool does not survive a fork.
"""

import numpy
from numpy import ndarray
from spacy.vocab import Vocab
from torch import Tensor

from ..kernels.activations import apply_tanh
from ..kernels.context import add_mean_of_others
from ..kernels.lstm import run_forward, sort_sequences
from ..kernels.matmul import Affine, pack
from ..kernels.unique import number_keys
from ..nn.bilstm import BiLSTM
from ..nn.context import ContextLayer
from ..nn.encoder import Encoder
from ..nn.head import Head
from ..nn.inputs import Words
from ..nn.words import CharEncoder, final_states
from .cuts import CutText
from .features import describe_words, mention_keys
from .word_table import WordTable

_NOT_SAVED = numpy.empty((0, 0, 0), "float32")


def _array(tensor: Tensor) -> ndarray:
    return tensor.detach().numpy()


class _Recurrence:
    def __init__(self, lstm: BiLSTM) -> None:
        self.width = lstm.recurrent.shape[1]
        pairs = zip(_array(lstm.recurrent), _array(lstm.peepholes), strict=True)
        self.weights = [(pack(recurrent), pack(peepholes)) for recurrent, peepholes in pairs]

    def __call__(self, table: ndarray, rows: ndarray, lengths: ndarray) -> ndarray:
        table = numpy.ascontiguousarray(table).reshape(len(table), 2, -1)
        states = numpy.empty((len(rows), 2, self.width), "float32")
        sequences = sort_sequences(lengths)
        for direction, weights in enumerate(self.weights):
            run_forward(table, rows, sequences, direction, *weights, states, _NOT_SAVED)
        return states.reshape(len(rows), -1)


def _input_layer(lstm: BiLSTM) -> Affine:
    return Affine(_array(lstm.weight), _array(lstm.bias))


class _Chars:
    def __init__(self, chars: CharEncoder) -> None:
        self.index = chars.embed.index
        self.table = numpy.ascontiguousarray(_input_layer(chars.lstm)(_array(chars.embed.weight)))
        self.recur = _Recurrence(chars.lstm)

    def __call__(self, words: Words) -> ndarray:
        states = self.recur(self.table, self.index.find(words.chars), words.char_lengths)
        finals = states.reshape(2 * len(states), -1)[final_states(words.char_lengths)]
        return finals.reshape(len(words.keys), -1)


class _Context:
    def __init__(self, context: ContextLayer) -> None:
        weight, bias = _array(context.weight), _array(context.bias)
        self.width = len(bias)
        self.parts = Affine(weight, numpy.pad(bias, (0, weight.shape[1] - len(bias))))

    def __call__(self, states: ndarray, text: CutText) -> ndarray:
        total = parts = numpy.ascontiguousarray(self.parts(states))
        if parts.shape[1] > self.width:
            _, mentions = number_keys(mention_keys(text.lowers, text.windows))
            total = numpy.empty((len(states), self.width), "float32")
            add_mean_of_others(parts, mentions, total)
        return apply_tanh(total)


class FrozenEncoder:
    """The twin of `nn.encoder.Encoder`. A word's pre-activations are worked out only once."""

    def __init__(self, encoder: Encoder) -> None:
        words = encoder.words
        self.embeddings = [(e.index, _array(e.weight)) for e in (words.embed, words.shapes)]
        self.vector_mean = _array(words.vector_mean)
        self.chars = _Chars(words.chars) if words.chars else None
        weight, vector_weight = _array(encoder.lstm.weight), _array(encoder.vector_weight)
        if words.tune_vectors:
            projection = _array(words.vector_projection)
            vector_weight = numpy.einsum("vw,wg->vg", projection, weight[: projection.shape[1]])
        if len(vector_weight):
            vector_weight = Affine(vector_weight)(_array(words.whitening))
        self.input = Affine(numpy.vstack([weight, vector_weight]), _array(encoder.lstm.bias))
        self.table = WordTable(self.input.width)
        self.recur = _Recurrence(encoder.lstm)
        self.context = _Context(encoder.context)
        self.upper = [(_input_layer(lstm), _Recurrence(lstm)) for lstm in encoder.upper]  # type: ignore[arg-type]

    def _preactivations(self, words: Words, out: ndarray) -> None:
        pairs = zip(self.embeddings, (words.keys, words.shapes), strict=True)
        parts = [weight[index.find(keys)] for (index, weight), keys in pairs]
        if self.chars:
            parts.append(self.chars(words))
        self.input(numpy.concatenate([*parts, words.vectors], axis=1), out)

    def __call__(self, vocab: Vocab, text: CutText) -> ndarray:
        firsts, word_ids = number_keys(numpy.ascontiguousarray(text.orths))
        orths = text.orths[firsts]

        def fill(which: ndarray, out: ndarray) -> None:
            shapes = text.shapes[firsts[which]]
            self._preactivations(describe_words(vocab, orths[which], shapes, self.vector_mean), out)

        vectors = vocab.vectors
        source = id(vectors), vectors.shape, len(getattr(vectors, "key2row", ()))
        table, rows = self.table.lookup(orths, source, fill)
        lengths = text.segments[1:] - text.segments[:-1]
        states = self.recur(table, rows[word_ids], lengths)
        for layer, recur in self.upper:
            states += recur(layer(states), numpy.arange(len(states)), lengths)
        return self.context(states, text)


def freeze_head(head: Head) -> Affine:
    """The twin of `nn.head.Head`."""
    return Affine(_array(head.weight), _array(head.bias))
