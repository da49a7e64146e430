"""What `suggest` reads: the texts with their other fields, and the texts to exclude."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...corpus import ReadOptions, read_corpus
from ...corpus.repeats import NearDuplicates
from ...errors import InputError
from ...files import is_stream
from ...sources import read_texts
from ...sources.inputs import InputOptions
from ...sources.rows import read_rows
from ...teaching.passages import each_text
from ...training.gold import is_path

TextAndFields = tuple[str, dict[str, Any]]


def read_with_fields(
    source: Any, text_field: str | None, encoding: str | None
) -> Iterator[TextAndFields]:
    """Each text that is not blank, with the other fields of its row if it comes from a file."""
    if not is_path(source):
        yield from ((text, {}) for text in each_text(source, text_field=None) if text.strip())
        return
    for row in read_rows(Path(source).expanduser(), InputOptions(text_field, None, encoding)):
        fields, data = row.fields, row.fields.get("data")
        if isinstance(data, dict) and row.text in data.values():  # a Label Studio task
            fields = data
        yield row.text, {name: value for name, value in fields.items() if value != row.text}


def find_fields(
    texts: set[str], source: Any, text_field: str | None, encoding: str | None
) -> dict[str, dict[str, Any]]:
    """The other fields of each of `texts`, if `source` is a file of rows that can be read again."""
    if is_path(source) and str(source) != "-" and not is_stream(Path(source)):
        with suppress(InputError):
            rows = read_with_fields(source, text_field, encoding)
            return {text: fields for text, fields in rows if text in texts}
    return {}


def read_excluded(
    paths: Sequence[Path], nlp: Language, options: ReadOptions, text_field: str | None
) -> NearDuplicates:
    """Read each path as annotation and as raw text, since an export has unlabelled texts too."""
    known = NearDuplicates()
    for path in paths:
        texts, errors = [], []
        try:
            for doc in read_corpus(path, nlp, replace(options, trust=True)).docs:
                texts.append(doc.text)
                if doc.has_annotation("SENT_START"):
                    texts += (sentence.text for sentence in doc.sents)
        except InputError as error:
            errors.append(error)
        for field in dict.fromkeys([None, text_field]):
            try:
                texts += list(read_texts(path, text_field=field, encoding=options.encoding))
            except InputError as error:
                errors.append(error)
        if errors and not texts:
            raise InputError(f"--exclude reads as neither annotation nor text. {errors[-1]}")
        for text in dict.fromkeys(texts):
            known.add(text)
    return known
