"""Reading a file or a folder, whatever its format."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import INCORRECT_SPANS, UNKNOWN
from .docbin import is_docbin, read_docbin
from .folders import data_files, suffix
from .formats.brat import partner, read_brat
from .formats.columns import read_columns
from .formats.conllu import is_conllu, read_conllu
from .formats.inline import is_inline, read_inline
from .formats.json_records import read_json
from .formats.json_values import is_json
from .from_offsets import docs_from_texts
from .from_tokens import docs_from_sentences
from .options import ReadOptions
from .problems import FileError, Problem, count, printable
from .records import AnnotatedText, Reading, Sentence
from .source import decode, read_bytes, read_lines, unify_lines

_LINE_READERS = {"columns": read_columns, "conllu": read_conllu, "inline": read_inline}
_KINDS_SHOWN = 3


@dataclass
class Corpus:
    """`detected` is one line for the user, and `files` are all those that were read."""

    docs: list[Doc]
    detected: str
    problems: list[Problem]
    files: list[Path]


def read_corpus(path: Path | str, nlp: Language, options: ReadOptions | None = None) -> Corpus:
    """Read gold annotations. `nlp` gives the vocabulary, and tokenises formats that are raw text.

    Tokens outside entities are `O`, and those whose tag is not known have none. Rejected spans
    are in `doc.spans["incorrect_spans"]`. Raises `InputError` if the path cannot be read.
    """
    path, options = Path(path), options or ReadOptions()
    is_folder = path.is_dir()
    paths, skipped, problems = data_files(path) if is_folder else ([path], [], [])
    docs: list[Doc] = []
    files: list[Path] = []
    kinds: Counter[str] = Counter()
    for each in paths:
        reading = Reading(each, options)
        found = _read_file(reading, nlp)
        if found:
            kinds[", ".join(reading.guesses)] += 1
        elif is_folder:
            reading.report(None, "empty file", "the file has nothing to read", "left it out")
        else:
            left_out = [f" ({guess})" for guess in reading.guesses if guess.endswith("left out")]
            raise FileError(path, None, f"there is no annotated text in it{''.join(left_out)}.")
        docs += found
        files += reading.files
        problems += sorted(reading.problems, key=lambda problem: problem.line or 0)
    if not docs:
        raise FileError(path, None, "there is no annotated text in the folder.")
    if options.strict and problems:
        more = f" It is the first of {len(problems):,}." if len(problems) > 1 else ""
        first = problems[0]
        cause = f"{first.cause}, which --strict does not allow.{more}"
        raise FileError(first.path, first.line, cause)
    how = _describe_folder(kinds, skipped) if is_folder else next(iter(kinds))
    return Corpus(docs, printable(f"{path}: {how}: {_totals(docs)}"), problems, files)


def _read_file(reading: Reading, nlp: Language) -> list[Doc]:
    sentences: list[Sentence] = []
    texts: list[AnnotatedText] = []
    chosen = reading.options.format
    if chosen == "brat" or (chosen is None and _is_brat(reading.path)):
        texts = [_read_brat_pair(reading)]
    else:
        data = _load(reading.path, reading)
        if chosen == "spacy" or (chosen is None and is_docbin(data)):
            return read_docbin(data, nlp.vocab, reading)
        text, encoding = decode(reading.path, data, reading.options.encoding)
        del data
        reading.guesses.append(encoding)
        text = unify_lines(text)
        if chosen == "json" or (chosen is None and is_json(text)):
            sentences, texts = read_json(text, reading)
        else:
            lines = read_lines(reading.path, text)
            del text
            sentences = _LINE_READERS[chosen or _line_format(lines, reading)](lines, reading)
            del lines
    docs = docs_from_sentences(sentences, nlp, reading) if sentences else []
    return docs + (docs_from_texts(texts, nlp, reading) if texts else [])


def _load(path: Path, reading: Reading) -> bytes:
    data, zipped = read_bytes(path)
    reading.files.append(path)
    if zipped and "gzip" not in reading.guesses:
        reading.guesses.append("gzip")
    return data


def _line_format(lines: list[str], reading: Reading) -> str:
    if reading.options.separator or reading.options.sentence_column:
        return "columns"
    return "conllu" if is_conllu(lines) else "inline" if is_inline(lines) else "columns"


def _is_brat(path: Path) -> bool:
    """The one format that goes by names, because it is a pair of files."""
    return suffix(path) == ".ann" or (suffix(path) == ".txt" and bool(partner(path, ".ann")))


def _read_brat_pair(reading: Reading) -> AnnotatedText:
    if not reading.path.exists():
        raise reading.error(None, "No such file or directory.")
    text_path, ann_path = partner(reading.path, ".txt"), partner(reading.path, ".ann")
    if text_path is None or ann_path is None:
        raise reading.error(None, "brat needs a .txt and an .ann of one name, side by side.")
    reading.path = ann_path
    text, encoding = decode(text_path, _load(text_path, reading), reading.options.encoding)
    standoff, _ = decode(ann_path, _load(ann_path, reading), reading.options.encoding)
    reading.guesses += [encoding, "brat"]
    return read_brat(text, read_lines(ann_path, unify_lines(standoff)), reading)


def _describe_folder(kinds: Counter[str], skipped: list[Path]) -> str:
    parts = [
        f"{count(number, 'file')} ({kind})" for kind, number in kinds.most_common(_KINDS_SHOWN)
    ]
    if others := sum(number for _, number in kinds.most_common()[_KINDS_SHOWN:]):
        parts.append(count(others, "other file"))
    if skipped:
        names = sorted({path.name for path in skipped})
        parts.append(f"skipped {', '.join(names[:5])}{' and more' * (len(names) > 5)}")
    return "; ".join(parts)


def _totals(docs: list[Doc]) -> str:
    parts = [count(len(docs), "document")]
    if all(doc.has_annotation("SENT_START") for doc in docs):
        starts = sum(int((doc.to_array("SENT_START") == 1).sum()) for doc in docs)
        parts.append(count(starts, "sentence"))
    parts.append(count(sum(map(len, docs)), "token"))
    parts.append(count(sum(len(doc.ents) for doc in docs), "entity"))
    if rejected := sum(len(doc.spans.get(INCORRECT_SPANS, ())) for doc in docs):
        parts.append(count(rejected, "rejected span"))
    if unknown := sum(int((doc.to_array(ENT_IOB) == UNKNOWN).sum()) for doc in docs):
        parts.append(f"{count(unknown, 'token')} of unknown tag")
    return ", ".join(parts)
