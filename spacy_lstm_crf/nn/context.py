"""The encoder's last layer, where a word sees its other mentions in the same window."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import uniform
from .dropout import keep_rows
from .matmul import affine

# Training hides some tokens' context, so that a lone sentence is still tagged well.
_HIDE_CONTEXT = 0.2


def mean_of_others(values: Tensor, groups: Tensor) -> Tensor:
    """For each row, the mean of the other rows of its group, or zeros if there are none."""
    sums = torch.zeros_like(values).index_add(0, groups, values)
    n_others = torch.bincount(groups)[groups, None] - 1
    return (sums.index_select(0, groups) - values) / n_others.clamp(min=1)


class ContextLayer(nn.Module):
    """tanh(Wown h[i] + b + mean(Wother h[j] for each other mention j of word i)).

    The weights are stored as [Wown, Wother]. Without context there is no Wother.
    """

    def __init__(self, *, input_width: int, width: int, include_context: bool) -> None:
        super().__init__()
        n_parts = 2 if include_context else 1
        self.weight = uniform(input_width, n_parts * width, fan_in=n_parts * input_width)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, states: Tensor, mentions: ndarray, *, train: bool) -> Tensor:
        total, *offered = affine(states, self.weight).split(len(self.bias), dim=1)
        if offered:
            context = mean_of_others(offered[0], torch.as_tensor(mentions, device=states.device))
            if train:
                context = context * keep_rows(context, _HIDE_CONTEXT)[:, None]
            total = total + context
        return torch.tanh(total + self.bias)
