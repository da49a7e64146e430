"""A teacher that has learned from a term list's matches, and adds what the list lacks."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..corpus.language import tokenize_usable
from ..files import digest
from ..models.term_list import Pattern, TermList
from ..terms.weak_labels import annotate_matches
from .swapping import Name, name_of
from .teachers import CANDIDATES, Teacher

_LIKELY = 0.6
_MOST_NAMES, _MOST_WORDS_IN_NAME = 20_000, 5


def texts_by_label(patterns: Iterable[Pattern]) -> dict[str, list[str]]:
    """The terms that are strings."""
    texts = defaultdict(list)
    for pattern in patterns:
        if isinstance(pattern["pattern"], str):
            texts[pattern["label"]].append(pattern["pattern"])
    return texts


def matched_docs(passages: Iterable[str], patterns: Sequence[Pattern], nlp: Language) -> list[Doc]:
    """The passages that `nlp` can tokenize, annotated by the list."""
    docs = tokenize_usable(passages, nlp)
    annotate_matches(docs, TermList().extended(patterns, nlp.vocab), texts_by_label(patterns))
    return docs


def names_like(
    docs: Iterable[Doc], patterns: Iterable[Pattern], nlp: Language
) -> dict[str, list[Name]]:
    """For each label of the docs' entities, some of its terms, in the case that those have."""
    is_lower = defaultdict(list)
    for ent in (ent for doc in docs for ent in doc.ents if not ent.text.isupper()):
        is_lower[ent.label_].append(ent.text.islower())
    names = {}
    for label, texts in texts_by_label(patterns).items():
        # A term with a comma is usually inverted, as in an index, and so in no running text.
        usable = [t for t in texts if "," not in t and len(t.split()) <= _MOST_WORDS_IN_NAME]
        usable = random.Random(0).sample(usable, min(len(usable), _MOST_NAMES))
        if 2 * sum(is_lower[label]) > len(is_lower[label]):
            usable = [
                text if text.isupper() and " " not in text else text.lower() for text in usable
            ]
        if is_lower[label] and usable:
            names[label] = [name_of(nlp.make_doc(" ".join(text.split()))) for text in usable]
    return names


class ListTeacher(Teacher):
    """Gives the entities of the `matched` docs, and those that `learner` finds besides.

    It learned with unlisted entities as `O`, so what it finds even slightly likely is left unknown.
    """

    def __init__(self, learner: Teacher, matched: Sequence[Doc], *, threads: int) -> None:
        found = [[(ent.start, ent.end, ent.label_) for ent in doc.ents] for doc in matched]
        super().__init__(learner.nlp, digest(learner.key, found), threads=threads)
        self._matched = {doc.text: doc for doc in matched}

    def find(self, passages: Sequence[str]) -> list[Doc]:
        return [_joined(doc, self._matched[doc.text]) for doc in super().find(passages)]


def _joined(found: Doc, matched: Doc) -> Doc:
    """`found`, with the matches, its likelier candidates that fit them, and the rest unknown."""
    group = found.spans.pop(CANDIDATES)
    candidates = sorted(zip(group, group.attrs["scores"], strict=True), key=lambda pair: -pair[1])
    matches = [Span(found, ent.start, ent.end, ent.label_) for ent in matched.ents]
    match_at = numpy.full(len(found) + 1, -1)
    for number, match in enumerate(matches):
        match_at[match.start : match.end] = number
    is_taken, is_unknown = numpy.zeros((2, len(found)), bool)
    entities = []
    for span, prob in candidates:
        tokens = slice(span.start, span.end)
        is_unknown[tokens] = True
        touched = [matches[number] for number in set(match_at[tokens].tolist()) - {-1}]
        holds_them = all(
            span.start <= one.start and one.end <= span.end and one.label == span.label
            for one in touched
        )
        if prob >= _LIKELY and holds_them and not is_taken[tokens].any():
            entities.append(span)
            is_taken[tokens] = True
    entities += [match for match in matches if not is_taken[match.start]]
    is_unknown &= ~is_taken & (match_at[:-1] < 0)
    missing = [found[place : place + 1] for place in is_unknown.nonzero()[0].tolist()]
    found.set_ents(entities, missing=missing, default="outside")
    found.user_data.clear()  # The learner's probabilities are not those of these entities.
    return found
