"""Each file in `files/` gives its answer, also when it is saved in another way."""

import csv
import gzip
import io
import json
import re
import shutil
import unicodedata
from pathlib import Path

import pytest

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.corpus import ReadOptions, blank_pipeline, read_corpus, split_docs
from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.sources import read_texts

from ..corpus.views import entities, sentences

FILES = Path(__file__).with_name("files")
ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text("utf-8"))
REFUSALS = {
    "annotation-field.json": "is not a span.*A format of your own",
    "character-rows.csv": "every token is a single letter",
    "outside-name.csv": "'OTHER'.*--outside",
    "token-affix.txt": "every token has a language's code",
    "ls-other-span-type.json": "'hypertextlabels', which are not read",
    "no-word-column.csv": "no column holds words",
    "several-tags.conll": "line 3: .*holds several tags",
    "tag-data-row-as-header.csv": "no field 'text'",
    "text-is-url.json": "holds a URL or a path",
} | dict.fromkeys(
    ["argilla.json", "azure-language", "comprehend", "ground-truth.manifest", "rasa-nlu.yml"],
    "A format of your own",
)
# Where an answer lists no entities, they are those of the one text that is annotated.
FIRST_TEXT = [["Mira Okoss", "PER"], ["Velt Labs", "ORG"], ["Oslo", "LOC"]]
TEXT_FILES = [
    name for name in ANSWERS if (FILES / name).is_file() and not name.endswith((".zip", ".parquet"))
]


@pytest.fixture(scope="module")
def languages():
    return {lang: blank_pipeline(lang) for lang in {each["lang"] for each in ANSWERS.values()}}


def check(path, languages):
    name = path.name.removesuffix(".gz")
    answer = ANSWERS[name]
    nlp = languages[answer["lang"]]
    is_raw = answer.get("command") == "tag"
    if name in REFUSALS:
        with pytest.raises(InputError, match=REFUSALS[name]):
            list(read_texts(path)) if is_raw else read_corpus(path, nlp)
        return
    if is_raw:
        assert list(read_texts(path)) == answer["texts"]
        return
    corpus = read_corpus(path, nlp)
    assert [list(ent) for ent in entities(corpus)] == answer.get("entities", FIRST_TEXT)
    assert len(corpus.docs) == answer.get("documents", len(corpus.docs))
    assert bool(corpus.problems) == ("warns" in answer or "two-annotators" in path.name)
    if "splits" in answer:
        assert len(sentences(corpus)) == 7 and all(split_docs(corpus.docs))


@pytest.mark.parametrize("name", ANSWERS)
def test_as_it_is(name, languages):
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    check(FILES / name, languages)


@pytest.mark.parametrize(
    "name, flags",
    [
        ("outside-name.csv", {"outside": "OTHER"}),
        ("ground-truth.manifest", {"word_column": "source", "tag_column": "harbour-ner"}),
    ],
)
def test_the_flags_that_a_refusal_names_give_the_answer(name, flags, languages):
    with pytest.raises(InputError, match=".*".join(flag.replace("_", "-") for flag in flags)):
        read_corpus(FILES / name, languages["en"])
    corpus = read_corpus(FILES / name, languages["en"], ReadOptions(**flags))
    assert list(map(list, entities(corpus))) == ANSWERS[name]["entities"]


@pytest.mark.parametrize("name", TEXT_FILES)
def test_in_other_encodings_and_line_ends(name, languages, tmp_path):
    text = (FILES / name).read_bytes().decode()
    for encoding, end in [("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("utf-16-be", "\n")]:
        (tmp_path / name).write_bytes(
            text.replace("\r\n", "\n").replace("\n", end).encode(encoding)
        )
        check(tmp_path / name, languages)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    check(tmp_path / f"{name}.gz", languages)


@pytest.mark.parametrize(
    "name, change",
    [
        ("pubtator.txt", lambda text: text.replace("\n", "  \n")),
        ("webanno.tsv", lambda text: text.replace("\t", " \t ")),
        ("list-cells.csv", lambda text: text + "   \n"),
        ("text-per-row.csv", lambda text: text.replace("\n", "\n  \n", 1)),
        ("ls-export.csv", lambda text: re.sub(r'("(?:[^"]|"")*"|[^,"\n]*),', r"\1, ", text)),
    ],
)
def test_stray_spaces_change_nothing(name, change, languages, tmp_path):
    (tmp_path / name).write_bytes(change((FILES / name).read_text("utf-8")).encode())
    check(tmp_path / name, languages)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "name",
    [name for name in TEXT_FILES if re.search(r"\.(csv|tsv|conllup?)$|pubtator", name)],
)
def test_saved_by_a_spreadsheet(name, separator, languages, tmp_path):
    with (FILES / name).open(encoding="utf-8", newline="") as file:
        is_csv = name.endswith(".csv")
        rows = list(
            csv.reader(file) if is_csv else (line.rstrip("\n").split("\t") for line in file)
        )
    table = io.StringIO()
    width = max(map(len, rows))
    csv.writer(table, delimiter=separator).writerows(r + [""] * (width - len(r)) for r in rows)
    (tmp_path / name).write_bytes(table.getvalue().encode())
    if separator != "\t" and re.search("conllu|pubtator|webanno", name):
        with pytest.raises(InputError, match="with tabs and no quoting"):
            read_corpus(tmp_path / name, languages["en"])
    else:
        check(tmp_path / name, languages)


def test_conllu_with_spaces_for_tabs(languages, tmp_path):
    name = "conllup-star.conllup"
    (tmp_path / name).write_bytes((FILES / name).read_bytes().replace(b"\t", b" "))
    check(tmp_path / name, languages)


@pytest.mark.parametrize("name", ["brat-empty-ann", "brat-event", "doccano-members"])
def test_a_folder_in_a_zip(name, languages, tmp_path):
    Path(shutil.make_archive(tmp_path / "all", "zip", FILES, name)).rename(tmp_path / name)
    check(tmp_path / name, languages)


def test_separate_accents_give_the_entities_of_joined_ones(tmp_path):
    nlp = blank_pipeline("xx")
    names = ["Crédit Mélusine", "Besançon", "Björn Åskelid", "Zoë Marontë"]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": name} for name in names])
    nlp.to_disk(tmp_path)
    texts = list(read_texts(FILES / "tag-nfd.txt"))
    rows = BatchTagger(tmp_path)(texts)
    found = [
        text[e["start"] : e["end"]]
        for text, row in zip(texts, rows, strict=True)
        for e in row["ents"]
    ]
    assert found == [unicodedata.normalize("NFD", name) for name in names] != names


def test_the_manuals_converter_for_a_format_of_your_own(languages, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")
    code = re.search(r"(?s)### A format of your own.*?```python\n(.*?)```", page)[1]
    monkeypatch.chdir(tmp_path)
    shutil.copy(FILES / "ground-truth.manifest", "output.manifest")
    exec(code.replace("my-job", "harbour-ner"), {})
    found = entities(read_corpus("train.jsonl", languages["en"]))
    assert list(map(list, found)) == ANSWERS["ground-truth.manifest"]["entities"]
