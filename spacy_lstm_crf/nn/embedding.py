"""An embedding table that learns its keys as training meets them."""

import numpy
import torch
from numpy import ndarray
from torch import Tensor, nn

from .inputs import KeyIndex

# In a full table, a key that has been in none of this many batches gives its row to a new key.
IDLE_BATCHES = 1000


class GrowingEmbedding(nn.Module):
    """Row 0 is for unknown keys, and for those that come when `max_rows` are all in use.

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
        self._n_batches = 0
        self._last_met = numpy.zeros(0, "int64")

    def learn_keys(self, keys: ndarray) -> None:
        """Give rows to the new keys of one batch, as far as there is room."""
        rows = self.index.find(keys)
        new = numpy.unique(keys[rows == 0])
        n_taken = len(self.index.keys) + 1
        free = numpy.arange(n_taken, min(n_taken + len(new), self.max_rows))
        self._grow(n_taken + len(free))
        self._n_batches += 1
        self._last_met[rows] = self._last_met[free] = self._n_batches
        if len(free) < len(new):
            free = numpy.concatenate([free, self._take_idle_rows(len(new) - len(free))])
        if len(free):
            new = new[: len(free)]
            places = self.index.keys.searchsorted(new)
            self.index = KeyIndex(
                numpy.insert(self.index.keys, places, new),
                numpy.insert(self.index.rows, places, free),
            )

    def _grow(self, n_needed: int) -> None:
        if n_needed > len(self.weight):
            # The optimizer visits every row at every step, so few are kept spare.
            n_rows = min(int(1.25 * n_needed) + 64, self.max_rows)
            added = torch.randn(n_rows - len(self.weight), self.weight.shape[1]) * self.init_scale
            old = self.weight
            self.weight = nn.Parameter(torch.cat([old.detach(), added.to(old)]))
            if old.grad is not None:
                self.weight.grad = torch.cat([old.grad, torch.zeros_like(added).to(old)])
        # Rows that were loaded count as idle, so a pretrained table makes way for new data.
        if n_unmet := len(self.weight) - len(self._last_met):
            self._last_met = numpy.append(self._last_met, [-IDLE_BATCHES] * n_unmet)

    def _take_idle_rows(self, n_wanted: int) -> ndarray:
        """Late rows go first, as a key that came late is likely to be rare."""
        is_idle = self._last_met[1 : len(self.index.keys) + 1] <= self._n_batches - IDLE_BATCHES
        rows = 1 + is_idle.nonzero()[0][-n_wanted:]
        if len(rows):
            kept = ~numpy.isin(self.index.rows, rows)
            self.index = KeyIndex(self.index.keys[kept], self.index.rows[kept])
            self._last_met[rows] = self._n_batches
            self.weight.data[torch.from_numpy(rows)] = self.weight.data[0].clone()
        return rows

    def find(self, keys: ndarray) -> Tensor:
        return torch.as_tensor(self.index.find(keys), device=self.weight.device)

    def forward(self, rows: Tensor) -> Tensor:
        return self.weight.index_select(0, rows)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(numpy.stack(self.index))

    def set_extra_state(self, state: Tensor) -> None:
        self.index = KeyIndex(*state.cpu().numpy())
