"""Compiled kernels on disk. Whatever is wrong with the cache costs a compile and nothing more.

Numba's own cache notices changes only to the file that a kernel is in, though the kernel holds
code and constants from others. It also trusts its files, raises if it cannot write one, and does
not read from a folder that it cannot write to, such as a warm cache in a read-only container.
"""

import hashlib
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from ..files import replacing

_CHECKSUM_SIZE = hashlib.sha256().digest_size


@cache
def _source_digest() -> str:
    """Stands for all the source in this package."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


@cache
def warn_of_no_cache() -> None:
    warnings.warn(
        "spacy-lstm-crf cannot cache its compiled kernels, so each new process compiles them "
        "again. Set NUMBA_CACHE_DIR to a folder that it may write to, on a disk with room.",
        stacklevel=2,
    )


def _find_folders(function: Callable[..., Any]) -> tuple[list[Path], Path | None]:
    """The folders to read a kernel from, and the one to write it to, if there is any.

    They are those that Numba would try, in its order, up to the first that can be written to.
    """
    kinds: list[Any] = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
    if numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        kinds.insert(0, caching.UserProvidedCacheLocator)
    folders = []
    for kind in kinds:
        locator = kind(function, function.__code__.co_filename)
        folders.append(Path(locator.get_cache_path()))
        with suppress(OSError):
            locator.ensure_cache_path()
            return folders, folders[-1]
    return folders, None


class _KernelFiles:
    """One file for each compiled kernel, named for all that went into it, with a checksum.

    There is no index for processes to fight over, or to point at a file from an older source.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.source = function, _source_digest()

    def _name(self, key: Any) -> str:
        module = self.function.__module__.rpartition(".")[2]
        compiler = sys.version, numba.__version__, llvmlite.__version__
        variant = hashlib.sha256(repr((key, compiler)).encode()).hexdigest()[:16]
        return f"{module}.{self.function.__name__}.{variant}.{self.source}.kernel"

    def load(self, key: Any) -> Any:
        for folder in _find_folders(self.function)[0]:
            with suppress(OSError):
                content = (folder / self._name(key)).read_bytes()
                checksum, data = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
                if hashlib.sha256(data).digest() == checksum:
                    return pickle.loads(data)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        folder = _find_folders(self.function)[1]
        if folder is None:
            raise PermissionError("None of Numba's cache folders can be written to.")
        for path in folder.glob("*.kernel"):
            if self.source not in path.name:
                with suppress(OSError):
                    path.unlink()
        data = serialize.dumps(compiled)
        with replacing(folder / self._name(key)) as partial:
            partial.write_bytes(hashlib.sha256(data).digest() + data)


class _NoLocator(caching.InTreeCacheLocator):
    """Accepts every function and touches no file, because `_KernelFiles` chooses the folders."""

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_NoLocator":
        return cls(py_func, py_file)

    def ensure_cache_path(self) -> None:
        pass

    def get_source_stamp(self) -> None:
        return None


class _KernelCacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_NoLocator]


class KernelCache(caching.FunctionCache):
    """Numba's cache, with files of our own."""

    _impl_class = _KernelCacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _KernelFiles(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first sets up all that the compiler knows, which loading does not need.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            warn_of_no_cache()
