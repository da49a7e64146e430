"""A user's config for spaCy's `ner`, with our recogniser in its place."""

import configparser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confection import ConfigValidationError
from spacy import util
from spacy.language import DEFAULT_CONFIG, Language
from thinc.api import Config

from ..errors import InputError
from ..vectors.folders import pipeline_folder
from .presets import preset_config

# spaCy's defaults suit its CNN, and the BiLSTM learns slowly at that rate. A higher one is
# noisy on spaCy's small first batches, unless the weights are averaged.
_OPTIMIZER_FOR_BILSTM = {"learn_rate": 0.006, "use_averages": True}


def read_config(path: Path) -> Config:
    """Return the config in the file `path`, with its variables left as they are written."""
    if not path.is_file():
        raise InputError(f"{path} is no file. Name a config, such as a pipeline's config.cfg.")
    try:
        config = Config().from_str(path.read_text("utf-8-sig"), interpolate=False)
        config.interpolate()  # This fails on a variable that is not defined.
    except (ConfigValidationError, ValueError, configparser.Error) as error:
        raise InputError(f"{path} is not a spaCy config. {str(error).strip()}") from error
    if "components" not in config or not {"lang", "pipeline"} <= set(config.get("nlp", ())):
        raise InputError(f"{path} needs [components], and [nlp] with a lang and a pipeline.")
    return config


def swap_ner(config: Config) -> tuple[Config, list[str]]:
    """Put `lstm_crf_ner` in the place of the config's `ner`, under the same name.

    config: A config that is not interpolated, and need not be filled. It is left as it is.

    Returns the new config, and a sentence for the user on each change. A config that has our
    component already comes back unchanged. Raises `InputError` if it has no recogniser.
    """
    config = config.copy()
    name = _find_recognizer(config)
    if name is None:
        return config, []
    preset = preset_config()
    old, new = config["components"][name], preset["components"]["lstm_crf_ner"]
    new |= {key: old[key] for key in ("incorrect_spans_key", "scorer") if old.get(key)}
    config["components"][name] = new
    # The labels that `spacy init labels` writes for `ner` are its parser's moves.
    config.get("initialize", {}).get("components", {}).pop(name, None)
    training = config.setdefault("training", {})
    notes = [f"'{name}' is now an lstm_crf_ner."]
    frozen = training.get("frozen_components", [])
    if "source" in old or name in frozen:
        training["frozen_components"] = [other for other in frozen if other != name]
        notes.append("It starts untrained, and learns only the labels of your data.")
    if not training.get("before_to_disk"):
        training["before_to_disk"] = preset["training"]["before_to_disk"]
        notes.append("training.before_to_disk calibrates it, and saves no word of your texts.")

    encoder = old.get("model", {}).get("tok2vec")
    others = [other for other in _components_with_weights(config) if other != name]
    if encoder and not _has_cnn_to_itself(config, encoder, others):
        new["model"]["tok2vec"] = encoder
        return config, [*notes, "It keeps its encoder."]
    notes.append("Its encoder is our BiLSTM.")
    if _is_listener(encoder):
        tok2vec = others.pop()
        del config["components"][tok2vec]
        config["nlp"]["pipeline"].remove(tok2vec)
        notes.append(f"That takes the place of '{tok2vec}', which only it used.")
        if config.get("pretraining"):
            config["pretraining"] |= {"component": name, "layer": "tok2vec"}
    if set(others) <= set(frozen):  # The optimizer serves all the components that are trained.
        notes += _adapt_optimizer(training)
    return config, notes


def _find_recognizer(config: Config) -> str | None:
    """The name of the stock recogniser to replace, or None if the config has ours."""
    components = config.interpolate()["components"]
    names = [name for name in config["nlp"]["pipeline"] if name in components]
    fresh = [name for name in names if "factory" in components[name]]
    # A sourced recogniser counts only if none is made afresh, as it usually works beside that one.
    for group in (fresh, names):
        by_factory = {_factory_of(name, components[name]): name for name in group}
        if "lstm_crf_ner" in by_factory or "lstm_crf_spans" in by_factory:
            return None
        if name := by_factory.get("ner") or by_factory.get("beam_ner"):
            return name
    raise InputError(f"The config has no `ner` to replace. Its pipeline is {names}.")


def _factory_of(name: str, component: dict[str, Any]) -> str | None:
    if source := component.get("source"):
        folder = pipeline_folder(source, flag=f"components.{name}.source")
        saved = util.load_config(folder / "config.cfg")
        component = saved["components"].get(component.get("component", name), {})
    return component.get("factory")


def _components_with_weights(config: Config) -> Iterator[str]:
    """The names of those that have a model. A sourced one may, for all that the config shows."""
    for name, component in config["components"].items():
        factory = component.get("factory", "")
        if Language.has_factory(factory):
            component = (Language.get_factory_meta(factory).default_config or {}) | component
        if component.get("model") or "source" in component:
            yield name


def _is_listener(encoder: dict[str, Any] | None) -> bool:
    return "Listener" in (encoder or {}).get("@architectures", "")


def _has_cnn_to_itself(config: Config, encoder: dict[str, Any], others: list[str]) -> bool:
    """Whether `encoder` is or listens to spaCy's CNN, untrained and of no use to the `others`."""
    if config.interpolate().get("initialize", {}).get("init_tok2vec"):
        return False
    if _is_listener(encoder):
        if [config["components"][other].get("factory") for other in others] != ["tok2vec"]:
            return False
        encoder = config["components"][others[0]].get("model", {})
    return encoder.get("@architectures", "spacy.Tok2Vec.v2").startswith("spacy.")


def _adapt_optimizer(training: dict[str, Any]) -> Iterator[str]:
    """Change the settings that still have spaCy's defaults, and yield a sentence on each."""
    defaults = DEFAULT_CONFIG["training"]["optimizer"]
    optimizer = training.setdefault("optimizer", dict(defaults))
    if optimizer.get("@optimizers") == "Adam.v1":
        for key, value in _OPTIMIZER_FOR_BILSTM.items():
            if optimizer.get(key, defaults[key]) == defaults[key]:
                optimizer[key] = value
                yield f"training.optimizer.{key} is now {str(value).lower()}, to suit it."
