"""The user's choices for the model, and the training config that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy import util
from spacy.schemas import ConfigSchemaTraining
from thinc.api import Config

from ..errors import InputError
from .presets import choose_config
from .sizing import count_gold_steps, settings_for_size


@dataclass(frozen=True)
class Recipe:
    """How to build and train a model. The fields are `train`'s arguments of the same names.

    terms: A JSONL file of patterns, whose matches the model gets as features.
    """

    lang: str | None = None
    preset: str | None = None
    vectors: str | None = None
    base: str | None = None
    vary_case: bool | None = None
    nested: bool = False
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    terms: Path | None = None
    init: str | None = None

    @cached_property
    def _unsized(self) -> Config:
        config = choose_config(
            self.preset,
            lang=self.lang,
            vectors=self.vectors,
            base=self.base,
            vary_case=self.vary_case,
            nested=self.nested,
            init=self.init,
        )
        if self.terms:
            set_terms(config, self.terms)
        return config

    @property
    def language(self) -> str:
        return self._unsized["nlp"]["lang"]

    @property
    def vectors_source(self) -> str | None:
        """The pipeline whose word vectors the model uses, if any."""
        return self._unsized["paths"]["vectors"]

    @property
    def is_cheap(self) -> bool:
        """Whether the model trains quickly enough for cross-validation and a learning curve."""
        return "transformer" not in self._unsized["nlp"]["pipeline"]

    @property
    def uncalibrated(self) -> list[str]:
        """The components whose temperature must stay as it is."""
        training = self.config(0)["training"]
        calibrates = (training["before_to_disk"] or {}).get("after")
        return training["frozen_components"] if calibrates else self._unsized["nlp"]["pipeline"]

    def config(self, n_words: int, n_pseudo_words: int = 0) -> Config:
        """The config for so many gold and teacher-labelled words, with the user's overrides."""
        keep_case = self.vary_case is not None
        sized = settings_for_size(self._unsized, n_words, n_pseudo_words, keep_case=keep_case)
        overrides = {"system.seed": self.seed, **sized, **self.overrides}
        text = self._unsized.to_str(interpolate=False)
        return util.load_config_from_str(text, overrides=overrides, interpolate=False)

    def gold_steps(self, n_words: int, main_steps: int) -> int:
        """How many steps on `n_words` gold words alone follow `main_steps` of distillation."""
        return count_gold_steps(self._unsized, n_words, main_steps) if n_words else 0

    def check(self) -> None:
        """Raise `InputError` now for choices and overrides that training would refuse."""
        settings = self._unsized["training"]
        if taken := {"paths.train", "paths.dev", "paths.vectors"} & set(self.overrides):
            raise InputError(f"{min(taken)} cannot be set here. Use DATA, --dev and --vectors.")
        if not self.overrides:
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
            raise InputError(
                f"The overrides do not fit the config. {str(error).strip()}"
            ) from error
        if training["max_steps"] < 1 and training["max_epochs"] < 1:
            raise InputError("Training would never end. Set training.max_steps or max_epochs.")


def set_terms(config: Config, path: Path) -> None:
    """Make the config's recogniser use the patterns in the JSONL file `path` as features."""
    factories = {name: component.get("factory") for name, component in config["components"].items()}
    name = next(name for name in factories if factories[name] in ("lstm_crf_ner", "lstm_crf_spans"))
    config["components"][name]["model"]["use_terms"] = True
    terms = {"@readers": "srsly.read_jsonl.v1", "path": str(path)}
    config["initialize"]["components"][name] = {"terms": terms}
