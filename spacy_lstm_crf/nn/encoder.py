"""The encoder: words, a BiLSTM, any further, residual BiLSTMs, then document context."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import BiLSTM, uniform
from .context import ContextLayer
from .dropout import dropout
from .inputs import Text
from .matmul import affine
from .settings import EncoderSettings
from .words import WordEncoder


class Encoder(nn.Module):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.settings = settings
        lstm_width, cell = settings.lstm_width, settings.cell
        self.words = WordEncoder(settings)
        self.lstm = BiLSTM(
            input_width=settings.input_width, hidden_width=lstm_width // 2, cell=cell
        )
        # The frozen vectors have weights of their own, which spares working out their gradient.
        self.vector_weight = nn.Parameter(torch.zeros(0, len(self.lstm.bias)))
        self.upper = nn.ModuleList(
            BiLSTM(input_width=lstm_width, hidden_width=lstm_width // 2, cell=cell)
            for _ in range(settings.depth - 1)
        )
        self.context = ContextLayer(
            input_width=lstm_width, width=settings.width, include_context=settings.include_context
        )

    def initialize(self, mean: ndarray, whitening: ndarray) -> None:
        """Make the weights that wait for the data, given how its vectors are to be transformed."""
        self.words.initialize(mean, whitening)
        if not self.words.tune_vectors:
            weight = uniform(len(mean), len(self.lstm.bias), fan_in=2 * len(mean))
            self.vector_weight.data = weight.to(self.vector_weight)

    def forward(self, text: Text, *, train: bool = False, dropout_prob: float = 0.0) -> Tensor:
        """The encoder's output, (tokens, width)."""
        states = self.lstm_states(text, train=train, dropout_prob=dropout_prob)
        return self.context(states, text.mentions, train=train)

    def lstm_states(self, text: Text, *, train: bool, dropout_prob: float) -> Tensor:
        """The states of the last BiLSTM, (tokens, lstm_width)."""
        learned, vectors = self.words(text.words, train=train)
        word_ids = torch.as_tensor(text.word_ids, device=learned.device)
        # Otherwise a word's mentions share one mask, or the context would give back what it hides.
        if self.settings.dropout_per_token:
            learned, vectors = learned.index_select(0, word_ids), vectors.index_select(0, word_ids)
        gates = self.lstm.preactivations(dropout(learned, dropout_prob))
        if vectors.numel():
            gates = gates + affine(dropout(vectors, dropout_prob), self.vector_weight)
        if not self.settings.dropout_per_token:
            gates = gates.index_select(0, word_ids)
        state_dropout = dropout_prob * self.settings.state_dropout_ratio
        states = dropout(self.lstm.states(gates, text.segment_lengths), state_dropout)
        for layer in self.upper:
            states = states + dropout(layer(states, text.segment_lengths), state_dropout)
        return states
