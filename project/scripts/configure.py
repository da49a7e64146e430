"""Write the training config, and a checksum of its vectors so that new vectors train again."""

import io
import os
from contextlib import redirect_stdout
from pathlib import Path

from spacy import util
from weasel.util import get_checksum

from spacy_lstm_crf.errors import InputError

from ._cli import is_sample, run_script, run_spacy

# The sample is there to show quickly that everything runs.
SAMPLE_TRAINING = {"max_steps": 1500, "eval_frequency": 250}


def main(
    output: Path, lang: str = "en", preset: str = "default", vectors: str = "", train: str = ""
) -> None:
    """Write config.cfg and vectors.md5 to the folder OUTPUT."""
    config = output / "config.cfg"
    vectors = os.path.expanduser(vectors)
    options = ["--lang", lang, "--preset", preset, "--vectors", vectors]
    with redirect_stdout(io.StringIO()):  # Its advice on how to train is not for the project.
        run_spacy("lstm-crf", "init-config", config, *options, "--force")
    if is_sample(train):
        settings = util.load_config(config)
        settings["training"].update(SAMPLE_TRAINING)
        settings.to_disk(config, interpolate=False)
    checksum = get_checksum(find_vocab(vectors, lang)) if vectors else ""
    (output / "vectors.md5").write_text(checksum, encoding="utf-8")
    print(f"Wrote {config}")


def find_vocab(vectors: str, lang: str) -> Path:
    """The vocab folder of an installed or a saved pipeline, which must have vectors for `lang`."""
    if util.is_package(vectors):
        found = sorted(util.get_package_path(vectors).glob("*/vocab"))
    else:
        found = sorted(Path(vectors).glob("vocab"))
    if not found:
        raise InputError(
            f"--vars.vectors: {vectors} is neither an installed spaCy pipeline nor the folder "
            "of one. Install one with `spacy download`, or make one with `spacy init vectors`."
        )
    meta = util.get_model_meta(found[0].parent)
    if not meta["vectors"]["width"]:
        raise InputError(f"--vars.vectors: {vectors} has no word vectors. Name one that has.")
    if meta["lang"] != util.get_lang_class(lang).lang:
        raise InputError(
            f"--vars.vectors: {vectors} is for the language {meta['lang']!r}, but --vars.lang is "
            f"{lang!r}. They must be the same."
        )
    return found[0]


if __name__ == "__main__":
    run_script(main)
