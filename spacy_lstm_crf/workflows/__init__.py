"""Whole jobs, as the commands of the same names do them."""

from .packaging import package
from .pretrain import pretrain
from .replacing import replace
from .suggest import suggest
from .train import Result, train

__all__ = ["Result", "package", "pretrain", "replace", "suggest", "train"]
