"""Choosing the reader for one file."""

import re

from spacy.vocab import Vocab

from ..sources.containers import is_parquet, read_parquet
from ..sources.csv_tables import SEPARATOR_NAMES, read_table
from ..sources.paths import File
from ..sources.text import decode, unify_lines
from ..sources.values import has_values, read_values
from .docbin import is_docbin, read_docbin
from .formats.brat import read_brat
from .formats.clinical_xml import is_xml, read_xml
from .formats.columns import read_columns
from .formats.conllu import is_conllu, read_conllu
from .formats.exports import is_record, read_records
from .formats.inline import is_inline, read_inline
from .formats.markup import is_markup, read_markup
from .formats.ontonotes import is_ontonotes, read_ontonotes
from .formats.pubtator import is_pubtator, read_pubtator
from .formats.text_rows import find_text_table
from .formats.webanno import is_webanno, read_webanno
from .offsets import in_code_points
from .problems import OWN_FORMAT
from .records import Found, Reading

MAX_ROW_LENGTH = 1_000_000  # characters in a line that has one token, sentence or span
_HEAD_CHARS = 1_000_000
_RASA_YAML = re.compile(r"(?m)^nlu:\s*\n\s*[-#]")
_FENCE = re.compile(r"\s*```\w*\n")


def read_file(file: File, vocab: Vocab, reading: Reading) -> Found:
    """Sentences, and texts with offsets in code points. Ready `Doc`s go straight to `reading`."""
    options = reading.options
    data = file.read_bytes()
    if is_parquet(data):
        records = read_parquet(data, file.name, name_classes=options.labels is None)
        return read_records(records, "Parquet", reading)
    if options.format == "spacy" or (options.format is None and is_docbin(data)):
        reading.docs += read_docbin(data, vocab, reading)
        return [], []
    text, encoding = decode(data, file.name, "utf-8" if file.sheet else options.encoding)
    reading.guesses.append("a sheet" if file.sheet else encoding)
    text = unify_lines(text)
    if _FENCE.match(text):
        raise reading.error(1, "the data is inside a Markdown block. Remove the lines with ```.")
    if options.format == "json" or (options.format in (None, "markup") and has_values(text)):
        values = read_values(text, file.name, lambda value: is_record(value, options))
        return read_records(values, "JSON", reading)
    return _read_text(text, options.format or _detect_format(text, reading), reading)


def read_brat_pair(standoff: File, text_file: File, reading: Reading) -> Found:
    """The text of a `.txt`, with the spans of its `.ann`."""
    text, encoding = decode(text_file.read_bytes(), text_file.name, reading.options.encoding)
    spans, _ = decode(standoff.read_bytes(), standoff.name, reading.options.encoding)
    reading.guesses += [encoding, "brat"]
    found = read_brat(text, _lines(unify_lines(spans), reading), reading)
    return [], in_code_points([found], reading)


def _detect_format(text: str, reading: Reading) -> str | None:
    """The format's name, or `None` for what can only be a table."""
    if _RASA_YAML.search(text, 0, 10_000):
        raise reading.error(None, f"this is Rasa's YAML. {OWN_FORMAT}")
    if is_xml(text):
        return "xml"
    tests = {"webanno": is_webanno, "pubtator": is_pubtator}
    if not (reading.options.separator or reading.options.sentence_column):
        tests |= {"ontonotes": is_ontonotes, "conllu": is_conllu}
        tests |= {"markup": is_markup, "inline": is_inline}
    head = text[:_HEAD_CHARS].split("\n")
    return next((name for name, fits in tests.items() if fits(head)), None)


def _read_text(text: str, format: str | None, reading: Reading) -> Found:
    may_be_table = format in (None, "rows", "markup")
    if may_be_table and (table := find_text_table(text, reading, is_markup=format == "markup")):
        reading.guesses.append(f"{SEPARATOR_NAMES[table.separator]}-separated rows")
        records = read_table(text.split("\n"), table, str(reading.path))
        return read_records(records, "a text on each", reading)
    match format:
        case "rows":
            raise reading.error(None, "no column holds a text's tags or spans. Check --separator.")
        case "markup":
            return [], read_markup(text, reading)
        case "xml":
            return [], in_code_points(read_xml(text, reading), reading)
        case "pubtator":
            return [], in_code_points(read_pubtator(_lines(text, reading), reading), reading)
        case "webanno":
            return [], read_webanno(_lines(text, reading), reading)
        case "ontonotes":
            return read_ontonotes(_lines(text, reading), reading), []
        case "conllu":
            return read_conllu(_lines(text, reading), reading), []
        case "inline":
            return read_inline(_lines(text, reading), reading), []
    return read_columns(_lines(text, reading), reading), []


def _lines(text: str, reading: Reading) -> list[str]:
    lines = text.split("\n")  # `splitlines` also breaks at characters that occur inside tokens
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW_LENGTH:
            cause = f"the line is over the limit of {MAX_ROW_LENGTH:,} characters. Split it."
            raise reading.error(number, cause)
    return lines
