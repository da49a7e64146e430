"""Stage 5 of `train` after distillation: the sources, the baseline and the student side by side."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..corpus.language import too_many_symbols
from ..evaluation.comparison import Comparison
from ..evaluation.figures import Json, scores_by_label
from ..evaluation.outcome import Outcome, compare_on, compare_spans, f1_of, keep_labels
from ..evaluation.validation import ON_TEST_DATA, split_notices
from ..teaching.combiner import Combiner, Source, disagreement
from ..teaching.passages import take_words
from ..teaching.pipeline_teacher import PipelineTeacher
from ..teaching.protocol import Answer, TokenizedText
from ..teaching.store import text_key
from ..teaching.voting import Opinion
from ..training.gold import Gold
from ..training.trainer import Task, Trainer

# The baseline's name in report.json, which programs may rely on.
BASELINE_ROW = "ours alone"
_COMBINED = "combination"
_SECONDS_FOR_SPEED = 1.0
_PASSAGES_AT_ONCE = 16
_MOST_WORDS_FOR_DISAGREEMENT = 300_000
# People agree with each other less than this, so a teacher that does has probably seen the labels.
_SUSPICIOUS_F1 = 0.97


def evaluate_distillation(
    models: Mapping[str, Language],
    data: Gold,
    split: Gold,
    combiner: Combiner,
    unseen: Sequence[str],
    passages: Iterable[str],
    trainer: Trainer,
) -> Outcome:
    """Choose between the student and the baseline, and score the sources through the store.

    models: The "student", and perhaps the "baseline" and a "final" student of all the gold data.
    data, split: The gold data as it was given, and with the dev set that was split off, if any.
    combiner: The combiner that taught the "student".
    unseen: Passages that the student has not seen, which are scored on if there is no gold data.
    passages: Raw text, for timing.
    """
    student, baseline = models["student"], models.get("baseline")
    if not (docs := split.test or split.dev):
        answers = list(combiner.documents(unseen, mask=False))
        method = "against what labelled its text, on passages that the student did not see"
        return Outcome(student, [], [(student, answers)], method, is_agreement=True)

    chosen, nlp, notices = student, models.get("final", student), []
    if baseline and (notice := _why_baseline_wins(student, baseline, split)):
        if others := ", ".join(sorted(combiner.labels - set(data.labels))):
            notices.append(f"{notice} It was kept all the same, since only it knows {others}.")
        else:
            chosen = nlp = baseline
            notices.append(f"{notice} So the baseline was kept.")
    if chosen is baseline and split is not data:
        (nlp,) = trainer.train("Training on all the gold data", [Task(data.train, data.labels)])
    if not split.dev:
        notices.append("The probabilities are not calibrated, which takes labelled data or --dev.")
    if data.test:
        scored, method, trained_on = nlp, ON_TEST_DATA, data.train
    else:
        scored, trained_on = chosen, split.train
        method = "on held-out labels, which were also used to calibrate"
        if split is not data:
            method += "; the pipeline was then trained on all the data"
            notices += split_notices(data.train, split.dev)

    unanswered = _sources_without_test_answers(combiner.sources, split)
    rows = list(_source_rows(combiner, split.dev if unanswered else docs, data.labels))
    if unanswered:
        notices.append(
            "The sources are scored on the held-out labels, and not on the test data, for which "
            f"there are no answers from {', '.join(unanswered)}."
        )
    notices += _contamination_notices(rows)
    outcome = Outcome(nlp, [(chosen, split.dev)], [(scored, docs)], method, trained_on or None)
    outcome.sources, outcome.notices = rows, notices

    # The baseline has the student's network. Timing it too would only show that it has already met
    # the words, if it served as a teacher.
    speed = _words_per_second(student, passages)

    def row(name: str, model: Language) -> Json:
        return {
            "name": name,
            "f1": f1_of(compare_on([(scored if model is chosen else model, docs)], data.labels)),
            "words_per_second": speed,
            "kept": model is chosen,
        }

    outcome.models = [*([row(BASELINE_ROW, baseline)] if baseline else []), row("student", student)]
    is_whole_teacher = bool(rows) and (len(combiner.sources) == 1 or rows[-1]["name"] == _COMBINED)
    if is_whole_teacher and rows[-1]["words_per_second"] and not unanswered:
        teacher = {key: rows[-1][key] for key in ("f1", "words_per_second")}
        outcome.models.insert(-1, {"name": "teacher", **teacher, "kept": False})
    return outcome


def _why_baseline_wins(student: Language, baseline: Language, split: Gold) -> str | None:
    """A notice if the baseline is better on the dev set by more than chance, and else None.

    A dev set of a few documents often ranks two models wrongly, and the student is usually the
    better one. So the baseline must make fewer errors by one standard error of a sign test.
    """
    results = [compare_on([(nlp, split.dev)], split.labels) for nlp in (student, baseline)]
    of_student, of_baseline = (
        {(place, e) for place, one in enumerate(result) for e in {*one.gold} ^ {*one.predicted}}
        for result in results
    )
    if len(of_student) - len(of_baseline) <= math.sqrt(len(of_student ^ of_baseline)):
        return None
    return (
        f"The student was worse than the baseline, which is trained on gold labels only, with F1 "
        f"{100 * f1_of(results[0]):.1f} against {100 * f1_of(results[1]):.1f} on the held-out "
        "labels."
    )


def _sources_without_test_answers(sources: Sequence[Source], split: Gold) -> list[str]:
    """The names of the sources that can be scored on the dev set, but not on the test set.

    A --taught file often has answers for the training texts, and none for those of --test.
    """

    def answers_any(source: Source, docs: Sequence[Doc]) -> bool:
        return any(source.answer(doc.text) is not None for doc in docs)

    return [
        source.name
        for source in sources
        if split.test and not answers_any(source, split.test) and answers_any(source, split.dev)
    ]


def _source_rows(combiner: Combiner, docs: Sequence[Doc], labels: Sequence[str]) -> Iterator[Json]:
    """Each source's scores on those of `docs` that it answered, and last the combination's."""
    texts = list(map(TokenizedText.of, docs))

    def scores(answer_of: Callable[[str], Answer]) -> Json | None:
        comparisons: list[Comparison] = [
            compare_spans(doc, (span[:3] for span in spans if span.label and not span.is_candidate))
            for doc, text in zip(docs, texts, strict=True)
            if (spans := answer_of(text)) is not None
        ]
        total, by_label = scores_by_label(keep_labels(comparisons, labels))
        return total | {"labels": by_label, "documents": len(comparisons)} if comparisons else None

    def combined(text: str) -> Answer:
        joint = combiner.combine(text, mask=False)
        return None if joint is None else list(joint.spans)

    speeds = [source.words_per_second for source in combiner.sources]
    for source, speed in zip(combiner.sources, speeds, strict=True):
        row = {
            "name": source.name,
            "trained_here": source.is_trained_here,
            "words_per_second": speed,
        }
        if figures := scores(source.answer):
            yield row | figures
    if len(speeds) > 1 and (figures := scores(combined)):
        speed = round(1 / sum(1 / speed for speed in speeds)) if all(speeds) else 0
        yield {"name": _COMBINED, "trained_here": True, "words_per_second": speed} | figures


def _contamination_notices(rows: Sequence[Json]) -> Iterator[str]:
    ready = [row for row in rows if not row["trained_here"]]
    for row in ready:
        if row["f1"] >= _SUSPICIOUS_F1:
            yield (
                f"With F1 {100 * row['f1']:.1f}, {row['name']} has probably seen the labels that "
                "it is scored on. If so, its score and the student's are too high."
            )
    if others := [row["name"] for row in ready if row["f1"] < _SUSPICIOUS_F1]:
        yield (
            f"This run did not train {', '.join(others)}. A source that was made from your "
            "labelled texts scores higher here than it would on new text."
        )


def _words_per_second(nlp: Language, passages: Iterable[str]) -> int:
    """The speed on raw text, with the tokenizer, as the pipeline will be used."""
    n_words, start = 0, time.perf_counter()
    for batch in minibatch(passages, _PASSAGES_AT_ONCE):
        usable = [str(text) for text in batch if not too_many_symbols(text, nlp)]
        n_words += sum(map(len, nlp.pipe(text for text in usable if len(text) <= nlp.max_length)))
        if time.perf_counter() - start > _SECONDS_FOR_SPEED:
            break
    return round(n_words / (time.perf_counter() - start))


def rank_disagreements(
    nlp: Language, sources: Sequence[Source], passages: Iterable[str]
) -> list[Json]:
    """The rows of `sources.jsonl`: how far the sources and the student `nlp` differ on a text."""
    student, rows = PipelineTeacher(nlp, ""), []
    named = [source for source in sources if not source.is_auxiliary]
    for texts in minibatch(take_words(passages, _MOST_WORDS_FOR_DISAGREEMENT), 256):
        for text, own in zip(texts, student.annotate(texts), strict=True):
            opinions = [Opinion(own or [], student.labels)] + [
                Opinion(spans, source.kept_labels, source.teacher.is_complete)
                for source in named
                if (spans := source.answer(text)) is not None
            ]
            if share := disagreement(opinions):
                rows.append({"key": text_key(text), "disagreement": round(share, 3)})
    return rows
