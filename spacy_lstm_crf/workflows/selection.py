"""The texts that a model is least sure of for their length, from a stream of any size."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from spacy.language import Language
from spacy.training.batchers import minibatch_by_words

from ..bulk.kept_words import KeptWords
from ..corpus.language import tokenize
from ..corpus.repeats import NearDuplicates
from ..errors import InputError
from ..pipeline import CRFPipe

_LEAST_PROB = 0.02
# Opening a text takes an annotator about as long as reading this many words.
_WORDS_FOR_OPENING = 8
# What is left of a name's worth each time that a chosen text has it.
_WORTH_OF_REPEAT = 0.3
_CHARACTERS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Doubted:
    """A text, with the model's doubt of each name that it may hold, for each word to be read."""

    text: str
    doubts: dict[str, float]

    def worth(self, times_chosen: Counter[str]) -> float:
        pairs = self.doubts.items()
        return sum(doubt * _WORTH_OF_REPEAT ** times_chosen[name] for name, doubt in pairs)


def find_pipe(nlp: Language) -> CRFPipe:
    """The first of our components in the pipeline."""
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, CRFPipe):
            return pipe
    raise InputError(
        f"The pipeline has no lstm_crf_ner or lstm_crf_spans among {nlp.pipe_names}, so its "
        "entities have no probabilities. `spacy lstm-crf train` makes one that does."
    )


def find_doubts(nlp: Language, texts: Iterable[str]) -> Iterator[Doubted | None]:
    """For each text, what `nlp` is unsure of, or None if the tokenizer refuses it."""
    pipe, kept_words = find_pipe(nlp), KeptWords(nlp)
    later = nlp.pipe_names[nlp.pipe_names.index(pipe.name) :]
    for batch in minibatch_by_words(texts, _CHARACTERS_AT_ONCE):
        kept_words.add(batch)
        with nlp.memory_zone():
            usable, docs = [], []
            for text in batch:
                with suppress(InputError):
                    docs.append(tokenize(text, nlp))
                    usable.append(text)
            docs = list(nlp.pipe(docs, disable=later))
            found = [Doubted(text, {}) for text in usable]
            for decoder in pipe.decoders(docs):
                for one, spans in zip(found, decoder.candidates(_LEAST_PROB), strict=True):
                    for span, prob in spans:
                        name = f"{span.label_} {span.text.casefold()}"
                        doubt = prob * (1 - prob) / (len(span.doc) + _WORDS_FOR_OPENING)
                        one.doubts[name] = max(doubt, one.doubts.get(name, 0.0))
        yield from found
        yield from [None] * (len(batch) - len(found))


def choose(texts: Iterable[Doubted], n: int, excluded: NearDuplicates) -> list[Doubted]:
    """Up to `n` texts, the most worthwhile first. Memory follows `n`, and not their number."""
    size, least_worth = 3 * n + 100, -1.0
    pool: list[Doubted] = []
    for one in texts:
        if sum(one.doubts.values()) > least_worth and not excluded.find(one.text):
            pool.append(one)
        if len(pool) == 2 * size:
            pool, last_worth = _choose_varied(pool, size)
            least_worth = last_worth if len(pool) == size else -1.0
    return _choose_varied(pool, n)[0]


def _choose_varied(pool: Sequence[Doubted], n: int) -> tuple[list[Doubted], float]:
    """Take the text that adds most to those taken, `n` times. Also gives what the last added."""
    times_chosen: Counter[str] = Counter()
    heap = [(-one.worth(times_chosen), place) for place, one in enumerate(pool)]
    heapq.heapify(heap)
    chosen: list[Doubted] = []
    seen, last_worth = NearDuplicates(), 0.0
    while heap and len(chosen) < n:
        _, place = heapq.heappop(heap)
        one = pool[place]
        if seen.find(one.text):
            continue
        # A text's worth only falls, so it need be worked out again only once it comes to the top.
        worth = one.worth(times_chosen)
        if heap and worth < -heap[0][0]:
            heapq.heappush(heap, (-worth, place))
            continue
        chosen.append(one)
        seen.add(one.text)
        times_chosen.update(one.doubts.keys())
        last_worth = worth
    return chosen, last_worth
