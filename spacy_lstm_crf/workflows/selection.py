"""Choosing the texts most worth labelling, from a stream of any size."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from spacy.language import Language

from ..bulk.kept_words import KeptWords
from ..corpus.language import tokenize
from ..corpus.repeats import NearDuplicates
from ..errors import InputError
from ..pipeline import CRFPipe

_LEAST_PROB = 0.02
# Opening a text takes an annotator about as long as reading this many words.
_WORDS_FOR_OPENING = 8
# A name's weight is multiplied by this each time that a chosen text has it.
_WEIGHT_OF_REPEAT = 0.3
_CHARACTERS_AT_ONCE = 100_000

# What labelling a text would add: (the sources' disagreement, the model's uncertainty). Tuples
# compare by their first item, so any disagreement comes before any uncertainty.
Worth = tuple[float, float]
_NO_WORTH = -1.0, -1.0


@dataclass(frozen=True)
class Candidate:
    """A text that could be suggested.

    uncertainty: For each name that the text may hold, p * (1 - p) for each word to be read.
    disagreement: How far the sources of training labels disagree on it, from 0 to 1.
    fields: The other fields of the row that it came from.
    """

    text: str
    uncertainty: dict[str, float]
    disagreement: float = 0.0
    fields: dict[str, Any] = field(default_factory=dict)

    def worth(self, times_chosen: Counter[str]) -> Worth:
        """Its worth, given how many of the texts chosen so far have each name."""
        weights = {name: _WEIGHT_OF_REPEAT ** times_chosen[name] for name in self.uncertainty}
        uncertainty = sum(self.uncertainty[name] * weight for name, weight in weights.items())
        return self.disagreement * fmean(weights.values() or [1.0]), uncertainty


def find_pipe(nlp: Language) -> CRFPipe:
    """The first of our components in the pipeline."""
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, CRFPipe):
            return pipe
    raise InputError(
        f"The pipeline has no lstm_crf_ner or lstm_crf_spans among {nlp.pipe_names}, so its "
        "entities have no probabilities. `spacy lstm-crf train` makes one that does."
    )


def find_doubts(nlp: Language, texts: Iterable[str]) -> Iterator[Candidate | None]:
    """For each text in order, what `nlp` is unsure of, or None if the tokenizer refuses it."""
    pipe, kept_words = find_pipe(nlp), KeptWords(nlp)
    later = nlp.pipe_names[nlp.pipe_names.index(pipe.name) :]
    for batch in _batches(texts):
        kept_words.add(batch)
        with nlp.memory_zone():
            usable, docs = {}, []
            for place, text in enumerate(batch):
                with suppress(InputError):
                    docs.append(tokenize(text, nlp))
                    usable[place] = Candidate(text, {})
            docs = list(nlp.pipe(docs, disable=later))
            for decoder in pipe.decoders(docs):
                for one, spans in zip(
                    usable.values(), decoder.candidates(_LEAST_PROB), strict=True
                ):
                    for span, prob in spans:
                        name = f"{span.label_} {span.text.casefold()}"
                        value = prob * (1 - prob) / (len(span.doc) + _WORDS_FOR_OPENING)
                        one.uncertainty[name] = max(value, one.uncertainty.get(name, 0.0))
        yield from map(usable.get, range(len(batch)))


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Unlike spaCy's `minibatch_by_words`, this keeps a very long text in its place."""
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def choose(texts: Iterable[Candidate], n: int, excluded: NearDuplicates) -> list[Candidate]:
    """Up to `n` texts, the most worthwhile first. Memory follows `n`, and not their number."""
    size, least_worth = 3 * n + 100, _NO_WORTH
    pool: list[Candidate] = []
    for one in texts:
        if one.worth(Counter()) > least_worth and not excluded.find(one.text):
            pool.append(one)
        if len(pool) == 2 * size:
            pool, last_worth = _choose_varied(pool, size)
            least_worth = last_worth if len(pool) == size else _NO_WORTH
    return _choose_varied(pool, n)[0]


def _choose_varied(pool: Sequence[Candidate], n: int) -> tuple[list[Candidate], Worth]:
    """Greedily take the text that adds most, `n` times. Also gives the last one's worth."""
    times_chosen: Counter[str] = Counter()

    def heap_entry(place: int) -> tuple[float, float, int]:
        disagreement, uncertainty = pool[place].worth(times_chosen)
        return -disagreement, -uncertainty, place

    heap = sorted(map(heap_entry, range(len(pool))))
    chosen: list[Candidate] = []
    seen, last_worth = NearDuplicates(), _NO_WORTH
    while heap and len(chosen) < n:
        place = heapq.heappop(heap)[-1]
        one = pool[place]
        if seen.find(one.text):
            continue
        # A text's worth only falls, so it is updated only when the text comes to the top.
        if heap and (entry := heap_entry(place)) > heap[0]:
            heapq.heappush(heap, entry)
            continue
        chosen.append(one)
        seen.add(one.text)
        last_worth = one.worth(times_chosen)
        times_chosen.update(one.uncertainty.keys())
    return chosen, last_worth
