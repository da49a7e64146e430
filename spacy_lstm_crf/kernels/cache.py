"""Compiled kernels on disk. Whatever is wrong with the cache costs a compile and nothing more.

Numba's own cache notices changes only to the file that a kernel is in, though the kernel holds
code and constants from others. It also trusts its files, and raises if it cannot write one.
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
from numba.core import serialize
from numba.core.caching import FunctionCache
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


class _KernelFiles:
    """One file for each compiled kernel, named for all that went into it, with a checksum.

    There is no index for processes to fight over, or to point at a file from an older source.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.source = _source_digest()

    def _path(self, key: Any) -> Path:
        compiler = sys.version, numba.__version__, llvmlite.__version__
        variant = hashlib.sha256(repr((key, compiler)).encode()).hexdigest()[:16]
        return self.folder / f"{self.name}.{variant}.{self.source}.kernel"

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, data = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
        return pickle.loads(data) if hashlib.sha256(data).digest() == checksum else None

    def save(self, key: Any, compiled: Any) -> None:
        for path in self.folder.glob("*.kernel"):
            if self.source not in path.name:
                with suppress(OSError):
                    path.unlink()
        data = serialize.dumps(compiled)
        with replacing(self._path(key)) as partial:
            partial.write_bytes(hashlib.sha256(data).digest() + data)


class KernelCache(FunctionCache):
    """Numba's cache, in the folder that Numba chooses, with files of our own.

    Raises RuntimeError if there is no folder that it may write to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache_file = _KernelFiles(Path(self.cache_path), name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first sets up all that the compiler knows, which loading does not need.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            warn_of_no_cache()
