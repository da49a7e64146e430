"""Rows through the tagger. This is the work that workers do."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spacy.training.batchers import minibatch_by_words

from ..annotation import UNSURE_FIELD
from ..sources.chunks import Chunk
from ..sources.fields import match_field
from ..sources.rows import Row, parse_rows
from .drift import MEAN_PROBS_KEY, sum_probs
from .tagger import BatchTagger
from .tally import Tally

RESULT_FIELDS = ("ents", UNSURE_FIELD)  # An earlier run's are replaced.
Tagged = tuple[Row, dict[str, Any]]  # A row, and the values of its `RESULT_FIELDS`.


@dataclass
class RowTagger:
    """Parses and tags chunks. It loads the pipeline on first use, so it can be sent to a worker.

    keep: When redacting, the only fields to write beside the text. Otherwise None.
    """

    make_tagger: Callable[[], BatchTagger]
    keep: Sequence[str] | None = None

    @cached_property
    def tagger(self) -> BatchTagger:
        return self.make_tagger()

    def __call__(self, chunks: list[Chunk]) -> tuple[list[Tagged], Tally]:
        """Return the chunks' rows, with the bad ones in their places, and their counts."""
        tally = Tally(expected_probs=self.tagger.meta.get(MEAN_PROBS_KEY, {}))
        for chunk in chunks:
            tally.counts["bytes"] += chunk.n_bytes
            tally.notes.setdefault(chunk.describe(), f"Reading {chunk.file} as {chunk.describe()}")
        parsed = [(row, chunk.layout.text_field) for chunk in chunks for row in parse_rows([chunk])]
        results = iter(self.tagger([row.text for row, _ in parsed if not row.error]))
        tagged = []
        for row, text_field in parsed:
            found = {"ents": []} if row.error else next(results)
            if self.keep is not None:
                tally.left_out |= redact_fields(row, text_field, found.pop("text", None), self.keep)
            if "error" in found:
                row.fail(found.pop("error"))
            if "ents" in row.fields:
                tally.notes["ents"] = 'Replacing the "ents" that some rows already have.'
            tally.counts["ents"] += len(found["ents"])
            tagged.append((row, found))
        ents = (ent for _, found in tagged for name in RESULT_FIELDS for ent in found.get(name, ()))
        tally.probs = sum_probs((ent["label"], ent["prob"]) for ent in ents)
        tally.errors = [row.error for row, _ in tagged if row.error]
        tally.counts.update(rows=len(tagged), bad=len(tally.errors))
        return tagged, tally


def redact_fields(row: Row, text_field: str, redacted: Any, keep: Sequence[str]) -> set[str]:
    """Leave the row only its `redacted` text and the fields in `keep`. Return the others' names."""
    fields, name = row.fields, match_field(row.fields, text_field)
    row.fields, row.text, row.json_line = {}, redacted, None
    if row.error:
        # Any field of a row that could not be read may hold a part of the text. So may the
        # fields' names, which the reader lists if the text's is not among them.
        if name is None and list(fields) != ["raw"]:
            row.fail(f"no field {text_field!r}: name the text's field with --text-field")
        return set()
    kept = {match_field(fields, each) for each in keep}
    left_out = set(fields) - kept - {name}
    row.fields = {key: value for key, value in fields.items() if key in kept}
    if name is not None:
        row.fields[name] = redacted
    else:  # Label Studio has the text under "data".
        row.fields["data"] = row.fields.get("data", {}) | {text_field: redacted}
        if len(fields["data"]) == 1:
            left_out.discard("data")
    return left_out.difference(RESULT_FIELDS)


def error_field(taken: Collection[str]) -> str:
    """Where to say why a row is bad, if it came with the fields `taken`."""
    name = "error"
    while name in taken:
        name = f"tag_{name}"
    return name


def in_batches(chunks: Iterable[Chunk], size: int) -> Iterator[list[Chunk]]:
    """Group the chunks, in order, up to `size` characters, so that small files share a batch."""
    # spaCy would let a chunk that is longer than `size` overtake those before it.
    batches = minibatch_by_words(chunks, size, 0, get_length=lambda chunk: min(chunk.size, size))
    return iter(batches)
