"""Write the training config, and a checksum of its vectors so that new vectors train again."""

import os
from pathlib import Path

from weasel.util import get_checksum

from spacy_lstm_crf.files import replacing
from spacy_lstm_crf.training.presets import choose_config
from spacy_lstm_crf.vectors.folders import vectors_folder
from spacy_lstm_crf.vectors.loading import as_pipeline

from ._cli import run_script


def main(
    output: Path, lang: str = "en", preset: str = "default", vectors: str = "", train: str = ""
) -> None:
    """Write config.cfg and vectors.md5 to the folder OUTPUT. --train is accepted, and not used."""
    vectors = as_pipeline(os.path.expanduser(vectors), lang, output / "vectors")
    config = choose_config(preset, lang=lang, vectors=vectors, base=None)
    checksum = ""
    if vectors:
        folder = vectors_folder(vectors, config["nlp"]["lang"], prefix="--vars.")
        checksum = get_checksum(folder / "vocab")
    with replacing(output / "config.cfg") as partial:
        config.to_disk(partial, interpolate=False)
    (output / "vectors.md5").write_text(checksum, encoding="utf-8")
    print(f"Wrote {output / 'config.cfg'}")


if __name__ == "__main__":
    run_script(main)
