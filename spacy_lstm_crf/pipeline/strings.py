"""Saving a pipeline without the words of the texts that it has seen.

spaCy adds every word that it tokenizes to the vocabulary, and `nlp.to_disk` writes them all to
`vocab/strings.json`. For a model trained on private text, that file would list the names and
addresses in it.
"""

import copy
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import srsly
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.util import registry


def save_pipeline(nlp: Language, folder: str | os.PathLike) -> None:
    """Save `nlp` in `folder` as `nlp.to_disk` does, but with only the strings that it needs.

    Those are the words of its vector table, its components' labels, and the entries of a knowledge
    base. Tokenizer rules, patterns and lookup tables are saved with their own strings. `nlp` is
    not changed.
    """
    nlp.to_disk(Path(folder), exclude=["strings"])
    labels = [label for _, pipe in nlp.components for label in getattr(pipe, "labels", ())]
    strings = sorted({*_vector_words(nlp), *(label for label in labels if isinstance(label, str))})
    srsly.write_json(Path(folder, "vocab", "strings.json"), strings)
    for name, pipe in nlp.components:
        # An entity linker's knowledge base has saved a second copy of all the strings.
        if isinstance(kb := getattr(pipe, "kb", None), InMemoryLookupKB):
            entries = sorted({*kb.get_entity_strings(), *kb.get_alias_strings()})
            srsly.write_json(Path(folder, name, "kb", "strings.json"), entries)


def _vector_words(nlp: Language) -> list[str]:
    """Every word that has a vector, whether or not any text had it."""
    strings = nlp.vocab.strings
    try:
        return [strings[key] for key in getattr(nlp.vocab.vectors, "key2row", ())]
    except KeyError:
        # The table came without its words, so those that we do know may have come from the text.
        # Vectors are looked up by hash, and work without them.
        return []


@registry.callbacks("spacy_lstm_crf.drop_unused_strings.v1")
def create_string_dropper(
    after: Callable[[Language], Language] | None = None,
) -> Callable[[Language], Language]:
    """A callback for `training.before_to_disk` that makes `spacy train` use `save_pipeline`.

    after: Another such callback, which is run first, as the config has room for only one.
    """

    def drop_unused_strings(nlp: Language) -> Language:
        nlp = after(nlp) if after else nlp
        # Training goes on with `nlp` and its strings. spaCy only calls `to_disk` on the result.
        to_save: Any = copy.copy(nlp)
        to_save.to_disk = partial(save_pipeline, nlp)
        return to_save

    return drop_unused_strings
