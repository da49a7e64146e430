"""Texts with entities, in the forms that Prodigy, Label Studio and doccano import."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import smart_open
from spacy.tokens import Doc

from ...annotation import SUGGESTION_FIELD, suggestion_mark
from ...bulk.jsonl import to_json
from ...corpus.formats.fields import SPAN_FIELDS, TEXT_FIELDS
from ...errors import InputError
from ...evaluation.scores import Entity
from ...files import check_not_input, replacing
from ...sources.fields import plain

_COMPRESSED = (".gz", ".bz2", ".xz")
_OTHER_FORMATS = (".csv", ".tsv", ".parquet", ".xls", ".xlsx", ".xml", ".zip", ".zst", ".spacy")
_NESTED_FIELD = "original_fields"
# The names that mean something to one of the tools, or to the reader of their exports.
_RESERVED_FIELDS = {
    *TEXT_FIELDS,
    *SPAN_FIELDS,
    *("tokens", "words", "answer", "viewid", "inputhash", "taskhash", "config", "html", "image"),
    *("options", "meta", "metadata", "annotationid", "check", SUGGESTION_FIELD, _NESTED_FIELD),
}


@dataclass(frozen=True)
class Suggestion:
    """A text for somebody to label or check. Offsets count code points, as Python does.

    note: With `mistakes`, what to check.
    fields: The other fields of the text's row, such as an id.
    """

    text: str
    tokens: list[tuple[int, int]]
    spans: list[Entity]
    note: str = ""
    fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, doc: Doc, spans: Iterable[Entity], **others: Any) -> "Suggestion":
        """The suggestion of these spans for `doc`. `others` are its `note` or its `fields`."""
        tokens = [(token.idx, token.idx + len(token)) for token in doc]
        return cls(doc.text, tokens, sorted(spans), **others)


def _own_fields(one: Suggestion) -> dict[str, Any]:
    """The row's other fields. Those that could be taken for annotation go one level down."""
    nested = {
        name: value
        for name, value in one.fields.items()
        if plain(name) in _RESERVED_FIELDS
        or str(value).lstrip().startswith("[")  # a list, or a table's cell that holds one
    }
    rest = {name: value for name, value in one.fields.items() if name not in nested}
    return rest | ({_NESTED_FIELD: nested} if nested else {})


def _prodigy(one: Suggestion) -> dict[str, Any]:
    text, spans = one.text, one.spans
    firsts = {start: i for i, (start, _) in enumerate(one.tokens)}
    lasts = {end: i for i, (_, end) in enumerate(one.tokens)}
    following = [start for start, _ in one.tokens[1:]] + [len(text)]
    overlap = any(before.end > after.start for before, after in pairwise(spans))
    meta = one.fields.get("meta")
    return {
        "text": text,
        **_own_fields(one),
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
        "meta": (meta if isinstance(meta, dict) else {}) | _check(one),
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
        "data": {"text": one.text} | _own_fields(one) | _check(one),
        "predictions": [{"model_version": "spacy-lstm-crf", **_score(least), "result": result}],
    }


def _doccano(one: Suggestion) -> dict[str, Any]:
    def in_utf16(offset: int) -> int:
        return len(one.text[:offset].encode("utf-16-le")) // 2

    spans = [(in_utf16(span.start), in_utf16(span.end), span.label) for span in one.spans]
    # doccano keeps other fields as a text's metadata, and exports them again.
    task = {"text": one.text, "label": spans, SUGGESTION_FIELD: suggestion_mark(spans)}
    return task | _own_fields(one) | _check(one)


def _check(one: Suggestion) -> dict[str, str]:
    return {"check": one.note} if one.note else {}


def _place(text: str, span: Entity) -> dict[str, Any]:
    return {"start": span.start, "end": span.end, "text": text[span.start : span.end]}


def _score(prob: float | None) -> dict[str, float]:
    return {} if prob is None else {"score": round(prob, 4)}


TOOLS = {"prodigy": _prodigy, "label-studio": _label_studio, "doccano": _doccano}


def check_destination(tool: str, path: Path | None) -> None:
    """Raise `InputError` for an unknown tool, or for a path that cannot hold its tasks."""
    if tool not in TOOLS:
        raise InputError(f"The format is {tool!r}. Give one of: {', '.join(TOOLS)}.")
    if path is None:
        return
    if path.is_dir() or path.name == "-" or _uncompressed(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} cannot hold the tasks. Name a .json or .jsonl file.")
    check_not_input(path)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def write_tasks(suggestions: Iterable[Suggestion], tool: str, path: Path) -> None:
    """Write the tasks for `tool` to `path`, compressed if its name ends in .gz, .bz2 or .xz."""
    lines = [to_json(TOOLS[tool](one)) for one in suggestions]
    if tool == "label-studio":
        text = "[\n" + ",\n".join(lines) + "\n]\n"
    else:
        text = "".join(f"{line}\n" for line in lines)
    # Readers that split lines as Unicode does would cut a record at these.
    text = re.sub("[\x85\u2028\u2029]", lambda mark: f"\\u{ord(mark[0]):04x}", text)
    compression = path.suffix.lower() if path != _uncompressed(path) else "disable"
    with (
        replacing(path) as partial,
        smart_open.open(partial, "wb", compression=compression) as file,
    ):
        file.write(text.encode(errors="backslashreplace"))


def write_labelling_config(tasks: Path, labels: Sequence[str]) -> str:
    """Write Label Studio's config beside the file `tasks`, and return what to tell the user.

    A file that is there already is never replaced, as the user may have edited it.
    """
    path = _uncompressed(tasks).with_suffix(".xml")
    if path.exists():
        return f"{path} is left as it is. It needs the labels {', '.join(labels)}."
    choices = "".join(f"    <Label value={quoteattr(label)}/>\n" for label in labels)
    with replacing(path) as partial:
        partial.write_text(
            f'<View>\n  <Labels name="label" toName="text">\n{choices}  </Labels>\n'
            '  <Text name="text" value="$text"/>\n</View>\n',
            encoding="utf-8",
        )
    return f"Give the Label Studio project the labelling config in {path}"
