"""spaCy's own `.spacy` files."""

from collections.abc import Iterable
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..files import replacing
from .records import Reading

DESCRIPTION = "spaCy's binary format"


def is_docbin(data: bytes) -> bool:
    """Whether `data` starts with zlib's header, as a `.spacy` file does."""
    return data[:2] in (b"\x78\x9c", b"\x78\x01", b"\x78\xda")


def read_docbin(data: bytes, vocab: Vocab, reading: Reading) -> list[Doc]:
    """The docs of a `.spacy` file, as they are."""
    reading.guesses.append(DESCRIPTION)
    try:
        docs = list(DocBin().from_bytes(data).get_docs(vocab))
        for doc in docs:
            _ = [ent.label_ for ent in doc.ents]  # fails on tags that spell no entities
    except Exception:  # zlib, msgpack, NumPy and spaCy each have their own
        cause = "this is not a whole .spacy file: it is damaged, cut short or something else."
        raise reading.error(None, cause) from None
    return docs


def write_docs(docs: Iterable[Doc], path: Path | str, *, inputs: Iterable[Path] = ()) -> None:
    """Save a `.spacy` file, whole or not at all, and never over one of `inputs`."""
    with replacing(Path(path), inputs=inputs) as partial:
        DocBin(docs=docs, store_user_data=True).to_disk(partial)
