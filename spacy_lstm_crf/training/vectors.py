"""Word vectors as users have them: a spaCy pipeline, or a GloVe, word2vec or fastText file."""

import zipfile
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.training.initialize import convert_vectors, load_vectors_into_model

from ..errors import InputError
from ..files import digest, replacing_folder


def as_pipeline(vectors: str, lang: str, folder: Path) -> str:
    """The name or path of a pipeline with these vectors. A text file is converted into `folder`.

    That is done once: the pipeline remembers which file it was made of.
    """
    file = Path(vectors)
    if not file.is_file():
        return vectors
    key = digest(file, lang)
    meta = folder / "meta.json"
    if meta.is_file() and spacy.util.load_meta(meta).get("vectors_key") == key:
        return str(folder)
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
        if len(names) > 1:  # spaCy would take the first, which in GloVe's is the narrowest.
            raise InputError(f"{file} holds {', '.join(names[:6])}. Unpack it, and name one.")
    try:
        nlp = spacy.blank(lang, meta={"name": "vectors", "vectors_key": key})
    except ImportError as error:
        raise InputError(str(error)) from error
    try:
        convert_vectors(nlp, file, truncate=0, prune=0)
    except (ValueError, RuntimeError, AssertionError, IndexError, TypeError, EOFError) as error:
        raise InputError(
            f"{file} is no text file of word vectors, with a word and its numbers on each line. "
            f"Save a binary one (.bin) as text first. {str(error)[:200]}"
        ) from error
    with replacing_folder(folder) as partial:
        nlp.to_disk(partial)
    return str(folder)


def load_vectors(nlp: Language, name: str) -> None:
    """Give `nlp` the vectors of the pipeline `name`, which must have some, for `nlp`'s language."""
    if not spacy.util.is_package(name) and not (Path(name) / "meta.json").is_file():
        raise InputError(
            f"The vectors {name} are no installed spaCy pipeline, no folder of one, and no text "
            "file. To install a pipeline, run: spacy download NAME"
        )
    folder = spacy.util.get_package_path(name) if spacy.util.is_package(name) else Path(name)
    if (folder / "meta.json").is_file():
        lang = spacy.util.load_meta(folder / "meta.json")["lang"]
        if lang != nlp.lang:
            raise InputError(
                f"The vectors {name} are for the language {lang!r}, but the data is taken to be "
                f"{nlp.lang!r}. Give --lang {lang}, or other vectors."
            )
    try:
        load_vectors_into_model(nlp, name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"The vectors {name} do not load. {error}") from error
    if not nlp.vocab.vectors.size:
        raise InputError(f"{name} has no word vectors. Try a pipeline that ends in _md or _lg.")
