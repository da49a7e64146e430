"""Word vectors as users have them: a spaCy pipeline, or a GloVe, word2vec or fastText file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.training.initialize import convert_vectors, load_vectors_into_model

from ..corpus import blank_pipeline
from ..errors import InputError
from ..files import digest, replacing_folder
from ..models.joined_vectors import join_vectors
from .folders import vectors_folder


def as_pipeline(vectors: str | Sequence[str], lang: str, folder: Path) -> str:
    """The name or path of a pipeline with these vectors, for the language `lang`.

    A text file is converted into `folder`, and several sets of vectors are joined there. That is
    done once: the pipeline remembers what it was made of.
    """
    names = [vectors] if isinstance(vectors, str) else list(vectors)
    if len(names) == 1 and not Path(names[0]).is_file():
        return names[0]
    sources = [Path(name) if Path(name).is_file() else vectors_folder(name, lang) for name in names]
    key = digest(*sources, lang)
    meta = folder / "meta.json"
    if meta.is_file() and spacy.util.load_meta(meta).get("vectors_key") == key:
        return str(folder)
    nlp, *others = (_with_vectors(name, lang) for name in names)
    if others:
        join_vectors(nlp.vocab, [other.vocab for other in others])
    nlp.meta.update(name="vectors", vectors_key=key)
    with replacing_folder(folder) as partial:
        nlp.to_disk(partial)
    return str(folder)


def _with_vectors(name: str, lang: str) -> Language:
    nlp = blank_pipeline(lang)
    if Path(name).is_file():
        _read_text_file(nlp, Path(name))
    else:
        load_vectors(nlp, name)
    return nlp


def _read_text_file(nlp: Language, file: Path) -> None:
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


def load_vectors(nlp: Language, name: str) -> None:
    """Give `nlp` the vectors of the pipeline `name`, which must have some, for `nlp`'s language."""
    vectors_folder(name, str(nlp.lang))
    try:
        load_vectors_into_model(nlp, name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The vectors {name} do not load. {error}") from error
