"""Choosing the reader for one file."""

import re

from spacy.vocab import Vocab

from ..sources.parquet import is_parquet, read_parquet
from ..sources.paths import File, read_whole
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
from .formats.text_rows import records_as_lines, rows_as_records, rows_with_markup
from .formats.webanno import is_webanno, read_webanno
from .offsets import in_code_points
from .problems import OWN_FORMAT
from .records import Found, Reading

MAX_ROW_LENGTH = 1_000_000  # characters in a line that has one token, sentence or span
_RASA_YAML = re.compile(r"(?m)^nlu:\s*\n\s*[-#]")


def read_file(file: File, vocab: Vocab, reading: Reading) -> Found:
    """Sentences, and texts with offsets in code points. Ready `Doc`s go straight to `reading`."""
    options = reading.options
    with file.open() as content:
        reading.guesses += filter(None, [content.compression])
        if is_parquet(content):
            records = read_parquet(content, file.name, name_classes=options.labels is None)
            return _from_records(list(enumerate(records, 1)), "Parquet", reading)
        data = read_whole(content, file.name)
    if options.format == "spacy" or (options.format is None and is_docbin(data)):
        reading.docs += read_docbin(data, vocab, reading)
        return [], []
    text, encoding = decode(data, file.name, "utf-8" if file.sheet else options.encoding)
    del data
    reading.guesses.append("a sheet" if file.sheet else encoding)
    text = unify_lines(text)
    if options.format == "json" or (options.format is None and has_values(text)):
        values = read_values(text, file.name, lambda value: is_record(value, options))
        return _from_records(values, "JSON", reading)
    return _from_lines(text, reading)


def read_brat_pair(standoff: File, text: File, reading: Reading) -> Found:
    decoded = []
    for file in (text, standoff):
        with file.open() as content:
            data = read_whole(content, file.name)
        decoded.append(decode(data, file.name, reading.options.encoding))
    reading.guesses += [decoded[0][1], "brat"]
    found = read_brat(decoded[0][0], _lines(unify_lines(decoded[1][0]), reading), reading)
    return [], in_code_points([found], reading)


def _from_records(records: list, container: str, reading: Reading) -> Found:
    if lines := records_as_lines(records):
        reading.guesses.append(f"{container} with a token in each record")
        return read_columns(lines, reading, "comma"), []
    sentences, texts = read_records(records, container, reading)
    return sentences, in_code_points(texts, reading) if texts else []


def _from_lines(text: str, reading: Reading) -> Found:
    options = reading.options
    chosen, head = options.format, text[:1_000_000].split("\n")
    if chosen == "xml" or (chosen is None and is_xml(text)):
        return [], in_code_points(read_xml(text, reading), reading)
    if chosen is None and _RASA_YAML.search(text, 0, 10_000):
        raise reading.error(None, f"this is Rasa's YAML. {OWN_FORMAT}")
    if chosen == "webanno" or (chosen is None and is_webanno(head)):
        return [], read_webanno(_lines(text, reading), reading)
    if chosen == "pubtator" or (chosen is None and is_pubtator(head)):
        return [], in_code_points(read_pubtator(_lines(text, reading), reading), reading)
    may_guess = chosen is None and not (options.separator or options.sentence_column)
    if chosen == "ontonotes" or (may_guess and is_ontonotes(head)):
        return read_ontonotes(_lines(text, reading), reading), []
    if chosen == "conllu" or (may_guess and is_conllu(head)):
        return read_conllu(_lines(text, reading), reading), []
    is_marked = chosen == "markup" or (chosen is None and is_markup(head))
    if chosen == "inline" or (may_guess and not is_marked and is_inline(head)):
        return read_inline(_lines(text, reading), reading), []
    if chosen not in ("columns", "markup") and (records := rows_as_records(text, reading)):
        return _from_records(records, "a text on each", reading)
    if is_marked and (records := rows_with_markup(text, reading)):
        return _from_records(records, "a text on each row", reading)
    if is_marked:
        return [], read_markup(text, reading)
    if chosen == "rows":
        raise reading.error(None, "no column holds a text's tags or spans. Check --separator.")
    return read_columns(_lines(text, reading), reading, options.separator), []


def _lines(text: str, reading: Reading) -> list[str]:
    lines = text.split("\n")  # `splitlines` also breaks at characters that occur inside tokens
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW_LENGTH:
            cause = f"the line is over the limit of {MAX_ROW_LENGTH:,} characters. Split it."
            raise reading.error(number, cause)
    return lines
