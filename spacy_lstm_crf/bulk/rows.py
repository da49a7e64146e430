"""Rows through the tagger. This is the work that workers do."""

from typing import Any, NamedTuple

from ..annotation import UNSURE_FIELD
from ..sources.chunks import Chunk
from ..sources.rows import Row, parse_rows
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
    rows = list(parse_rows(chunks))
    results = iter(tagger([row.text for row in rows if not row.error]))
    tagged = [Tagged(row, {"ents": []} if row.error else next(results)) for row in rows]
    for row, found in tagged:
        if "error" in found:
            row.fail(found.pop("error"))
    errors = [row.error for row in rows if row.error]
    return tagged, Tally(
        n_bytes=sum(chunk.n_bytes for chunk in chunks),
        n_rows=len(rows),
        n_ents=sum(len(found["ents"]) for _, found in tagged),
        n_replaced=sum("ents" in row.fields for row in rows),
        n_bad=len(errors),
        errors=errors[: Tally.MAX_ERRORS],
        detected={chunk.describe(): chunk.file for chunk in reversed(chunks)},
    )
