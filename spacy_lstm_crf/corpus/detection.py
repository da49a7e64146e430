"""Choosing the reader for one file."""

import re
from collections.abc import Callable

from spacy.tokens import DocBin
from spacy.vocab import Vocab

from ..sources.containers import is_parquet, read_parquet
from ..sources.paths import File
from ..sources.text import decode, unify_lines
from ..sources.values import has_values, read_values
from .formats import clinical_xml, columns, conllu, exports, inline, markup, standoff, webanno
from .formats.text_rows import read_text_rows
from .problems import OWN_FORMAT
from .records import Found, Reading

SPACY_FORMAT = "spaCy's binary format"
MAX_LINE_LENGTH = 1_000_000  # characters in a line that has one token, sentence or span
_HEAD_LINES, _HEAD_CHARS = 2000, 1_000_000  # A format is recognised from this much of a file.

# Each format that is read from lines, with its test and its reader. The first that fits is taken.
_LINE_FORMATS: dict[str, tuple[Callable[[list[str]], bool], Callable[..., Found]]] = {
    "webanno": (webanno.is_webanno, webanno.read_webanno),
    "pubtator": (standoff.is_pubtator, standoff.read_pubtator),
    "conllu": (conllu.is_conllu, conllu.read_conllu),
    "ontonotes": (inline.is_ontonotes, inline.read_ontonotes),
    "markup": (markup.is_markup, markup.read_markup),
    "inline": (inline.is_inline, inline.read_inline),
    "columns": (bool, columns.read_columns),
}
_ZLIB_HEADERS = (b"\x78\x9c", b"\x78\x01", b"\x78\xda")  # A `.spacy` file starts with one.


def read_file(file: File, brat_text: File | None, vocab: Vocab, reading: Reading) -> Found:
    """What `file` holds. Ready `Doc`s go straight to `reading`. An `.ann` has a `brat_text`."""
    options, format = reading.options, reading.options.format
    data = file.read_bytes()
    if is_parquet(data):
        records = read_parquet(data, file.name, name_classes=options.labels is None)
        return exports.read_records(records, "Parquet", reading)
    if format == "spacy" or (format is None and data.startswith(_ZLIB_HEADERS)):
        _read_docbin(data, vocab, reading)
        return []
    text, encoding = decode(data, file.name, "utf-8" if file.sheet else options.encoding)
    reading.guesses.append("a sheet" if file.sheet else encoding)
    text = unify_lines(text)
    lines = text.split("\n")  # `splitlines` also breaks at characters that occur inside tokens.
    if format == "brat" or (format is None and file.suffix == ".ann"):
        if brat_text is None:
            raise reading.error(None, "brat needs a .txt and an .ann of one name.")
        text, _ = decode(brat_text.read_bytes(), brat_text.name, options.encoding)
        return standoff.read_brat(text, lines, reading)
    if re.match(r"\s*```\w*\n", text):
        raise reading.error(1, "the data is inside a Markdown block. Remove the lines with ```.")
    if format == "json" or (format in (None, "markup") and has_values(text)):
        values = read_values(text, file.name, lambda value: exports.is_record(value, options))
        return exports.read_records(values, "JSON", reading)
    if format is None and re.search(r"(?m)^nlu:\s*\n\s*[-#]", text[:10_000]):
        raise reading.error(None, f"this is Rasa's YAML. {OWN_FORMAT}")
    if format == "xml" or (format is None and clinical_xml.is_xml(text)):
        return clinical_xml.read_xml(text, reading)
    return _read_lines(lines, text[:_HEAD_CHARS].split("\n")[:_HEAD_LINES], reading)


def _read_lines(lines: list[str], head: list[str], reading: Reading) -> Found:
    chosen = reading.options.format
    if reading.options.separator or reading.options.sentence_column:
        format = chosen or "columns"
    else:
        format = chosen or next(name for name, (fits, _) in _LINE_FORMATS.items() if fits(head))
    may_have_texts = format in ("rows", "markup") or (format == "columns" and not chosen)
    if may_have_texts and (rows := read_text_rows(lines, head, format, reading)) is not None:
        return exports.read_records(rows, "a text on each row", reading)
    if format == "rows":
        raise reading.error(None, "no column holds a text's tags or spans. Check --separator.")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            cause = f"the line is over the limit of {MAX_LINE_LENGTH:,} characters. Split it."
            raise reading.error(number, cause)
    _, read = _LINE_FORMATS[format]
    return read(lines, reading)


def _read_docbin(data: bytes, vocab: Vocab, reading: Reading) -> None:
    reading.guesses.append(SPACY_FORMAT)
    try:
        reading.docs += DocBin().from_bytes(data).get_docs(vocab)
        for doc in reading.docs:
            _ = [ent.label_ for ent in doc.ents]  # This fails on tags that spell no entities.
    except Exception:  # zlib, msgpack, NumPy and spaCy each have their own.
        cause = "this is not a whole .spacy file: it is damaged, cut short or something else."
        raise reading.error(None, cause) from None
