"""From a batch's scores and constraints to entities, candidates and analyses."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Span

from ..crf.transitions import Transitions
from ..errors import InputError
from ..models import TagScores
from ..models.cuts import chunks
from ..models.tagger import DecodingScores
from .by_label import values_for
from .constraints import Constraints

if TYPE_CHECKING:
    from ..crf.lattice import Lattice

# Tokens times tags in one lattice: its tables then stay in the CPU's cache.
_CELLS = 40_000


class DecodingSettings(NamedTuple):
    """A component's settings of these names, as `read_by_label` returns them."""

    min_prob: dict[str, float]
    recall_bias: dict[str, float]
    token_threshold: dict[str, float]


PLAIN_DECODING = DecodingSettings({}, {}, {})


class Entities(NamedTuple):
    """Entities in order, as token offsets into a batch's docs laid end to end."""

    starts: ndarray
    ends: ndarray
    labels: ndarray
    probs: ndarray  # NaN if not asked for

    @classmethod
    def join(cls, parts: Sequence["Entities"]) -> "Entities":
        if len(parts) == 1:
            return parts[0]
        none = numpy.zeros(0, "int64")
        return cls(
            *map(numpy.concatenate, zip((none, none, none, numpy.zeros(0)), *parts, strict=True))
        )

    def take(self, which: ndarray) -> "Entities":
        """Those that a mask or a list of places picks."""
        return Entities(*(column[which] for column in self))


class Decoder:
    """Answers questions about one batch of docs, a few chains at a time."""

    def __init__(
        self,
        scores: TagScores | DecodingScores,
        constraints: Constraints,
        labels: Sequence[str],
        temperature: float,
    ) -> None:
        if isinstance(scores, TagScores):
            ((emissions, transitions),) = scores.by_crf()
            scores = DecodingScores(emissions.__getitem__, Transitions(transitions))
        self._emissions_of, self._transitions = scores
        self.constraints = constraints
        self.labels = labels
        self.temperature = temperature

    @property
    def emissions(self) -> ndarray:
        return self._for_all_tokens(self._emissions_of(slice(None)))

    @property
    def transitions(self) -> ndarray:
        return self._transitions.scores

    def _for_all_tokens(self, rows: ndarray) -> ndarray:
        """A row for each decoded token, with rows of zeros added for the skipped ones."""
        padded = numpy.zeros((len(self.constraints.rules), rows.shape[1]), rows.dtype)
        padded[self.constraints.decoded] = rows
        return padded

    def _lattices(self) -> Iterator[tuple[ndarray, "Lattice"]]:
        """Each lattice, with the position of each of its tokens in the batch."""
        from ..crf.lattice import Lattice

        tags, rules, chains = self.constraints.tags, self.constraints.rules, self.constraints.chains
        decoded = self.constraints.decoded
        if len(decoded) < len(rules):
            rules, chains = rules[decoded], numpy.unique(decoded.searchsorted(chains))
        for bounds in chunks(chains, _CELLS // tags.n_tags):
            start, end = int(bounds[0]), int(bounds[-1])
            emissions, allowed = (
                self._emissions_of(slice(start, end)),
                tags.allowed(rules[start:end]),
            )
            lattice = Lattice(
                emissions, self._transitions, allowed, bounds - start, self.temperature
            )
            if not math.isfinite(lattice.spread):
                raise InputError(
                    "The model's scores are not finite. Its weights have diverged in training, or "
                    "the word vectors hold a NaN or an infinity."
                )
            yield decoded[start:end], lattice

    def entities(
        self, *, probs: bool, settings: DecodingSettings = PLAIN_DECODING, each_token: bool = False
    ) -> Entities:
        """The entities on the best path, or of each token's best tag, without the preset ones."""
        min_prob = values_for(settings.min_prob, self.labels)
        recall_bias = values_for(settings.recall_bias, self.labels)
        token_threshold = values_for(settings.token_threshold, self.labels, math.inf)
        probs = probs or any(settings.min_prob.values())
        parts = []
        for places, lattice in self._lattices():
            tags = lattice.tags_one_by_one() if each_token else lattice.best_tags(recall_bias)
            if settings.token_threshold:
                tags = lattice.cover(tags, token_threshold)
            starts, ends, labels = lattice.tags.read(tags)
            if probs:
                values = lattice.entity_probs(tags, starts, ends)
            else:
                values = numpy.full(len(starts), numpy.nan)
            parts.append(Entities(places[starts], places[ends - 1] + 1, labels, values))
        found = Entities.join(parts)
        dropped = self.constraints.is_preset[found.starts] | (found.probs < min_prob[found.labels])
        return found.take(~dropped)

    def label_marginals(self) -> ndarray:
        """The probability that each token is in an entity of each label, as (tokens, labels)."""
        parts = [lattice.label_marginals() for _, lattice in self._lattices()]
        return self._for_all_tokens(numpy.concatenate([numpy.zeros((0, len(self.labels))), *parts]))

    def candidates(self, min_prob: float) -> list[list[tuple[Span, float]]]:
        """For each doc, every span with at least `min_prob`, in order. A preset one has 1."""
        constraints = self.constraints
        found = [
            [(ent, 1.0) for ent in constraints.presets.get(index, ())]
            for index in range(len(constraints.docs))
        ]
        for places, lattice in self._lattices():
            for start, end, label, prob in lattice.spans_above(min_prob):
                if not constraints.is_preset[places[start]]:
                    index, span = self._span(places[start], places[end - 1] + 1, label)
                    found[index].append((span, prob))
        for spans in found:
            spans.sort(key=lambda pair: (pair[0].start, pair[0].end, -pair[1]))
        return found

    def analyses(self, n: int) -> list[tuple[list[Span], float]]:
        """The `n` best sets of entities for a batch of one doc, each with the preset ones."""
        from ..crf.lattice import join_best_paths

        ranked = [paths for _, lattice in self._lattices() for paths in lattice.best_paths(n)]
        analyses, places = [], self.constraints.decoded
        for tags, prob in join_best_paths(ranked, n):
            ents = [
                self._span(places[start], places[end - 1] + 1, label)[1]
                for start, end, label in zip(*self.constraints.tags.read(tags), strict=True)
                if not self.constraints.is_preset[places[start]]
            ]
            ents += self.constraints.presets.get(0, ())
            analyses.append((sorted(ents, key=lambda ent: ent.start), prob))
        return analyses

    def _span(self, start: int, end: int, label: int) -> tuple[int, Span]:
        bounds = self.constraints.doc_bounds
        index = int(bounds.searchsorted(start, side="right")) - 1
        doc, offset = self.constraints.docs[index], bounds[index]
        return index, Span(doc, start - offset, end - offset, self.labels[label])
