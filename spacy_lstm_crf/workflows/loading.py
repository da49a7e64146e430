"""Loading a user's pipeline."""

import os

import spacy
from spacy.language import Language

from ..errors import InputError


def load_pipeline(name: str | os.PathLike) -> Language:
    """`spacy.load`, with an `InputError` that names the cause."""
    try:
        return spacy.load(os.path.expanduser(name))
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{name} is not a pipeline that loads. {error}") from error
