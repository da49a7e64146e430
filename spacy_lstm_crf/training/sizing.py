"""The settings that follow from how much data there is."""

from typing import Any

from thinc.api import Config

# The presets' steps are for a corpus of this many words, which is CoNLL-2003's size.
FULL_SIZE = 200_000
# Batches shrink with the corpus too, so a small one still gets more passes than a full one.
_POWER = 0.65
_FEWEST_STEPS = 300
# A teacher's labels are regular, and so quick to learn. This many words get the steps of one.
_TAUGHT_FOR_LABELLED = 12
_EVALUATIONS = 8
LITTLE_DATA = 20_000  # words
_FEWEST_WORDS_FOR_VARIED_CASE = 50_000
_ENCODER_FOR_LITTLE_DATA = {"word_width": 2, "dropout_per_token": True, "whitening_power": 0.1}
_RATE_FOR_LITTLE_DATA = 0.005


def settings_for_size(
    config: Config, n_words: int, n_taught_words: int = 0, *, keep_case: bool = False
) -> dict[str, Any]:
    """Overrides that suit `config` to `n_words` labelled words and `n_taught_words` of a teacher's.

    They shorten the training. Unless `keep_case`, they also stop it varying the case of few
    labelled words, where that costs F1.
    """
    most = config["training"]["max_steps"]
    share = (n_words + n_taught_words // _TAUGHT_FOR_LABELLED) / FULL_SIZE
    steps = int(min(most, max(_FEWEST_STEPS, round(most * share**_POWER, -1))))
    overrides: dict[str, Any] = {
        "training.max_steps": steps,
        "training.eval_frequency": -(-steps // _EVALUATIONS),
    }
    if n_words < _FEWEST_WORDS_FOR_VARIED_CASE and not keep_case:
        overrides["training.batcher.case_prob"] = 0.0
    return overrides


def leaning_on_vectors(config: Config) -> dict[str, Any]:
    """Overrides of `default` for under `LITTLE_DATA` words, where there are word vectors.

    Too few words are seen to learn embeddings for them, or to use the vectors' minor axes.
    """
    encoder = f"components.{config['nlp']['pipeline'][-1]}.model.tok2vec"
    overrides = {f"{encoder}.{name}": value for name, value in _ENCODER_FOR_LITTLE_DATA.items()}
    return overrides | {"training.optimizer.learn_rate.peak_rate": _RATE_FOR_LITTLE_DATA}


def leaning_on_terms(config: Config) -> dict[str, Any]:
    """Overrides for under `LITTLE_DATA` words, where there is a term list.

    The encoder learns so few names by heart, and training then sees less need for the list than
    new text has.
    """
    return {f"components.{config['nlp']['pipeline'][-1]}.model.term_boost": 2.0}
