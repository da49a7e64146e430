"""Stages 2 and 3 of `train`: building the teachers, and having them label text into the store."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import mkdtemp
from typing import cast

from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import leave_open
from ..corpus.repeats import NearDuplicates
from ..errors import InputError
from ..files import digest
from ..training.gold import Gold
from ..training.trainer import Trainer
from .combiner import Combiner, Source
from .labels import LabelPlan
from .passages import count_words
from .protocol import Answer, Learner, RemoteTeacher, Teacher, TeacherContext, TokenizedText
from .pseudo_labels import ShortSentences
from .registry import SELF, build_teacher
from .self_training import StudentLearner, bundled_ner
from .store import Store, text_key
from .term_teacher import ExtendedTermTeacher, TermTeacher

BASELINE = "baseline"
# Stacking has few weights, so more gold words than this would add time and little else.
_MOST_WORDS_FOR_STACKING = 20_000
# How many teacher-labelled words our own network, and a slower model, may learn from.
_WORDS_FOR_OWN_NETWORK, _WORDS_FOR_OTHER_LEARNER = 300_000, 20_000
_FOLDS_FOR_OWN_NETWORK, _FOLDS_FOR_OTHER_LEARNER = 3, 2


@dataclass
class Annotator:
    """Fills the store with all the answers that the combiner and the report will need.

    gold: The gold data. Teachers learn from `gold.train` alone, and also answer the other parts.
    passages: The raw text, which can be read more than once.
    unseen: Those of the passages that no model may learn from, because they will be scored on.
    context: What teachers are built with. Its folder is the first one's.
    """

    gold: Gold
    passages: Iterable[str]
    unseen: Sequence[str]
    plan: LabelPlan
    context: TeacherContext
    trainer: Trainer
    store: Store
    nlp: Language
    sources: list[Source] = field(default_factory=list)
    baseline: Language | None = None

    def run(self, teachers: Mapping[str, Teacher | Learner]) -> list[Source]:
        """Have each teacher answer, training first those that need it. Returns the sources.

        teachers: The teachers and learners by name. A learner's name is its `--teacher` string.
        """
        learners = {name: each for name, each in teachers.items() if isinstance(each, Learner)}
        for name, teacher in teachers.items():
            if not isinstance(teacher, Learner):
                self._add(Source(name, teacher, self.store))
        ready = list(self.sources)
        # With gold data, a learner is one more source to stack. But if there is none, or an LLM
        # has labelled only a part of the text, the learner carries their labels to the rest.
        learns_from_others = not self.gold.train or any(
            isinstance(source.teacher, RemoteTeacher) for source in ready
        )
        has_stackable = bool(Combiner(ready, self.gold.train, (), self.nlp).stackable)
        is_stacked = bool(self.gold.train) and (has_stackable or len(learners) > 1)
        if self.gold.train and SELF in learners and not learns_from_others:
            del learners[SELF]
            self._add_baseline(SELF, is_stacked)
        elif is_stacked:
            self._add_baseline(BASELINE, is_stacked)
        for name, learner in learners.items():
            if learns_from_others:
                self._add_second_stage(name, learner, ready)
            else:
                self._add(self._fit(name, learner, cross_fit=is_stacked))
        return self.sources

    def _label(self, source: Source, gold: Sequence[Doc]) -> None:
        """Store a local teacher's answers for `gold` and for all the passages."""
        teacher, console, texts = source.teacher, self.context.console, self.passages
        known = list(map(TokenizedText.of, gold))
        missing = (text for text in chain(known, texts) if not self.store.has(teacher, text))
        if not (n_words := sum(map(count_words, missing))):
            console.say(f"The answers of {source.name} are already stored.")
            return
        with console.progress(f"Labelling with {source.name}") as update:
            self.store.fill(teacher, chain(known, texts), lambda done: update(done / n_words))

    def _add(self, source: Source) -> None:
        """Store the source's answers for the raw and the gold texts, and settle its labels."""
        teacher = source.teacher
        docs = [*(() if source.seen else self._stacking_docs), *self.gold.dev, *self.gold.test]
        if isinstance(teacher, RemoteTeacher):
            texts: Iterable[str] = self._within_budget(teacher.max_texts)
            self.store.fill(teacher, texts)
        else:
            texts = self.passages
            self._label(source, docs)
        answers = (self.store.get(teacher, text) or () for text in texts)
        found = (span.label for spans in answers for span in spans if span.label)
        source.labels = teacher.labels or frozenset(found)
        is_own = source.is_trained_here or isinstance(teacher, TermTeacher) or source.is_auxiliary
        source.renamed = self.plan.rename(source.labels, is_chosen=not is_own)
        self.sources.append(source)

    def _within_budget(self, max_texts: int) -> list[str]:
        """At most `max_texts` texts: gold ones up to half, and then varied passages."""
        # Two docs to learn its errors from, and then one to score it on.
        learned, scored = self._stacking_docs, self.gold.test or self.gold.dev
        parts = chain(*zip_longest(learned[::2], learned[1::2], scored), self.gold.dev)
        in_turn = dict.fromkeys(TokenizedText.of(doc) for doc in parts if doc)
        gold = list(islice(in_turn, max_texts // 2))
        return [*gold, *islice(_varied(self.passages), max_texts - len(gold))]

    @cached_property
    def _stacking_docs(self) -> list[Doc]:
        """The gold docs on which the sources' answers are stacked."""
        docs = sorted(self.gold.train, key=lambda doc: text_key(doc.text))
        return list(_take(docs, _MOST_WORDS_FOR_STACKING))

    def _fit(self, name: str, learner: Learner, *, cross_fit: bool) -> Source:
        """Train a learner on the gold data.

        Stacking needs its answers for gold docs that it has not seen. With `cross_fit`, copies of
        it are trained without each fold, and answer for that fold.
        """
        docs = self.gold.train
        is_own = isinstance(learner, StudentLearner)
        n_folds = _FOLDS_FOR_OWN_NETWORK if is_own else _FOLDS_FOR_OTHER_LEARNER
        n_folds = math.ceil(n_folds * len(self._stacking_docs) / len(docs))
        folds = [self._stacking_docs[first::n_folds] for first in range(n_folds * cross_fit)]
        folds = [fold for fold in folds if 0 < len(fold) < len(docs)]
        others = [[doc for doc in docs if doc not in fold] for fold in map(set, folds)]
        fitted: Teacher
        copies: list[Teacher]
        if isinstance(learner, StudentLearner):
            models = learner.fit_each([docs, *others])
            fitted, copies = models[0], list(models[1:])
            self.baseline = models[0].nlp
        else:
            fitted = learner.fit(docs)
            copies = [
                _LazyTeacher(
                    digest(fitted.key, "fold", number), partial(self._fit_copy, name, part)
                )
                for number, part in enumerate(others)
            ]
        source = Source(name, fitted, self.store, is_trained_here=True)
        source.seen = dict.fromkeys(doc.text for doc in docs)
        for fold, copy in zip(folds, copies, strict=True):
            texts = list(map(TokenizedText.of, fold))
            self.store.fill(copy, texts)
            source.seen.update((text, self.store.get(copy, text)) for text in texts)
        return source

    def _fit_copy(self, spec: str, docs: Sequence[Doc]) -> Teacher:
        """Train another learner of the kind `spec`, in a temporary folder."""
        folder = Path(mkdtemp(dir=self.trainer.scratch), "teacher")
        context = replace(self.context, folder=folder, gold=docs, n_words=0)
        return cast(Learner, build_teacher(spec, context)).fit(docs)

    def _add_baseline(self, name: str, is_stacked: bool) -> None:
        """Add our network, trained on the gold data alone, and the `ner` of the word vectors.

        Both cost little and no download, and give stacking what the other sources may lack.
        """
        vectors = self.trainer.recipe.vectors_source
        if ner := bundled_ner(vectors, self.nlp):
            title = f"the ner of {Path(str(vectors)).name}"
            self._add(Source(title, ner, self.store, is_auxiliary=True))
        source = self._fit(name, StudentLearner(self.context), cross_fit=is_stacked or bool(ner))
        source.is_auxiliary = name == BASELINE
        self._add(source)

    def _add_second_stage(self, name: str, learner: Learner, ready: Sequence[Source]) -> None:
        """Train a learner on the gold data and on what the `ready` sources have labelled."""
        gold, unseen = self.gold, set(self.unseen)
        teachers = [source for source in self.sources if source in ready or source.is_auxiliary]
        combiner = Combiner(teachers, gold.train, self.passages, self.nlp)
        texts = (text for text in self.passages if text not in unseen)
        docs: Iterable[Doc] = combiner.documents(texts, ShortSentences([*gold.dev, *gold.test]))
        terms = ready[0].teacher if len(ready) == 1 else None
        is_own = isinstance(learner, StudentLearner)
        if isinstance(terms, TermTeacher) and not is_own:
            docs = (doc for doc in docs if doc.ents)  # A list misses too much in the others.
        docs = list(_take(docs, _WORDS_FOR_OWN_NETWORK if is_own else _WORDS_FOR_OTHER_LEARNER))
        if not any(doc.ents for doc in docs):
            what = (
                "No term of the list occurs"
                if isinstance(terms, TermTeacher)
                else "No entity was found"
            )
            raise InputError(f"{what} in the text, so {name!r} has nothing to learn from.")
        if isinstance(terms, TermTeacher):
            teacher: Teacher = ExtendedTermTeacher(terms, learner.fit(terms.with_other_terms(docs)))
            ready[0].is_auxiliary = True  # Its matches are now among the learner's answers.
        else:
            is_partial = bool(combiner.labels - set(gold.labels))
            own = [leave_open(doc.copy(), gold.labels) if is_partial else doc for doc in gold.train]
            teacher = learner.fit([*own, *docs])
        seen = dict.fromkeys(doc.text for doc in gold.train)
        self._add(Source(name, teacher, self.store, is_trained_here=True, seen=seen))


class _LazyTeacher:
    """A teacher that is trained only if it is asked something, so that a rerun trains nothing."""

    labels: frozenset[str] = frozenset()
    is_complete = True

    def __init__(self, key: str, fit: Callable[[], Teacher]) -> None:
        self.key, self._fit = key, cache(fit)

    def annotate(self, texts: Iterable[str]) -> Iterator[Answer]:
        return self._fit().annotate(texts)


def _varied(passages: Iterable[str]) -> Iterator[str]:
    """The passages, but for those that nearly repeat an earlier one."""
    earlier = NearDuplicates()
    for passage in passages:
        if not earlier.find(passage):
            earlier.add(passage)
            yield passage


def _take(docs: Iterable[Doc], max_words: int) -> Iterator[Doc]:
    for doc in docs:
        yield doc
        if (max_words := max_words - len(doc)) <= 0:
            return
