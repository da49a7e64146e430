"""The training loss, for full, partial and negative annotation alike."""

from typing import Any, NamedTuple

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from . import plain
from .tags import tag_set


class Targets(NamedTuple):
    """What is known about some chains. Rules are as in `crf/tags.py`, one a token."""

    structure: ndarray  # what decoding will allow
    gold: ndarray  # the annotation: some of the paths of `structure`, at least one
    bounds: ndarray
    rejected: list[tuple[int, int, int]]  # start, end, label: possible, and known to be wrong


class _KernelPartition(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, emissions: Tensor, transitions: Tensor, allowed: ndarray, bounds: ndarray
    ) -> Tensor:
        from .lattice import Lattice

        context.lattice = Lattice(emissions.numpy(), transitions.numpy(), allowed, bounds)
        return torch.from_numpy(context.lattice.log_partition.copy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        d_emissions, d_transitions = context.lattice.expected_counts(gradients[0].numpy())
        return torch.from_numpy(d_emissions), torch.from_numpy(d_transitions), None, None


def log_partition(
    emissions: Tensor, transitions: Tensor, allowed: ndarray, bounds: ndarray
) -> Tensor:
    """`plain.log_partition`, by the kernels and in float64 if the tensors are on the CPU."""
    function = _KernelPartition.apply if emissions.is_cpu else plain.log_partition
    return function(emissions, transitions, allowed, bounds)


def crf_loss(emissions: Tensor, transitions: Tensor, targets: Targets) -> Tensor:
    """-log P(a path that fits the annotation), plus the rejected spans' loss."""
    tags = tag_set(emissions.shape[1] // 4)
    log_z = log_partition(emissions, transitions, tags.allowed(targets.structure), targets.bounds)
    log_gold = log_partition(emissions, transitions, tags.allowed(targets.gold), targets.bounds)
    return (log_z - log_gold).sum() + _rejection_loss(emissions, transitions, targets)


def softmax_loss(emissions: Tensor, transitions: Tensor, targets: Targets) -> Tensor:
    """The loss without a CRF, in which each token's tag is a choice of its own."""
    tags = tag_set(emissions.shape[1] // 4)

    def log_mass(rules: ndarray) -> Tensor:
        banned = torch.as_tensor(~tags.allowed(rules), device=emissions.device)
        return emissions.masked_fill(banned, plain.NEVER).logsumexp(dim=1)

    loss = (log_mass(targets.structure) - log_mass(targets.gold)).sum()
    return loss + _rejection_loss(emissions, transitions, targets)


def _rejection_loss(emissions: Tensor, transitions: Tensor, targets: Targets) -> Tensor | float:
    """The sum of -log(1 - P(span)). Each span gets a copy of its chain in which it is required."""
    if not targets.rejected:
        return 0.0
    tags = tag_set(emissions.shape[1] // 4)
    copies, required = [], []
    for start, end, label in targets.rejected:
        chain = targets.bounds.searchsorted(start, side="right") - 1
        tokens = numpy.arange(*targets.bounds[chain : chain + 2])
        copies.append(tokens)
        required.append(targets.structure[tokens])
        tags.write(required[-1], start - tokens[0], end - tokens[0], label)
    tokens = numpy.concatenate(copies)
    bounds = numpy.cumsum([0, *map(len, copies)])
    if emissions.is_cpu:
        # For a likely span the gradient is a small difference of two large ones.
        emissions, transitions = emissions.double(), transitions.double()
    emissions = emissions.index_select(0, torch.as_tensor(tokens, device=emissions.device))
    with_span, in_all = (
        log_partition(emissions, transitions, tags.allowed(rules), bounds)
        for rules in (numpy.concatenate(required), targets.structure[tokens])
    )
    floor = 1e-10 if emissions.is_cpu else 1e-3
    return -torch.log(floor + torch.expm1(with_span - in_all).abs()).sum()
