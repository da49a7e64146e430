"""Random corpora, and a writer for each layout. A sentence is (words, [(start, end, label)])."""

import csv
import io
import json
from functools import partial

_PLAIN = "the of said met in near Anna Bo Paris Acme Ltd café Zoë naïve Müller river bank"
_AWKWARD = "O I B 12 2024 , . ; ( ) - _ # #tag @ann | a|b \" ' [ { NA"
WORDS = _PLAIN.split() + _AWKWARD.split()
LABELS = ["PER", "LOC", "creative-work", "ORG_UNIT"]
SCHEMES = {"iob2": "BIIB", "bioes": "BIES", "biluo": "BILU", "bmes": "BMES", "io": "IIII"}


def random_corpus(rng, *, adjacent=True, words=WORDS):
    corpus = []
    for _ in range(rng.randint(6, 14)):
        sentence, spans = rng.choices(words, k=rng.randint(1, 12)), []
        start = rng.randint(0, 2)
        while start < len(sentence):
            end = min(len(sentence), start + rng.randint(1, 3))
            spans.append((start, end, rng.choice(LABELS)))
            start = end + rng.randint(0 if adjacent else 1, 5)
        corpus.append((sentence, spans))
    return corpus


def tags_of(sentence, scheme="iob2"):
    words, spans = sentence
    tags = ["O"] * len(words)
    for start, end, label in spans:
        if scheme == "bare":
            tags[start:end] = [label] * (end - start)
            continue
        begin, inside, last, unit = SCHEMES.get(scheme, "IIII")
        if scheme == "iob1" and start and tags[start - 1][2:] == label:
            begin = unit = "B"
        prefixes = unit if end - start == 1 else begin + inside * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def _tokens(sentence, scheme):
    return enumerate(zip(sentence[0], tags_of(sentence, scheme), strict=True), 1)


def columns(corpus, scheme, row, opening=""):
    return "\n".join(
        opening
        + "".join(
            row.format(i=i, word=word, tag=tag, pos="NN" if word.isalpha() else "SYM") + "\n"
            for i, (word, tag) in _tokens(sentence, scheme)
        )
        for sentence in corpus
    )


def inline(corpus, scheme, item):
    lines = (
        " ".join(item.format(word=word, tag=tag) for _, (word, tag) in _tokens(sentence, scheme))
        for sentence in corpus
    )
    return "\n".join(lines)


def sheet(corpus, scheme, top, only_first=False, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", **dialect)
    writer.writerows(top)
    for number, sentence in enumerate(corpus, 1):
        for i, (word, tag) in _tokens(sentence, scheme):
            writer.writerow([f"Sentence: {number}" * (i == 1) if only_first else number, word, tag])
    return out.getvalue()


def token_records(corpus, scheme):
    records = ({"tokens": each[0], "ner_tags": tags_of(each, scheme)} for each in corpus)
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


TOKEN_LAYOUTS = {
    "spaces": partial(columns, row="{word} {tag}"),
    "aligned": partial(columns, row="{word:12} {pos:6} {tag}  "),
    "tabs": partial(columns, row="{word}\t{tag}", opening="# a comment\n"),
    "tag first": partial(columns, row="{tag}\t{word}"),
    "pos first": partial(columns, row="{pos} {word} {tag}"),
    "indexed": partial(columns, row="{i}\t{word}\t{tag}\t-\tann", opening="# id = 1\n"),
    "conll2003": partial(columns, row="{word} {pos} I-NP {tag}", opening="-DOCSTART- -X- O O\n\n"),
    "nested": partial(columns, row="{i}\t{word}\t{tag}\tO", opening="#\tsource\t[2009]\n"),
    "conllu": partial(columns, row="{i}\t{word}\t_\tX\t{pos}\t_\t0\tdep\t_\tGloss=x|NE={tag}"),
    "inline": partial(inline, item="{word}|{tag}"),
    "inline pos": partial(inline, item="{word}|NN|{tag}"),
    "csv": partial(sheet, top=[["sentence_id", "words", "labels"]]),
    "csv quoted": partial(sheet, top=[["Sent", "Token", "NER"]], quoting=csv.QUOTE_ALL),
    "csv no header": partial(sheet, top=[]),
    "csv kaggle": partial(sheet, top=[["Sentence #", "Word", "Tag"]], only_first=True),
    "csv titled": partial(
        sheet, top=[["Names, May", "", ""], [], ["SENTENCE", "WORD", "TAG"]], delimiter=";"
    ),
    "tsv": partial(sheet, top=[["sentence", "word", "tag"]], only_first=True, delimiter="\t"),
    "token records": token_records,
}


def with_offsets(sentence, utf16=False):
    """The text, and each span as (start, end, label, its text)."""
    words, spans = sentence
    length = (lambda text: len(text.encode("utf-16-le")) // 2) if utf16 else len
    found = []
    for start, end, label in spans:
        text, last = " ".join(words[start:end]), length(" ".join(words[:end]))
        found.append((last - length(text), last, label, text))
    return " ".join(words), found


def _prodigy(text, spans):
    spans = [{"start": s, "end": e, "label": label, "text": t} for s, e, label, t in spans]
    return {"text": text, "spans": spans, "answer": "accept", "_view_id": "ner_manual"}


def _doccano_relations(text, spans):
    spans = [{"start_offset": s, "end_offset": e, "label": label} for s, e, label, _ in spans]
    return {"id": 1, "text": text, "entities": spans, "relations": []}


def _values(spans):
    return [{"start": s, "end": e, "text": text, "labels": [label]} for s, e, label, text in spans]


def _label_studio(text, spans):
    results = [{"type": "labels", "value": value} for value in _values(spans)]
    return {"data": {"body": text}, "annotations": [{"result": results}], "predictions": []}


RECORD_LAYOUTS = {
    "prodigy": _prodigy,
    "doccano": lambda text, spans: {"text": text, "label": [span[:3] for span in spans]},
    "doccano relations": _doccano_relations,
    "label studio": _label_studio,
    "label studio min": lambda text, spans: {"text": text, "names": _values(spans)},
    "spacy": lambda text, spans: [text, {"entities": [span[:3] for span in spans]}],
}
CONTAINERS = [
    lambda records: "\n".join(json.dumps(record, ensure_ascii=False) for record in records),
    lambda records: json.dumps(records),
    lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    lambda records: json.dumps({"classes": LABELS, "annotations": records}, indent=1),
]


def saved(text, rng, encodings=("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")):
    return text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode(rng.choice(encodings))
