"""What a user can say about a file in place of the reader's guesses."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..sources.csv_tables import SEPARATORS

FORMATS = (
    *("columns", "conllu", "ontonotes", "inline", "markup", "json", "rows"),
    *("brat", "webanno", "pubtator", "xml", "spacy"),
)
SCHEMES = ("iob1", "iob2", "bioes", "biluo", "bmes", "io", "bare")
OFFSET_UNITS = ("code-points", "utf-16", "tokens")
ENDS = ("exclusive", "inclusive")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the flag of the same name. `None` leaves it to detection.

    A column is a number, counted from 1, or a name: in the header, in CoNLL-U's MISC, or of
    a JSON field.
    """

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    word_column: int | str | None = None
    tag_column: int | str | None = None
    sentence_column: int | str | None = None
    scheme: str | None = None
    labels: Sequence[str] | None = None
    offsets: str | None = None
    sentences_per_doc: int = 10
    strict: bool = False
    ends: str | None = None
    outside: str | None = None
    trust: bool = False

    def __post_init__(self) -> None:
        for flag, value, choices in (
            ("--format", self.format, FORMATS),
            ("--separator", self.separator, SEPARATORS),
            ("--scheme", self.scheme, SCHEMES),
            ("--offsets", self.offsets, OFFSET_UNITS),
            ("--ends", self.ends, ENDS),
        ):
            if value is not None and value not in choices:
                raise InputError(f"{flag} is {value!r}. Give one of: {', '.join(choices)}.")
        if self.sentences_per_doc < 1:
            raise InputError("--sentences-per-doc must be at least 1.")
        if self.labels is not None and (isinstance(self.labels, str) or not all(self.labels)):
            raise InputError("--labels must list a name for each integer, as in O,B-PER,I-PER.")
