"""Prodigy's answers: what accepting, rejecting and ignoring a task say about its text."""

from collections import Counter
from typing import Any

from ..problems import quote
from ..records import AnnotatedText, Reading
from .json_fields import find_spans, find_text, parse_span


class ProdigyTasks:
    """A task is either a whole text marked by hand, or a yes-or-no question about one span."""

    def __init__(self, reading: Reading, left_out: Counter[str]):
        self._reading, self._left_out = reading, left_out
        self._questions: dict[str, AnnotatedText] = {}

    def read(self, task: dict[str, Any], line: int) -> AnnotatedText | None:
        """`None` if the task adds no text: it is left out, or adds to an earlier one."""
        answer = self._answer(task, line, "accept")
        text = find_text(task, line, self._reading)
        spans = find_spans(task, line, self._reading) or []
        view = task.get("_view_id")
        is_question = view == "ner" or (view is None and answer == "reject" and len(spans) == 1)
        # A rejected text is wrong somewhere, which says nothing of any one span in it.
        blames_span = len(spans) == 1 or any(_has_answer(span) for span in spans)
        if answer == "ignore" or (answer == "reject" and not (is_question and blames_span)):
            self._left_out["ignored answer" if answer == "ignore" else "rejected text"] += 1
            return None
        found = AnnotatedText(text, [], line, complete=not (is_question and spans))
        for span in spans:
            annotation = parse_span(_with_offsets(span, task.get("tokens")), line, self._reading)
            verdict = self._answer(span, line, answer) if _has_answer(span) else answer
            annotation.rejected = verdict == "reject"
            if verdict == "ignore":
                annotation.label = ""
            found.annotations.append(annotation)
        if found.complete:
            return found
        earlier = self._questions.setdefault(text, found)
        if earlier is found:
            return found
        earlier.annotations += found.annotations
        return None

    def _answer(self, record: dict[str, Any], line: int, default: str) -> str:
        answer = record.get("answer") or default
        if answer not in ("accept", "reject", "ignore"):
            cause = f"the answer is {quote(answer)}, not accept, reject or ignore."
            raise self._reading.error(line, cause)
        return answer


def _has_answer(span: Any) -> bool:
    return isinstance(span, dict) and "answer" in span


def _with_offsets(span: Any, tokens: Any) -> Any:
    """A span may give only its first and last token."""
    try:
        if "start" not in span and min(span["token_start"], span["token_end"]) >= 0:
            first, last = tokens[span["token_start"]], tokens[span["token_end"]]
            return {**span, "start": first["start"], "end": last["end"]}
    except (TypeError, LookupError):
        pass  # `parse_span` says what it lacks
    return span
