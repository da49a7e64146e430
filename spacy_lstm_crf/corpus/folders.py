"""Which of the files under a path hold annotation."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..sources.messages import FileError
from ..sources.paths import File, list_files, unpack
from .problems import Problem

_NOT_DATA = re.compile(
    r"(?i)(readme|licen[cs]e|copying|changelog|citation)(\..*)?|.*\.(md|conf)|thumbs\.db"
    r"|desktop\.ini|dataset_(infos?|dict)\.json|_success"
)


@dataclass
class DataFiles:
    """A brat document is listed by its `.ann`, and `texts` has the `.txt` for each."""

    files: list[File] = field(default_factory=list)
    texts: dict[File, File] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def data_files(path: Path, format: str | None) -> DataFiles:
    """The files to read under `path`, in order. Raises `FileError` if there are none."""
    found = [file for stored in list_files(path) for file in unpack(stored)]
    is_folder = path.is_dir() or len(found) > 1
    if path.suffix in (".txt", ".ann") and format in (None, "brat"):
        pair = [path.with_suffix(".txt"), path.with_suffix(".ann")]
        if all(half.is_file() for half in pair):
            found = [file for half in pair for file in list_files(half)]
    standoff = {file.plain_name.with_suffix(""): file for file in found if file.suffix == ".ann"}
    brat_folders = {stem.parent for stem in standoff}
    listed = DataFiles()
    for file in found:
        is_brat_text = file.suffix == ".txt" and file.plain_name.parent in brat_folders
        if is_brat_text and (spans := standoff.get(file.plain_name.with_suffix(""))):
            listed.texts[spans] = file
        elif is_folder and not file.sheet and _NOT_DATA.fullmatch(Path(file.name).name):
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
