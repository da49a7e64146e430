"""Rows through the tagger. This is the work that workers do."""

from typing import Any, NamedTuple

from ..annotation import UNSURE_FIELD
from ..sources.chunks import Chunk
from ..sources.fields import match_field
from ..sources.rows import Row, parse_rows
from .drift import MEAN_PROBS_KEY, sum_probs
from .tagger import BatchTagger
from .tally import Tally

RESULT_FIELDS = ("ents", UNSURE_FIELD)  # an earlier run's are replaced


class Tagged(NamedTuple):
    row: Row
    found: dict[str, Any]  # under `RESULT_FIELDS`


def error_field(taken: Any) -> str:
    """Where to say why a row is bad, if it came with the fields `taken`."""
    name = "error"
    while name in taken:
        name = f"tag_{name}"
    return name


def tag_rows(tagger: BatchTagger, chunks: list[Chunk]) -> tuple[list[Tagged], Tally]:
    """Parse and tag the chunks' records. Bad rows stay in their place."""
    parsed = [(row, chunk.layout.text_field) for chunk in chunks for row in parse_rows([chunk])]
    rows = [row for row, _ in parsed]
    results = iter(tagger([row.text for row in rows if not row.error]))
    tagged = [Tagged(row, {"ents": []} if row.error else next(results)) for row in rows]
    for row, found in tagged:
        if "error" in found:
            row.fail(found.pop("error"))
    if tagger.redact:
        for (row, text_field), (_, found) in zip(parsed, tagged, strict=True):
            _replace_text(row, text_field, found.pop("text", None))
    errors = [row.error for row in rows if row.error]
    return tagged, Tally(
        n_bytes=sum(chunk.n_bytes for chunk in chunks),
        n_rows=len(rows),
        n_ents=sum(len(found["ents"]) for _, found in tagged),
        n_replaced=sum("ents" in row.fields for row in rows),
        n_bad=len(errors),
        errors=errors[: Tally.MAX_ERRORS],
        detected={chunk.describe(): chunk.file for chunk in reversed(chunks)},
        probs=sum_probs(
            (ent["label"], ent["prob"])
            for _, found in tagged
            for field in RESULT_FIELDS
            for ent in found.get(field, ())
        ),
        expected_probs=tagger.meta.get(MEAN_PROBS_KEY, {}),
    )


def _replace_text(row: Row, text_field: str, redacted: str | None) -> None:
    """Put the redacted text where the original was, and forget every copy of the original."""
    row.text, row.json_line = redacted, None
    data = row.fields.get("data")
    if (name := match_field(row.fields, text_field)) is not None:
        row.fields[name] = redacted
    elif isinstance(data, dict) and text_field in data:  # as Label Studio has it
        data[text_field] = redacted
    else:
        # Any of the fields may hold the text. So may their names, which the error would list.
        if list(row.fields) != ["raw"]:
            row.fail(f"no field {text_field!r}: name the text's field with --text-field")
        row.fields = {}
