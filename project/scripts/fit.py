"""Run `spacy train` with the project's variables."""

import json
import shlex
from pathlib import Path

from spacy.util import load_config

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.training.sizing import settings_for_size

from ._cli import SIZE_FILE, run_script, run_spacy


def main(config: Path, corpus: Path, output: Path, seed: int = 0, overrides: str = "") -> None:
    """Train on the folder CORPUS, and save model-best and model-last in the folder OUTPUT."""
    size = corpus / SIZE_FILE
    sized = settings_for_size(load_config(config), int(size.read_text())) if size.exists() else {}
    run_spacy(
        *("train", config, "--output", output, "--system.seed", str(seed)),
        *("--paths.train", corpus / "train.spacy", "--paths.dev", corpus / "dev.spacy"),
        *(word for name, value in sized.items() for word in (f"--{name}", json.dumps(value))),
        *parse_overrides(overrides),
    )


def parse_overrides(overrides: str) -> list[str]:
    """Turn `name=value` or `name value` pairs into `--name value` arguments.

    The dashes are optional because `spacy project run` takes a value that starts with them
    for another option, and removes them from one given after `=`.
    """
    advice = 'Write pairs, as in "training.max_steps=500 training.dropout=0.3".'
    try:
        words = iter(shlex.split(overrides))
    except ValueError as error:
        raise InputError(f"--vars.overrides: {error}. {advice}") from None
    args = []
    for word in words:
        name, equals, rest = word.lstrip("-").partition("=")
        value = rest if equals else next(words, None)
        if value is None:
            raise InputError(f"--vars.overrides: {name} has no value. {advice}")
        args += [f"--{name}", value]
    return args


if __name__ == "__main__":
    run_script(main)
