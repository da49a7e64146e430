"""Choosing the texts most worth labelling, from a stream of any size."""

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from statistics import fmean
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import minibatch_by_words

from ...bulk.kept_words import KeptWords
from ...corpus.language import tokenize
from ...corpus.repeats import NearDuplicates
from ...errors import InputError
from ...evaluation.comparison import predictions_of
from ...pipeline import CRFPipe, spans_key_of
from ...progress import Console
from ...sources.messages import count
from ...teaching.passages import cut_passages
from ...teaching.store import text_key
from .annotation_tools import Suggestion, token_offsets
from .inputs import TextAndFields

_LEAST_PROB = 0.02
# Opening a text takes an annotator about as long as reading this many words.
_WORDS_FOR_OPENING = 8
# A name's weight is multiplied by this each time that a chosen text has it.
_WEIGHT_OF_REPEAT = 0.3
_CHARACTERS_AT_ONCE = 100_000
# `train` writes it beside the model: how far its sources of labels disagree on each passage.
_DISAGREEMENT_FILE = "sources.jsonl"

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


def find_worth_labelling(
    rows: Iterable[TextAndFields], nlp: Language, n: int, excluded: NearDuplicates, console: Console
) -> list[Suggestion]:
    """The `n` texts of `rows` that the model would learn most from, with its entities."""
    by_passage = _read_disagreement(nlp)
    n_read = n_refused = 0

    def candidates() -> Iterator[Candidate]:
        nonlocal n_read, n_refused
        for one in console.counted(measure_uncertainty(nlp, rows), "text"):
            n_read += 1
            if one is None:
                n_refused += 1
                continue
            keys = map(text_key, cut_passages([one.text])) if by_passage else ()
            disagreement = max((by_passage.get(key, 0.0) for key in keys), default=0.0)
            yield replace(one, disagreement=disagreement)

    chosen = choose(candidates(), n, excluded)
    if n_refused:
        console.say(f"Passed over, as the tokenizer cannot take them: {count(n_refused, 'text')}.")
    if not chosen:
        raise InputError(f"There is nothing to suggest: of {count(n_read, 'text')}, none is new.")
    console.say(f"Chose {len(chosen):,} of {count(n_read, 'text')}.")
    if len(chosen) < min(n, n_read - n_refused):
        console.say("The others are excluded, or nearly repeat these.")
    if by_passage:
        n_disputed = sum(one.disagreement > 0 for one in chosen)
        console.say(
            f"Texts on which the sources disagree, according to {_DISAGREEMENT_FILE}: "
            f"{n_disputed:,}. They come first, and then those that the model is least sure of."
        )
    docs, spans_key = nlp.pipe(one.text for one in chosen), spans_key_of(nlp)
    return [
        Suggestion(
            doc.text, token_offsets(doc), sorted(predictions_of(doc, spans_key)), fields=one.fields
        )
        for one, doc in zip(chosen, docs, strict=True)
    ]


def _read_disagreement(nlp: Language) -> dict[str, float]:
    """For each passage's `text_key`, how far the sources of the model's labels disagree."""
    if nlp.path is None:
        return {}
    path = Path(os.path.abspath(nlp.path)).with_name(_DISAGREEMENT_FILE)
    try:
        return {row["key"]: float(row["disagreement"]) for row in srsly.read_jsonl(path)}
    except (ValueError, LookupError, TypeError):
        return {}  # There is no such file, or it is one of the user's own.


def measure_uncertainty(nlp: Language, rows: Iterable[TextAndFields]) -> Iterator[Candidate | None]:
    """For each text, what `nlp` is unsure of, or None if the tokenizer refuses it."""
    pipe, kept_words = find_pipe(nlp), KeptWords(nlp)
    later = nlp.pipe_names[nlp.pipe_names.index(pipe.name) :]
    for batch in minibatch_by_words(rows, _CHARACTERS_AT_ONCE, get_length=lambda row: len(row[0])):
        kept_words.add([text for text, _ in batch])
        with nlp.memory_zone():
            usable, docs = [], []
            for text, fields in batch:
                with suppress(InputError):
                    docs.append(tokenize(text, nlp))
                    usable.append(Candidate(text, {}, fields=fields))
            docs = list(nlp.pipe(docs, disable=later))
            for decoder in pipe.decoders(docs):
                for one, spans in zip(usable, decoder.candidates(_LEAST_PROB), strict=True):
                    for span, prob in spans:
                        name = f"{span.label_} {span.text.casefold()}"
                        value = prob * (1 - prob) / (len(span.doc) + _WORDS_FOR_OPENING)
                        one.uncertainty[name] = max(value, one.uncertainty.get(name, 0.0))
        yield from usable
        yield from repeat(None, len(batch) - len(usable))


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
