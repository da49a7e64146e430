"""The one place that every command writes through.

Three rules hold for all that is written here:

1. An output appears whole or not at all.
2. An input is never replaced or removed. A command declares its inputs with `protect_inputs`.
3. A file that the user did not name is replaced or removed only if we can tell that we wrote it.

    with protect_inputs(data, vectors):
        check_outputs(folder, "model-best", "config.cfg")  # fails before any work is done
        ...
        with replacing_folder(folder / "model-best") as partial:
            nlp.to_disk(partial)
"""

import hashlib
import importlib.util
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from .errors import InputError
from .ownership import (
    is_own_file,
    list_contents,
    own_contents,
    pipeline_contents,
    write_manifest,
)

# What a scheduler, and a terminal that is closed, send to end a program.
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


@contextmanager
def protect_inputs(*inputs: object) -> Iterator[None]:
    """Within the block, nothing in this module replaces or removes these inputs.

    Blocks can be nested, and their inputs add up. They hold for the current thread.

    inputs: Files, folders, names of installed pipelines, or "-" for standard input. Other values
        (None, `Doc`s, a list of texts, a model's name on the Hub) are ignored, so a command can
        pass its arguments as they are. Spread a list of paths with `*`.
    """
    paths = []
    for name in (os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)):
        paths.append(Path("/dev/stdin" if name == "-" else os.path.expanduser(name)).absolute())
        if name.isidentifier() and (package := importlib.util.find_spec(name)):
            paths += map(Path, package.submodule_search_locations or ())
    token = _inputs.set((*_inputs.get(), *paths))
    try:
        yield
    finally:
        _inputs.reset(token)


def find_input(path: Path, inputs: Iterable[Path] = ()) -> Path | None:
    """The input file that would be lost if the file or folder `path` were replaced, if any.

    Files are compared by inode, so links and a file system that ignores case hide nothing.
    `inputs` are checked as well as those of `protect_inputs`.
    """
    at_risk = [path / name for name in list_contents(path)] if path.is_dir() else [path]
    if inodes := {_inode(file) for file in at_risk if os.path.isfile(file)}:
        for each in (*_inputs.get(), *inputs):
            for file in _input_files(each, set()):
                if _inode(file) in inodes:
                    return file
    return None


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _input_files(path: Path, visited: set[tuple[int, int]]) -> Iterator[Path]:
    """The files that reading `path` may open: a pipeline's own, or all that are not hidden."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and os.access(path, os.R_OK) and _inode(path) not in visited:
        visited.add(_inode(path))
        for name in pipeline_contents(path) or os.listdir(path):
            if not name.startswith("."):
                yield from _input_files(path / name, visited)


def check_not_input(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` if replacing the file or folder `path` would lose an input."""
    if found := find_input(path, inputs):
        if path.is_dir():
            raise InputError(f"{path} holds {found}, which is also an input. Name another output.")
        raise InputError(f"{path} is also an input. Name another file to write.")


def check_outputs(folder: Path, *names: str) -> None:
    """Raise `InputError` unless this run may write `names` in `folder`. Call it before any work.

    Each must be new, or else be written by us and hold no input. What killed runs left under
    these names is cleared away.

    folder: The folder that the user gave. It need not exist, and may hold other files.
    names: The files and folders that this run will write there, such as "report/report.json".
    """
    for path in (folder / name for name in names):
        nearest = next(parent for parent in path.absolute().parents if parent.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Give --output a folder.")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} cannot be written to. Give --output another folder.")
        _clear_leftovers(path.resolve())
        check_not_input(path)
        if path.exists() and not is_ours(path):
            raise _not_ours(path)


def is_ours(path: Path) -> bool:
    """Whether we can tell that we wrote this file or folder, or it is empty."""
    if path.is_dir():
        return not any(path.iterdir()) or bool(own_contents(path, path.name))
    return is_own_file(path)


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and spacy-lstm-crf did not write it, so even --force leaves it alone. "
        "Move it, or name another output."
    )


def remove_if_ours(path: Path) -> None:
    """Remove a file that an earlier run wrote. An input, or anyone else's file, stays."""
    if path.is_file() and is_own_file(path) and not find_input(path):
        path.unlink()


@contextmanager
def replacing(path: Path, *, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a temporary path that becomes the file `path` only if the block ends without an error.

    An earlier file's permissions are kept, and so is a link to it. Raises `InputError` if `path`
    is one of `inputs`, or of those of `protect_inputs`. Any other file is replaced, so where we
    choose the name and not the user, call `check_outputs` first.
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


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Give an empty folder that takes the place of `path` only if the block ends without an error.

    Files that the user has added to an earlier folder are kept, as are its permissions and a link
    to it. Raises `InputError` if that folder holds an input, or if we did not write it.
    """
    check_outputs(path.parent, path.name)
    name, path = path.name, path.resolve()
    scratch = partial_path(path)
    new, old = scratch / "new", scratch / "old"
    with exiting_on_signals():
        try:
            new.mkdir(parents=True)
            if path.exists():
                shutil.copymode(path, new)
            yield new
            write_manifest(new, name)
            if path.exists():
                if clashes := _clashes(path, new, name):
                    raise _not_ours(path / clashes[0])
                path.rename(old)
            new.rename(path)
        finally:
            _remove_scratch(scratch, path, name)


def _added_by_user(folder: Path, name: str) -> list[str]:
    return sorted(set(list_contents(folder)) - own_contents(folder, name))


def _clashes(old: Path, new: Path, name: str) -> list[str]:
    """The user's files in `old` whose names `new` has for something else."""
    return [
        added
        for added in _added_by_user(old, name)
        if (new / added).exists() and digest(old / added) != digest(new / added)
    ]


def _remove_scratch(scratch: Path, path: Path, name: str) -> None:
    """Remove the scratch folder of `replacing_folder`, at whatever point its work stopped."""
    old = scratch / "old"
    if old.exists() and not path.exists():
        old.rename(path)
    elif old.exists():
        if _clashes(old, path, name):
            return
        for added in _added_by_user(old, name):
            if not os.path.lexists(path / added):
                (path / added).parent.mkdir(parents=True, exist_ok=True)
                (old / added).rename(path / added)
        old.rename(scratch / "new")  # If this run is killed now, the next has nothing to rescue.
    shutil.rmtree(scratch, ignore_errors=True)


def partial_path(path: Path) -> Path:
    """A hidden name under which to write `path`. What killed runs left under theirs is removed."""
    _clear_leftovers(path)
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def _clear_leftovers(path: Path) -> None:
    # Version 0.1.0 gave its scratch folders the 8 random characters of `tempfile`.
    pattern = re.compile(rf"\.{re.escape(path.name)}\.(?:(\d{{1,9}})\.partial|[a-z0-9_]{{8}})")
    for leftover in path.parent.glob(".*"):
        if not (match := pattern.fullmatch(leftover.name)) or leftover.is_symlink():
            continue
        with suppress(OSError):
            if match[1]:
                is_stale = _has_ended(int(match[1]))
            else:
                is_stale = set(os.listdir(leftover)) in ({"new"}, {"old"}, {"new", "old"})
            if is_stale and not find_input(leftover):
                if leftover.is_dir():
                    _remove_scratch(leftover, path, path.name)
                else:
                    leftover.unlink()


def _has_ended(pid: int) -> bool:
    if pid == os.getpid():  # as each run has in a container
        return True
    try:
        if os.name == "posix":  # on Windows, asking would kill the process
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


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
