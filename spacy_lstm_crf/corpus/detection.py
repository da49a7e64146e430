"""Choosing the reader for one file."""

from spacy.vocab import Vocab

from ..sources.parquet import is_parquet, read_parquet
from ..sources.paths import File, read_whole
from ..sources.text import decode, unify_lines
from ..sources.values import has_values, read_values
from .docbin import is_docbin, read_docbin
from .formats.brat import read_brat
from .formats.columns import read_columns
from .formats.conllu import is_conllu, read_conllu
from .formats.exports import read_records
from .formats.inline import is_inline, read_inline
from .formats.pubtator import is_pubtator, read_pubtator
from .formats.text_rows import records_as_lines, rows_as_records
from .formats.webanno import is_webanno, read_webanno
from .offsets import in_code_points
from .records import Found, Reading

MAX_ROW_LENGTH = 1_000_000  # characters in a line that has one token, sentence or span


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
        return _from_records(read_values(text, file.name), "JSON", reading)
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
    if chosen == "webanno" or (chosen is None and is_webanno(head)):
        return [], read_webanno(_lines(text, reading), reading)
    if chosen == "pubtator" or (chosen is None and is_pubtator(head)):
        return [], in_code_points(read_pubtator(_lines(text, reading), reading), reading)
    may_guess = chosen is None and not (options.separator or options.sentence_column)
    if chosen == "conllu" or (may_guess and is_conllu(head)):
        return read_conllu(_lines(text, reading), reading), []
    if chosen == "inline" or (may_guess and is_inline(head)):
        return read_inline(_lines(text, reading), reading), []
    if chosen != "columns" and (records := rows_as_records(text, reading)):
        return _from_records(records, "a text on each", reading)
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
