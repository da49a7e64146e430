"""`spacy_lstm_crf.linear_decay.v1`: the presets' learning rate."""

from collections.abc import Iterable
from itertools import count, repeat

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
        yield from repeat(min(peak_rate, 0.001))
        return
    for step in count():
        left = max(0.0, 1 - step / total_steps) if total_steps else 1.0
        yield peak_rate * min(1.0, (step + 1) / max(warmup_steps, 1)) * left
