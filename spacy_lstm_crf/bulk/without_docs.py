"""Running our recogniser and rules from strings to offsets, with no `Doc`s."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from spacy.attrs import ORTH
from spacy.language import Language
from spacy.util import minibatch

from ..models.encoder import encoder_of
from ..models.term_features import term_features_of
from ..normalization import INVISIBLE
from ..pipeline import LSTMCRFRecognizer, LSTMCRFSpanRecognizer
from ..pipeline.by_label import values_for
from ..pipeline.rules import Match, RuleMatcher
from .splitting import has_plain_rules

# An entity's start and end in characters, its label, its probability if it has one, and whether
# that reaches `min_prob`. A NamedTuple would take longer to make, and to garbage-collect.
Finding = tuple[int, int, str, float | None, bool]


def can_skip_docs(nlp: Language) -> bool:
    """Whether all that `nlp` finds follows from rules and from the tokens' texts."""
    pipes: list[Any] = [pipe for _, pipe in nlp.pipeline]
    kinds = list(map(type, pipes))
    if kinds == [RuleMatcher]:
        return pipes[0].spans_key is None
    if kinds in ([LSTMCRFRecognizer], [RuleMatcher, LSTMCRFRecognizer]):
        *rules, pipe = pipes
        is_plain = not rules or rules[0].spans_key is None and not pipe.overwrite
    elif kinds in ([LSTMCRFSpanRecognizer], [LSTMCRFSpanRecognizer, RuleMatcher]):
        pipe = pipes[0]
        is_plain = not pipe.annotate_ents and pipes[-1].spans_key == pipe.spans_key
    else:
        return False
    encoder, features = encoder_of(pipe.model.layers[0]), term_features_of(pipe.model)
    return (
        is_plain
        and has_plain_rules(nlp.tokenizer)
        and type(nlp).make_doc is Language.make_doc
        and encoder is not None
        and encoder.vector_attr == ORTH
        and not (features and features.terms.token_patterns)
    )


class DoclessRecognizer:
    """Finds exactly what `nlp` finds with `pipe` and its rules, if `can_skip_docs` holds."""

    def __init__(self, nlp: Language, pipe: Any) -> None:
        from .chunk_table import ChunkTable  # which imports Numba

        self._table = ChunkTable(nlp.tokenizer)
        self._batch_size = nlp.batch_size
        self._pipe = pipe
        self._is_nested = isinstance(pipe, LSTMCRFSpanRecognizer)

    def accepts(self, text: str) -> bool:
        """Whether `text` can be tokenized chunk by chunk, as nearly all can."""
        is_visible = text.isascii() or not INVISIBLE.search(text)
        return is_visible and not self._table.splitter.has_spanning_case(text)

    def __call__(
        self,
        texts: list[str],
        matches: list[list[Match]],
        min_prob: dict[str, float],
        options: dict[str, Any],
    ) -> Iterator[list[Finding]]:
        """The entities of each text. All must be accepted.

        matches: Each text's matches of the rules, with no overlaps.
        options: The keyword arguments for `predict`.
        """
        labels, size = self._pipe.labels, self._batch_size
        least = values_for(min_prob, labels)
        for batch, own in zip(minibatch(texts, size), minibatch(matches, size), strict=True):
            arrays = self._table.tokenize(batch, () if self._is_nested else own)
            found, decoder, *_ = self._pipe.predict(arrays, **options)
            if self._is_nested:
                # A span group holds its scores as float32.
                decoder, found = decoder[0], found._replace(probs=found.probs.astype("float32"))
            tokens, lasts = decoder.constraints, found.ends - 1
            entities = list(
                zip(
                    tokens.char_starts[found.starts].tolist(),
                    (tokens.char_starts[lasts] + tokens.char_lengths[lasts]).tolist(),
                    map(labels.__getitem__, found.labels.tolist()),
                    [None if math.isnan(prob) else prob for prob in found.probs.tolist()],
                    (~(found.probs < least[found.labels])).tolist(),
                    strict=True,
                )
            )
            bounds = pairwise(found.starts.searchsorted(tokens.doc_bounds).tolist())
            for (first, last), ruled in zip(bounds, own, strict=True):
                yield self._join(entities[first:last], ruled) if ruled else entities[first:last]

    def _join(self, findings: list[Finding], matches: list[Match]) -> list[Finding]:
        """In a span group, a match scores 1, and replaces the model's span of the same place."""
        prob = 1.0 if self._is_nested else None
        by_place = {finding[:3]: finding for finding in findings}
        by_place.update((match, (*match, prob, True)) for match in matches)
        return sorted(by_place.values(), key=lambda each: (each[0], -each[1], each[2]))
