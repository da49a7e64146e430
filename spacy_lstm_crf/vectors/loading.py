"""Word vectors as users have them: a spaCy pipeline, or a GloVe, word2vec or fastText file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy
import spacy
from spacy.attrs import ORTH
from spacy.language import Language
from spacy.training.initialize import convert_vectors, load_vectors_into_model
from spacy.vectors import Vectors
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..corpus import blank_pipeline
from ..errors import InputError
from ..files import digest, replacing_folder
from ..loading import locate_pipeline
from ..models.vectors import find_vector_row, has_table, rescale
from .folders import vectors_folder


def as_pipeline(vectors: str | Sequence[str], lang: str, folder: Path) -> str:
    """The name or path of a pipeline with these vectors, for the language `lang`.

    A text file is converted into `folder`, and several sets of vectors are joined there. That is
    done once: the pipeline remembers what it was made of.
    """
    names = list(map(locate_pipeline, [vectors] if isinstance(vectors, str) else vectors))
    if len(names) == 1 and not Path(names[0]).is_file():
        return names[0]
    sources = [Path(name) if Path(name).is_file() else vectors_folder(name, lang) for name in names]
    key = digest(*sources, lang)
    meta = folder / "meta.json"
    if meta.is_file() and spacy.util.load_meta(meta).get("vectors_key") == key:
        return str(folder)
    nlp, *others = (_with_vectors(name, lang) for name in names)
    if others:
        _join_vectors(nlp.vocab, [other.vocab for other in others])
    nlp.meta.update(name="vectors", vectors_key=key)
    with replacing_folder(folder) as partial:
        nlp.to_disk(partial)
    return str(folder)


def _with_vectors(name: str, lang: str) -> Language:
    nlp, file = blank_pipeline(lang), Path(name)
    if not file.is_file():
        load_vectors(nlp, name)
        return nlp
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
        if len(names) > 1:  # spaCy would take the first, which in GloVe's is the narrowest.
            raise InputError(f"{file} holds {', '.join(names[:6])}. Unpack it, and name one.")
    try:
        convert_vectors(nlp, file, truncate=0, prune=0)
    except (ValueError, RuntimeError, AssertionError, IndexError, TypeError, EOFError) as error:
        raise InputError(
            f"{file} is no text file of word vectors, with a word and its numbers on each line. "
            f"Save a binary one (.bin) as text first. {str(error)[:200]}"
        ) from error
    return nlp


def load_vectors(nlp: Language, name: str) -> None:
    """Give `nlp` the vectors of the pipeline `name`, which must have some, for `nlp`'s language."""
    vectors_folder(name, str(nlp.lang))
    try:
        load_vectors_into_model(nlp, name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The vectors {name} do not load. {error}") from error


def _join_vectors(vocab: Vocab, others: Sequence[Vocab]) -> None:
    """Put the vectors of `others` beside those of `vocab`, which gets the words of them all.

    Each table is searched for a word as the encoder would search it, so a lower-cased table serves
    capitalised words too. A table that lacks the word gives zeros.
    """
    vocabs = [vocab, *others]
    tables = [each.vectors for each in vocabs]
    if not all(has_table(table) and table.attr == ORTH for table in tables):
        raise InputError("Only plain tables of words can be joined, which floret's is not.")
    # Whitening and pruning take the first words for the most frequent, so the order is kept.
    words: dict[int, str] = {}
    for each in vocabs:
        for key in each.vectors.key2row:
            words[key] = each.strings[key] if key in each.strings else words.get(key, "")
    rows_of: dict[tuple[int, ...], int] = {}
    key2row = {}
    for key, word in words.items():
        vocab.strings.add(word)
        found = tuple(
            find_vector_row(table.key2row, word, word) if word else table.key2row.get(key, -1)
            for table in tables
        )
        key2row[key] = rows_of.setdefault(found, len(rows_of))
    parts = [
        rescale(to_numpy(table.data)[rows].astype("float32") * (rows >= 0)[:, None])[0]
        for table, rows in zip(tables, numpy.array(list(rows_of)).T, strict=True)
    ]
    vocab.vectors = Vectors(strings=vocab.strings, data=numpy.hstack(parts))
    for key, row in key2row.items():
        vocab.vectors.add(key, row=row)
