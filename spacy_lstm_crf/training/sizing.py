"""The training settings that follow from how much data there is."""

from functools import cache
from typing import Any

from thinc.api import Config

from .presets import preset_config
from .warm_start import starts_warm

# A preset's `max_steps` is meant for a corpus of this many words, which is CoNLL-2003's size.
FULL_SIZE = 200_000
# Batches shrink with the corpus too, so a small corpus still gets more epochs than a full one.
_POWER = 0.65
_FEWEST_STEPS = 300
# When choosing the number of steps, 8 teacher-labelled words count as one gold word, because a
# teacher's labels are more consistent.
_PSEUDO_WORDS_PER_GOLD_WORD = 8
_EVALUATIONS = 8
_LITTLE_DATA = 20_000  # words
_FEWEST_WORDS_FOR_VARIED_CASE = 50_000

# Little data has too few words to learn embeddings for them, or to use the vectors' minor axes.
# None of these settings changes the shape of a weight, so `--init` can start from any pipeline.
_ENCODER_FOR_LITTLE_DATA = {"max_words": 1, "dropout_per_token": True, "whitening_power": 0.1}
_RATE_FOR_LITTLE_DATA = 0.005
# The encoder memorises the few names in little data, so training underrates a term list.
_TERM_BOOST_FOR_LITTLE_DATA = 2.0
# A warm start takes fewer steps, at a lower rate and with less weight decay, so that it keeps what
# its encoder knows.
_SHARE_OF_STEPS_FOR_WARM_START, _RATE_FOR_WARM_START, _SHARE_OF_L2_FOR_WARM_START = 0.75, 0.002, 0.5
# On little data it is briefer still, and can afford some variation of case, which that encoder has
# met before.
_SHARE_OF_STEPS_IF_BRIEF, _CASE_PROB_IF_BRIEF = 0.55, 0.15
# The last stretch on gold data takes this share of the steps that the gold data alone would get,
# but no more than the second share of the steps before it.
_SHARE_OF_GOLD_STEPS, _MOST_SHARE_FOR_GOLD = 0.35, 0.25


def count_steps(full_steps: int, n_words: int) -> int:
    """`full_steps * (n_words / 200000) ** 0.65`, rounded to ten and at least 300."""
    steps = round(full_steps * (n_words / FULL_SIZE) ** _POWER, -1)
    return int(max(steps, min(full_steps, _FEWEST_STEPS)))


def count_gold_steps(config: Config, n_words: int, main_steps: int) -> int:
    """The length of the last stretch on `n_words` gold words, after `main_steps` of distillation.

    config: The preset's config, before sizing.
    """
    alone = count_steps(config["training"]["max_steps"], min(n_words, FULL_SIZE))
    return int(min(_SHARE_OF_GOLD_STEPS * alone, _MOST_SHARE_FOR_GOLD * main_steps))


def settings_for_size(
    config: Config, n_words: int, n_taught_words: int = 0, *, keep_case: bool = False
) -> dict[str, Any]:
    """The overrides that suit a preset's config to the amount of data.

    config: The config, which is not changed.
    n_words: The number of gold words. Past `FULL_SIZE`, more of them add no steps.
    n_taught_words: The number of teacher-labelled words, with which the steps keep growing.
    keep_case: Leave `case_prob` as it is. Otherwise it is lowered for little gold data, where
        varying the case costs F1.

    Returns the settings by their dotted names.
    """
    size = min(n_words, FULL_SIZE) + n_taught_words // _PSEUDO_WORDS_PER_GOLD_WORD
    steps = count_steps(config["training"]["max_steps"], size)
    is_little = n_words + n_taught_words < _LITTLE_DATA
    is_brief = is_little and starts_warm(config) and not n_taught_words
    overrides: dict[str, Any] = {}
    if starts_warm(config):
        share = _SHARE_OF_STEPS_IF_BRIEF if is_brief else _SHARE_OF_STEPS_FOR_WARM_START
        steps, decay = round(steps * share), config["training"]["optimizer"]["L2"]
        overrides["training.optimizer.learn_rate.peak_rate"] = _RATE_FOR_WARM_START
        overrides["training.optimizer.L2"] = decay * _SHARE_OF_L2_FOR_WARM_START
    overrides["training.max_steps"] = steps
    overrides["training.eval_frequency"] = max(1, steps // _EVALUATIONS)
    if n_words < _FEWEST_WORDS_FOR_VARIED_CASE and not keep_case:
        overrides["training.batcher.case_prob"] = _CASE_PROB_IF_BRIEF if is_brief else 0.0
    if is_little:
        overrides |= _settings_for_little_data(config)
    return overrides


@cache
def _default_encoder() -> dict[str, Any]:
    return preset_config()["components"]["lstm_crf_ner"]["model"]["tok2vec"]


def _settings_for_little_data(config: Config) -> dict[str, Any]:
    name = config["nlp"]["pipeline"][-1]
    model, path = config["components"][name].get("model"), f"components.{name}.model"
    if model is None:  # The component is sourced from a base pipeline.
        return {}
    overrides: dict[str, Any] = {}
    if model["use_terms"]:
        overrides[f"{path}.term_boost"] = _TERM_BOOST_FOR_LITTLE_DATA
    if starts_warm(config):
        return overrides | {f"{path}.tok2vec.dropout_per_token": True}
    # These settings were tuned for the default encoder, trained from scratch with word vectors.
    if config["paths"]["vectors"] and model["tok2vec"] == _default_encoder():
        overrides |= {f"{path}.tok2vec.{key}": v for key, v in _ENCODER_FOR_LITTLE_DATA.items()}
        overrides["training.optimizer.learn_rate.peak_rate"] = _RATE_FOR_LITTLE_DATA
    return overrides
