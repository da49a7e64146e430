"""`--init`: starting the encoder from a trained pipeline, with a fresh head for any labels."""

from collections.abc import Callable
from typing import cast

import spacy
from spacy.language import Language
from spacy.util import registry
from thinc.api import Config

from ..errors import InputError
from ..models.encoder import EncoderWeights, find_encoders
from ..pipeline import CRFPipe
from ..vectors.compacting import refuse_compact
from ..vectors.folders import pipeline_folder

_CALLBACK = "spacy_lstm_crf.init_encoder.v1"
_ENCODER = "spacy_lstm_crf.BiLSTMEncoder.v1"
# Sizing chose these for the data of the earlier run. They do not affect the weights' shapes.
_SIZED_SETTINGS = ("max_words", "dropout_per_token")


@registry.callbacks(_CALLBACK)
def create_encoder_initializer(pipeline: str) -> Callable[[Language], Language]:
    """A callback for `initialize.after_init`, which copies the encoder's weights from `pipeline`.

    pipeline: The name or folder of a trained pipeline. Its encoder must have the same widths, and
        have been trained with the same word vectors.
    """

    def copy_encoder(nlp: Language) -> Language:
        trained = spacy.load(pipeline, vocab=nlp.vocab, exclude=["vocab"])
        encoder_weights(nlp).from_bytes(encoder_weights(trained).to_bytes())
        return nlp

    return copy_encoder


def check_start(pipeline: str, nlp: Language) -> None:
    """Raise `InputError` unless `pipeline` loads, and was trained with the vectors of `nlp`."""
    try:
        spacy.load(pipeline, vocab=nlp.vocab, exclude=["vocab"])
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"--init {pipeline} cannot be used. {error}") from error


def encoder_weights(nlp: Language) -> EncoderWeights:
    """The weights of the encoder of the pipeline's last recogniser."""
    pipe = next(pipe for _, pipe in reversed(nlp.pipeline) if isinstance(pipe, CRFPipe))
    return find_encoders(cast(CRFPipe, pipe).model)[0]


def starts_warm(config: Config) -> bool:
    """Whether the config takes its encoder from a trained pipeline."""
    return (config["initialize"]["after_init"] or {}).get("@callbacks") == _CALLBACK


def start_from(config: Config, pipeline: str, *, preset: str | None) -> None:
    """Change a preset's `config` so that it starts from the encoder of `pipeline`.

    The config takes that pipeline's encoder settings and, if it has none itself, its vectors.
    Raises `InputError` if the pipeline cannot serve, or is not of the `preset` that was named.
    """
    folder = pipeline_folder(pipeline, flag="--init")
    saved, meta = spacy.util.load_config(folder / "config.cfg"), spacy.util.get_model_meta(folder)
    refuse_compact(meta, pipeline, "--init")
    models = [component.get("model", {}) for component in saved["components"].values()]
    encoders = [
        m["tok2vec"] for m in models if m.get("tok2vec", {}).get("@architectures") == _ENCODER
    ]
    if not encoders:
        raise InputError(
            f"--init takes a pipeline that this plugin trained, and {pipeline} is not."
        )
    if meta["lang"] != config["nlp"]["lang"]:
        raise InputError(f"{pipeline} is for '{meta['lang']}'. Give --lang {meta['lang']}.")
    model = config["components"][config["nlp"]["pipeline"][-1]]["model"]
    own, encoder = model["tok2vec"], encoders[-1]
    if preset and any(own.get(key) != encoder[key] for key in ("lstm_width", "depth", "cell")):
        raise InputError(f"{pipeline} is not of the preset '{preset}'. Drop --preset.")
    model["tok2vec"] = {key: value for key, value in encoder.items() if key not in _SIZED_SETTINGS}
    if meta["vectors"]["width"]:
        config["paths"]["vectors"] = config["paths"]["vectors"] or pipeline
    elif config["paths"]["vectors"]:
        raise InputError(f"{pipeline} was trained without word vectors. Drop --vectors or --init.")
    config["initialize"]["after_init"] = {
        "@callbacks": _CALLBACK,
        "pipeline": pipeline,
    }
