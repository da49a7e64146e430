"""The user's choices for the model, and the training config that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from thinc.api import Config

from ..corpus import blank_pipeline
from ..errors import InputError
from ..loading import explain_failure
from ..vectors.loading import load_vectors
from .base_labels import load_base
from .own_config import build_untrained, read_own_config, recognizer_name
from .presets import choose_config
from .sizing import count_gold_steps, settings_for_size
from .warm_start import (
    NO_INIT,
    TRAINING_SETTINGS,
    read_encoder,
    start_from_shipped,
    starts_from_labels,
)


@dataclass(frozen=True)
class Recipe:
    """How to build and train a model. The fields are `train`'s arguments of the same names.

    terms: A JSONL file of patterns, whose matches the model gets as features.
    config_file: The user's own config, which takes the place of a preset and is not sized.
    """

    lang: str | None = None
    preset: str | None = None
    vectors: str | None = None
    base: str | None = None
    vary_case: bool | None = None
    nested: bool = False
    seed: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    terms: Path | None = None
    init: str | None = None
    config_file: Path | None = None

    def _own_config(self) -> tuple[Config, list[str]]:
        for name in ("preset", "base", "init", "nested", "vary_case"):
            if getattr(self, name) not in (getattr(Recipe, name), NO_INIT):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"--config says how to build the model: drop {flag}.")
        return read_own_config(Path(str(self.config_file)), lang=self.lang, vectors=self.vectors)

    @cached_property
    def _config_and_notes(self) -> tuple[Config, list[str]]:
        notes: list[str] = []
        if self.config_file:
            config, notes = self._own_config()
        else:
            config = choose_config(
                self.preset,
                lang=self.lang,
                vectors=self.vectors,
                base=self.base,
                vary_case=self.vary_case,
                nested=self.nested,
                init=self._starter,
            )
        # A config that names our component already says how it starts. It is the one with no notes.
        is_ours_to_choose = self.init is None and (notes or not self.config_file)
        if is_ours_to_choose and not self._overrides_encoder:
            notes += start_from_shipped(config)
        if self.terms:
            set_terms(config, self.terms)
        # The settings of the logger that is replaced would not fit the new one.
        if logger := self.overrides.get("training.logger.@loggers"):
            config["training"]["logger"] = {"@loggers": logger}
        return config, notes

    @property
    def _unsized(self) -> Config:
        return self._config_and_notes[0]

    @property
    def _overrides_encoder(self) -> bool:
        """Whether an override makes the encoder another than the one that was pretrained."""
        settings = {name.partition(".tok2vec.")[2] for name in self.overrides}
        return bool(settings - {"", *TRAINING_SETTINGS})

    @property
    def _starter(self) -> str | None:
        return None if self.init == NO_INIT else self.init

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the model is built, in a sentence each."""
        return self._config_and_notes[1]

    @property
    def language(self) -> str:
        return self._unsized["nlp"]["lang"]

    @cached_property
    def vectors_source(self) -> str | None:
        """The pipeline whose word vectors the model uses, if any."""
        return self._unsized.interpolate()["initialize"]["vectors"]

    @property
    def recognizer(self) -> str:
        """The name of the component that learns the labels."""
        return recognizer_name(self._unsized)

    @property
    def is_nested(self) -> bool:
        return self._unsized["components"][self.recognizer].get("factory") == "lstm_crf_spans"

    @property
    def is_fine_tuning(self) -> bool:
        """Whether the recogniser comes whole from another pipeline, with that one's labels."""
        return "source" in self._unsized["components"][self.recognizer]

    @property
    def has_seen_labels(self) -> bool:
        """Whether training starts from weights that may have learned from the user's gold data."""
        return self.is_fine_tuning or starts_from_labels(self._unsized)

    @property
    def has_transformer(self) -> bool:
        return "transformer" in self._unsized["nlp"]["pipeline"]

    @property
    def has_vectors(self) -> bool:
        """Whether the model has word vectors, or cannot take any."""
        return bool(self.vectors_source) or self.is_fine_tuning or self.has_transformer

    @property
    def is_cheap(self) -> bool:
        """Whether the model can be trained many times, for cross-validation and a learning curve.

        A config that relies on early stopping cannot, as each of its runs needs a dev set.
        """
        return not self.has_transformer and not self._unsized["training"]["patience"]

    @property
    def uncalibrated(self) -> list[str]:
        """The components whose temperature must stay as it is."""
        training = self.config(0)["training"]
        calibrates = (training["before_to_disk"] or {}).get("after")
        if calibrates or self.config_file and not self.is_fine_tuning:
            return training["frozen_components"]
        return self._unsized["nlp"]["pipeline"]

    def config(self, n_words: int, n_pseudo_words: int = 0) -> Config:
        """The config for so many gold and teacher-labelled words, with the user's overrides."""
        settings = {}
        if not self.config_file:
            keep_case = self.vary_case is not None
            settings = settings_for_size(
                self._unsized, n_words, n_pseudo_words, keep_case=keep_case
            )
        if self.seed is not None:
            is_variable = self._unsized["training"]["seed"] == "${system.seed}"
            settings["system.seed" if is_variable else "training.seed"] = self.seed
        text, overrides = self._unsized.to_str(interpolate=False), {**settings, **self.overrides}
        return util.load_config_from_str(text, overrides=overrides, interpolate=False)

    def gold_steps(self, n_words: int, main_steps: int) -> int:
        """How many steps on `n_words` gold words alone follow `main_steps` of distillation."""
        return count_gold_steps(self._unsized, n_words, main_steps) if n_words else 0

    def untrained(self) -> Language:
        """A pipeline with the tokenizer and the word vectors that the trained one will have."""
        if self.config_file:
            return build_untrained(self.config(0), self.config_file)
        if self.base:
            return load_base(self.base)[0]
        nlp = blank_pipeline(self.language)
        if self.vectors_source:
            load_vectors(nlp, self.vectors_source)
        if self._starter:
            read_encoder(self._starter, nlp.vocab)
        return nlp

    def before_saving(self, nlp: Language) -> Language:
        """Apply a `training.before_to_disk` of the user's. `train` itself does the work of ours."""
        callback = self.config(0).interpolate()["training"]["before_to_disk"]
        if not callback or callback["@callbacks"].startswith("spacy_lstm_crf."):
            return nlp
        return util.registry.resolve({"callback": callback})["callback"](nlp)

    def check(self) -> None:
        """Raise `InputError` now for choices and overrides that training would refuse."""
        settings = self._unsized["training"]
        if taken := {"paths.train", "paths.dev", "paths.vectors"} & set(self.overrides):
            raise InputError(f"{min(taken)} cannot be set here. Use DATA, --dev and --vectors.")
        if not self.overrides and not self.config_file:
            return
        # spaCy would ignore a misspelt setting of this section, and train without it.
        for name in self.overrides:
            section, _, key = name.partition(".")
            if section == "training" and key.partition(".")[0] not in settings:
                raise InputError(f"There is no setting {name}. `init-config -` prints them all.")
        try:
            config = self.config(0)
            util.load_model_from_config(config, auto_fill=True)
            training = config.interpolate()["training"]
            util.registry.resolve(training, schema=ConfigSchemaTraining)
        except Exception as error:  # The config system and each registered function have their own.
            what = f"{self.config_file} cannot be used"
            if not self.config_file:
                what = "The overrides do not fit the config"
            raise explain_failure(what, error) from error
        if training["max_steps"] < 1 and training["max_epochs"] < 1:
            raise InputError("Training would never end. Set training.max_steps or max_epochs.")


def set_terms(config: Config, path: Path) -> None:
    """Make the config's recogniser use the patterns in the JSONL file `path` as features."""
    name = recognizer_name(config)
    if "model" not in config["components"][name]:
        raise InputError(f"The config takes '{name}' as it is built: drop --terms.")
    config["components"][name]["model"]["use_terms"] = True
    terms = {"@readers": "srsly.read_jsonl.v1", "path": str(path)}
    config["initialize"]["components"].setdefault(name, {})["terms"] = terms
