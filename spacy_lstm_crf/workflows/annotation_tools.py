"""Texts with entities, in the forms that Prodigy, Label Studio and doccano import."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..annotation import SUGGESTION_FIELD, suggestion_mark
from ..errors import InputError
from ..evaluation.scores import Entity
from ..files import replacing

LABEL_STUDIO = "label-studio"


@dataclass(frozen=True)
class Suggestion:
    """A text for somebody to label or check. Offsets count code points, as Python does."""

    text: str
    tokens: list[tuple[int, int]]
    spans: list[Entity]
    note: str = ""  # what to check
    suspects: list[tuple[int, int]] = field(default_factory=list)  # where that is


def _prodigy(one: Suggestion) -> dict[str, Any]:
    text, spans = one.text, one.spans
    firsts, lasts = ({token[edge]: i for i, token in enumerate(one.tokens)} for edge in (0, 1))
    following = [start for start, _ in one.tokens[1:]] + [len(text)]
    overlap = any(before.end > after.start for before, after in zip(spans, spans[1:], strict=False))
    return {
        "text": text,
        "tokens": [
            {"text": text[start:end], "start": start, "end": end, "id": i, "ws": end < following[i]}
            for i, (start, end) in enumerate(one.tokens)
        ],
        "spans": [
            _place(text, span)
            | {"token_start": firsts[span.start], "token_end": lasts[span.end], "label": span.label}
            | _score(span.prob)
            for span in spans
        ],
        "meta": {"check": one.note} if one.note else {},
        # By this our reader knows a Prodigy task, which is no annotation until it has an answer.
        "_view_id": "spans_manual" if overlap else "ner_manual",
    }


def _label_studio(one: Suggestion) -> dict[str, Any]:
    result = [
        {
            "id": f"span{place}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": _place(one.text, span) | {"labels": [span.label]},
            **_score(span.prob),
        }
        for place, span in enumerate(one.spans)
    ]
    least = min((span.prob for span in one.spans if span.prob is not None), default=0.0)
    return {
        "data": {"text": one.text} | ({"check": one.note} if one.note else {}),
        "predictions": [{"model_version": "spacy-lstm-crf", **_score(least), "result": result}],
    }


def _doccano(one: Suggestion) -> dict[str, Any]:
    def in_utf16(offset: int) -> int:
        return len(one.text[:offset].encode("utf-16-le")) // 2

    spans = [(in_utf16(span.start), in_utf16(span.end), span.label) for span in one.spans]
    # doccano keeps other fields as a text's metadata, and exports them again.
    task = {"text": one.text, "label": spans, SUGGESTION_FIELD: suggestion_mark(spans)}
    return task | ({"check": one.note} if one.note else {})


def _place(text: str, span: Entity) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "text": text[span.start : span.end]}


def _score(prob: float | None) -> dict[str, float]:
    return {} if prob is None else {"score": round(prob, 4)}


TOOLS: dict[str, Callable[[Suggestion], dict[str, Any]]] = {
    "prodigy": _prodigy,
    LABEL_STUDIO: _label_studio,
    "doccano": _doccano,
}


def paths_for(tool: str, path: Path) -> list[Path]:
    """The files that `write_tasks` writes. Refuses a wrong tool or name."""
    if tool not in TOOLS:
        raise InputError(f"The format is {tool!r}. Give one of: {', '.join(TOOLS)}.")
    if path.is_dir() or path.name == "-" or path.suffix.lower() == ".xml":
        raise InputError(f"{path} cannot hold the tasks. Name a .json or .jsonl file.")
    return [path, path.with_suffix(".xml")] if tool == LABEL_STUDIO else [path]


def write_tasks(
    suggestions: Iterable[Suggestion], tool: str, path: Path, labels: Sequence[str]
) -> None:
    """Write the tasks for `tool` to `path` and, for Label Studio, its config beside them."""
    lines = [json.dumps(TOOLS[tool](one), ensure_ascii=False) for one in suggestions]
    contents = ["".join(f"{line}\n" for line in lines)]
    if tool == LABEL_STUDIO:
        contents = ["[\n" + ",\n".join(lines) + "\n]\n", _labelling_config(labels)]
    with ExitStack() as stack:
        for each, content in zip(paths_for(tool, path), contents, strict=True):
            # Readers that split lines as Unicode does would cut a record at these.
            for mark in "\x85\u2028\u2029" * (each == path):
                content = content.replace(mark, f"\\u{ord(mark):04x}")
            stack.enter_context(replacing(each)).write_bytes(content.encode())


def _labelling_config(labels: Sequence[str]) -> str:
    view = ElementTree.Element("View")
    control = ElementTree.SubElement(view, "Labels", name="label", toName="text")
    for label in labels:
        ElementTree.SubElement(control, "Label", value=label)
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
