"""`spacy_lstm_crf.linear_decay.v1`: the presets' learning rate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from thinc.api import registry


@registry.schedules("spacy_lstm_crf.linear_decay.v1")
def linear_decay(peak_rate: float, warmup_steps: int, total_steps: int | str) -> Iterable[float]:
    """Rise to `peak_rate`, then fall to nothing at `total_steps`.

    `total_steps` follows `training.max_steps`, where 0 means no limit. The rate then stays at
    its peak, where Thinc's `warmup_linear` would drop to zero and silently stop the learning.

    `nlp.resume_training()` reads the config without filling in its variables, and nothing then
    steps the schedule. It gets a constant rate of at most spaCy's default.
    """
    if isinstance(total_steps, str):
        return _Rates(min(peak_rate, 0.001), warmup_steps=1, total_steps=0)
    return _Rates(peak_rate, warmup_steps, total_steps)


@dataclass
class _Rates(Iterator[float]):
    """No generator, since a pipeline holds its optimizer and has to be pickled."""

    peak_rate: float
    warmup_steps: int
    total_steps: int
    step: int = 0

    def __next__(self) -> float:
        left = max(0.0, 1 - self.step / self.total_steps) if self.total_steps else 1.0
        self.step += 1
        return self.peak_rate * min(1.0, self.step / max(self.warmup_steps, 1)) * left
