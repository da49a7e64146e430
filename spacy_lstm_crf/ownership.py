"""How to tell the files and folders that we wrote from the user's. `files.py` acts on it.

A folder lists what we wrote in it, in a hidden manifest. Single files, and folders from before
there were manifests, are recognised by their content.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

MANIFEST = ".spacy-lstm-crf.json"
# The `PRAGMA application_id` of our SQLite files, which is at byte 68 of their header.
SQLITE_APPLICATION_ID = int.from_bytes(b"LCRF", "big")

_OUR_COMPONENT = rb'(?m)^factory = "lstm_crf_(ner|spans|rules)"'
# For each file whose name we choose: a pattern for the name, and one for the start of its content.
_SIGNATURES = {
    r"config\.cfg": _OUR_COMPONENT,
    r"report\.html": rb"<title>Entity report: ",
    r"report\.json": rb'(?s)\A\{\s*"model": .*"lang": .*"data": ',
    r"sources\.jsonl": rb'\A\{"key": ?"[^"]+", ?"disagreement":',
    r"[0-9a-f]{16}\.spacy": rb"\A\x78",
    r"teacher(-\d+)?-[0-9a-f]{16}\.checkpoint": rb"",
    r".*\.(sqlite3?|db)": rb"(?s)\ASQLite format 3\x00.{52}LCRF",
}
_SIGNATURE_BYTES = 1 << 16
_VOCAB_FILES = ("strings.json", "key2row", "lookups.bin", "vectors", "vectors.cfg")


def is_own_file(path: Path) -> bool:
    """Whether `path` is empty, or has the name and content of a file that we write."""
    if not path.is_file():
        return False
    if path.name == "terms-used.jsonl":  # It looks like any file of patterns.
        config = path.with_name("config.cfg")
        return is_own_file(config) and path.name.encode() in config.read_bytes()
    if path.suffix == ".whl":
        return _is_own_wheel(path)
    start = _read_start(path)
    return not start or any(
        re.fullmatch(name, path.name) and re.search(content, start)
        for name, content in _SIGNATURES.items()
    )


def _is_own_wheel(path: Path) -> bool:
    """Whether it is the plugin's wheel, or that of a pipeline which requires the plugin."""
    with suppress(BadZipFile), ZipFile(path) as wheel:
        names = (name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
        return any(b": spacy-lstm-crf" in wheel.read(name) for name in names)
    return False


def write_manifest(folder: Path, name: str) -> None:
    """Record that we wrote all that is now in `folder`, which is about to be called `name`."""
    manifest = {"folder": name, "files": sorted(list_contents(folder))}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")


def own_contents(folder: Path, name: str) -> set[str]:
    """What we wrote in `folder`, as relative paths. It is empty if the folder is not ours.

    name: What we call the folder. A model that the user has copied to `teacher` is not our teacher.
    """
    manifest, meta = _read_json(folder / MANIFEST), _read_json(folder / "meta.json")
    if manifest.get("folder") == name:
        return {MANIFEST, *manifest.get("files", ())}
    if name == "taught":  # Releases wrote no manifest, but named each shard by its hash.
        return {MANIFEST, *(shard.name for shard in folder.glob("*.spacy") if is_own_file(shard))}
    if name in ("vectors", "teacher"):
        is_ours = f"{name}_key" in meta
    else:
        is_ours = bool(re.search(_OUR_COMPONENT, _read_start(folder / "config.cfg")))
    contents = pipeline_contents(folder) if is_ours else []
    return {MANIFEST, *contents} if contents else set()


def pipeline_contents(folder: Path) -> list[str]:
    """The files that belong to the spaCy pipeline in `folder`, or none if it is no pipeline."""
    meta = _read_json(folder / "meta.json")
    if "spacy_version" not in meta or not (folder / "config.cfg").is_file():
        return []
    contents = ["meta.json", "config.cfg", *(f"vocab/{name}" for name in _VOCAB_FILES)]
    for part in ("tokenizer", *meta.get("components", ())):
        if "temperature" in _read_json(folder / part / "cfg"):  # one of our recognisers
            contents += [f"{part}/cfg", f"{part}/model"]
        elif (folder / part).is_dir():
            contents += [f"{part}/{name}" for name in list_contents(folder / part) or ["."]]
        else:
            contents.append(part)
    return [Path(name).as_posix() for name in contents]


def list_contents(folder: Path) -> list[str]:
    """The relative paths of the files, links and empty folders in `folder`, at any depth."""
    return [path.relative_to(folder).as_posix() for path in _walk(folder)]


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink() and os.listdir(path):
            yield from _walk(path)
        else:
            yield path


def _read_start(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_SIGNATURE_BYTES)
    return b""


def _read_json(path: Path) -> dict[str, Any]:
    """The JSON object in `path`, or an empty one if the file is missing or holds anything else."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
