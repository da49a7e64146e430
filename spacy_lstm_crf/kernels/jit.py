"""How every kernel is compiled and cached."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "spacy-lstm-crf has nowhere to cache its compiled kernels, so each new process "
        "compiles them again. Set NUMBA_CACHE_DIR to a folder that it may write to.",
        stacklevel=2,
    )


def kernel(function: Callable[..., Any], *, reorder_sums: bool = False) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk if there is a place.

    Numba only notices edits to the file that a kernel is in. After editing one that kernels
    in other files call, delete the `__pycache__` folders.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "reassoc"} if reorder_sums else {"contract"},
    }
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        _warn_of_no_cache()
        return njit(**options)(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, reorder_sums=True)
