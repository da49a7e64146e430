"""Label Studio's full JSON export. Its JSON-MIN and CSV are plain text with spans."""

from typing import Any

from ...sources.fields import Fields
from ...sources.messages import quote
from ..records import AnnotatedText, Annotation, Reading
from .spans import not_a_span, parse_span

# What JSON-MIN and CSV put beside the task's data.
OWN_FIELDS = ("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime")


def is_task(record: Fields) -> bool:
    """A task's `data` has its text. A wrapper of that name has only lists of records."""
    data = record.get("data")
    is_wrapper = isinstance(data, dict) and not any(isinstance(one, str) for one in data.values())
    return isinstance(data, dict) and ("annotations" in record or not is_wrapper)


def read_task(task: Fields, text: str, line: int, reading: Reading) -> list[AnnotatedText]:
    """A copy of the text for each annotation, or for those marked as ground truth."""
    annotations = task.first(("annotations", "completions")) or []
    if not _is_list_of_objects(annotations):
        raise reading.error(line, f"{quote(annotations)} is not a list of annotations.")
    done = [each for each in annotations if _was_submitted(each)]
    if not done:
        reading.left_out["skipped or unannotated task"] += 1
    name = str(task["id"]) if "id" in task else object()
    return [
        AnnotatedText(text, _spans(each, text, line, reading), line, opened=True, task=name)
        for each in [each for each in done if each.get("ground_truth")] or done
    ]


def is_unreviewed_row(record: Fields, is_file_timed: bool) -> bool:
    """Whether a record of JSON-MIN or CSV is a prediction that was made an annotation in bulk.

    Only its empty `lead_time` shows that. Some converters fill in no times at all, and then
    `is_file_timed` is false and the record has no `created_at`.
    """
    is_untimed = "annotationid" in record and record.get("leadtime", 1) in (None, "")
    return is_untimed and (is_file_timed or bool(record.get("createdat")))


def _was_submitted(annotation: dict[str, Any]) -> bool:
    """False if it was skipped, or is a prediction converted in bulk, which has no lead time."""
    is_copy = annotation.get("parent_prediction") and not annotation.get("lead_time")
    return not (annotation.get("was_cancelled") or annotation.get("skipped") or is_copy)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _spans(annotation: dict[str, Any], text: str, line: int, reading: Reading) -> list[Annotation]:
    results = annotation.get("result")
    if not _is_list_of_objects(results):
        raise reading.error(line, f"the annotation's result is {quote(results)}, not a list.")
    control = reading.options.tag_column
    spans, others = [], []
    for result in annotation["result"]:
        value = result.get("value")
        names = value if isinstance(value, dict) else ()
        is_chosen = control in (None, result.get("from_name"))
        if is_chosen and ("labels" in names or result.get("type") == "labels"):
            spans.append(parse_span(value, text, line, reading))
            continue
        if is_chosen and "start" in names:
            others.append(value)
        else:
            reading.left_out["other result"] += 1
    # A choice or a note about a span repeats its place. Any other span would train as `O`.
    by_place = {str(span.fragments[0]): span for span in spans}
    for value in sorted(others, key=lambda value: "taxonomy" not in value):
        place = str((value["start"], value.get("end")))
        if "taxonomy" in value and place not in by_place:
            by_place[place] = parse_span(value, text, line, reading)
            spans.append(by_place[place])
        elif place in by_place:
            reading.left_out["other result"] += 1
        else:
            raise not_a_span(value, line, reading)
    return spans
