"""Prodigy's answers and Label Studio's tasks: which of their spans a person has confirmed."""

from typing import Any

from ...sources.fields import Fields
from ...sources.messages import quote
from ..records import AnnotatedText, Annotation, Reading
from .fields import SPAN_FIELDS
from .spans import find_spans, not_a_span, parse_span

_ANSWERS = ("accept", "reject", "ignore")
_LEFT_OUT = {None: "unanswered task", "ignore": "ignored answer", "reject": "rejected text"}


def is_prodigy_task(record: Fields) -> bool:
    """Other tools export a user's own `answer` column too, but never have spans under `spans`."""
    if "annotationid" in record or "Comments" in record.written:  # Label Studio and doccano
        return False
    has_other_spans = record.first(tuple(set(SPAN_FIELDS) - {"spans"}), list | dict) is not None
    is_verdict = "spans" in record or record.get("answer") in _ANSWERS
    has_answer = "answer" in record.written and is_verdict and not has_other_spans
    return has_answer or not {"_input_hash", "_view_id"}.isdisjoint(record.written)


def read_prodigy_task(task: Fields, text: str, line: int, reading: Reading) -> list[AnnotatedText]:
    """A task is either a whole text that was marked, or a yes-or-no question about one span."""
    answer, view = task.get("answer") or None, task.get("viewid")
    spans = find_spans(task, line, reading) or []
    own_answers = [span.get("answer") if isinstance(span, dict) else None for span in spans]
    if wrong := [each for each in (answer, *own_answers) if each and each not in _ANSWERS]:
        raise reading.error(line, f"the answer is {quote(wrong[0])}, not accept, reject or ignore.")
    is_question = view == "ner" or (view is None and answer == "reject" and len(spans) == 1)
    # A rejected text is wrong somewhere, which says nothing of any one span in it.
    blames_span = is_question and (len(spans) == 1 or any(own_answers))
    if answer != "accept" and not (answer == "reject" and blames_span):
        reading.left_out[_LEFT_OUT[answer]] += 1
        return []
    found = AnnotatedText(text, [], line, not (is_question and spans), opened=True, task=text)
    found.covers_some_labels = True
    for span, own_answer in zip(spans, own_answers, strict=True):
        found.annotations.append(annotation := parse_span(span, text, line, reading))
        annotation.rejected = (own_answer or answer) == "reject"
        if own_answer == "ignore":
            annotation.label = ""
    return [found]


def is_label_studio_task(record: Fields) -> bool:
    """A task's `data` has its text. A wrapper of that name has only lists of records."""
    data = record.get("data")
    is_wrapper = isinstance(data, dict) and not any(isinstance(one, str) for one in data.values())
    return isinstance(data, dict) and ("annotations" in record or not is_wrapper)


def read_label_studio_task(
    task: Fields, text: str, line: int, reading: Reading
) -> list[AnnotatedText]:
    """A copy of the text for each annotation, or for those marked as ground truth."""
    annotations = _objects(task.first(("annotations", "completions")) or [], line, reading)
    done = [each for each in annotations if _was_submitted(each)]
    if not done:
        reading.left_out["skipped or unannotated task"] += 1
    name = str(task["id"]) if "id" in task else object()
    return [
        AnnotatedText(text, _results(each, text, line, reading), line, opened=True, task=name)
        for each in [each for each in done if each.get("ground_truth")] or done
    ]


def is_reviewed_row(record: Fields, line: int, reading: Reading) -> bool:
    """Whether a person made a record of Label Studio's JSON-MIN or CSV. If not, it is reported."""
    if record["annotationid"] in (None, ""):
        reading.left_out["skipped or unannotated task"] += 1
        return False
    # Only its empty time shows that a prediction was made an annotation in bulk.
    is_untimed = record.get("createdat") and record.get("leadtime", 1) in (None, "")
    if is_untimed and not reading.options.trust:
        cause = "the annotation has no lead_time, like a prediction that nobody reviewed"
        reading.report(line, "unreviewed suggestion", cause, "left it out. --trust keeps it")
        return False
    return True


def _was_submitted(annotation: dict[str, Any]) -> bool:
    """False if it was skipped, or is a prediction converted in bulk, which has no lead time."""
    is_copy = annotation.get("parent_prediction") and not annotation.get("lead_time")
    return not (annotation.get("was_cancelled") or annotation.get("skipped") or is_copy)


def _objects(value: Any, line: int, reading: Reading) -> list[dict[str, Any]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return value
    raise reading.error(line, f"{quote(value)} is not a list of annotations or of their results.")


def _results(annotation: dict, text: str, line: int, reading: Reading) -> list[Annotation]:
    results = _objects(annotation.get("result"), line, reading)
    chosen = [
        each for each in results if reading.options.tag_column in (None, each.get("from_name"))
    ]
    values = [each["value"] for each in chosen if isinstance(each.get("value"), dict)]
    spans = [parse_span(value, text, line, reading) for value in values if "labels" in value]
    others = [value for value in values if "start" in value and "labels" not in value]
    # A choice or a note about a span repeats its place. Any other span would train as `O`.
    places = {str(span.fragments[0]) for span in spans}
    for value in sorted(others, key=lambda value: "taxonomy" not in value):
        if (place := str((value["start"], value.get("end")))) not in places:
            if "taxonomy" not in value:
                raise not_a_span(value, line, reading)
            places.add(place)
            spans.append(parse_span(value, text, line, reading))
    return spans
