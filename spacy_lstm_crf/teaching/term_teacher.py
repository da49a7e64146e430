"""A term list as a teacher, and a model that learns from it to find what the list lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from ..files import digest
from ..models.term_list import Pattern, TermList, lower_case_text
from ..terms.weak_labels import annotate_matches, find_wordings
from .pipeline_teacher import doc_of, spans_of
from .protocol import UNKNOWN_LABEL, Answer, ScoredSpan, Teacher

_LEAST_PROB_OF_NEW_ENTITY = 0.6


class TermTeacher:
    """Answers with a term list's matches, as `terms.weak_labels` extends and masks them.

    patterns, terms: The list, as it was read and ready for matching.
    sample: Docs of the raw text, which show what words are typical of the terms.
    nlp: Tokenizes the texts.
    """

    is_complete = False

    def __init__(
        self, patterns: Sequence[Pattern], terms: TermList, sample: Iterable[Doc], nlp: Language
    ) -> None:
        self._terms, self._nlp = terms, nlp
        texts = defaultdict(list)
        for pattern in patterns:
            term = pattern["pattern"]
            if text := term if isinstance(term, str) else lower_case_text(term):
                texts[pattern["label"]].append(text)
        self._wordings = find_wordings(texts, sample)
        self.labels = frozenset(terms.labels)
        typical = [sorted(wording.typical) for wording in self._wordings.values()]
        self.key = digest("terms", patterns, typical, nlp.lang)

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield each text's matches, and as unknown the other words that look like terms."""
        docs = [doc_of(text, self._nlp) for text in texts]
        annotate_matches([doc for doc in docs if doc is not None], self._terms, self._wordings)
        return (None if doc is None else spans_of(doc) for doc in docs)


class ExtendedTermTeacher:
    """Answers with the matches of `terms`, and with what `model` finds besides.

    The model learned from those matches, with unlisted entities as `O`, so it underrates new
    entities. All that it finds even slightly likely is therefore masked, and is never `O`.
    """

    is_complete = True

    def __init__(self, terms: TermTeacher, model: Teacher) -> None:
        self._terms, self._model = terms, model
        self.key, self.labels = digest(terms.key, model.key), terms.labels

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield each text's matches, the model's likely spans that fit them, and masked spans."""
        texts = list(texts)
        answers = zip(self._terms.annotate(texts), self._model.annotate(texts), strict=True)
        for text, (matches, found) in zip(texts, answers, strict=True):
            yield None if matches is None or found is None else _extend(matches, found, len(text))


def _extend(matches: list[ScoredSpan], found: list[ScoredSpan], length: int) -> list[ScoredSpan]:
    matches = [match for match in matches if match.label]
    match_at = numpy.full(length, -1)
    for number, match in enumerate(matches):
        match_at[match.start : match.end] = number
    is_taken = numpy.zeros(length, bool)
    result = []
    for start, end, label, prob, _ in sorted(found, key=lambda span: -span.prob):
        touched = [matches[number] for number in set(match_at[start:end].tolist()) - {-1}]
        holds_them = all(start <= m.start and m.end <= end and m.label == label for m in touched)
        if prob >= _LEAST_PROB_OF_NEW_ENTITY and holds_them and not is_taken[start:end].any():
            is_taken[start:end] = True
            result.append(ScoredSpan(start, end, label))
        else:
            result.append(ScoredSpan(start, end, UNKNOWN_LABEL))
    return result + [match for match in matches if not is_taken[match.start]]
