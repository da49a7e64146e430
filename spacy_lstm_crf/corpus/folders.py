"""The files that a path stands for."""

import re
from pathlib import Path

from .formats.brat import partner
from .problems import FileError, Problem

_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|changelog|citation)(\..*)?|.*\.(md|conf)|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def data_files(folder: Path) -> tuple[list[Path], list[Path], list[Problem]]:
    """The files to read at any depth, those that are plainly no data, and those left out.

    A brat document is listed by its `.ann`.
    """
    found = [path for path in _walk(folder, set()) if path.is_file()]
    brat_folders = {path.parent for path in found if suffix(path) == ".ann"}
    files, skipped, problems = [], [], []
    for path in found:
        is_brat_text = suffix(path) == ".txt" and path.parent in brat_folders
        if is_brat_text and partner(path, ".ann"):
            continue
        if _NOT_DATA.fullmatch(path.name):
            skipped.append(path)
        elif is_brat_text:
            cause = "the text has no .ann beside it"
            problems.append(Problem(path, None, "unannotated text", cause, "left it out"))
        else:
            files.append(path)
    if not files:
        raise FileError(folder, None, "the folder has no annotation files.")
    return files, skipped, problems


def _walk(folder: Path, seen: set[Path]) -> list[Path]:
    if folder.resolve() in seen:  # by way of a link
        return []
    seen.add(folder.resolve())
    paths = []
    for path in sorted(folder.iterdir()):
        # Hidden files, Office's lock files, and what macOS adds to an archive.
        if not path.name.startswith((".", "~$", "__MACOSX")):
            paths += _walk(path, seen) if path.is_dir() else [path]
    return paths
