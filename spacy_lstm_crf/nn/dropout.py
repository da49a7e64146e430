"""Dropout whose rate is an argument, so that no module has a mode for threads to fight over."""

import torch
from torch import Tensor


def dropout(values: Tensor, prob: float) -> Tensor:
    if prob <= 0:
        return values
    # Four 16-bit draws from each random word: several times faster than torch's own on a CPU.
    words = torch.empty(-(-values.numel() // 4), dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), 2**63 - 1).view(torch.int16)[: values.numel()]
    kept = draws.view(values.shape) >= min(round(prob * 2**16), 2**16 - 1) - 2**15
    return values * kept.to(values.dtype).mul_(1 / (1 - prob) if prob < 1 else 0)


def keep_rows(values: Tensor, drop_prob: float | Tensor) -> Tensor:
    """For each row of `values`, whether to keep it."""
    return torch.rand(len(values), device=values.device) >= drop_prob
