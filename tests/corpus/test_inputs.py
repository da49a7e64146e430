"""Each file in `inputs/` gives its answer, as it is and as other programs would save it."""

import csv
import gzip
import io
import json
import re
from pathlib import Path

import pytest

from spacy_lstm_crf.corpus import blank_pipeline, read_corpus, split_docs
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.sources import read_texts

INPUTS = Path(__file__).with_name("inputs")
ANSWERS = json.loads((INPUTS / "answers.json").read_text("utf-8"))
# What each refusal must say.
REFUSALS = {
    "ls-other-span-type.json": "hypertextlabels",
    "no-word-column.csv": "no column holds words",
    "several-tags.conll": "line 3: .*several tags",
    "tag-data-row-as-header.csv": "no field 'text'",
    "text-is-url.json": "URL or a path",
}
SAVINGS = {
    "as given": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def cases():
    for name in ANSWERS:
        is_text = (INPUTS / name).is_file() and not name.endswith((".zip", ".parquet"))
        yield from ((name, saving) for saving in (SAVINGS if is_text else ["as given"]))


@pytest.mark.parametrize("name, saving", list(cases()))
def test_answer(name, saving, tmp_path):
    answer, path = ANSWERS[name], INPUTS / name
    if saving != "as given":
        content = SAVINGS[saving](path.read_text("utf-8"))
        (path := tmp_path / name).write_bytes(content)
    nlp = blank_pipeline(answer["lang"])
    if "refuse" in answer:
        with pytest.raises(InputError, match=REFUSALS[name]):
            list(read_texts(path)) if "command" in answer else read_corpus(path, nlp)
        return
    if "command" in answer:
        assert list(read_texts(path)) == answer["texts"]
        return
    corpus = read_corpus(path, nlp)
    found = {
        "entities": [[ent.text, ent.label_] for doc in corpus.docs for ent in doc.ents],
        "documents": len(corpus.docs),
        "warns": bool(corpus.problems),
        "splits": "splits" in answer and all(split_docs(corpus.docs)),
    }
    expected = {key: answer[key] for key in found if key in answer}
    assert expected and {key: found[key] for key in expected} == expected


def requoted(text, **dialect):
    table = io.StringIO()
    csv.writer(table, **dialect).writerows(csv.reader(io.StringIO(text), **dialect))
    return table.getvalue()


@pytest.mark.parametrize(
    "name, change",
    [
        ("list-cells.csv", lambda text: text + "   \n"),
        ("text-per-row.csv", lambda text: text.replace("\n", "\n  \n", 1)),
        ("ls-export.csv", lambda text: re.sub(r'("(?:[^"]|"")*"|[^,"\n]*),', r"\1, ", text)),
        ("pubtator.txt", lambda text: text.replace("\n", "  \n")),
        ("webanno.tsv", lambda text: requoted(text, delimiter="\t", quoting=csv.QUOTE_ALL)),
    ],
)
def test_stray_spaces_and_quotes_change_nothing(name, change, read):
    docs = read(change((INPUTS / name).read_text("utf-8"))).docs
    found = [[ent.text, ent.label_] for doc in docs for ent in doc.ents]
    assert found == ANSWERS[name]["entities"]
