"""Reading a file or a folder, whatever its format."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc

from ..annotation import ALL_SPANS, INCORRECT_SPANS, UNKNOWN
from ..sources.messages import FileError, count, printable
from ..sources.paths import File
from .detection import read_brat_pair, read_file
from .docbin import DESCRIPTION
from .folders import DataFiles, brat_text, data_files
from .from_offsets import check_spans, doc_from_text
from .from_tokens import docs_from_sentences
from .merging import merge_copies, without_unopened
from .options import ReadOptions
from .problems import NoAnnotation, Problem
from .records import AnnotatedText, Reading

_MAX_DESCRIPTION = 500  # characters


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
    are in `doc.spans["incorrect_spans"]`. If any spans overlap, every doc has all of its spans
    in `doc.spans["sc"]`. Raises `InputError` if the path cannot be read.
    """
    path, options = Path(path), options or ReadOptions()
    listed = data_files(path, options.format)
    readings = [Reading(Path(file.name), options) for file in listed.files]
    texts = [
        (reading, text)
        for file, reading in zip(listed.files, readings, strict=True)
        for text in _read(file, listed, nlp, reading)
    ]
    texts = merge_copies(texts)
    if not options.trust:
        texts = without_unopened(texts)
    for reading, text in texts:
        if doc := doc_from_text(text, nlp, reading):
            reading.docs.append(doc)
    check_spans(list(dict.fromkeys(reading for reading, _ in texts)))
    problems = listed.problems + [
        problem
        for reading in readings
        for problem in sorted(reading.problems, key=lambda problem: problem.line or 0)
    ]
    left_out = sum((reading.left_out for reading in readings), Counter[str]())
    notes = [f"{count(number, what)} left out" for what, number in left_out.items()]
    docs = [doc for reading in readings for doc in reading.docs]
    if not docs:
        why = notes + [f"{p.cause}; {p.action}" for p in problems if p.kind != "empty file"][:1]
        where = "the folder" if listed.is_folder else "it"
        cause = f"there is no annotated text in {where}{''.join(f' ({each})' for each in why)}."
        raise FileError(path, None, cause)
    if options.strict and problems:
        first = problems[0]
        raise FileError(first.path, first.line, f"{first.cause}, which --strict does not allow.")
    made = (doc for each in readings if DESCRIPTION not in each.guesses for doc in each.docs)
    if any(ALL_SPANS in doc.spans for doc in made):
        for doc in docs:
            doc.spans.setdefault(ALL_SPANS, list(doc.ents))
    kinds = Counter(", ".join(reading.guesses) for reading in readings if reading.docs)
    how = next(iter(kinds))
    if listed.is_folder:
        parts = (f"{count(number, 'file')} ({kind})" for kind, number in kinds.most_common())
        how = shorten("; ".join(parts), _MAX_DESCRIPTION)
    detected = printable(f"{path}: {', '.join([how, *notes])}: {_totals(docs)}")
    files = dict.fromkeys(file.path for file in [*listed.texts.values(), *listed.files])
    return Corpus(docs, detected, problems, list(files))


def _read(file: File, listed: DataFiles, nlp: Language, reading: Reading) -> list[AnnotatedText]:
    """Put the file's tokenised text in `reading.docs`, and give the rest, which may be merged."""
    chosen = reading.options.format
    texts: list[AnnotatedText] = []
    try:
        if chosen == "brat" or (chosen is None and file.suffix == ".ann"):
            sentences, texts = read_brat_pair(file, brat_text(file, listed), reading)
        else:
            sentences, texts = read_file(file, nlp.vocab, reading)
        if sentences:
            reading.docs += docs_from_sentences(sentences, nlp, reading)
    except NoAnnotation as error:
        if not (file.sheet and listed.is_folder):
            raise
        reading.report(error.line, "other sheet", error.cause.partition(". ")[0], "left it out")
    if not (texts or reading.docs or reading.problems):
        reading.report(None, "empty file", "the file has nothing to read", "left it out")
    return texts


def _totals(docs: list[Doc]) -> str:
    parts = [count(len(docs), "document")]
    if all(doc.has_annotation("SENT_START") for doc in docs):
        starts = sum(int((doc.to_array("SENT_START") == 1).sum()) for doc in docs)
        parts.append(count(starts, "sentence"))
    parts.append(count(sum(map(len, docs)), "token"))
    parts.append(count(sum(len(doc.ents) for doc in docs), "entity"))
    if spans := sum(len(doc.spans.get(ALL_SPANS, ())) for doc in docs):
        parts.append(f"{count(spans, 'span')} with the overlapping ones")
    if rejected := sum(len(doc.spans.get(INCORRECT_SPANS, ())) for doc in docs):
        parts.append(count(rejected, "rejected span"))
    if unknown := sum(int((doc.to_array(ENT_IOB) == UNKNOWN).sum()) for doc in docs):
        parts.append(f"{count(unknown, 'token')} of unknown tag")
    return ", ".join(parts)
