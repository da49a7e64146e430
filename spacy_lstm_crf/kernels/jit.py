"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

from numba import config, njit

from ..errors import InputError
from .cache import KernelCache, warn_of_no_cache


def kernel(function: Callable[..., Any], *, reorder_sums: bool = False) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk if there is a place."""
    if getattr(config, "DISABLE_JIT", False):
        raise InputError(
            "spacy-lstm-crf cannot run with NUMBA_DISABLE_JIT set, because its matrix product "
            "exists only as compiled code. Unset that variable."
        )
    fastmath = {"contract", "reassoc"} if reorder_sums else {"contract"}
    compiled: Any = njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    try:
        compiled._cache = KernelCache(function)  # as `cache=True` does with Numba's own
    except RuntimeError:
        warn_of_no_cache()
    return compiled


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, reorder_sums=True)
