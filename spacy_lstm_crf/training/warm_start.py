"""Starting from a trained encoder, with a fresh head: that of `--init`, or the one that we ship."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import spacy
from spacy.language import Language
from spacy.util import logger, registry
from spacy.vocab import Vocab
from thinc.api import Config, Model

from ..errors import InputError
from ..loading import load_pipeline, locate_pipeline
from ..models.encoder import EncoderWeights, build_bilstm_encoder, find_encoders
from ..models.fingerprint import Fingerprint, check_vectors
from ..models.tagger import head_of
from ..models.vectors import vector_width
from ..vectors.compacting import refuse_compact
from ..vectors.folders import pipeline_folder

# The value of `--init` that asks for random weights.
NO_INIT = "none"
# The key in the `meta.json` of a pipeline that `pretrain` wrote, and that has seen no gold labels.
PRETRAINING = "pretraining"
SHIPPED_ENCODER = Path(__file__).with_name("pretrained") / "en.npz"
# The settings of an encoder that do not change what its weights mean.
TRAINING_SETTINGS = {
    "dropout_per_token",
    "embed_rare_words",
    "max_words",
    "normalize_unicode",
    "state_dropout_ratio",
    "use_int8",
    "word_dropout",
}

_FROM_PIPELINE = "spacy_lstm_crf.init_encoder.v1"
_FROM_SHIPPED = "spacy_lstm_crf.pretrained_encoder.v1"
_ENCODER = "spacy_lstm_crf.BiLSTMEncoder.v1"
_STARTS_PRETRAINED = "Starting from the pretrained English encoder. --init none turns that off."
_OTHER_VECTORS = (
    "Note: the pretrained English encoder, which is worth several points of F1 with few labels, "
    "needs en_core_web_lg's vectors. `spacy lstm-crf pretrain` makes one for others."
)


@registry.callbacks(_FROM_PIPELINE)
def create_encoder_initializer(pipeline: str) -> Callable[[Language], Language]:
    """A callback for `initialize.after_init`, which copies the encoder's weights from `pipeline`.

    pipeline: The name or folder of a trained pipeline. Its encoder must have the same widths, and
        have been trained with the same word vectors.
    """

    def copy_encoder(nlp: Language) -> Language:
        for encoder in encoders_of(nlp)[-1:]:
            encoder.from_bytes(read_encoder(pipeline, nlp.vocab).to_bytes())
            # On an encoder that was fitted to other labels, an ordinary head does better.
            if not _has_seen_labels(pipeline):
                _prepare_head(nlp, encoder)
        return nlp

    return copy_encoder


@registry.callbacks(_FROM_SHIPPED)
def create_pretrained_initializer() -> Callable[[Language], Language]:
    """A callback for `initialize.after_init`, which loads the English encoder that we ship.

    It leaves an encoder as it is if its settings are not those of the `default` preset, if the
    word vectors are not `en_core_web_lg`'s, or if `spacy pretrain` has given it weights.
    """

    def load_encoder(nlp: Language) -> Language:
        encoders = [each for each in encoders_of(nlp) if _is_default(vars(each.settings))]
        is_pretrained = nlp.config.interpolate()["initialize"]["init_tok2vec"]
        if not encoders or is_pretrained or not vector_width(nlp.vocab):
            return nlp
        if not _suits_shipped(nlp.vocab):
            logger.warning(_OTHER_VECTORS)
            return nlp
        for encoder in encoders:
            encoder.from_arrays(_read_shipped())
            _prepare_head(nlp, encoder)
        logger.info("Loaded the pretrained English encoder")
        return nlp

    return load_encoder


def _prepare_head(nlp: Language, encoder: EncoderWeights) -> None:
    for model in _models_of(nlp):
        if (head := head_of(model)) and encoder in find_encoders(model):
            head.prepare_for_pretrained_encoder()


def _read_shipped() -> dict[str, numpy.ndarray]:
    """Its weights are stored in 16 bits, which halves the size of our wheel."""
    with numpy.load(SHIPPED_ENCODER) as arrays:
        return {
            name: array.astype("float32") if array.dtype == "float16" else array
            for name, array in arrays.items()
        }


def _suits_shipped(vocab: Vocab) -> bool:
    """Whether `vocab` has the vectors that the shipped encoder was trained with."""
    with numpy.load(SHIPPED_ENCODER) as arrays:
        width, fingerprint = len(arrays["words.vector_mean"]), Fingerprint.from_arrays(arrays)
    try:
        check_vectors(vocab, width, fingerprint)
    except InputError:
        return False
    return True


def _is_default(settings: dict[str, Any]) -> bool:
    """Whether an encoder with these settings can take the weights of a default one."""
    defaults = vars(find_encoders(build_bilstm_encoder())[0].settings)
    names = defaults.keys() - TRAINING_SETTINGS
    return all(settings.get(name, defaults[name]) == defaults[name] for name in names)


def _models_of(nlp: Language) -> list[Model]:
    models = [getattr(pipe, "model", None) for _, pipe in nlp.pipeline]
    return [model for model in models if isinstance(model, Model)]


def encoders_of(nlp: Language) -> list[EncoderWeights]:
    """Our encoders in the pipeline's enabled components, in their order."""
    return [encoder for model in _models_of(nlp) for encoder in find_encoders(model)]


def read_encoder(pipeline: str, vocab: Vocab) -> EncoderWeights:
    """The last encoder of `pipeline`. Raises `InputError` unless `vocab` has its vectors."""
    encoder = encoders_of(load_pipeline(pipeline, vocab=vocab, exclude=["vocab"]))[-1]
    encoder.check_vectors(vocab)
    return encoder


def _callback_of(config: Config) -> dict[str, str]:
    return config.get("initialize", {}).get("after_init") or {}


def _encoder_settings(config: Config) -> list[dict[str, Any]]:
    """The settings of each encoder of ours, be it inside a recogniser or a `tok2vec` component."""
    models = [component.get("model", {}) for component in config["components"].values()]
    encoders = [model.get("tok2vec", model) for model in models]
    return [encoder for encoder in encoders if encoder.get("@architectures") == _ENCODER]


def starts_warm(config: Config) -> bool:
    """Whether the config's encoder starts from trained weights."""
    callback = _callback_of(config).get("@callbacks")
    if callback == _FROM_SHIPPED:
        return bool(config["paths"].get("vectors"))
    return callback == _FROM_PIPELINE


def starts_from_labels(config: Config) -> bool:
    """Whether the config's encoder comes from a pipeline that may have learned from gold data."""
    callback = _callback_of(config.interpolate())
    return callback.get("@callbacks") == _FROM_PIPELINE and _has_seen_labels(callback["pipeline"])


def _has_seen_labels(pipeline: str) -> bool:
    folder = pipeline_folder(locate_pipeline(pipeline), flag="--init")
    return PRETRAINING not in spacy.util.get_model_meta(folder)


def start_from_shipped(config: Config) -> list[str]:
    """Make `config` start from the shipped encoder, if it can, and return notes for the user.

    A config whose vectors are not named or not installed yet gets the callback too, which checks
    them when training starts.
    """
    is_default = any(map(_is_default, _encoder_settings(config)))
    if config["nlp"]["lang"] != "en" or not is_default or _callback_of(config):
        return []
    notes = []
    vectors = config.interpolate().get("initialize", {}).get("vectors")
    if vectors and (spacy.util.is_package(vectors) or Path(vectors).is_dir()):
        vocab = Vocab()
        vocab.vectors.from_disk(pipeline_folder(vectors) / "vocab", exclude=["strings"])
        if not _suits_shipped(vocab):
            return [_OTHER_VECTORS]
        notes.append(_STARTS_PRETRAINED)
    config.setdefault("initialize", {})["after_init"] = {"@callbacks": _FROM_SHIPPED}
    return notes


def start_from(config: Config, pipeline: str, *, preset: str | None) -> None:
    """Change a preset's `config` so that it starts from the encoder of `pipeline`.

    The config takes that pipeline's encoder settings and, if it has none itself, its vectors.
    Raises `InputError` if the pipeline cannot serve, or is not of the `preset` that was named.
    """
    folder = pipeline_folder(pipeline, flag="--init")
    saved, meta = spacy.util.load_config(folder / "config.cfg"), spacy.util.get_model_meta(folder)
    refuse_compact(meta, pipeline, "--init")
    if not (encoders := _encoder_settings(saved)):
        raise InputError(
            f"--init takes a pipeline that this plugin trained, and {pipeline} is not."
        )
    if meta["lang"] != config["nlp"]["lang"]:
        raise InputError(f"{pipeline} is for '{meta['lang']}'. Give --lang {meta['lang']}.")
    model = config["components"][config["nlp"]["pipeline"][-1]]["model"]
    own, encoder = model["tok2vec"], encoders[-1]
    if preset and any(own.get(key) != encoder[key] for key in ("lstm_width", "depth", "cell")):
        raise InputError(f"{pipeline} is not of the preset '{preset}'. Drop --preset.")
    # Sizing chose these two for the data of the earlier run.
    sized = ("max_words", "dropout_per_token")
    model["tok2vec"] = {key: value for key, value in encoder.items() if key not in sized}
    if meta["vectors"]["width"]:
        config["paths"]["vectors"] = config["paths"]["vectors"] or pipeline
    elif config["paths"]["vectors"]:
        raise InputError(f"{pipeline} was trained without word vectors. Drop --vectors or --init.")
    config["initialize"]["after_init"] = {"@callbacks": _FROM_PIPELINE, "pipeline": pipeline}
