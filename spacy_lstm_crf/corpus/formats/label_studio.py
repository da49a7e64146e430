"""Label Studio's full JSON export. Its JSON-MIN and CSV are plain text with spans."""

from typing import Any

from ..problems import quote
from ..records import AnnotatedText, Annotation, Reading
from .fields import Fields
from .spans import not_a_span, parse_span

# What JSON-MIN and CSV put beside the task's data.
OWN_FIELDS = ("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime")


def is_task(record: Fields) -> bool:
    return isinstance(record.get("data"), dict)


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


def _was_submitted(annotation: dict[str, Any]) -> bool:
    """A prediction that was made an annotation in bulk took nobody any time."""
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
        reading.left_out["other result"] += 1
        if is_chosen and "start" in names:
            others.append(result)
    # A choice or a note about a span repeats its place. Any other span would train as `O`.
    places = {str(span.fragments[0]) for span in spans}
    for result in others:
        if str((result["value"]["start"], result["value"].get("end"))) not in places:
            raise not_a_span(result["value"], line, reading)
    return spans
