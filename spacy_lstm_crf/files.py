"""Safe output: the one place that every command writes through.

1. An output appears whole or not at all. It is written under a hidden name, and then renamed.
2. An input is never replaced or removed. A command declares its inputs with `protect_inputs`.
3. Where we choose a name and not the user, we replace it only in a folder that has our marker.
   The marker is an empty file, whose name says which kind of output the folder holds. In such a
   folder the names that we write are ours, and everything else is kept.

    with protect_inputs(data, vectors):
        check_outputs(folder, "model-best", "config.cfg", kind="train")  # before any work is done
        ...
        with replacing_folder(folder / "model-best") as partial:
            nlp.to_disk(partial)
"""

import hashlib
import importlib.util
import json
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
from uuid import uuid4

from .errors import InputError

# What a scheduler, and a terminal that is closed, send to end a program.
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_MARKER = ".spacy-lstm-crf.{kind}"
# What spaCy's components and ours save in their folders.
_COMPONENT_FILES = ("cfg", "model", "moves", "patterns*", "rules.jsonl", "vectors-?.bin")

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
    at_risk = path.rglob("*") if path.is_dir() else [path]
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
        if (components := _components(path)) is None:
            names = [name for name in os.listdir(path) if not name.startswith(".")]
        else:
            names = ["meta.json", "config.cfg", "tokenizer", "vocab", *components]
        for name in names:
            yield from _input_files(path / name, visited)


def _components(folder: Path) -> list[str] | None:
    """The components of the spaCy pipeline in `folder`, or None if it holds no pipeline."""
    if (folder / "config.cfg").is_file():
        with suppress(OSError, ValueError, LookupError, TypeError):
            return list(json.loads((folder / "meta.json").read_bytes())["components"])
    return None


def check_not_input(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` if replacing the file or folder `path` would lose an input."""
    if found := find_input(path, inputs):
        if path.is_dir():
            raise InputError(f"{path} holds {found}, which is also an input. Name another output.")
        raise InputError(f"{path} is also an input. Name another file to write.")


def check_outputs(folder: Path, *names: str, kind: str = "") -> None:
    """Raise `InputError` unless each of `names` is new in `folder`, or is ours and is no input.

    folder: The folder that the user gave. It need not exist, and may hold other files.
    names: The files and folders that the command can write there.
    kind: What `replacing` is given for those files. A folder's kind is its name.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give --output a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Give --output another folder.")
    for path in (folder / name for name in names):
        check_not_input(path)
        if path.exists() and not is_ours(path, kind):
            raise InputError(
                f"{path} exists, and as far as spacy-lstm-crf can tell it did not write it, so "
                "even --force leaves it alone. Move it, or name another output."
            )


def is_ours(path: Path, kind: str = "") -> bool:
    """Whether `path` is a file in a folder marked for `kind`, or a marked or empty folder."""
    if path.is_dir():
        return (path / _MARKER.format(kind=path.name)).exists() or not any(path.iterdir())
    return path.with_name(_MARKER.format(kind=kind)).exists()


def remove_if_ours(path: Path, kind: str) -> None:
    """Remove a file that an earlier run wrote as `kind`. An input, or anyone else's file, stays."""
    if path.is_file() and is_ours(path, kind) and not find_input(path):
        path.unlink()


@contextmanager
def replacing(path: Path, *, kind: str = "", inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a temporary path that becomes the file `path` only if the block ends without an error.

    An earlier file's permissions are kept, and so is a link to it.

    path: The file to write. Raises `InputError` if it is an input.
    kind: Where we chose the name, the kind of output, such as "report". An earlier file must
        then be ours, and the folder gets the marker. With no kind, any file is replaced.
    inputs: Inputs besides those of `protect_inputs`.
    """
    if path.is_dir() or is_stream(path):
        what = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path} is {what}. Name a file to write.")
    check_not_input(path, inputs)
    if kind:
        check_outputs(path.parent, path.name, kind=kind)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(target)
    with exiting_on_signals():
        try:
            if target.exists():
                partial.touch(0o600)  # It is no more public than the earlier file, even briefly.
            yield partial
            if target.exists():
                shutil.copymode(target, partial)
            if kind:
                path.with_name(_MARKER.format(kind=kind)).touch()
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path, *, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Give an empty folder that takes the place of `path` only if the block ends without an error.

    What an earlier folder has and the new one lacks may be the user's, so it is moved across.
    The earlier folder's permissions are kept, and so is a link to it.

    path: The folder to write. Raises `InputError` if it holds an input, or is not ours.
    stale: Globs for an earlier run's files, which are not moved across. Nor are the files of an
        earlier pipeline's components.
    """
    check_outputs(path.parent, path.name)
    target = path.resolve()
    new, old = partial_path(target), partial_path(target).with_suffix(".old")
    with exiting_on_signals():
        try:
            new.mkdir(parents=True)
            if target.exists():
                shutil.copymode(target, new)
            yield new
            (new / _MARKER.format(kind=path.name)).touch()
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            shutil.rmtree(new, ignore_errors=True)
            if old.exists() and not target.exists():
                old.rename(target)
            elif old.exists():
                _remove_own_files(old, stale)
                _move_missing(old, target)
                shutil.rmtree(old, ignore_errors=True)


def _remove_own_files(folder: Path, stale: Iterable[str]) -> None:
    components = _components(folder) or []
    saved = [f"{component}/{name}" for component in components for name in _COMPONENT_FILES]
    for file in [file for pattern in (*stale, *saved) for file in folder.glob(pattern)]:
        if file.is_file() and not file.parent.is_symlink():
            file.unlink()
    for component in components:
        with suppress(OSError):  # It stays if anything is left in it.
            (folder / component).rmdir()


def _move_missing(source: Path, target: Path) -> None:
    for path in list(source.iterdir()):
        if not os.path.lexists(target / path.name):
            path.rename(target / path.name)
        elif path.is_dir() and not path.is_symlink() and (target / path.name).is_dir():
            _move_missing(path, target / path.name)


def partial_path(path: Path) -> Path:
    """A new hidden name beside `path`, under which to write it."""
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")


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
    unhandled = [n for n in _ENDING_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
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
