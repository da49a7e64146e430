"""Fitting an encoder to the shards of a transformer's states, with few in memory at once."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.util import minibatch
from spacy.vocab import Vocab

from ..files import replacing
from ..models.encoder import EncoderWeights
from ..training.augmentation import in_one_case
from ..training.warm_start import encoders_of
from .huggingface.states import TeacherTargets, read_shard

_TOKENS_IN_BATCH = 1500
_PEAK_RATE, _WARMUP_STEPS = 0.006, 50
_SHARDS_IN_MEMORY = 12
_STEPS_BETWEEN_CHECKPOINTS = 500
# This share of the texts is shown in lower case or capitals, with the targets of the true case.
_CASE_PROB = 0.2
# The rest of the embedding table is left for the words of the data that the encoder is tuned on.
_SHARE_OF_TABLE = 0.5


def fit_encoder(
    nlp: Language, shards: Sequence[Path], *, steps: int, checkpoint: Path
) -> Iterator[int]:
    """Train the encoder of an initialized pipeline, and yield the number of each step.

    shards: Files that `StateWriter` wrote.
    checkpoint: A file that is written now and then. If it exists, training goes on from it.
    """
    from ..nn.pretraining import Pretrainer

    (encoder,), vocab = encoders_of(nlp), nlp.vocab
    _fill_tables(encoder, vocab, shards)
    first = next(read_shard(shards[0], vocab))
    pretrainer = Pretrainer(
        encoder.module, n_axes=first.states.shape[1], n_tags=first.tag_probs.shape[1]
    )
    done = pretrainer.resume(checkpoint) if checkpoint.exists() else 0
    for step, batch in enumerate(islice(_batches(shards, vocab), done, steps), start=done + 1):
        docs, states, tag_probs = zip(*batch, strict=True)
        rate = _PEAK_RATE * min(step / _WARMUP_STEPS, 1 - (step - 1) / steps)
        text = encoder.describe(list(docs))
        pretrainer.step(text, numpy.vstack(states), numpy.vstack(tag_probs), rate=rate)
        if step % _STEPS_BETWEEN_CHECKPOINTS == 0:
            with replacing(checkpoint, kind="states") as partial:
                pretrainer.save(partial, step)
        yield step
    encoder.weights_changed()


def _fill_tables(encoder: EncoderWeights, vocab: Vocab, shards: Sequence[Path]) -> None:
    """Give rows to the words, shapes and characters that are in the most texts, and in two or more.

    The tables then stay as they are, so the optimizer's weights never change their shape.
    """
    module = encoder.module.words
    tables = {"keys": module.embed, "shapes": module.shapes, "chars": module.chars.embed}
    n_texts: dict[str, Counter[int]] = {name: Counter() for name in tables}
    for shard in shards:
        for targets in read_shard(shard, vocab):
            words = encoder.describe([targets.doc]).words
            for name, counter in n_texts.items():
                counter.update(set(getattr(words, name).tolist()))
    for name, table in tables.items():
        common = n_texts[name].most_common(int(_SHARE_OF_TABLE * table.max_rows))
        table.learn_keys(numpy.array([key for key, count in common if count > 1], "int64"))


def _batches(shards: Sequence[Path], vocab: Vocab) -> Iterator[list[TeacherTargets]]:
    """Yield batches without end, in a new order for each epoch."""
    batch, n_tokens = [], 0
    while True:
        for group in minibatch(random.sample(shards, len(shards)), _SHARDS_IN_MEMORY):
            block = [targets for shard in group for targets in read_shard(shard, vocab)]
            for targets in random.sample(block, len(block)):
                if random.random() < _CASE_PROB:
                    varied = in_one_case(targets.doc, upper=random.random() < 0.5)
                    targets = targets._replace(doc=varied)
                batch.append(targets)
                n_tokens += len(targets.doc)
                if n_tokens >= _TOKENS_IN_BATCH:
                    yield batch
                    batch, n_tokens = [], 0
