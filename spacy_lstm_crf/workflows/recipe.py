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
from ..training.presets import choose_config
from ..training.sizing import LITTLE_DATA, leaning_on_terms, leaning_on_vectors, settings_for_size


@dataclass(frozen=True)
class Recipe:
    """The fields are `train`'s arguments of the same names."""

    lang: str | None = None
    preset: str | None = None
    vectors: str | None = None
    base: str | None = None
    vary_case: bool | None = None
    nested: bool = False
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    terms: Path | None = None  # a JSONL file of patterns, to use as features

    @cached_property
    def _preset(self) -> Config:
        return choose_config(
            self.preset,
            lang=self.lang,
            vectors=self.vectors,
            base=self.base,
            vary_case=self.vary_case,
            nested=self.nested,
        )

    @property
    def language(self) -> str:
        return self._preset["nlp"]["lang"]

    @property
    def is_cheap(self) -> bool:
        """Whether training several times over, for folds or a curve, is worth the wait."""
        return "transformer" not in self._preset["nlp"]["pipeline"]

    @property
    def uncalibrated(self) -> list[str]:
        """The components whose temperature training must leave alone."""
        training = self.config(0)["training"]
        every = self._preset["nlp"]["pipeline"]
        return training["frozen_components"] if training["before_to_disk"] else every

    def config(self, n_words: int, n_taught_words: int = 0) -> Config:
        """The config for so many labelled and taught words, with the user's overrides."""
        is_chosen = self.vary_case is not None
        sized = settings_for_size(self._preset, n_words, n_taught_words, keep_case=is_chosen)
        is_little = n_words + n_taught_words < LITTLE_DATA
        if is_little and self.vectors and self.preset in (None, "default"):
            sized |= leaning_on_vectors(self._preset)
        if is_little and self.terms:
            sized |= leaning_on_terms(self._preset)
        overrides = {"system.seed": self.seed, **sized, **self.overrides}
        text = self._preset.to_str(interpolate=False)
        config = util.load_config_from_str(text, overrides=overrides, interpolate=False)
        if self.terms:
            set_terms(config, self.terms)
        return config

    def check(self) -> None:
        """Refuse overrides that spaCy would, before any work is done."""
        self._preset  # noqa: B018  Its own errors need no more explanation.
        if taken := {"paths.train", "paths.dev", "paths.vectors"} & set(self.overrides):
            raise InputError(f"{min(taken)} cannot be set here. Use DATA, --dev and --vectors.")
        if not self.overrides:
            return
        # spaCy lets a misspelt setting of this section pass, and train on without it.
        for name in self.overrides:
            section, _, key = name.partition(".")
            if section == "training" and key.partition(".")[0] not in self._preset["training"]:
                raise InputError(f"There is no setting {name}. `init-config -` prints them all.")
        try:
            config = self.config(0)
            util.load_model_from_config(config, auto_fill=True)
            training = config.interpolate()["training"]
            util.registry.resolve(training, schema=ConfigSchemaTraining)
        except Exception as error:  # The config system, and each registered function, has its own.
            raise InputError(
                f"The overrides do not fit the config. {str(error).strip()}"
            ) from error
        if training["max_steps"] < 1 and training["max_epochs"] < 1:
            raise InputError("Training would never end. Set training.max_steps or max_epochs.")


def set_terms(config: Config, path: Path) -> None:
    """Make the config's recogniser use the patterns in the JSONL file `path` as features."""
    name = config["nlp"]["pipeline"][-1]
    config["components"][name]["model"]["use_terms"] = True
    terms = {"@readers": "srsly.read_jsonl.v1", "path": str(path)}
    config["initialize"]["components"][name] = {"terms": terms}
