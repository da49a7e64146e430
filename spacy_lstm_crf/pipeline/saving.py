"""The component's files: `cfg` (JSON), `model` (sealed Thinc bytes) and any compact vectors."""

import json
import warnings
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import srsly
from spacy import util
from spacy.pipeline import TrainablePipe
from spacy.vocab import Vocab

from ..errors import InputError
from ..models.encoder import EncoderWeights, find_encoders
from ..models.storage import FORMAT_VERSION, check_version, damaged, seal, unseal
from ..models.tagger import HeadWeights, head_of
from ..models.vectors import vector_width

PipeT = TypeVar("PipeT", bound="SavedPipe")


def new_cfg() -> dict[str, Any]:
    """What training finds out. Settings stay in the pipeline's config, where users change them."""
    return {"format_version": FORMAT_VERSION, "labels": [], "temperature": 1.0, "model_id": ""}


def _checksum(cfg: dict[str, Any]) -> int:
    """Of the values and not the text, whose line endings git may change."""
    return zlib.crc32(json.dumps(cfg, sort_keys=True).encode())


def _write_cfg(cfg: dict[str, Any]) -> str:
    return json.dumps(cfg | {"crc32": _checksum(json.loads(json.dumps(cfg)))}, indent=2)


def _read_cfg(data: bytes | str, what: str) -> dict[str, Any]:
    try:
        cfg = dict(json.loads(data))  # srsly would read the temperature inexactly
    except (TypeError, ValueError) as error:
        raise damaged(what, "it is not a JSON object") from error
    check_version(cfg.get("format_version"), what)
    if missing := [key for key in new_cfg() if key not in cfg]:
        raise damaged(what, f"it has no {missing[0]}")
    checksum = cfg.pop("crc32", None)  # Format 1 has none.
    if (checksum is not None or cfg["format_version"] > 1) and checksum != _checksum(cfg):
        raise damaged(what, "its checksum does not match")
    return cfg | {"format_version": FORMAT_VERSION}


class SavedPipe(TrainablePipe):
    """spaCy's serialisation, with a format version and errors that say which file is at fault."""

    cfg: dict[str, Any]

    @property
    def _head(self) -> HeadWeights:
        return cast(HeadWeights, head_of(self.model))

    def check_vectors(self, vocab: Vocab) -> None:
        """Raise InputError, with the cause, unless `vocab` has the vectors of our training.

        Pruned ones pass. So do any, if the model uses none. An encoder that is shared through a
        listener is not part of this component, and checks for itself when it runs.
        """
        for encoder in find_encoders(self.model):
            encoder.check_vectors(vocab)

    def _compact_encoders(self, exclude: Sequence[str]) -> dict[str, EncoderWeights]:
        """Those that have vectors of their own, by the name that the vectors are saved under."""
        encoders = [] if "model" in exclude else find_encoders(self.model)
        return {
            f"vectors-{number}.bin": encoder
            for number, encoder in enumerate(encoders)
            if encoder.compact_layout
        }

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        """The component as bytes, without the parts in `exclude`: "cfg", "model" or "vocab"."""
        getters = {
            "cfg": lambda: _write_cfg(self.cfg),
            "vocab": lambda: self.vocab.to_bytes(exclude=exclude),
            "model": lambda: seal(self.model.to_bytes()),
        }
        for name, encoder in self._compact_encoders(exclude).items():
            getters[name] = encoder.require_compact_vectors().block.tobytes
        return util.to_bytes(getters, exclude)

    def from_bytes(self: PipeT, bytes_data: bytes, *, exclude: Sequence[str] = ()) -> PipeT:
        """Load what `to_bytes` gave, but for `exclude`, and return the component."""
        what = f"The saved '{self.name}'"
        try:
            parts = dict(srsly.msgpack_loads(bytes_data))
        except Exception as error:  # msgpack's errors have no common base
            raise damaged(what, "it is cut short or is something else") from error
        if "vocab" in parts and "vocab" not in exclude:
            self.vocab.from_bytes(parts["vocab"], exclude=exclude)
        self._load(lambda name: (parts.get(name, b""), what), exclude)
        return self

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        """Save the component in the folder `path`, without the parts in `exclude`."""
        writers: dict[str, Callable[[Path], Any]] = {
            "cfg": lambda path: path.write_text(_write_cfg(self.cfg), "utf-8"),
            "vocab": lambda path: self.vocab.to_disk(path, exclude=exclude),
            "model": lambda path: path.write_bytes(seal(self.model.to_bytes())),
        }
        for name, encoder in self._compact_encoders(exclude).items():
            writers[name] = encoder.require_compact_vectors().write
        util.to_disk(path, writers, exclude)

    def from_disk(self: PipeT, path: str | Path, *, exclude: Sequence[str] = ()) -> PipeT:
        """Load what `to_disk` wrote in `path`, but for `exclude`, and return the component."""

        def find(name: str) -> tuple[Path, str]:
            if not (file := Path(path, name)).is_file():
                raise damaged(str(path), f"its file '{name}' is missing")
            return file, str(file)

        if "vocab" not in exclude and Path(path, "vocab").exists():
            self.vocab.from_disk(Path(path, "vocab"), exclude=exclude)
        self._load(find, exclude)
        return self

    def _load(self, find: Callable[[str], tuple[Any, str]], exclude: Sequence[str]) -> None:
        """`find` gives a part's file or bytes, and what to call it in an error."""

        def read(name: str) -> tuple[bytes, str]:
            part, what = find(name)
            return part.read_bytes() if isinstance(part, Path) else part, what

        cfg = self.cfg if "cfg" in exclude else _read_cfg(*read("cfg"))
        if "model" not in exclude:
            data, what = read("model")
            self.model.from_bytes(unseal(data, what))
            if "cfg" not in exclude and self._head.n_labels not in (0, len(cfg["labels"])):
                raise damaged(what, "its weights are for another number of labels than its cfg has")
        for name, encoder in self._compact_encoders(exclude).items():
            encoder.read_compact_vectors(*find(name))
        self.cfg = cfg
        for label in cfg["labels"]:
            self.vocab.strings.add(label)
        try:
            self.check_vectors(self.vocab)
        except InputError as error:
            if vector_width(self.vocab):
                raise
            # They may have been excluded, to be set after loading. Until then, use is an error.
            warnings.warn(str(error), stacklevel=2)
