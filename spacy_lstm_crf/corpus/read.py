"""Reading a file or a folder, whatever its format."""

from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from .docbin import is_docbin, read_docbin
from .formats.columns import read_columns
from .from_tokens import docs_from_sentences
from .options import ReadOptions
from .problems import Problem
from .records import Reading
from .source import decode, read_bytes, read_lines


@dataclass
class Corpus:
    docs: list[Doc]
    detected: str
    problems: list[Problem]
    files: list[Path]


def read_corpus(path: Path | str, nlp: Language, options: ReadOptions | None = None) -> Corpus:
    reading = Reading(Path(path), options or ReadOptions())
    data, _ = read_bytes(reading.path)
    if is_docbin(data):
        docs = read_docbin(data, nlp.vocab, reading)
    else:
        text, _ = decode(reading.path, data, reading.options.encoding)
        sentences = read_columns(read_lines(reading.path, text), reading)
        docs = docs_from_sentences(sentences, nlp, reading)
    return Corpus(docs, f"{path}: " + ", ".join(reading.guesses), reading.problems, [reading.path])
