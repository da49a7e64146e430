"""Finding the files of a pipeline without loading it."""

from pathlib import Path

import spacy

from ..errors import InputError


def pipeline_folder(name: str, *, flag: str = "--vectors") -> Path:
    """The folder with the `config.cfg` of an installed or a saved pipeline.

    Raises `InputError` if there is none. `flag` is the option that `name` was given for.
    """
    if spacy.util.is_package(name):
        configs = sorted(spacy.util.get_package_path(name).glob("*/config.cfg"))
    else:
        configs = sorted(Path(name).glob("config.cfg"))
    if not configs:
        other = ", and no text file of vectors" if flag.endswith("vectors") else ""
        raise InputError(
            f"{flag}: {name} is no installed spaCy pipeline, no folder of one{other}. To install a "
            "pipeline, run: spacy download NAME"
        )
    return configs[0].parent
