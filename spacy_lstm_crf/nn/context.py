"""Document context: a word sees what was made of its other mentions in the same window."""

import torch
from numpy import ndarray
from torch import Tensor, nn

from .bilstm import uniform
from .dropout import keep_rows

# Training hides some tokens' context, so that a lone sentence is still tagged well.
_HIDE_CONTEXT = 0.2


def mean_of_others(values: Tensor, groups: Tensor) -> Tensor:
    """For each row, the mean of the other rows of its group, or zeros if there are none."""
    sums = torch.zeros_like(values).index_add(0, groups, values)
    n_others = torch.bincount(groups)[groups, None] - 1
    return (sums.index_select(0, groups) - values) / n_others.clamp(min=1)


class MentionContext(nn.Module):
    """h[i] + Wup mean(tanh(Wdown h[j] + b) for each other mention j of word i)."""

    def __init__(self, *, width: int, context_width: int) -> None:
        super().__init__()
        self.down = uniform(width, context_width, fan_in=width)
        self.bias = nn.Parameter(torch.zeros(context_width))
        self.up = uniform(context_width, width, fan_in=4 * context_width)

    def forward(self, states: Tensor, mentions: ndarray, *, train: bool) -> Tensor:
        summaries = torch.tanh(torch.addmm(self.bias, states, self.down))
        context = mean_of_others(summaries, torch.as_tensor(mentions, device=states.device))
        if train:
            context = context * keep_rows(context, _HIDE_CONTEXT)[:, None]
        return torch.addmm(states, context, self.up)
