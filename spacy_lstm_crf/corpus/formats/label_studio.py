"""Label Studio's full JSON export. Its JSON-MIN is plain text with spans."""

from collections import Counter
from typing import Any

from ..problems import quote
from ..records import AnnotatedText, Annotation, Reading
from .json_fields import find_text, first_field, parse_span


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict)


def read_task(
    task: dict[str, Any], line: int, reading: Reading, left_out: Counter[str]
) -> AnnotatedText | None:
    """The annotation marked as ground truth, or else the last. Predictions are never gold."""
    annotations = first_field(task, ("annotations", "completions")) or []
    if not _is_list_of_objects(annotations):
        raise reading.error(line, f"{quote(annotations)} is not a list of annotations.")
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    if not done:
        left_out["skipped or unannotated task"] += 1
        return None
    rivals = [each for each in done if each.get("ground_truth")] or done
    versions = [_spans(each, line, reading, left_out) for each in rivals]
    if len({frozenset((span.fragments[0], span.label) for span in each) for each in versions}) > 1:
        cause = f"the task has {len(versions)} annotations that differ"
        reading.report(line, "rival annotations", cause, "kept the last")
    return AnnotatedText(_text(task["data"], line, reading), versions[-1], line)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _spans(
    annotation: dict[str, Any], line: int, reading: Reading, left_out: Counter[str]
) -> list[Annotation]:
    results = annotation.get("result")
    if not _is_list_of_objects(results):
        raise reading.error(line, f"the annotation's result is {quote(results)}, not a list.")
    control = reading.options.tag_column
    spans = []
    for result in annotation["result"]:
        value = result.get("value")
        has_labels = isinstance(value, dict) and "labels" in value
        if (has_labels or result.get("type") == "labels") and control in (
            None,
            result.get("from_name"),
        ):
            spans.append(parse_span(value, line, reading))
        else:
            left_out["other result"] += 1
    return spans


def _text(data: dict[str, Any], line: int, reading: Reading) -> str:
    strings = [value for value in data.values() if isinstance(value, str)]
    if len(strings) == 1 and reading.options.word_column is None:
        return strings[0]
    return find_text(data, line, reading)
