"""A term list as a teacher, and a model that learns from it to find what the list lacks."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from ..files import digest
from ..models.term_list import Pattern, TermList, lower_case_text
from ..terms.weak_labels import annotate_matches, find_wordings
from .augmentation import Name, name_of, swap_names
from .pipeline_teacher import doc_of, spans_of
from .protocol import UNKNOWN_LABEL, Answer, ScoredSpan, Teacher

_LEAST_PROB_OF_NEW_ENTITY = 0.6
_SHARE_OF_SWAPPED_TERMS = 0.3
_MOST_NAMES, _MOST_WORDS_IN_NAME = 20_000, 5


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
        self._texts = defaultdict(list)
        for pattern in patterns:
            term = pattern["pattern"]
            if text := term if isinstance(term, str) else lower_case_text(term):
                self._texts[pattern["label"]].append(text)
        self._wordings = find_wordings(self._texts, sample)
        self.labels = frozenset(terms.labels)
        typical = [sorted(wording.typical) for wording in self._wordings.values()]
        self.key = digest("terms", patterns, typical, nlp.lang)

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        """Yield each text's matches, and as unknown the other words that look like terms."""
        docs = [doc_of(text, self._nlp) for text in texts]
        annotate_matches([doc for doc in docs if doc is not None], self._terms, self._wordings)
        return (None if doc is None else spans_of(doc) for doc in docs)

    def with_other_terms(self, docs: Sequence[Doc]) -> list[Doc]:
        """Copies of weakly labelled docs, in which some matches are replaced by other terms.

        A model that learns from them sees more of the list than the text has, and relies more on
        the context.
        """
        names, generator = self._names_like(docs), random.Random(0)
        return [swap_names(doc, names, _SHARE_OF_SWAPPED_TERMS, generator) for doc in docs]

    def _names_like(self, docs: Iterable[Doc]) -> dict[str, list[Name]]:
        """For each label of the docs' entities, some of its terms, in the case that those have."""
        is_lower = defaultdict(list)
        for ent in (ent for doc in docs for ent in doc.ents if not ent.text.isupper()):
            is_lower[ent.label_].append(ent.text.islower())
        names = {}
        for label, texts in self._texts.items():
            # A term with a comma is usually inverted, as in an index, and so in no running text.
            usable = [t for t in texts if "," not in t and len(t.split()) <= _MOST_WORDS_IN_NAME]
            usable = random.Random(0).sample(usable, min(len(usable), _MOST_NAMES))
            if 2 * sum(is_lower[label]) > len(is_lower[label]):
                usable = [t if t.isupper() and " " not in t else t.lower() for t in usable]
            if is_lower[label] and usable:
                names[label] = [name_of(self._nlp.make_doc(" ".join(t.split()))) for t in usable]
        return names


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
