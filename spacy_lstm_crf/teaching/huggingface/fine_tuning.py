"""Fine-tuning a `PretrainedTagger`, in a way that a killed run can take up again."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy
import torch
from numpy import ndarray
from spacy.tokens import Doc
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import cross_entropy

from ...annotation import UNKNOWN
from ...files import replacing
from ...nn.threads import workers
from .layers import freeze
from .tagger import Passage, PretrainedTagger
from .tags import visible_words

UNKNOWN_TAG = -100
_SECONDS_BETWEEN_CHECKPOINTS = 30
_WIDTH_OF_LARGE_ENCODERS = 1024


class TaggedText(NamedTuple):
    """A text's words, where a passage may start, and each word's tag index or `UNKNOWN_TAG`."""

    words: list[str]
    breaks: ndarray
    tags: ndarray

    @classmethod
    def of(cls, doc: Doc, tags: Sequence[str]) -> "TaggedText":
        """The annotation of `doc`, as indices among the IOB `tags`."""
        names = (f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O" for token in doc)
        gold = numpy.array(list(map(tags.index, names)), "int64")
        gold[doc.to_array("ENT_IOB") == UNKNOWN] = UNKNOWN_TAG
        places, words, breaks = visible_words(doc)
        return cls(words, breaks, gold[places])


@dataclass(frozen=True)
class FineTuning:
    """How to fine-tune. `epochs` is for 6,000 words: more text gets fewer, and less text more."""

    epochs: float = 10.0
    rate: float = 6e-4
    head_rate: float = 2e-3
    rank: int = 16
    fixed_share: float = 1 / 6
    masked_share: float = 0.1
    warmup_share: float = 0.1

    @classmethod
    def for_width(cls, width: int) -> "FineTuning":
        """The settings for an encoder whose states are this wide.

        At the rate that suits a base-sized encoder, a large one ends up the worse of the two.
        """
        return cls(rate=2 * cls.rate) if width >= _WIDTH_OF_LARGE_ENCODERS else cls()

    def __repr__(self) -> str:
        """A part of a teacher's key, so any change to it has saved teachers trained again."""
        return f"Recipe({', '.join(f'{name}={value}' for name, value in asdict(self).items())})"

    def n_epochs(self, n_words: int) -> int:
        return math.ceil(min(3 * self.epochs, self.epochs * math.sqrt(6000 / max(n_words, 1))))


def fine_tune(
    tagger: PretrainedTagger,
    texts: Sequence[TaggedText],
    checkpoint: Path,
    *,
    recipe: FineTuning,
    seed: int = 0,
    threads: int = 1,
) -> Iterator[tuple[int, int]]:
    """Train `tagger` in place, and yield (steps done, steps in all) after each step.

    The state is saved in `checkpoint` as training goes, and read from there if the file exists.
    The result depends neither on `threads` nor on whether the run was interrupted.
    """
    torch.manual_seed(seed)
    encoder = tagger.model.base_model
    encoder.requires_grad_(False)
    head = [weight for weight in tagger.model.parameters() if weight.requires_grad]
    # Only the classifier starts afresh. ModernBERT's head also has pretrained layers before it.
    classifier = [layer for layer in tagger.model.modules() if isinstance(layer, Linear)][-1]
    for weight in classifier.parameters():
        torch.nn.init.normal_(weight, std=0.02 if weight.ndim > 1 else 0.0)
    freeze(encoder, rank=recipe.rank, fixed_share=recipe.fixed_share)
    updates = [weight for weight in encoder.parameters() if weight.requires_grad]
    weights = head + updates
    rates = recipe.head_rate, recipe.rate
    optimizer = torch.optim.AdamW(
        [{"params": head}, {"params": updates}], betas=(0.9, 0.98), fused=True
    )
    steps = _plan_steps(tagger, texts, recipe, numpy.random.default_rng(seed))
    done = 0
    if checkpoint.exists():
        done, saved, state = torch.load(checkpoint, map_location=tagger.device, weights_only=True)
        optimizer.load_state_dict(state)
        for weight, values in zip(weights, saved, strict=True):
            weight.data.copy_(values)

    # A GPU takes a step's passages at once. On a CPU each goes to a thread, and none is padded.
    on_gpu = tagger.device.type == "cuda"
    bfloat16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    gradient = partial(batch_gradient, tagger, weights, bfloat16=bfloat16)
    saved_at = time.monotonic()
    n_workers = min(threads, len(steps[0]))
    with workers(n_workers, threads_each=threads // n_workers) as pool:
        for step in range(done, len(steps)):
            batches = [steps[step]] if on_gpu else [[example] for example in steps[step]]
            for weight, *parts in zip(weights, *pool.map(gradient, batches), strict=True):
                weight.grad = sum(parts[1:], parts[0])
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            share = min((step + 1) / (recipe.warmup_share * len(steps)), 1 - step / len(steps))
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * share
            optimizer.step()
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                with replacing(checkpoint) as path:
                    values = [weight.detach() for weight in weights]
                    torch.save((step + 1, values, optimizer.state_dict()), path)
                saved_at = time.monotonic()
            yield step + 1, len(steps)
    tagger.thaw()


def batch_gradient(
    tagger: PretrainedTagger,
    weights: Sequence[Tensor],
    batch: Sequence[tuple[Passage, ndarray]],
    *,
    bfloat16: bool = False,
) -> tuple[Tensor, ...]:
    """The gradient for each of `weights` of the loss, summed over a batch of (passage, tags)."""
    passages, tags = zip(*batch, strict=True)
    targets = torch.as_tensor(numpy.concatenate(tags), device=tagger.device)
    with torch.autocast(tagger.device.type, torch.bfloat16, enabled=bfloat16):
        logits = tagger.logits(passages)
    loss = cross_entropy(logits.float(), targets, ignore_index=UNKNOWN_TAG, reduction="sum")
    return torch.autograd.grad(loss / 100, weights, materialize_grads=True)


def _plan_steps(
    tagger: PretrainedTagger,
    texts: Sequence[TaggedText],
    recipe: FineTuning,
    generator: numpy.random.Generator,
) -> list[list[tuple[Passage, ndarray]]]:
    """Each step's passages and their tags. Every epoch has other cuts, and hides other subwords."""
    n_words = sum(len(text.words) for text in texts)
    mask = tagger.tokenizer.mask_token_id
    examples = []
    for _ in range(recipe.n_epochs(n_words)):
        epoch = []
        for text in texts:
            share = generator.uniform(0.5, 1.5)
            for passage in tagger.passages(text.words, text.breaks, first_share=share):
                tags = text.tags[passage.start : passage.start + len(passage.firsts)]
                if mask is not None:
                    hidden = generator.random(len(passage.firsts)) < recipe.masked_share
                    passage.subwords[passage.firsts[hidden]] = mask
                if (tags != UNKNOWN_TAG).any():
                    epoch.append((passage, tags))
        examples += [epoch[index] for index in generator.permutation(len(epoch))]
    # About 200 subwords a step, whether the texts are paragraphs or single sentences.
    mean_size = numpy.mean([len(passage.subwords) for passage, _ in examples])
    size = max(2, round(200 / mean_size)) * max(1, round(math.sqrt(n_words / 30_000)))
    return [examples[start : start + size] for start in range(0, len(examples), size)]
