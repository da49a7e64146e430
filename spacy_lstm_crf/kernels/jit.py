"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

from numba import config, njit

from ..errors import InputError
from .cache import KernelCache


def _compile(function: Callable[..., Any], *, reorder_sums: bool = False, **options: Any) -> Any:
    if getattr(config, "DISABLE_JIT", False):
        raise InputError(
            "spacy-lstm-crf cannot run with NUMBA_DISABLE_JIT set, because its matrix product "
            "exists only as compiled code. Unset that variable."
        )
    fastmath = {"contract", "reassoc"} if reorder_sums else {"contract"}
    common: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return njit(fastmath=fastmath, **common, **options)(function)


def _cached(compiled: Any) -> Callable[..., Any]:
    compiled._cache = KernelCache(compiled.py_func)  # as `cache=True` does with Numba's own
    return compiled


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk if there is a place.

    It may make no array. Numba then counts no references, so it compiles and runs faster.
    """
    return _cached(_compile(function, _nrt=False))


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that may make arrays and lists."""
    return _cached(_compile(function, _nrt=True))


def inner_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that only other kernels may call. It is cached as a part of them."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """An inner kernel whose sums may be reordered, which lets them be vectorised."""
    return _compile(function, reorder_sums=True, _nrt=False, no_cpython_wrapper=True)
