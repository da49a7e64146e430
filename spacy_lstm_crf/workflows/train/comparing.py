"""After distillation: the sources, the baseline and the student side by side."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ...corpus.language import tokenize_usable
from ...evaluation.comparison import compare_entities, compare_on, f1_of, keep_labels
from ...evaluation.figures import Json, scores_by_label
from ...evaluation.scores import Entity
from ...evaluation.versions import is_clearly_worse
from ...teaching.combiner import Combiner, Source, disagreement
from ...teaching.passages import take_words
from ...teaching.pipeline_teacher import PipelineTeacher
from ...teaching.protocol import Answer, TokenizedText
from ...teaching.store import text_key
from ...teaching.voting import Opinion
from ...training.trainer import Trainer
from .plan import Run
from .splits import Splits, Trained

# Names in report.json, which programs may rely on.
BASELINE_ROW, _COMBINED = "ours alone", "combination"
_SECONDS_FOR_SPEED = 1.0
_PASSAGES_AT_ONCE = 16
_MOST_WORDS_FOR_DISAGREEMENT = 300_000
# People agree with each other less than this, so a teacher that does has probably seen the labels.
_SUSPICIOUS_F1 = 0.97


def choose_model(
    splits: Splits,
    students: Mapping[Run, Language],
    baseline: Language | None,
    combiner: Combiner,
    passages: Iterable[str],
    trainer: Trainer,
) -> Trained:
    """Keep the student unless the baseline is clearly better, and score both and the sources.

    students: A student for each run of the plan.
    baseline: The model of the calibrated student's gold data alone, if there is any.
    combiner: The combiner that taught that student.
    passages: Raw text, for timing.
    """
    plan, labels = splits.plan, splits.gold.labels
    student = kept = students[plan.calibrated]
    chosen, notices = dict(students), []
    dev = splits.docs(*(trial.part for trial in plan.calibration))
    # A dev set of a few documents often ranks two models wrongly, and the student is usually the
    # better one. So it is kept unless it is worse by more than chance.
    if baseline and is_clearly_worse(
        compare_on([(student, dev)], labels), compare_on([(baseline, dev)], labels)
    ):
        notice = "On the held-out labels, the student was worse than training on gold labels only"
        if others := ", ".join(sorted(combiner.labels - set(labels))):
            notices.append(f"{notice}. It was kept all the same, since only it knows {others}.")
        else:
            notices.append(f"{notice}, so the baseline was kept.")
            kept = chosen[plan.calibrated] = baseline
            if plan.final != plan.calibrated:
                tasks = [splits.task(plan.final)]
                (chosen[plan.final],) = trainer.train("Training on all the gold data", tasks)
    trained = splits.gather(chosen)
    trained.notices += notices
    ((scored, docs),) = trained.scored
    # The baseline has the student's network. Timing it too would only show that it has already met
    # the words, if it served as a teacher.
    speed = _words_per_second(student, passages)

    def add_row(name: str, model: Language) -> None:
        f1 = f1_of(compare_on([(scored if model is kept else model, docs)], labels))
        row = {"name": name, "f1": f1, "words_per_second": speed, "kept": model is kept}
        trained.models.append(row)

    if baseline:
        add_row(BASELINE_ROW, baseline)
    _add_sources(trained, combiner, dev, labels)
    add_row("student", student)
    return trained


def _add_sources(trained: Trained, combiner: Combiner, dev: list[Doc], labels: list[str]) -> None:
    """Add the table of sources, and the teacher's row if it can be set beside the student's."""
    ((_, docs),) = trained.scored
    sources = combiner.sources

    def answering(part: Sequence[Doc]) -> set[Source]:
        return {each for each in sources if any(each.answer(doc.text) is not None for doc in part)}

    # A --taught file often has answers for the training texts, and none for those of --test.
    is_same_data = answering(dev) <= answering(docs)
    trained.sources = list(_source_rows(combiner, docs if is_same_data else dev, labels))
    if not is_same_data:
        trained.notices.append("The sources are scored on held-out labels, not on the test data.")
    for row in trained.sources:
        if not row["trained_here"] and row["f1"] >= _SUSPICIOUS_F1:
            trained.notices.append(
                f"With F1 {100 * row['f1']:.1f}, {row['name']} has probably seen the labels that "
                "it is scored on. If so, its score and the student's are too high."
            )
        is_teacher = len(sources) == 1 or row["name"] == _COMBINED
        if is_teacher and is_same_data and row["words_per_second"]:
            figures = {key: row[key] for key in ("f1", "words_per_second")}
            trained.models.append({"name": "teacher", **figures, "kept": False})


def _source_rows(combiner: Combiner, docs: Sequence[Doc], labels: Sequence[str]) -> Iterator[Json]:
    """Each source's scores on those of `docs` that it answered, and last the combination's."""

    def scores(answer_of: Callable[[str], Answer]) -> Json | None:
        comparisons = []
        for doc in docs:
            if (spans := answer_of(TokenizedText.of(doc))) is not None:
                chosen = (span for span in spans if span.label and not span.is_candidate)
                comparisons.append(compare_entities(doc, (Entity(*span[:3]) for span in chosen)))
        total, by_label = scores_by_label(keep_labels(comparisons, labels))
        return total | {"labels": by_label, "documents": len(comparisons)} if comparisons else None

    def combined(text: str) -> Answer:
        joint = combiner.combine(text, mask=False)
        return None if joint is None else list(joint.spans)

    gold_labels = {*labels, *(ent.label_ for doc in docs for ent in doc.ents)}
    for source in combiner.sources:
        if _has_labels_to_score(source, gold_labels) and (row := scores(source.answer)):
            row |= {"trained_here": source.is_trained_here, "name": source.name}
            yield row | {"words_per_second": source.words_per_second}
    speeds = [source.words_per_second for source in combiner.sources]
    if len(speeds) > 1 and (row := scores(combined)):
        speed = round(1 / sum(1 / speed for speed in speeds)) if all(speeds) else 0
        yield row | {"trained_here": True, "name": _COMBINED, "words_per_second": speed}


def _has_labels_to_score(source: Source, gold_labels: set[str]) -> bool:
    """A source with labels of its own can still be good evidence, which its F1 would not show."""
    own = {source.renamed.get(label, label) for label in source.labels}
    if source.is_auxiliary and not source.is_trained_here:
        return gold_labels <= own
    return not gold_labels.isdisjoint(own)


def _words_per_second(nlp: Language, passages: Iterable[str]) -> int:
    """The speed on raw text, with the tokenizer, as the pipeline will be used."""
    n_words, start = 0, time.perf_counter()
    for batch in minibatch(passages, _PASSAGES_AT_ONCE):
        n_words += sum(map(len, nlp.pipe(tokenize_usable(map(str, batch), nlp))))
        if time.perf_counter() - start > _SECONDS_FOR_SPEED:
            break
    return round(n_words / (time.perf_counter() - start))


def rank_disagreements(
    nlp: Language, sources: Sequence[Source], passages: Iterable[str]
) -> list[Json]:
    """The rows of `sources.jsonl`: how far the sources and the student `nlp` differ on a text."""
    student, rows = PipelineTeacher(nlp, ""), []
    for texts in minibatch(take_words(passages, _MOST_WORDS_FOR_DISAGREEMENT), 256):
        for text, own in zip(texts, student.annotate(texts), strict=True):
            opinions = [Opinion(own or [], student.labels)] + [
                Opinion(spans, source.kept_labels, source.teacher.is_complete)
                for source in sources
                if (spans := source.answer(text)) is not None
            ]
            if share := disagreement(opinions):
                rows.append({"key": text_key(text), "disagreement": round(share, 3)})
    return rows
