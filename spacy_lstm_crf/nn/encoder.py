"""The encoder: words, a BiLSTM, any further, residual BiLSTMs, then document context."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import BiLSTM, Cell, uniform
from .context import ContextLayer
from .dropout import dropout
from .inputs import Text
from .product import affine
from .words import WordEncoder


class Encoder(nn.Module):
    def __init__(
        self,
        *,
        words: WordEncoder,
        width: int,
        lstm_width: int,
        depth: int,
        cell: Cell,
        include_context: bool,
        state_dropout_ratio: float,
    ) -> None:
        super().__init__()
        self.words = words
        self.lstm = BiLSTM(input_width=words.width, hidden_width=lstm_width // 2, cell=cell)
        # The frozen vectors have weights of their own, which spares working out their gradient.
        self.vector_weight = nn.Parameter(torch.zeros(0, len(self.lstm.bias)))
        self.upper = nn.ModuleList(
            BiLSTM(input_width=lstm_width, hidden_width=lstm_width // 2, cell=cell)
            for _ in range(depth - 1)
        )
        self.context = ContextLayer(
            input_width=lstm_width, width=width, include_context=include_context
        )
        self.state_dropout_ratio = state_dropout_ratio

    def set_vectors(self, mean: ndarray, whitening: ndarray) -> None:
        self.words.set_vectors(mean, whitening)
        if not self.words.tune_vectors:
            weight = uniform(len(mean), len(self.lstm.bias), fan_in=2 * len(mean))
            self.vector_weight.data = weight.to(self.vector_weight)

    def forward(self, text: Text, *, train: bool = False, dropout_prob: float = 0.0) -> Tensor:
        """(tokens, width)."""
        # A word's mentions share one dropout mask, or the context would give back what it hides.
        learned, vectors = self.words(text.words, train=train)
        gates = self.lstm.preactivations(dropout(learned, dropout_prob))
        if vectors.numel():
            gates = gates + affine(dropout(vectors, dropout_prob), self.vector_weight)
        gates = gates.index_select(0, torch.as_tensor(text.word_ids, device=gates.device))
        state_dropout = dropout_prob * self.state_dropout_ratio
        states = dropout(self.lstm.states(gates, text.segment_lengths), state_dropout)
        for layer in self.upper:
            states = states + dropout(layer(states, text.segment_lengths), state_dropout)
        return self.context(states, text.mentions, train=train)
