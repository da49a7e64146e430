"""The presets, and the full training configs made from them."""

from copy import deepcopy
from typing import Any

from spacy import util
from thinc.api import Config

from ..annotation import INCORRECT_SPANS
from ..corpus.tokenizer import tokenizer_config
from ..errors import InputError
from .base_labels import load_base
from .warm_start import start_from

_NAME, _NESTED_NAME = "lstm_crf_ner", "lstm_crf_spans"
_MODEL = f"components.{_NAME}.model"
_ENCODER = f"{_MODEL}.tok2vec"
_CASE_PROB = 0.3

_SHARED = f"""
[paths]
train = null
dev = null
vectors = null

[nlp]
pipeline = ["{_NAME}"]
batch_size = 256

[components]

[components.{_NAME}]
factory = "{_NAME}"
incorrect_spans_key = "{INCORRECT_SPANS}"

[{_MODEL}]
@architectures = "spacy_lstm_crf.CRFTagger.v1"

[{_ENCODER}]
@architectures = "spacy_lstm_crf.BiLSTMEncoder.v1"
normalize_unicode = true
use_int8 = true

[corpora]

[corpora.train]
@readers = "spacy_lstm_crf.Corpus.v1"
path = ${{paths.train}}
raw_copies = true

[corpora.dev]
@readers = "spacy_lstm_crf.Corpus.v1"
path = ${{paths.dev}}

[training]
dropout = 0.5
patience = 0
max_steps = 8000
eval_frequency = 1000

[training.batcher]
@batchers = "spacy_lstm_crf.Batcher.v1"
case_prob = {_CASE_PROB}

[training.before_to_disk]
@callbacks = "spacy_lstm_crf.drop_unused_strings.v1"

[training.before_to_disk.after]
@callbacks = "spacy_lstm_crf.calibrate.v1"

[training.optimizer]
@optimizers = "Adam.v1"
beta2 = 0.99
L2 = 0.2
grad_clip = 5.0
use_averages = true

[training.optimizer.learn_rate]
@schedules = "spacy_lstm_crf.linear_decay.v1"
peak_rate = 0.003
warmup_steps = 20
total_steps = ${{training.max_steps}}

[initialize]
vectors = ${{paths.vectors}}
"""

# What each preset changes in the config above and in the architectures' defaults.
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {
        f"{_ENCODER}.width": 64,
        f"{_ENCODER}.lstm_width": 128,
        f"{_ENCODER}.char_embed_width": 16,
        f"{_ENCODER}.char_width": 32,
        # So narrow a network cannot spare half of its input.
        "training.dropout": 0.3,
    },
    "accurate": {
        f"{_ENCODER}.lstm_width": 320,
        f"{_ENCODER}.depth": 2,
        f"{_ENCODER}.char_width": 128,
        "training.max_steps": 10000,
        # At the default rate, two layers learn worse than one.
        "training.optimizer.learn_rate.peak_rate": 0.002,
    },
    "paper": {
        f"{_ENCODER}.width": 100,
        f"{_ENCODER}.lstm_width": 200,
        f"{_ENCODER}.cell": "paper",
        f"{_ENCODER}.include_context": False,
        f"{_ENCODER}.char_embed_width": 25,
        f"{_ENCODER}.char_width": 50,
        f"{_ENCODER}.word_width": 100,
        f"{_ENCODER}.shape_width": 0,
        f"{_ENCODER}.cased_words": True,
        f"{_ENCODER}.tune_vectors": True,
        f"{_ENCODER}.project_vectors": False,
        f"{_ENCODER}.dropout_per_token": True,
        f"{_ENCODER}.use_int8": False,
        f"{_ENCODER}.word_dropout": "singletons",
        f"{_ENCODER}.embed_rare_words": True,
        f"{_ENCODER}.state_dropout_ratio": 0.0,
        "corpora.train.raw_copies": False,
        "training.batcher.case_prob": 0.0,
        "training.max_steps": 5000,
        "training.optimizer.L2": 0.0,
    },
    "transformer": {
        "nlp.pipeline": ["transformer", _NAME],
        "nlp.batch_size": 32,
        "components.transformer": {
            "factory": "transformer",
            "model": {
                "@architectures": "spacy-transformers.TransformerModel.v3",
                "name": "FacebookAI/xlm-roberta-base",
                "tokenizer_config": {"use_fast": True},
                "get_spans": {
                    "@span_getters": "spacy-transformers.strided_spans.v1",
                    "window": 128,
                    "stride": 96,
                },
            },
        },
        _ENCODER: {
            "@architectures": "spacy-transformers.TransformerListener.v1",
            "pooling": {"@layers": "reduce_mean.v1"},
        },
        "training.dropout": 0.1,
        "training.optimizer.L2": 0.01,
        "training.optimizer.beta2": 0.999,
        "training.optimizer.grad_clip": 1.0,
        "training.optimizer.use_averages": False,
        "training.optimizer.learn_rate.peak_rate": 5e-5,
        "training.optimizer.learn_rate.warmup_steps": 250,
    },
}


def choose_config(
    preset: str | None,
    *,
    lang: str | None,
    vectors: str | None,
    base: str | None,
    vary_case: bool | None = None,
    nested: bool = False,
    init: str | None = None,
) -> Config:
    """The config for `train`'s options of the same names, where None is an option not given.

    That is `preset_config` or, with `base`, `fine_tuning_config`. Raises `InputError` for options
    that do not go together.
    """
    for path in (vectors, base, init):
        if path and "$" in path:
            raise InputError(f"{path} has a $, which spaCy's configs cannot hold. Rename it.")
    if base is None:
        config = preset_config(
            preset or "default",
            lang=lang or "en",
            vectors=vectors or None,
            vary_case=vary_case,
            nested=nested,
        )
        if init:
            start_from(config, init, preset=preset)
            config = _fill(config)
        return config
    if init:
        raise InputError("--base keeps a whole pipeline, and --init only an encoder. Give one.")
    if nested:
        raise InputError("--base fine-tunes a flat recogniser only: drop --nested.")
    if preset or vectors:
        raise InputError("--base brings its own model and vectors: drop --preset and --vectors.")
    config = fine_tuning_config(base, vary_case=bool(vary_case))
    if lang not in (None, config["nlp"]["lang"]):
        raise InputError(f"{base} is for '{config['nlp']['lang']}', not '{lang}'.")
    return config


def preset_config(
    preset: str = "default",
    *,
    lang: str = "en",
    vectors: str | None = None,
    vary_case: bool | None = None,
    nested: bool = False,
) -> Config:
    """A config for `spacy train`, with every setting filled in.

    `vary_case` also trains for text in one case, as by default all presets but `paper` do.
    `nested` is for spans that overlap.
    """
    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    if preset == "transformer" and not util.is_package("spacy-transformers"):
        raise InputError(
            "The preset 'transformer' needs spacy-transformers. Install this plugin with its "
            "extra: spacy-lstm-crf[transformers]."
        )
    if preset == "transformer" and vectors:
        raise InputError("The preset 'transformer' does not use word vectors: drop --vectors.")
    changes: dict[str, Any] = {"nlp.lang": lang, "paths.vectors": vectors} | PRESETS[preset]
    try:
        changes["nlp.tokenizer"] = tokenizer_config(lang)
    except ImportError as error:
        raise InputError(str(error)) from error
    config = _shared_config(changes, vary_case)
    if nested:
        component = config["components"].pop(_NAME) | {"factory": _NESTED_NAME}
        component["model"]["@architectures"] = "spacy_lstm_crf.SpanCRFTagger.v1"
        config["components"][_NESTED_NAME] = component
        config["nlp"]["pipeline"][-1] = _NESTED_NAME
    return _fill(config)


def fine_tuning_config(base: str, *, vary_case: bool = False) -> Config:
    """A config that trains the recogniser of the pipeline `base` further, and keeps the rest."""
    nlp, ner = load_base(base)
    changes = {
        "paths.base": base,
        "paths.vectors": base if nlp.vocab.vectors.shape[0] else None,
        "corpora.train.base": "${paths.base}",
        "corpora.dev.base": "${paths.base}",
        "corpora.train.train": "${paths.train}",
        "corpora.dev.train": "${paths.train}",
        "training.max_steps": 2000,
        "training.optimizer.learn_rate.peak_rate": 0.001,
        # Most of the dev labels are now the base's own, which would make the model look sure.
        "training.before_to_disk.after": None,
        "nlp.lang": nlp.lang,
    }
    config = _fill(_shared_config(changes, vary_case))
    # With no score the last checkpoint is the best. By F1, the untouched base could win.
    config["training"]["score_weights"]["ents_f"] = 0.0
    config["nlp"] = deepcopy(nlp.config["nlp"])
    config["components"] = {name: {"source": "${paths.base}"} for name in nlp.component_names}
    if any("listener" in node.name for node in ner.model.walk()):
        config["components"][ner.name]["replace_listeners"] = ["model.tok2vec"]
    config["training"]["frozen_components"] = [n for n in nlp.component_names if n != ner.name]
    config["initialize"]["before_init"] = {
        "@callbacks": "spacy.copy_from_base_model.v1",
        "tokenizer": "${paths.base}",
        "vocab": "${paths.base}",
    }
    return config


def _shared_config(changes: dict[str, Any], vary_case: bool | None) -> Config:
    config = Config().from_str(_SHARED, interpolate=False)
    if vary_case is not None:
        changes = changes | {"training.batcher.case_prob": _CASE_PROB if vary_case else 0.0}
    for name, value in changes.items():
        section, key = name.rsplit(".", 1)
        util.dot_to_object(config, section)[key] = deepcopy(value)
    return config


def _fill(config: Config) -> Config:
    try:
        filled = util.load_model_from_config(config, auto_fill=True).config
    except ImportError as error:
        raise InputError(str(error)) from error
    # The factory declares these settings of spaCy's `ner` only to refuse them.
    for setting in ("moves", "update_with_oracle_cut_size"):
        filled["components"].get(_NAME, {}).pop(setting, None)
    return filled
