"""Loading a user's pipeline, and stating what it requires."""

import os

import spacy
from packaging.requirements import Requirement
from spacy.language import Language

from .. import __version__
from ..errors import InputError

PLUGIN = "spacy-lstm-crf"


def load_pipeline(name: str | os.PathLike) -> Language:
    """`spacy.load`, with an `InputError` that names the cause."""
    try:
        return spacy.load(os.path.expanduser(name))
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{name} is not a pipeline that loads. {error}") from error


def require_plugin(nlp: Language) -> None:
    """Make `nlp` require this version of the plugin or any later one, beside its other needs."""
    others = [line for line in nlp.meta.get("requirements", ()) if Requirement(line).name != PLUGIN]
    extra = "[ja]" if nlp.lang == "ja" else ""
    nlp.meta["requirements"] = [*others, f"{PLUGIN}{extra}>={__version__}"]
