"""What `train` says when it has finished, and what it records in the pipeline."""

from collections.abc import Iterator
from pathlib import Path

from .figures import Json

# The baseline's name in report.json, which programs may rely on.
BASELINE_ROW = "ours alone"
_MODEL_TITLES = {BASELINE_ROW: "Baseline", "teacher": "Teacher", "student": "Student"}
SCOPE_OF_SCORE = (
    "The interval is for new text of the same kind. Text from another source or time usually "
    "scores lower."
)
_WORTHWHILE_GAIN = 0.01


def describe_score(figures: Json) -> str:
    """One sentence: the score, its interval, and on how much of what it was measured."""
    training, interval, total = figures["training"], figures["interval"], figures["total"]
    name = "Agreement with the teacher: F1" if training["is_agreement"] else "F1"
    line = f"{name} {100 * total['f1']:.1f}"
    if interval:
        low, high = interval["f1"]
        line += f" ({interval['level']:.0%} interval {100 * low:.1f} to {100 * high:.1f})"
    size = f"{total['gold']:,} entities in {figures['size']['tokens']:,} words"
    return f"{line}, over {size}, measured {training['method']}."


def record_score(meta: Json, figures: Json) -> None:
    """Put the held-out score in a pipeline's meta, where spaCy's model card finds it."""
    meta["held_out"] = figures["training"]["is_held_out"]
    meta["notes"] = describe_score(figures)
    if meta["held_out"]:
        meta["notes"] += f" {SCOPE_OF_SCORE}"
    is_accuracy = meta["held_out"] and not figures["training"]["is_agreement"]
    meta["performance"] = _spacy_scores(figures) if is_accuracy else {}


def result_scores(figures: Json) -> Json:
    """The scores that `train` returns, which are empty if the report is."""
    if not figures:
        return {}
    is_agreement = figures["training"]["is_agreement"]
    scores = {"agreement": figures["total"]["f1"]} if is_agreement else _spacy_scores(figures)
    return scores | {"interval": figures["interval"] and tuple(figures["interval"]["f1"])}


def _spacy_scores(figures: Json) -> Json:
    """The report's scores, under the names that spaCy's scorer gives them."""

    def short(scores: Json) -> dict[str, float]:
        return {"p": scores["precision"], "r": scores["recall"], "f": scores["f1"]}

    return {f"ents_{key}": value for key, value in short(figures["total"]).items()} | {
        "ents_per_type": {label: short(scores) for label, scores in figures["labels"].items()}
    }


def closing_lines(
    figures: Json, output: Path | None, *, has_vectors: bool, nested: bool
) -> Iterator[str]:
    """The scores, where the pipeline is, how to load it, and what would most likely help.

    figures: The report. It is empty for a pipeline of rules that was not scored.
    output: The output folder, or None if nothing was saved.
    """
    if figures:
        yield from _score_lines(figures)
    else:
        yield "There was nothing to train, so the pipeline has only rules. --test would score them."
    if output is not None:
        model, page = output / "model-best", output / "report" / "report.html"
        report = f", and a report of its errors in {page}" if figures else ""
        yield f"The pipeline is in {model}{report}"
        yield f"Load it with: spacy.load({model.as_posix()!r})"
    if nested:
        yield 'It writes to doc.spans["sc"], with probabilities in attrs["scores"].'
    if figures.get("probabilities") or figures and figures["training"]["is_agreement"]:
        yield f"To do better: {_advice(figures, has_vectors)}"


def _score_lines(figures: Json) -> Iterator[str]:
    training = figures["training"]
    if len(sources := training["sources"]) > 1:
        for row in sources:
            scores = (f"{100 * row[key]:5.1f}" for key in ("precision", "recall", "f1"))
            yield "P {}  R {}  F1 {}   ".format(*scores) + row["name"]
        yield ""
    for row in training["models"]:
        title, kept = _MODEL_TITLES[row["name"]], "  (kept)" if row["kept"] else ""
        speed = f"{row['words_per_second']:>10,} words a second"
        yield f"{title:<9} F1 {100 * row['f1']:4.1f}{speed}{kept}"
    yield describe_score(figures)
    if figures["interval"] and training["is_held_out"] and not training["is_agreement"]:
        yield SCOPE_OF_SCORE
    yield from training["notices"]


def _advice(figures: Json, has_vectors: bool) -> str:
    training = figures["training"]
    if training["is_agreement"]:
        return "label a hundred texts and give them as DATA. That also measures the accuracy."
    if not has_vectors:
        lang = figures["lang"]
        name = f"{lang}_core_{'web' if lang in ('en', 'zh') else 'news'}_lg"
        return (
            f"add word vectors. If spaCy has them for your language: spacy download {name}, then "
            f"--vectors {name}. A fastText or GloVe text file works too."
        )
    scores = {row["name"]: row["f1"] for row in training["models"]}
    if not scores or training["teacher"] in ("self", None):
        english = figures["lang"] == "en"
        teacher = "FacebookAI/roberta-base" if english else "FacebookAI/xlm-roberta-base"
        more = f"let a transformer label raw text like yours: --text FILE --teacher {teacher}"
        curve = training["curve"]
        if len(curve) > 1 and (gain := curve[-1]["f1"] - curve[-2]["f1"]) > _WORTHWHILE_GAIN:
            return (
                f"{more}. More labels would pay too: F1 rose by {100 * gain:.1f} from "
                f"{curve[-2]['words']:,} labelled words to {curve[-1]['words']:,}."
            )
        return more
    if scores.get("teacher", 0.0) - scores["student"] > 2 * _WORTHWHILE_GAIN:
        return "the student is behind its teacher, so give more --text, or raise --max-words."
    return "the teacher is the limit, so label more texts."
