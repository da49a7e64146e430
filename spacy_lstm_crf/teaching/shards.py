"""A teacher's findings as `.spacy` files, in which what it doubts is unknown."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span

from ..annotation import INSIDE, UNKNOWN, leave_open
from ..corpus import write_docs
from ..corpus.language import tokenize
from ..errors import InputError
from ..files import digest
from ..progress import Console
from .labels import LabelMap
from .passages import count_words
from .teachers import CANDIDATES, Teacher

_WORDS_IN_SHARD = 5000


def label_passages(
    teacher: Teacher,
    passages: Sequence[str],
    folder: Path,
    *,
    nlp: Language,
    labels: LabelMap,
    sure: float,
    console: Console,
) -> list[Path]:
    """Make `folder` hold the passages, in `nlp`'s tokens and with the teacher's entities.

    A shard is named for all that decides its content, so one that is there already is not made
    again, and those of other texts or teachers are known and removed. Returns the shards.
    """
    shards = {
        folder / f"{digest(teacher.key, labels, sure, nlp.config['nlp'], group)}.spacy": group
        for group in _groups(passages)
    }
    missing = [path for path in shards if not path.exists()]
    if len(missing) < len(shards):
        console.say(f"{len(shards) - len(missing)} of {len(shards)} shards are already labelled.")
    if missing:
        with console.progress("Labelling the text") as update:
            for done, path in enumerate(missing, start=1):
                docs = teach(teacher, shards[path], nlp=nlp, labels=labels, sure=sure)
                write_docs(docs, path)
                update(done / len(missing))
    for stale in set(folder.glob("?" * len(digest()) + ".spacy")) - set(shards):
        stale.unlink()
    return list(shards)


def _groups(passages: Sequence[str]) -> Iterator[list[str]]:
    group, n_words = [], 0
    for passage in passages:
        group.append(passage)
        if (n_words := n_words + count_words(passage)) >= _WORDS_IN_SHARD:
            yield group
            group, n_words = [], 0
    if group:
        yield group


def read_shards(shards: Iterable[Path], nlp: Language) -> Iterator[Doc]:
    """The docs of these shards, with one shard in memory at a time."""
    for shard in shards:
        yield from DocBin().from_disk(shard).get_docs(nlp.vocab)


def teach(
    teacher: Teacher, passages: Sequence[str], *, nlp: Language, labels: LabelMap, sure: float
) -> list[Doc]:
    """The passages that `nlp` can tokenize, labelled as `copy_entities` says."""
    docs = []
    for found in teacher.find(passages):
        with suppress(InputError):
            doc = copy_entities(found, tokenize(found.text, nlp), labels=labels, sure=sure)
            doc = _lines_as_sentences(doc)
            # An entity of a label that the teacher lacks could be anywhere outside its own.
            docs.append(leave_open(doc, labels.kept) if labels.lacking else doc)
    return docs


def _lines_as_sentences(doc: Doc) -> Doc:
    """The doc in the form of an annotated corpus, with no tokens of whitespace.

    A line starts a sentence, unless it goes on in lower case or inside an entity. Training puts
    line breaks back in its raw copies, so the student learns both forms.
    """
    tokens = [token for token in doc if not token.is_space]
    if len(tokens) == len(doc):
        return doc
    spaces = [after.idx > token.idx + len(token) for token, after in pairwise(tokens)]
    starts = [
        "\n" in doc[token.i + 1 : after.i].text_with_ws
        and not after.is_lower
        and after.ent_iob != INSIDE
        for token, after in pairwise(tokens)
    ]
    plain = Doc(
        doc.vocab,
        words=[token.text for token in tokens],
        spaces=[*spaces, False],
        sent_starts=[True, *(start or None for start in starts)],
    )
    columns: Any = doc.to_array([ENT_IOB, ENT_TYPE])
    return plain.from_array([ENT_IOB, ENT_TYPE], columns[[token.i for token in tokens]])


def copy_entities(found: Doc, doc: Doc, *, labels: LabelMap, sure: float) -> Doc:
    """Give `doc`, which has the text of `found` and perhaps other tokens, its sure entities.

    The tokens are left unknown of an entity less likely than `sure`, of a rival likelier than
    `1 - sure`, and of an entity that misses `doc`'s token boundaries. The others are `O`.
    """
    doubted = [span for span, prob in _candidates(found) if sure and 1 - sure < prob]
    entities = []
    for ent in found.ents:
        prob = ent._.ner_prob if Span.has_extension("ner_prob") else None
        if label := labels.rename(ent.label_):
            span = doc.char_span(*_without_spaces(ent), label)
            if span is not None and (prob is None or prob >= sure):
                entities.append(span)
            else:
                doubted.append(ent)
    if found.has_annotation("ENT_IOB"):
        doubted += [found[token.i : token.i + 1] for token in found if token.ent_iob == UNKNOWN]
    is_unknown = numpy.zeros(len(doc), bool)
    for span in doubted:
        touched = doc.char_span(span.start_char, span.end_char, alignment_mode="expand")
        if touched is not None and (not span.label_ or labels.rename(span.label_)):
            is_unknown[touched.start : touched.end] = True
    for span in entities:
        is_unknown[span.start : span.end] = False
    missing = [doc[place : place + 1] for place in is_unknown.nonzero()[0].tolist()]
    doc.set_ents(entities, missing=missing, default="outside")
    return doc


def _without_spaces(ent: Span) -> tuple[int, int]:
    start = ent.end_char - len(ent.text.lstrip())
    return start, start + len(ent.text.strip())


def _candidates(doc: Doc) -> Iterable[tuple[Span, float]]:
    group = doc.spans.get(CANDIDATES)
    return zip(group, group.attrs["scores"], strict=True) if group else ()
