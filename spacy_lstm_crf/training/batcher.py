"""`spacy_lstm_crf.Batcher.v1`: batches whose size suits the corpus, varied afresh each epoch."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence

from spacy.training import Example
from spacy.util import minibatch, registry

from .augmentation import in_one_case

# Examples taken at a time from a streamed corpus, whose size is not known.
_STREAM_BLOCK = 2000


@registry.batchers("spacy_lstm_crf.Batcher.v1")
def create_batcher(
    size_factor: float = 1.3, case_prob: float = 0.0
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Batch about `size_factor * sqrt(words in the corpus)` words at a time.

    A fixed number of steps, and so one schedule for the learning rate, then makes many passes
    over a small corpus and a few over a large one. The share `case_prob` of the examples is put in
    lower case or capitals. Returns a batcher for `training.batcher`.
    """

    def batches(examples: Iterable[Example]) -> Iterator[list[Example]]:
        whole = isinstance(examples, Sequence)
        for block in [examples] if whole else minibatch(examples, _STREAM_BLOCK):
            size = size_factor * math.sqrt(sum(map(len, block)))
            batch: list[Example] = []
            n_words = 0
            for example in block:
                if batch and n_words + len(example) / 2 > size:
                    yield batch
                    batch, n_words = [], 0
                if case_prob and random.random() < case_prob:
                    varied = in_one_case(example.predicted, upper=random.random() < 0.5)
                    example = Example(varied, example.reference)
                batch.append(example)
                n_words += len(example)
            if batch:
                yield batch

    return batches
