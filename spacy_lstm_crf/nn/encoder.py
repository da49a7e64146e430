"""The encoder: words, a BiLSTM, document context, then any further, residual BiLSTMs."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import BiLSTM, Cell, uniform
from .context import MentionContext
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
        depth: int,
        cell: Cell,
        context_width: int,
        state_dropout_ratio: float,
    ) -> None:
        super().__init__()
        self.words = words
        self.lstm = BiLSTM(input_width=words.width, hidden_width=width // 2, cell=cell)
        # The frozen vectors have weights of their own, which spares working out their gradient.
        self.vector_weight = nn.Parameter(torch.zeros(0, len(self.lstm.bias)))
        self.context = (
            MentionContext(width=width, context_width=context_width) if context_width else None
        )
        self.upper = nn.ModuleList(
            BiLSTM(input_width=width, hidden_width=width // 2, cell=cell) for _ in range(depth - 1)
        )
        self.state_dropout_ratio = state_dropout_ratio

    def set_vectors(self, mean: ndarray) -> None:
        self.words.set_vectors(mean)
        if not self.words.tune_vectors:
            weight = uniform(len(mean), len(self.lstm.bias), fan_in=2 * len(mean))
            self.vector_weight.data = weight.to(self.vector_weight)

    def forward(self, text: Text, *, train: bool = False, dropout_prob: float = 0.0) -> Tensor:
        """(tokens, width)."""
        learned, vectors = self.words(text.words, text.word_ids, train=train)
        gates = self.lstm.preactivations(dropout(learned, dropout_prob))
        if vectors.numel():
            gates = gates + affine(dropout(vectors, dropout_prob), self.vector_weight)
        state_dropout = dropout_prob * self.state_dropout_ratio
        states = dropout(self.lstm.states(gates, text.segment_lengths), state_dropout)
        if self.context:
            states = self.context(states, text.mentions, train=train)
        for layer in self.upper:
            states = states + dropout(layer(states, text.segment_lengths), state_dropout)
        return states
