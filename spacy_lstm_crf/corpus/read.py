"""Reading a file or a folder, whatever its format, and writing a `.spacy` file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..annotation import ALL_SPANS, UNKNOWN
from ..files import replacing
from ..sources.messages import FileError, count, printable
from .detection import SPACY_FORMAT, read_file
from .folders import data_files
from .from_offsets import check_spans, doc_from_text
from .from_tokens import docs_from_sentences
from .merging import merge_copies, without_unopened
from .options import ReadOptions
from .problems import NoAnnotation, Problem
from .records import AnnotatedText, Reading, Sentence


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
    readings, texts = [], []
    for file in listed.files:
        readings.append(reading := Reading(Path(file.name), options))
        try:
            found = read_file(file, listed.texts.get(file), nlp.vocab, reading)
        except NoAnnotation as error:
            if not file.sheet or len(listed.files) == 1:
                raise
            reading.report(error.line, "other sheet", error.cause.partition(". ")[0], "left it out")
            continue
        if sentences := [each for each in found if isinstance(each, Sentence)]:
            reading.docs += docs_from_sentences(sentences, nlp, reading)
        elif not (found or reading.docs or reading.problems):
            reading.report(None, "empty file", "the file has nothing to read", "left it out")
        texts += [(reading, each) for each in found if isinstance(each, AnnotatedText)]
    texts = merge_copies(texts)
    for reading, text in texts if options.trust else without_unopened(texts):
        if doc := doc_from_text(text, nlp, reading):
            reading.docs.append(doc)
    check_spans(list(dict.fromkeys(reading for reading, _ in texts)))

    docs = [doc for reading in readings for doc in reading.docs]
    problems = listed.problems.copy()
    for reading in readings:
        problems += sorted(reading.problems, key=lambda problem: problem.line or 0)
    left_out = sum((reading.left_out for reading in readings), Counter[str]())
    notes = [f"{count(number, what)} left out" for what, number in left_out.items()]
    if not docs:
        why = "; ".join(notes + [f"{each.cause}; {each.action}" for each in problems[:1]])
        raise FileError(path, None, f"there is no annotated text in it ({why or 'it is empty'}).")
    if options.strict and problems:
        first = problems[0]
        raise FileError(first.path, first.line, f"{first.cause}, which --strict does not allow.")
    made = (doc for each in readings if SPACY_FORMAT not in each.guesses for doc in each.docs)
    if any(ALL_SPANS in doc.spans for doc in made):
        for doc in docs:
            doc.spans.setdefault(ALL_SPANS, list(doc.ents))
    ways = dict.fromkeys(", ".join(reading.guesses) for reading in readings if reading.docs)
    detected = printable(f"{path}: {'; '.join([*ways, *notes])}: {_totals(docs)}")
    files = dict.fromkeys(file.path for file in [*listed.texts.values(), *listed.files])
    return Corpus(docs, detected, problems, list(files))


def write_docs(docs: Iterable[Doc], path: Path | str, *, inputs: Iterable[Path] = ()) -> None:
    """Save a `.spacy` file, whole or not at all, and never over one of `inputs`."""
    with replacing(Path(path), inputs=inputs) as partial:
        DocBin(docs=docs, store_user_data=True).to_disk(partial)


def _totals(docs: list[Doc]) -> str:
    parts = [count(len(docs), "document")]
    if all(doc.has_annotation("SENT_START") for doc in docs):
        parts.append(count(sum(len(list(doc.sents)) for doc in docs), "sentence"))
    parts.append(count(sum(map(len, docs)), "token"))
    parts.append(count(sum(len(doc.ents) for doc in docs), "entity"))
    if unknown := sum(int((doc.to_array("ENT_IOB") == UNKNOWN).sum()) for doc in docs):
        parts.append(f"{count(unknown, 'token')} of unknown tag")
    return ", ".join(parts)
