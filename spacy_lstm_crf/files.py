"""Writing a file or a folder whole or not at all, and noticing when one has changed."""

import hashlib
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import InputError

# What a scheduler, and a terminal that is closed, send to end a program.
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def replacing(path: Path, *, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a temporary path that becomes `path` only if the block ends without an error.

    An earlier file's permissions are kept, and so is a link to it. `path` may be none of `inputs`.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if is_stream(path):
        raise InputError(f"{path} is a pipe or a device. Name a file to write.")
    check_not_input(path, inputs)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    with exiting_on_signals():
        try:
            if path.exists():
                partial.touch(0o600)  # no more public than the earlier file, even for a while
            yield partial
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def partial_path(path: Path) -> Path:
    """A hidden name under which to write `path`. What killed runs left under theirs is removed."""
    pattern = re.compile(rf"\.{re.escape(path.name)}\.(\d{{1,9}})\.partial")
    for stale in path.parent.glob(".*.partial"):
        if (match := pattern.fullmatch(stale.name)) and _has_ended(int(match[1])):
            with suppress(OSError):
                shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is also an input. Name another file to write.")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a name such as `/dev/stdout` for what is already open."""
    if path.exists() and not path.is_file() and not path.is_dir():
        return True
    while not re.fullmatch(r"/dev/fd|/proc/.*/fd", path.parent.resolve().as_posix()):
        if not (path.is_symlink() and path.exists()):
            return False
        path = path.parent / path.readlink()
    return True


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Within the block, a signal to end unwinds the program as Ctrl-C does, and it tidies up."""
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [n for n in ENDING_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _has_ended(pid: int) -> bool:
    if pid == os.getpid():  # as each run has in a container
        return True
    try:
        if os.name == "posix":  # on Windows, asking would kill the process
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Give an empty folder that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        except BaseException:
            if old.exists() and not path.exists():
                old.rename(path)
            raise


def digest(*parts: object) -> str:
    """A short name for these values. A `Path` among them stands for its files' contents."""
    total = hashlib.sha256()
    for part in parts:
        if not isinstance(part, Path):
            total.update(ascii(part).encode())
            continue
        for file in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if file.is_file() and "__pycache__" not in file.parts:
                with file.open("rb") as stream:
                    while block := stream.read(1 << 20):
                        total.update(block)
    return total.hexdigest()[:16]
