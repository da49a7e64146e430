"""Choosing the texts most worth labelling, from a stream of any size."""

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import minibatch_by_words
from spacy.util import minibatch

from ...bulk.kept_words import KeptWords
from ...corpus.language import tokenize
from ...corpus.repeats import NearDuplicates
from ...errors import InputError
from ...evaluation.comparison import predictions_of
from ...pipeline import CRFPipe, spans_key_of
from ...teaching.passages import cut_passages
from ...teaching.store import text_key
from .annotation_tools import Suggestion
from .inputs import TextAndFields

_LEAST_PROB = 0.02
# Opening a text takes an annotator about as long as reading this many words.
_WORDS_FOR_OPENING = 8
# A name's weight is multiplied by this each time that a chosen text has it.
_WEIGHT_OF_REPEAT = 0.3
_CHARACTERS_AT_ONCE = 100_000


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

    def rank(self, times_chosen: Counter[str]) -> tuple[float, float]:
        """A sort key, given how many of the texts chosen so far have each name.

        The most disputed text comes first, and any disagreement before any uncertainty.
        """
        weights = {name: _WEIGHT_OF_REPEAT ** times_chosen[name] for name in self.uncertainty}
        uncertainty = sum(self.uncertainty[name] * weight for name, weight in weights.items())
        return -self.disagreement * fmean(weights.values() or [1.0]), -uncertainty


def find_worth_labelling(
    rows: Iterable[TextAndFields], nlp: Language, n: int, excluded: NearDuplicates
) -> list[Suggestion]:
    """The `n` texts of `rows` that the model would learn most from, with its entities."""
    chosen = choose(rate_texts(nlp, rows), n, excluded)
    if not chosen:
        raise InputError("There is nothing to suggest: of the texts that can be read, none is new.")
    docs, spans_key = nlp.pipe(one.text for one in chosen), spans_key_of(nlp)
    return [
        Suggestion.of(doc, predictions_of(doc, spans_key), fields=one.fields)
        for one, doc in zip(chosen, docs, strict=True)
    ]


def rate_texts(nlp: Language, rows: Iterable[TextAndFields]) -> Iterator[Candidate]:
    """A candidate for each text that the tokenizer takes, by the first of our components."""
    pipe = next(pipe for _, pipe in nlp.pipeline if isinstance(pipe, CRFPipe))
    later = nlp.pipe_names[nlp.pipe_names.index(pipe.name) :]
    disputed, kept_words = _read_disagreement(nlp), KeptWords(nlp)
    for batch in minibatch_by_words(rows, _CHARACTERS_AT_ONCE, get_length=lambda row: len(row[0])):
        kept_words.add([text for text, _ in batch])
        with nlp.memory_zone():
            rated, docs = [], []
            for text, fields in batch:
                keys = map(text_key, cut_passages([text])) if disputed else ()
                disagreement = max((disputed.get(key, 0.0) for key in keys), default=0.0)
                with suppress(InputError):
                    docs.append(tokenize(text, nlp))
                    rated.append(Candidate(text, {}, disagreement, fields))
            for decoder in pipe.decoders(list(nlp.pipe(docs, disable=later))):
                for one, spans in zip(rated, decoder.candidates(_LEAST_PROB), strict=True):
                    for span, prob in spans:
                        name = f"{span.label_} {span.text.casefold()}"
                        value = prob * (1 - prob) / (len(span.doc) + _WORDS_FOR_OPENING)
                        one.uncertainty[name] = max(value, one.uncertainty.get(name, 0.0))
        yield from rated


def _read_disagreement(nlp: Language) -> dict[str, float]:
    """What `train` left beside the model: how far its sources disagree, by each passage's key."""
    if nlp.path is None:
        return {}
    path = Path(os.path.abspath(nlp.path)).with_name("sources.jsonl")
    try:
        return {row["key"]: float(row["disagreement"]) for row in srsly.read_jsonl(path)}
    except (ValueError, LookupError, TypeError):
        return {}  # There is no such file, or it is one of the user's own.


def choose(texts: Iterable[Candidate], n: int, excluded: NearDuplicates) -> list[Candidate]:
    """Up to `n` texts, the most worthwhile first. Memory follows `n`, and not their number."""
    # The shortlist has texts to spare, as a later text can make earlier ones redundant.
    size = 3 * n + 100
    shortlist: list[Candidate] = []
    for batch in minibatch(texts, 3 * size):
        shortlist = _choose_varied([*shortlist, *batch], size, excluded)
    return shortlist[:n]


def _choose_varied(pool: Sequence[Candidate], n: int, excluded: NearDuplicates) -> list[Candidate]:
    """Greedily take the text that adds most, `n` times."""
    chosen: list[Candidate] = []
    times_chosen: Counter[str] = Counter()
    seen = NearDuplicates()
    heap = sorted((one.rank(times_chosen), place) for place, one in enumerate(pool))
    while heap and len(chosen) < n:
        rank, place = heapq.heappop(heap)
        one = pool[place]
        # A text's rank only worsens, so it is updated only when the text comes to the top.
        if (current := one.rank(times_chosen)) != rank:
            heapq.heappush(heap, (current, place))
        elif not seen.find(one.text) and not excluded.find(one.text):
            chosen.append(one)
            seen.add(one.text)
            times_chosen.update(one.uncertainty.keys())
    return chosen
