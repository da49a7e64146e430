"""Write the training config, and a checksum of its vectors so that new vectors train again."""

from pathlib import Path

from spacy import util
from weasel.util import get_checksum

from spacy_lstm_crf.errors import InputError

from ._cli import run_script, run_spacy


def main(output: Path, lang: str = "en", preset: str = "default", vectors: str = "") -> None:
    """Write config.cfg and vectors.md5 to the folder OUTPUT."""
    options = ["--lang", lang, "--preset", preset]
    checksum = ""
    if vectors:
        vectors = str(Path(vectors).expanduser())
        checksum = vectors_checksum(vectors)
        options += ["--vectors", vectors]
    output.mkdir(parents=True, exist_ok=True)
    run_spacy("lstm-crf", "init-config", output / "config.cfg", *options, "--force")
    (output / "vectors.md5").write_text(checksum, encoding="utf-8")


def vectors_checksum(name_or_path: str) -> str:
    """A checksum of the vocabulary and vectors of an installed or a saved pipeline."""
    if util.is_package(name_or_path):
        found = sorted(util.get_package_path(name_or_path).glob("*/vocab/vectors"))
    else:
        found = sorted(Path(name_or_path).glob("vocab/vectors"))
    if not found:
        raise InputError(
            f"--vars.vectors: {name_or_path} is neither an installed spaCy pipeline nor the folder "
            "of one. Install one with `spacy download`, or make one with `spacy init vectors`."
        )
    return get_checksum(found[0].parent)


if __name__ == "__main__":
    run_script(main)
