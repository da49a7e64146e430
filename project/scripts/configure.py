"""Write the training config, and a checksum of its vectors so that new vectors train again."""

import os
from pathlib import Path

from spacy import util
from weasel.util import get_checksum

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.files import replacing
from spacy_lstm_crf.training.presets import choose_config
from spacy_lstm_crf.vectors.folders import pipeline_folder
from spacy_lstm_crf.vectors.loading import as_pipeline

from ._cli import run_script


def main(
    output: Path, lang: str = "en", preset: str = "default", vectors: str = "", train: str = ""
) -> None:
    """Write config.cfg and vectors.md5 to the folder OUTPUT. --train is accepted, and not used."""
    vectors = as_pipeline(os.path.expanduser(vectors), lang, output / "vectors")
    config = choose_config(preset, lang=lang, vectors=vectors, base=None)
    checksum = get_checksum(find_vocab(vectors, lang)) if vectors else ""
    with replacing(output / "config.cfg") as partial:
        config.to_disk(partial, interpolate=False)
    (output / "vectors.md5").write_text(checksum, encoding="utf-8")
    print(f"Wrote {output / 'config.cfg'}")


def find_vocab(vectors: str, lang: str) -> Path:
    """The vocab folder of an installed or a saved pipeline, which must have vectors for `lang`."""
    folder = pipeline_folder(vectors, flag="--vars.vectors")
    meta = util.get_model_meta(folder)
    if not meta["vectors"]["width"]:
        raise InputError(f"--vars.vectors: {vectors} has no word vectors. Name one that has.")
    if meta["lang"] != util.get_lang_class(lang).lang:
        raise InputError(
            f"--vars.vectors: {vectors} is for the language {meta['lang']!r}, but --vars.lang is "
            f"{lang!r}. They must be the same."
        )
    return folder / "vocab"


if __name__ == "__main__":
    run_script(main)
