"""The settings that follow from how much data there is."""

from typing import Any

from thinc.api import Config

# The presets' steps are for a corpus of this many words, which is CoNLL-2003's size.
FULL_SIZE = 200_000
_FEWEST_STEPS = 200
_EVALUATIONS = 8


def steps_for_size(config: Config, n_words: int) -> dict[str, Any]:
    """Overrides that shorten the training in `config` to suit a corpus of `n_words` words.

    The batcher's batches grow with the square root of the corpus. Steps that do the same make
    about as many passes over a small corpus as over a full one.
    """
    most = config["training"]["max_steps"]
    steps = min(most, max(_FEWEST_STEPS, round(most * (n_words / FULL_SIZE) ** 0.5, -1)))
    return {
        "training.max_steps": int(steps),
        "training.eval_frequency": -(-int(steps) // _EVALUATIONS),
    }
