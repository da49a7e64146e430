"""The settings that follow from how much data there is."""

from typing import Any

from thinc.api import Config

# The presets' steps are for a corpus of this many words, which is CoNLL-2003's size.
FULL_SIZE = 200_000
# Batches shrink with the corpus too, so a small one still gets more passes than a full one.
_POWER = 0.65
_FEWEST_STEPS = 300
_EVALUATIONS = 8


def steps_for_size(config: Config, n_words: int) -> dict[str, Any]:
    """Overrides that shorten the training in `config` to suit a corpus of `n_words` words."""
    most = config["training"]["max_steps"]
    steps = min(most, max(_FEWEST_STEPS, round(most * (n_words / FULL_SIZE) ** _POWER, -1)))
    return {
        "training.max_steps": int(steps),
        "training.eval_frequency": -(-int(steps) // _EVALUATIONS),
    }
