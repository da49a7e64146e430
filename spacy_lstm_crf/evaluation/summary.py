"""A run's score in words, and in the forms that spaCy knows."""

from .figures import Json


def format_f1(f1: float, interval: Json | None) -> str:
    """An F1 in per cent with the report's interval for it: "81.9 (95% interval 73.7 to 89.5)"."""
    words = f"{100 * f1:.1f}"
    if interval:
        low, high = interval["f1"]
        words += f" ({interval['level']:.0%} interval {100 * low:.1f} to {100 * high:.1f})"
    return words


def record_score(meta: Json, figures: Json) -> None:
    """Put the score, and how it was measured, in a pipeline's meta for spaCy's model card."""
    training = figures["training"]
    name = "Agreement with the teacher: F1" if training["is_agreement"] else "F1"
    f1 = format_f1(figures["total"]["f1"], figures["interval"])
    size = f"{figures['total']['gold']:,} entities in {figures['size']['tokens']:,} words"
    meta["notes"] = f"{name} {f1}, over {size}, measured {training['method']}."
    meta["held_out"] = training["is_held_out"]
    is_accuracy = training["is_held_out"] and not training["is_agreement"]
    meta["performance"] = spacy_scores(figures) if is_accuracy else {}


def spacy_scores(figures: Json) -> Json:
    """The report's scores, under the names that spaCy's scorer gives them."""

    def short(scores: Json) -> dict[str, float]:
        return {"p": scores["precision"], "r": scores["recall"], "f": scores["f1"]}

    by_label = {label: short(scores) for label, scores in figures["labels"].items()}
    overall = {f"ents_{key}": value for key, value in short(figures["total"]).items()}
    return {**overall, "ents_per_type": by_label}
