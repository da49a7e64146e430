"""`init-config`: a config for `spacy train`, from a preset or from the user's own."""

from pathlib import Path

from spacy import util
from spacy.language import DEFAULT_CONFIG_PRETRAIN_PATH
from thinc.api import Config

from ..corpus import blank_pipeline, read_corpus
from ..errors import InputError
from ..loading import locate_pipeline
from ..training.presets import choose_config
from ..training.sizing import FULL_SIZE, settings_for_size
from ..training.swapping import read_config, swap_ner
from ..training.warm_start import NO_INIT, start_from_shipped, starts_warm
from ..vectors.folders import vectors_folder
from ..vectors.loading import as_pipeline


def config_from_preset(
    folder: Path,
    *,
    preset: str | None,
    lang: str | None,
    vectors: str | None,
    base: str | None,
    vary_case: bool | None,
    nested: bool,
    train: Path | None,
    init: str | None,
) -> tuple[Config, list[str]]:
    """Return the config for the flags of these names, and notes for the user.

    Word vectors in a text file are converted in `folder`.
    """
    starter = None if init in (None, NO_INIT) else locate_pipeline(str(init))
    if vectors and not base:
        vectors = _vectors_pipeline(vectors, lang or "en", folder)
    config = choose_config(
        preset,
        lang=lang,
        vectors=vectors,
        base=base and locate_pipeline(base),
        vary_case=vary_case,
        nested=nested,
        init=starter,
    )
    notes = [] if init else start_from_shipped(config)
    if train or starts_warm(config):
        n_words = FULL_SIZE
        if train:
            n_words = sum(map(len, read_corpus(train, blank_pipeline(config["nlp"]["lang"])).docs))
        sized = settings_for_size(config, n_words, keep_case=vary_case is not None)
        config = util.load_config_from_str(config.to_str(interpolate=False), overrides=sized)
    if not base and preset != "transformer":
        config = util.load_config(DEFAULT_CONFIG_PRETRAIN_PATH).merge(config)
        config["pretraining"] |= {"component": config["nlp"]["pipeline"][-1], "layer": "tok2vec"}
    return config, notes


def config_from_file(
    path: Path, folder: Path, *, vectors: str | None, init: str | None
) -> tuple[Config, list[str]]:
    """Return the config at `path` with our recogniser for its `ner`, and notes on what changed."""
    if init not in (None, NO_INIT):
        raise InputError("With --from, --init can only be none.")
    config, notes = swap_ner(read_config(path))
    if not notes:
        raise InputError(f"{path} has our component already.")
    if vectors:
        vectors = _vectors_pipeline(vectors, config["nlp"]["lang"], folder)
        config.setdefault("paths", {})["vectors"] = vectors
        config.setdefault("initialize", {})["vectors"] = "${paths.vectors}"
    return config, notes if init else notes + start_from_shipped(config)


def _vectors_pipeline(vectors: str, lang: str, folder: Path) -> str:
    name = as_pipeline(vectors, lang, folder / "vectors")
    vectors_folder(name, lang)  # This refuses a pipeline that has no vectors for the language.
    return name
