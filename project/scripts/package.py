"""Run `spacy lstm-crf package` with the project's variables."""

from pathlib import Path

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.workflows.packaging import package

from ._cli import run_script


def main(
    model: Path,
    output: Path,
    name: str = "lstm_crf",
    version: str = "0.1.0",
    prune_vectors: int = 0,
) -> None:
    """Put the wheels of the pipeline MODEL and of the plugin in the folder OUTPUT."""
    if not (model / "meta.json").is_file():
        raise InputError(f"There is no pipeline in {model}. Run `spacy project run train` first.")
    package(model, output, name=name, version=version, prune_vectors=prune_vectors)


if __name__ == "__main__":
    run_script(main)
