"""An embedding table that learns its keys as training meets them."""

from typing import NamedTuple

import numpy
import torch
from numpy import ndarray
from torch import Tensor, nn


class KeyIndex(NamedTuple):
    """Sorted int64 keys, and the row of each."""

    keys: ndarray
    rows: ndarray

    def find(self, keys: ndarray) -> ndarray:
        """The row of each key, or 0 for an unknown one."""
        if not len(self.keys):
            return numpy.zeros(len(keys), "int64")
        places = numpy.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return self.rows[places] * (self.keys[places] == keys)


class GrowingEmbedding(nn.Module):
    """Row 0 is for unknown keys, and for those that come when `max_rows` are taken.

    A shared tok2vec is initialised on ten documents and a sourced one on none, so the keys
    cannot be fixed then. Unlike hashing, growing never gives an unseen word another's row.
    """

    weight: nn.Parameter

    def __init__(self, *, width: int, max_rows: int, init_scale: float) -> None:
        super().__init__()
        self.max_rows = max_rows
        self.init_scale = init_scale
        self.weight = nn.Parameter(torch.zeros(0, width))
        self.index = KeyIndex(numpy.zeros(0, "int64"), numpy.zeros(0, "int64"))

    def learn_keys(self, keys: ndarray) -> None:
        n_taken = len(self.index.keys) + 1
        new = numpy.unique(keys[self.index.find(keys) == 0])[: self.max_rows - n_taken]
        if len(new):
            places = self.index.keys.searchsorted(new)
            self.index = KeyIndex(
                numpy.insert(self.index.keys, places, new),
                numpy.insert(self.index.rows, places, n_taken + numpy.arange(len(new))),
            )
        if n_taken + len(new) > len(self.weight):
            # The optimizer visits every row at every step, so few are kept spare.
            n_rows = min(int(1.25 * (n_taken + len(new))) + 64, self.max_rows)
            added = torch.randn(n_rows - len(self.weight), self.weight.shape[1]) * self.init_scale
            old = self.weight
            self.weight = nn.Parameter(torch.cat([old.detach(), added.to(old)]))
            if old.grad is not None:
                self.weight.grad = torch.cat([old.grad, torch.zeros_like(added).to(old)])

    def find(self, keys: ndarray) -> Tensor:
        return torch.as_tensor(self.index.find(keys), device=self.weight.device)

    def forward(self, rows: Tensor) -> Tensor:
        return self.weight.index_select(0, rows)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(numpy.stack(self.index))

    def set_extra_state(self, state: Tensor) -> None:
        self.index = KeyIndex(*state.cpu().numpy())
