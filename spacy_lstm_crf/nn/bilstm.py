"""A bidirectional LSTM layer, with one of three cells."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .matmul import affine
from .recurrence import recur
from .settings import Cell, count_gates


def uniform(*shape: int, fan_in: int) -> nn.Parameter:
    """Weights that give a sum over `fan_in` inputs the variance of one input."""
    return nn.Parameter((2 * torch.rand(shape) - 1) * (3 / max(fan_in, 1)) ** 0.5)


class BiLSTM(nn.Module):
    """The equations are in `recurrence.py`. The input's part is apart, so it can be tabled."""

    def __init__(self, *, input_width: int, hidden_width: int, cell: Cell) -> None:
        super().__init__()
        n_gates = count_gates(cell) * hidden_width
        n_peepholes = 2 * hidden_width if cell == "paper" else 0
        self.weight = uniform(input_width, 2 * n_gates, fan_in=2 * input_width)
        self.recurrent = uniform(2, hidden_width, n_gates, fan_in=2 * hidden_width)
        self.peepholes = uniform(2, hidden_width, n_peepholes, fan_in=4 * hidden_width)
        bias = torch.zeros(2, n_gates)
        bias[:, 3 * hidden_width :] = 1  # The standard cell starts out remembering.
        self.bias = nn.Parameter(bias.flatten())

    def preactivations(self, inputs: Tensor) -> Tensor:
        """(positions, input) to (positions, 2 * gates)."""
        return affine(inputs, self.weight, self.bias)

    def states(self, preactivations: Tensor, lengths: ndarray) -> Tensor:
        """(positions, 2 * gates) to (positions, 2 * hidden)."""
        inputs = preactivations.reshape(len(preactivations), 2, -1)
        return recur(inputs, self.recurrent, self.peepholes, lengths).flatten(1)

    def forward(self, inputs: Tensor, lengths: ndarray) -> Tensor:
        return self.states(self.preactivations(inputs), lengths)
