"""Stages 2 and 3 of `train`: building the teachers, and having them label text into the store."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import cast

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..annotation import leave_open
from ..corpus.repeats import NearDuplicates
from ..corpus.split import deal_texts
from ..errors import InputError
from ..sources.messages import count
from ..training.gold import Gold
from ..training.trainer import Trainer
from .combiner import Combiner, Source
from .labels import LabelPlan
from .pipeline_teacher import PipelineTeacher
from .protocol import FoldLearner, Teacher, TeacherContext, TokenizedText, budget_of
from .pseudo_labels import ShortSentences
from .registry import SELF, Teachers
from .self_training import StudentLearner, bundled_ner
from .store import Store, text_key
from .term_teacher import ExtendedTermTeacher, TermTeacher

BASELINE = "baseline"
# Stacking has few weights, so more gold words than this would add time and little else.
_MOST_WORDS_FOR_STACKING = 20_000
# A killed run loses the answers of at most one batch.
_TEXTS_IN_BATCH = 64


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

    def run(self, teachers: Teachers) -> list[Source]:
        """Have the ready teachers answer, and then fit the learners. Returns all the sources."""
        for name, recorded in teachers.taught.items():
            self._add(Source(name, recorded, self.store, ran_here=False), is_foreign=True)
        if teachers.terms:
            self._add(Source("terms", teachers.terms, self.store))
        for name, teacher in teachers.ready.items():
            self._add(Source(name, teacher, self.store), is_foreign=True)
        ready, learners, gold = list(self.sources), dict(teachers.learners), self.gold.train

        # With gold data, a learner is one more source to stack. But if there is none, or an LLM
        # has labelled only a part of the text, the learner carries their labels to the rest.
        learns_from_others = not gold or any(budget_of(source.teacher) for source in ready)
        has_stackable = bool(Combiner(ready, gold, (), self.nlp).stackable)
        is_stacked = bool(gold) and (has_stackable or len(learners) > 1)
        if SELF in learners and not learns_from_others:
            del learners[SELF]
            self._add_baseline(SELF, is_stacked)
        elif is_stacked:
            self._add_baseline(BASELINE, is_stacked)
        lone_terms = teachers.terms if len(ready) == 1 else None
        for name, learner in learners.items():
            if learns_from_others:
                self._add(self._fit_on_sources(name, learner, ready, lone_terms))
            else:
                self._add(self._fit_on_gold(name, learner, cross_fit=is_stacked))
        return self.sources

    def _add(self, source: Source, *, is_foreign: bool = False) -> None:
        """Store the source's answers for the raw and the gold texts, and settle its labels.

        is_foreign: Whether its labels were chosen elsewhere, so that `--teacher-labels` applies.
        """
        teacher = source.teacher
        if (budget := budget_of(teacher)) is None:
            self._label_all(source)
        else:
            self._label_within(source, budget)
        answers = (self.store.get(teacher, text) or () for text in self.passages)
        found = (span.label for spans in answers for span in spans if span.label)
        source.labels = teacher.labels or frozenset(found)
        source.renamed = self.plan.rename(source.labels, is_chosen=is_foreign)
        self.sources.append(source)

    def _label_all(self, source: Source) -> None:
        """Store a teacher's answers for the gold docs that it has not seen, and every passage."""
        teacher, store = source.teacher, self.store
        docs = [*(() if source.seen else self._stacking_docs), *self.gold.dev, *self.gold.test]
        gold = list(map(TokenizedText.of, docs))

        def missing() -> Iterator[str]:
            return (text for text in chain(gold, self.passages) if not store.has(teacher, text))

        if n_texts := sum(1 for _ in missing()):
            with self.context.console.progress(f"Labelling with {source.name}") as update:
                for number, batch in enumerate(minibatch(missing(), _TEXTS_IN_BATCH), start=1):
                    store.fill(teacher, batch)
                    update(number * _TEXTS_IN_BATCH / n_texts)

    def _label_within(self, source: Source, budget: int) -> None:
        """Store answers for `budget` passages: gold ones up to half, and then varied raw ones."""
        teacher, say = source.teacher, self.context.console.say
        former_keys = getattr(teacher, "former_keys", ())
        if n_copied := sum(self.store.copy_answers(key, teacher) for key in former_keys):
            say(
                f"Reusing {count(n_copied, 'answer')} of {source.name}, which were stored without "
                "their server's URL. If another model gave them, use a new output folder."
            )
        # Two docs to learn its errors from, and then one to score it on.
        learned, scored = self._stacking_docs, self.gold.test or self.gold.dev
        docs = chain(*zip_longest(learned[::2], learned[1::2], scored), self.gold.dev)
        gold = dict.fromkeys(TokenizedText.of(doc) for doc in docs if doc)
        texts: list[str] = []
        for candidates, limit in (gold, budget // 2), (_varied(self.passages), budget):
            for text in candidates:
                if len(texts) == limit:
                    break
                if len(texts) + len(parts := self.store.parts(teacher, text)) <= limit:
                    texts += parts
        self.store.fill(teacher, texts)
        if n_lacking := sum(self.store.get(teacher, text) is None for text in texts):
            say(f"{source.name} still has no answer for {n_lacking:,} of {len(texts):,} texts.")

    @cached_property
    def _stacking_docs(self) -> list[Doc]:
        """The gold docs on which the sources' answers are stacked."""
        docs = sorted(self.gold.train, key=lambda doc: text_key(doc.text))
        return list(_take(docs, _MOST_WORDS_FOR_STACKING))

    def _fit_on_gold(self, name: str, learner: FoldLearner, *, cross_fit: bool) -> Source:
        """Train a learner on the gold data.

        Stacking needs its answers for gold docs that it has not seen. With `cross_fit`, copies of
        it are trained without each fold, and answer for that fold.
        """
        docs, folds = self.gold.train, []
        if cross_fit:
            stacked = self._stacking_docs
            n_folds = math.ceil(learner.n_folds * len(stacked) / len(docs))
            dealt = deal_texts([doc.text for doc in stacked], n_folds)
            folds = [[stacked[place] for place in fold] for fold in dealt if len(fold) < len(docs)]
        others = [[doc for doc in docs if doc not in fold] for fold in map(set, folds)]
        fitted, *copies = learner.fit_each([docs, *others])
        seen = dict.fromkeys(doc.text for doc in docs)
        for fold, copy in zip(folds, copies, strict=True):
            texts = list(map(TokenizedText.of, fold))
            self.store.fill(copy, texts)
            seen.update((text, self.store.get(copy, text)) for text in texts)
        return Source(name, fitted, self.store, is_trained_here=True, seen=seen)

    def _add_baseline(self, name: str, is_stacked: bool) -> None:
        """Add our network, trained on the gold data alone, and the `ner` of the word vectors.

        Both cost little and no download, and give stacking what the other sources may lack.
        """
        vectors = self.trainer.recipe.vectors_source
        if ner := bundled_ner(vectors, self.nlp):
            title = f"the ner of {Path(str(vectors)).name}"
            self._add(Source(title, ner, self.store, is_auxiliary=True))
        learner = StudentLearner(self.context)
        source = self._fit_on_gold(name, learner, cross_fit=is_stacked or bool(ner))
        source.is_auxiliary = name == BASELINE
        self.baseline = cast(PipelineTeacher, source.teacher).nlp
        self._add(source)

    def _fit_on_sources(
        self, name: str, learner: FoldLearner, ready: Sequence[Source], terms: TermTeacher | None
    ) -> Source:
        """Train a learner on the gold data and on what the `ready` sources have labelled.

        terms: The term lists, if they are the only ready source. The learner then extends them.
        """
        gold, unseen = self.gold, set(self.unseen)
        sources = [source for source in self.sources if source in ready or source.is_auxiliary]
        combiner = Combiner(sources, gold.train, self.passages, self.nlp)
        texts = (text for text in self.passages if text not in unseen)
        docs: Iterable[Doc] = combiner.documents(texts, ShortSentences([*gold.dev, *gold.test]))
        if terms and learner.is_slow:
            docs = (doc for doc in docs if doc.ents)  # A list misses too much in the others.
        docs = list(_take(docs, learner.max_words))
        if not any(doc.ents for doc in docs):
            what = "No term of the list occurs" if terms else "No entity was found"
            raise InputError(f"{what} in the text, so {name!r} has nothing to learn from.")
        if terms:
            (model,) = learner.fit_each([[]], docs)
            teacher: Teacher = ExtendedTermTeacher(terms, model)
            ready[0].is_auxiliary = True  # Its matches are now among the learner's answers.
        else:
            is_partial = bool(combiner.labels - set(gold.labels))
            own = [leave_open(doc.copy(), gold.labels) if is_partial else doc for doc in gold.train]
            (teacher,) = learner.fit_each([own], docs)
        seen = dict.fromkeys(doc.text for doc in gold.train)
        return Source(
            name, teacher, self.store, is_trained_here=True, learned_from=ready, seen=seen
        )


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
