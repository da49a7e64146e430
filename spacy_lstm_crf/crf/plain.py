"""The CRF in plain PyTorch. It runs on any device, and the kernels are tested against it."""

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from .tags import tag_set

# Finite, because logsumexp over a row of -inf has a NaN gradient.
NEVER = -1e30


def _masked(emissions: Tensor, transitions: Tensor, allowed: ndarray) -> tuple[Tensor, Tensor]:
    legal = tag_set(emissions.shape[1] // 4).legal
    return (
        emissions.masked_fill(torch.as_tensor(~allowed, device=emissions.device), NEVER),
        transitions.masked_fill(torch.as_tensor(~legal, device=emissions.device), NEVER),
    )


def log_partition(
    emissions: Tensor, transitions: Tensor, allowed: ndarray, bounds: ndarray
) -> Tensor:
    """For each chain, the log of the summed weight of its allowed, legal paths."""
    emissions, transitions = _masked(emissions, transitions, allowed)
    lengths = numpy.diff(bounds)
    order = (-lengths).argsort(kind="stable")
    starts = torch.as_tensor(bounds[order], device=emissions.device)
    alpha = transitions[-1, :-1] + emissions[starts]
    ended = []
    for step in range(1, lengths.max()):
        live = int((lengths > step).sum())
        ended.append(alpha[live:])
        arriving = torch.logsumexp(alpha[:live, :, None] + transitions[:-1, :-1], dim=1)
        alpha = arriving + emissions[starts[:live] + step]
    log_z = torch.logsumexp(torch.cat([alpha, *ended[::-1]]) + transitions[:-1, -1], dim=1)
    return log_z[torch.as_tensor(order.argsort(), device=emissions.device)]


def viterbi(emissions: Tensor, transitions: Tensor, allowed: ndarray, bounds: ndarray) -> Tensor:
    """The tags of the best allowed, legal path through each chain."""
    emissions, transitions = _masked(emissions, transitions, allowed)
    tags = []
    for chain in emissions.split(numpy.diff(bounds).tolist()):
        best = transitions[-1, :-1] + chain[0]
        pointers = []
        for scores in chain[1:]:
            best, sources = (best[:, None] + transitions[:-1, :-1]).max(dim=0)
            best = best + scores
            pointers.append(sources)
        path = [(best + transitions[:-1, -1]).argmax()]
        for sources in reversed(pointers):
            path.append(sources[path[-1]])
        tags += path[::-1]
    return torch.stack(tags)
