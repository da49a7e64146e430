"""spaCy's training loop, on gold data or on a stream of teacher-labelled shards."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import create_evaluation_callback, train_while_improving
from spacy.util import dot_to_object, registry, resolve_dot_names
from thinc.api import Config

# This many shards are in memory at once, and are shuffled together.
SHARDS_IN_MEMORY = 6
# The gold data is repeated until it is this share of the teacher's text, or this many times.
_SHARE_OF_GOLD, _MOST_GOLD_COPIES = 0.1, 10
# The last stretch, on gold data alone, has this share of the learning rate. At a half, the student
# overfits the gold data and loses up to a point of dev F1.
_SHARE_OF_RATE_FOR_GOLD = 0.15


@dataclass
class Fitting:
    """One training run of an initialized pipeline, by its config.

    Unlike `spacy train`, it does not calibrate, and does not write the vectors at each checkpoint.

    nlp: The pipeline.
    folder: Where the result is saved, without its vocabulary.
    has_dev: Whether the config's dev corpus has any docs.
    choose_on_dev: Keep the checkpoint with the best dev score, and not the last one.
    """

    nlp: Language
    folder: Path
    has_dev: bool
    choose_on_dev: bool
    _best_score: float = -math.inf

    def run(
        self, gold: Path, shards: Sequence[Path], gold_steps: int
    ) -> Iterator[dict[str, Any] | None]:
        """Train on the `.spacy` files `gold` and `shards`, then for `gold_steps` on `gold` alone.

        Yields once after each step: what spaCy gives a logger every `eval_frequency` steps, and
        else None. Its loop runs a step 0 before the `max_steps` that it counts, which is left out.
        """
        config = self.nlp.config.copy()
        examples = self._read(gold)
        yield from self._train(config, self._blocks(examples, shards))
        if shards and gold_steps:
            self.nlp.from_disk(self.folder, exclude=["vocab"])
            last = _last_stretch(config, gold_steps)
            yield from self._train(last, self._blocks(examples, ()))

    def _read(self, path: Path) -> list[Example]:
        """The examples that the config's training corpus makes of one file."""
        config = self.nlp.config.interpolate()
        name = config["training"]["train_corpus"]
        dot_to_object(config, name)["path"] = str(path)
        (corpus,) = resolve_dot_names(config, [name])
        return list(corpus(self.nlp))

    def _blocks(
        self, gold: list[Example], shards: Sequence[Path]
    ) -> Iterator[tuple[int, list[Example]]]:
        """Yield (epoch, shuffled examples) without end, with few shards in memory at a time."""
        n_blocks = max(1, math.ceil(len(shards) / SHARDS_IN_MEMORY))
        block: list[Example] = []
        for epoch in itertools.count():
            order = random.sample(shards, len(shards)) if n_blocks > 1 else shards
            for first in range(n_blocks):
                if n_blocks > 1 or not epoch:
                    block.clear()
                    for shard in order[first::n_blocks]:
                        block += self._read(shard)
                    copies = round(_SHARE_OF_GOLD * _count(block) / max(1, _count(gold)))
                    block += gold * min(max(copies, 1), _MOST_GOLD_COPIES)
                random.shuffle(block)
                yield epoch, block

    def _train(
        self, config: Config, blocks: Iterable[tuple[int, list[Example]]]
    ) -> Iterator[dict[str, Any] | None]:
        nlp, config = self.nlp, config.interpolate()
        settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)
        optimizer, max_epochs = settings["optimizer"], settings["max_epochs"]
        (dev,) = resolve_dot_names(config, [settings["dev_corpus"]])
        evaluate: Any = create_evaluation_callback(nlp, dev, settings["score_weights"])
        if max_epochs > 0:
            blocks = itertools.takewhile(lambda pair: pair[0] < max_epochs, blocks)
        steps = train_while_improving(
            nlp,
            optimizer,
            ((epoch, batch) for epoch, block in blocks for batch in settings["batcher"](block)),
            evaluate if self.has_dev else lambda: (0.0, {}),
            dropout=settings["dropout"],
            accumulate_gradient=settings["accumulate_gradient"],
            patience=settings["patience"] if self.choose_on_dev else 0,
            max_steps=settings["max_steps"],
            eval_frequency=settings["eval_frequency"],
            exclude=settings["frozen_components"],
            annotating_components=settings["annotating_components"],
            before_update=settings["before_update"],
        )
        for _, info, is_best in steps:
            if is_best is None:  # No evaluation was due.
                yield None
                continue
            if self.choose_on_dev and info["score"] >= self._best_score:
                self._best_score = info["score"]
                with nlp.use_params(optimizer.averages):
                    nlp.to_disk(self.folder, exclude=["vocab"])
            if info["step"]:
                yield info
        with nlp.use_params(optimizer.averages):
            score = evaluate()[0] if self.choose_on_dev else math.inf
            if score >= self._best_score:
                self._best_score = score
                nlp.to_disk(self.folder, exclude=["vocab"])


def _last_stretch(config: Config, n_steps: int) -> Config:
    """A copy of the config for `n_steps` steps on gold data, at a lower learning rate."""
    config = config.copy()
    training = config["training"]
    training.update(max_steps=n_steps, max_epochs=0, eval_frequency=max(1, n_steps // 2))
    if isinstance(rate := training["optimizer"]["learn_rate"], dict) and "peak_rate" in rate:
        rate["peak_rate"] *= _SHARE_OF_RATE_FOR_GOLD
    return config


def _count(examples: Iterable[Example]) -> int:
    return sum(map(len, examples))
