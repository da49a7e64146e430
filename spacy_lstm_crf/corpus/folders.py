"""Which of the files under a path hold annotation."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..sources.messages import FileError
from ..sources.paths import File, list_files, unpack
from .problems import Problem

_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|changelog|citation)(\..*)?|.*\.(md|conf)|thumbs\.db|desktop\.ini"
    r"|dataset_(infos?|dict)\.json|_success",
    re.IGNORECASE,
)


@dataclass
class DataFiles:
    """A brat document is listed by its `.ann`, and `texts` has the `.txt` for each."""

    is_folder: bool  # or an archive or a workbook with several files in it
    files: list[File] = field(default_factory=list)
    texts: dict[str, File] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def data_files(path: Path, format: str | None) -> DataFiles:
    """The files to read under `path`, in order. Raises `FileError` if there are none."""
    found = [file for stored in list_files(path) for file in unpack(stored)]
    listed = DataFiles(path.is_dir() or len(found) != 1)
    if not listed.is_folder and path.is_file() and format in (None, "brat"):
        found += _other_half(found[0])
    standoff = {_stem(file) for file in found if file.suffix == ".ann"}
    brat_folders = {stem.parent for stem in standoff}
    for file in found:
        is_brat_text = file.suffix == ".txt" and file.plain_name.parent in brat_folders
        if is_brat_text and _stem(file) in standoff:
            listed.texts[str(_stem(file))] = file
        elif listed.is_folder and not file.sheet and _NOT_DATA.fullmatch(Path(file.name).name):
            continue
        elif is_brat_text:
            cause = "the text has no .ann beside it"
            problem = Problem(Path(file.name), None, "unannotated text", cause, "left it out")
            listed.problems.append(problem)
        else:
            listed.files.append(file)
    if not listed.files:
        raise FileError(path, None, "the folder has no annotation files.")
    return listed


def brat_text(file: File, listed: DataFiles) -> File:
    """The `.txt` that belongs to an `.ann`."""
    if text := listed.texts.get(str(_stem(file))):
        return text
    raise FileError(
        file.name, None, "brat needs a .txt and an .ann of one name, and one is missing."
    )


def _stem(file: File) -> Path:
    return file.plain_name.with_suffix("")


def _other_half(file: File) -> list[File]:
    """The `.txt` beside an `.ann`, or the `.ann` beside a `.txt`, if it is there."""
    other = Path(f"{_stem(file)}{'.txt' if file.suffix == '.ann' else '.ann'}")
    return list_files(other) if file.suffix in (".ann", ".txt") and other.is_file() else []
