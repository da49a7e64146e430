"""Finding the files of a pipeline without loading it."""

from pathlib import Path

import spacy

from ..errors import InputError
from .compacting import refuse_compact


def pipeline_folder(name: str, *, flag: str = "--vectors") -> Path:
    """The folder with the `config.cfg` of an installed or a saved pipeline.

    Raises `InputError` if there is none, which names the option `flag` that `name` was given for.
    """
    if spacy.util.is_package(name):
        configs = sorted(spacy.util.get_package_path(name).glob("*/config.cfg"))
    else:
        configs = sorted(Path(name).glob("config.cfg"))
    if not configs:
        raise InputError(
            f"{flag}: {name} is no installed spaCy pipeline, and no path that can be used. To "
            "install a pipeline, run: spacy download NAME"
        )
    return configs[0].parent


def vectors_folder(name: str, lang: str) -> Path:
    """The folder of the pipeline `name`, whose word vectors are to be used for the language `lang`.

    Raises `InputError` if it has no such vectors.
    """
    folder = pipeline_folder(name)
    meta = spacy.util.get_model_meta(folder)
    refuse_compact(meta, name, "--vectors")
    if meta["lang"] != lang:
        raise InputError(
            f"--vectors: {name} is for the language {meta['lang']!r}, but the data is taken to be "
            f"{lang!r}. Give --lang {meta['lang']}, or other vectors."
        )
    if not meta.get("vectors", {}).get("vectors"):
        raise InputError(
            f"--vectors: {name} has no word vectors. Try a pipeline that ends in _md or _lg."
        )
    return folder
