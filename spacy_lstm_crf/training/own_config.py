"""`train --config`: a config that the user wrote for `spacy train`."""

from pathlib import Path

from spacy import util
from spacy.language import Language
from thinc.api import Config

from ..errors import InputError
from ..loading import explain_failure
from .swapping import read_config, swap_ner

_FACTORIES = ("lstm_crf_ner", "lstm_crf_spans")


def read_own_config(
    path: Path, *, lang: str | None, vectors: str | None
) -> tuple[Config, list[str]]:
    """Return the config with every setting filled in, and its corpora made to read our data.

    lang, vectors: The options of those names, where None is one that was not given.

    A stock `ner` becomes ours, and the sentences that are returned too say what that changed.
    """
    config, notes = swap_ner(read_config(path))
    try:
        filled = util.load_model_from_config(config, auto_fill=True).config
    except Exception as error:  # The config system and each registered function have their own.
        raise explain_failure(f"{path} cannot be used", error) from error
    # Filling in replaces a component's source by its settings, which would lose its weights.
    filled["components"].update(util.get_sourced_components(config))
    config = filled
    if lang not in (None, config["nlp"]["lang"]):
        raise InputError(f"{path} is for '{config['nlp']['lang']}', not '{lang}'.")
    for part in ("train", "dev"):
        name = config["training"][f"{part}_corpus"]
        if "path" not in (corpus := util.dot_to_object(config, name)):
            raise InputError(f"{path}: [{name}] must take a `path`, as spacy.Corpus.v1 does.")
        corpus["path"], config["paths"][part] = f"${{paths.{part}}}", None
    if vectors:
        config["paths"]["vectors"], config["initialize"]["vectors"] = vectors, "${paths.vectors}"
    return config, notes


def recognizer_name(config: Config) -> str:
    """The last component that is ours or, failing that, the last sourced one that is trained."""
    frozen, components = config["training"]["frozen_components"], config["components"]
    names = [name for name in config["nlp"]["pipeline"] if name not in frozen]
    ours = [name for name in names if components[name].get("factory") in _FACTORIES]
    if found := ours or [name for name in names if "source" in components[name]]:
        return found[-1]
    raise InputError("The config trains no lstm_crf_ner. `init-config` writes one that does.")


def build_untrained(config: Config, path: Path) -> Language:
    """The pipeline of the config at `path`, with its tokenizer and vocabulary but no components."""
    config["initialize"].update(components={}, after_init=None, init_tok2vec=None)
    try:
        nlp = util.load_model_from_config(config, auto_fill=True)
        nlp.select_pipes(disable=nlp.pipe_names)
        nlp.initialize()
    except Exception as error:
        raise explain_failure(f"{path} cannot be used", error) from error
    return nlp
