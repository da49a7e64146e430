"""From several sources' stored answers to one partly known annotation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from statistics import fmean

from spacy.language import Language
from spacy.tokens import Doc

from .passages import take_words
from .pipeline_teacher import doc_of
from .protocol import Answer, ScoredSpan, Teacher
from .pseudo_labels import ShortSentences, pseudo_label
from .stacking import SourceFeatures, StackedCRF
from .store import Store
from .voting import Opinion, vote

# A teacher's entity is masked from the student's loss if it is less likely than this.
MIN_PROB = 0.8
_MIN_STACKED_PROB = 0.7
# With fewer gold entities than this to learn from, sources vote.
_FEWEST_ENTITIES_FOR_STACKING = 10
_WORDS_FOR_STATISTICS = 200_000


@dataclass(eq=False)
class Source:
    """A teacher's part in one run of `train`.

    name: What the user called it.
    labels: Its labels, as it gives them.
    renamed: The student's name for each of its labels that is kept.
    is_trained_here: Whether this run trained it, and so knows that it saw no held-out labels.
    is_auxiliary: Whether the user did not ask for it, so that it serves only as evidence in
        stacking.
    ran_here: Whether it answered on this machine, so that its speed is known.
    learned_from: The sources on whose answers it was trained.
    seen: For each gold text that it was trained on, an answer from a copy of it that was not, or
        None. Its own answer there would look perfect.
    """

    name: str
    teacher: Teacher
    store: Store
    labels: frozenset[str] = frozenset()
    renamed: Mapping[str, str] = field(default_factory=dict)
    is_trained_here: bool = False
    is_auxiliary: bool = False
    ran_here: bool = True
    learned_from: Sequence["Source"] = ()
    seen: dict[str, Answer] = field(default_factory=dict)

    def answer(self, text: str) -> Answer:
        """Its stored answer, with the student's names for the labels that are kept."""
        spans = self.seen[text] if text in self.seen else self.store.get(self.teacher, text)
        if spans is None:
            return None
        return [span._replace(label=self.renamed.get(span.label, span.label)) for span in spans]

    @property
    def words_per_second(self) -> int:
        """How fast it answered, or 0 if it ran elsewhere."""
        return self.store.words_per_second(self.teacher) if self.ran_here else 0

    @property
    def kept_labels(self) -> frozenset[str]:
        """The student's names for the labels that it learns from this source."""
        return frozenset(self.renamed.values())


class Combiner:
    """Stacks the sources whose answers on gold data are known, and lets the others vote.

    sources: The sources. Each may have answered only some of the texts.
    gold: The gold docs to learn from, if any. They must not be scored on afterwards.
    passages: The raw text, which can be read more than once.
    nlp: Has the student's tokenizer and word vectors.
    """

    def __init__(
        self, sources: Sequence[Source], gold: Sequence[Doc], passages: Iterable[str], nlp: Language
    ) -> None:
        self.sources, self._passages, self._nlp = sources, passages, nlp
        self._gold_labels = frozenset(ent.label_ for doc in gold for ent in doc.ents)
        self._gold = [(doc, self._answers(doc.text)) for doc in gold]
        self.stackable = [source for source in sources if self._gold_for([source])]
        self._stack_for, self._features_of = cache(self._fit_stack), cache(self._count_features)
        named = [source for source in sources if not source.is_auxiliary]
        # A term list cannot say that a text has no entities. It is taken at its word only for the
        # labels that no other source knows.
        self._labels_of_taggers = frozenset().union(
            *(source.kept_labels for source in named if source.teacher.is_complete)
        )
        self.labels = frozenset().union(*(source.kept_labels for source in named))

    def _answers(self, text: str) -> dict[Source, list[ScoredSpan]]:
        answers = {source: source.answer(text) for source in self.sources}
        return {source: spans for source, spans in answers.items() if spans is not None}

    def _gold_for(self, sources: Sequence[Source]) -> list[tuple[Doc, list[list[ScoredSpan]]]]:
        """The gold docs that all the sources answered, with the answers, if they are enough."""
        pairs = [
            (doc, [answers[source] for source in sources])
            for doc, answers in self._gold
            if all(source in answers for source in sources)
        ]
        n_entities = sum(len(doc.ents) for doc, _ in pairs)
        return pairs if n_entities >= _FEWEST_ENTITIES_FOR_STACKING else []

    def _fit_stack(self, sources: tuple[Source, ...]) -> StackedCRF | None:
        """The model for texts that just these sources answered, if they are worth stacking."""
        # A lone model that was trained on the gold data has nothing more to learn from it.
        pays = len(sources) > 1 or any(not source.is_trained_here for source in sources)
        has_tagger = any(each.teacher.is_complete and not each.is_auxiliary for each in sources)
        if not (pays and has_tagger and (pairs := self._gold_for(sources))):
            return None
        features = list(map(self._features_of, sources))
        stack = StackedCRF(features, sorted(self._gold_labels), self._nlp.vocab)
        return stack.fit(*zip(*pairs, strict=True))

    def _count_features(self, source: Source) -> SourceFeatures:
        corpus = (
            (doc, spans)
            for text in take_words(self._passages, _WORDS_FOR_STATISTICS)
            if (spans := source.answer(text)) is not None and (doc := doc_of(text, self._nlp))
        )
        return SourceFeatures({source.renamed.get(name, name) for name in source.labels}, corpus)

    def combine(self, text: str, *, mask: bool = True) -> Opinion | None:
        """The sources' joint answer for `text`, or None if it has none.

        mask: Whether uncertain entities become unknown spans, as for training. Without it, the
            result is the best guess, as for scoring.
        """
        answers = self._answers(text)
        stacked = tuple(source for source in self.stackable if source in answers)
        opinions, doc = [], None
        if (stack := self._stack_for(stacked)) and (doc := doc_of(text, self._nlp)):
            spans = stack.predict(doc, [answers[source] for source in stacked])
            opinions.append(Opinion(spans, self._gold_labels))
        covered = set(self._gold_labels if doc else ())
        voters = [source for source in answers if not source.is_auxiliary]
        for source in voters:
            labels = source.kept_labels
            if doc and source in stacked:
                labels -= self._gold_labels
            # A model that learned from other sources is no independent vote, as it only adds its
            # own errors to theirs. It stands in for a tagger that has not answered, and it adds
            # to a term list's matches, but it never votes against either.
            parents = [other for other in source.learned_from if other in voters]
            for parent in parents:
                if parent.teacher.is_complete:
                    labels -= parent.kept_labels
            is_complete = source.teacher.is_complete
            opinions.append(Opinion(answers[source], labels, is_complete and not parents))
            covered |= labels if is_complete else labels - self._labels_of_taggers
        if not covered:
            return None
        min_prob = (_MIN_STACKED_PROB if doc else MIN_PROB) if mask else None
        return Opinion(vote(opinions, len(text), min_prob), frozenset(covered))

    def documents(
        self, texts: Iterable[str], without: ShortSentences | None = None, *, mask: bool = True
    ) -> Iterator[Doc]:
        """Yield a teacher-labelled doc for each of the texts that has an answer.

        without: Sentences to remove from the docs.
        mask: As for `combine`.
        """
        every_label = self.labels | self._gold_labels
        for text in texts:
            if (joint := self.combine(text, mask=mask)) and (doc := doc_of(text, self._nlp)):
                only = joint.labels if joint.labels < every_label else None
                if doc := pseudo_label(doc, joint.spans, only_labels=only, without=without):
                    yield doc


def disagreement(opinions: Sequence[Opinion]) -> float:
    """How far sources differ on a text, from 0 to 1: the mean share of disputed entities in pairs.

    One is added to the number of entities, so that a text with many disputes ranks above one whose
    only entity is disputed.
    """
    shares = []
    for first, second in combinations(opinions, 2):
        shared = first.labels & second.labels
        ours, theirs = (
            {span[:3] for span in opinion.spans if span.label in shared and not span.is_candidate}
            for opinion in (first, second)
        )
        disputed = ours - theirs if second.is_complete else set()
        if first.is_complete:
            disputed |= theirs - ours
        shares.append(len(disputed) / (len(ours | theirs) + 1))
    return fmean(shares) if shares else 0.0
