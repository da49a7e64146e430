"""Prodigy's answers: what accepting, rejecting and ignoring a task say about its text."""

from typing import Any

from ...sources.fields import Fields
from ...sources.messages import quote
from ..records import AnnotatedText, Reading
from .fields import SPAN_FIELDS
from .spans import find_spans, parse_span

_ANSWERS = ("accept", "reject", "ignore")


def is_task(record: Fields) -> bool:
    """Other tools export a user's own `answer` column too, but never have spans under `spans`."""
    if "annotationid" in record or "Comments" in record.written:  # Label Studio and doccano
        return False
    has_other_spans = record.first(tuple(set(SPAN_FIELDS) - {"spans"}), list | dict) is not None
    is_verdict = "spans" in record or record.get("answer") in _ANSWERS
    has_answer = "answer" in record.written and is_verdict and not has_other_spans
    return has_answer or not {"_input_hash", "_view_id"}.isdisjoint(record.written)


def read_task(task: Fields, text: str, line: int, reading: Reading) -> list[AnnotatedText]:
    """A task is either a whole text that was marked, or a yes-or-no question about one span."""
    answer = _answer(task, line, reading)
    spans = find_spans(task, line, reading) or []
    view = task.get("viewid")
    is_question = view == "ner" or (view is None and answer == "reject" and len(spans) == 1)
    # A rejected text is wrong somewhere, which says nothing of any one span in it.
    blames_span = is_question and (len(spans) == 1 or any(map(_has_answer, spans)))
    if answer != "accept" and not (answer == "reject" and blames_span):
        names = {None: "unanswered task", "ignore": "ignored answer", "reject": "rejected text"}
        reading.left_out[names[answer]] += 1
        return []
    found = AnnotatedText(text, [], line, not (is_question and spans), opened=True, task=text)
    found.covers_some_labels = True
    for span in spans:
        annotation = parse_span(span, text, line, reading)
        verdict = (_has_answer(span) and _answer(span, line, reading)) or answer
        annotation.rejected = verdict == "reject"
        if verdict == "ignore":
            annotation.label = ""
        found.annotations.append(annotation)
    return [found]


def _answer(record: dict[str, Any], line: int, reading: Reading) -> str | None:
    """With none, the spans are only suggestions that were waiting to be shown."""
    answer = record.get("answer") or None
    if answer not in (None, *_ANSWERS):
        raise reading.error(line, f"the answer is {quote(answer)}, not accept, reject or ignore.")
    return answer


def _has_answer(span: Any) -> bool:
    return isinstance(span, dict) and "answer" in span
