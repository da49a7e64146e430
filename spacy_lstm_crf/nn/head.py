"""The head: tag scores from any encoder's states, and the CRF's transitions."""

import torch
from torch import Tensor, nn

from ..crf.tags import tag_set, tags_among
from .bilstm import uniform


class Head(nn.Module):
    """emissions = W h + b."""

    def __init__(self, *, learn_transitions: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(0, 0))
        self.bias = nn.Parameter(torch.zeros(0))
        self.transitions = nn.Parameter(torch.zeros(0, 0), requires_grad=learn_transitions)

    def _replace(self, **values: Tensor) -> None:
        for name, value in values.items():
            old = getattr(self, name)
            setattr(self, name, nn.Parameter(value.detach().to(old), old.requires_grad))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """From (tokens, width) to the emissions, (tokens, tags), and the transitions."""
        return torch.addmm(self.bias, states, self.weight), self.transitions


class FlatHead(Head):
    """One CRF for all the labels."""

    def initialize(self, *, input_width: int, n_labels: int) -> None:
        tags = tag_set(n_labels)
        self._replace(
            weight=uniform(input_width, tags.n_tags, fan_in=4 * input_width),
            bias=_favouring_outside(2, n_labels),
            transitions=torch.zeros(tags.n_tags + 1, tags.n_tags + 1),
        )

    @torch.no_grad()
    def add_label(self, margin: float) -> None:
        """Add a label that scores `margin` below the mean of the old ones.

        A path that uses it then scores less than the mean of the paths that use old labels in
        its place, so it is never the best, and the old predictions stay.
        """
        old = tags_among(len(self.bias))
        new = tag_set(old.n_labels + 1)
        blocks = ["begin", "unit", "last", "inner"]
        mix = torch.zeros(old.n_tags + 1, new.n_tags + 1)
        mix[old.outside, new.outside] = mix[-1, -1] = 1
        for block in blocks:
            mix[getattr(old, block), getattr(new, block)[:-1]] = 1
            mix[getattr(old, block), getattr(new, block)[-1]] = 1 / old.n_labels
        mix = mix.to(self.bias)
        transitions = mix.T @ self.transitions @ mix
        for source in ("begin", "inner"):
            for target in ("inner", "last"):
                within = self.transitions[getattr(old, source), getattr(old, target)].mean()
                transitions[getattr(new, source)[-1], getattr(new, target)[-1]] = within
        bias = self.bias @ mix[:-1, :-1]
        bias[[new.begin[-1], new.unit[-1]]] -= margin
        self._replace(weight=self.weight @ mix[:-1, :-1], bias=bias, transitions=transitions)


class SpanHead(Head):
    """One CRF for each label. Emissions lie side by side, and transitions are stacked."""

    def initialize(self, *, input_width: int, n_labels: int) -> None:
        tags = tag_set(1)
        self._replace(
            weight=uniform(input_width, n_labels * tags.n_tags, fan_in=4 * input_width),
            bias=_favouring_outside(4).repeat(n_labels),
            transitions=torch.zeros(n_labels, tags.n_tags + 1, tags.n_tags + 1),
        )

    @torch.no_grad()
    def add_label(self, margin: float) -> None:
        """Add a CRF in which O leads every other tag by `margin`. The others do not change."""
        bias = _favouring_outside(margin).to(self.bias)
        self._replace(
            weight=nn.functional.pad(self.weight, (0, len(bias))),
            bias=torch.cat([self.bias, bias]),
            transitions=torch.cat([self.transitions, torch.zeros_like(self.transitions[:1])]),
        )


def _favouring_outside(lead: float, n_labels: int = 1) -> Tensor:
    tags = tag_set(n_labels)
    bias = torch.zeros(tags.n_tags)
    bias[tags.outside] = lead
    return bias
