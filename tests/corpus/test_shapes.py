"""Each shape of annotation reads the same from each kind of file."""

import csv
import io
import json
import zipfile

import pytest
import spacy

from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences, unknown

ENTITIES = [("Anna Lind", "PER"), ("Oslo", "LOC"), ("Zoë", "PER")]
# Words, tags, and spans in tokens.
DATA = [
    ("Anna Lind saw Oslo", "B-PER I-PER O B-LOC", [(0, 2, "PER"), (3, 4, "LOC")]),
    ("it rained", "O O", []),
    ("then Zoë left", "O B-PER O", [(1, 2, "PER")]),
]


def in_characters(text, spans):
    words = text.split()
    for first, last, label in spans:
        name, end = " ".join(words[first:last]), len(" ".join(words[:last]))
        yield end - len(name), end, label, name


def offsets(shape, field="entities"):
    return lambda text, _, spans: {
        "text": text,
        field: [shape(*span) for span in in_characters(text, spans)],
    }


def pairs(text, tags):
    return zip(text.split(), tags.split(), strict=True)


def by_label(text, _, spans):
    labels = {}
    for start, end, label, name in in_characters(text, spans):
        labels.setdefault(label, {})[name] = [[start, end - 1]]
    return {"text": text, "label": labels}


SHAPES = {
    "triples": offsets(lambda s, e, label, _: [s, e, label]),
    "inclusive triples": offsets(lambda s, e, label, _: [s, e - 1, label]),
    "words first": offsets(lambda s, e, label, name: [name, s, e, label]),
    "words third": offsets(lambda s, e, label, name: [s, e, name, label], "Annotation"),
    "pair first": offsets(lambda s, e, label, _: [[s, e], label]),
    "camel case": offsets(lambda s, e, label, _: {"BeginOffset": s, "EndOffset": e, "Type": label}),
    "length": offsets(lambda s, e, label, _: {"offset": s, "length": e - s, "category": label}),
    "rasa": offsets(
        lambda s, e, label, name: {"start": s, "end": e, "value": name, "entity": label}
    ),
    "by label": by_label,
    "two lists": lambda text, tags, _: {"tokens": text.split(), "ner_tags": tags.split()},
    "two strings": lambda text, tags, _: {"Sentence": text, "Tags": tags},
    "commas": lambda text, tags, _: {"sentence": text, "word_labels": tags.replace(" ", ",")},
    "objects": lambda text, tags, _: {
        "tokens": [{"word": word, "tag": "NN", "ner": tag} for word, tag in pairs(text, tags)]
    },
    "token spans": lambda text, _, spans: {
        "tokens": text.split(),
        "entities": [{"start": s, "end": e, "type": label} for s, e, label in spans],
    },
    "token spans beside the text": lambda text, _, spans: {
        "text": text,
        "tokens": text.split(),
        "spans": [list(span) for span in spans],
    },
    "inclusive token spans": lambda text, _, spans: {
        "tokens": text.split(),
        "ner": [[s, e - 1, label] for s, e, label in spans],
    },
}


def rows(records, write):
    cells = [[v if isinstance(v, str) else write(v) for v in each.values()] for each in records]
    return [list(records[0]), *cells]


def as_csv(records, write=json.dumps, above=(), **dialect):
    table = io.StringIO()
    csv.writer(table, **dialect).writerows([*above, *rows(records, write)])
    return table.getvalue().encode()


def as_parquet(records, metadata=None):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    try:
        table = pa.Table.from_pylist(records, metadata=metadata)
        assert table.to_pylist() == records
    except (pa.ArrowException, AssertionError):  # Arrow has no type for a list of mixed values
        names, *cells = rows(records, json.dumps)
        table = pa.table(list(zip(*cells, strict=True)), names=names)
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def as_workbook(*sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for number, cells in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in cells:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


CONTAINERS = {
    "jsonl": lambda records: records,
    "array": json.dumps,
    "wrapped": lambda records: json.dumps({"data": records}),
    "zip": lambda records: as_zip({"a/b.json": json.dumps(records), "__MACOSX/a/._b": "\0"}),
    "by id": lambda records: json.dumps({f"d{i}": each for i, each in enumerate(records)}),
    "python": lambda records: f"# mine\nLABELS = ['PER']\nDATA = {records!r}\n",
    "csv": as_csv,
    "titled csv": lambda records: as_csv(records, repr, [["May"], []], delimiter=";"),
    "tsv": lambda records: as_csv(records, delimiter="\t"),
    "parquet": as_parquet,
    "xlsx": lambda records: as_workbook(rows(records, json.dumps)),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_in_each_container(read, shape, container):
    records = [{"id": str(i), **SHAPES[shape](*each)} for i, each in enumerate(DATA)]
    corpus = read(CONTAINERS[container](records))
    assert entities(corpus) == ENTITIES
    assert [t.text for doc in corpus.docs for t in doc] == " ".join(d[0] for d in DATA).split()
    assert not corpus.problems and not unknown(corpus)


TOKEN_RECORDS = [
    {"sentence_id": i, "word": word, "tag": tag}
    for i, (text, tags, _) in enumerate(DATA)
    for word, tag in pairs(text, tags)
]


@pytest.mark.parametrize(
    "write",
    [
        lambda: "".join(f"{text}\t{tags}\n" for text, tags, _ in DATA),
        lambda: (
            "tokens,tags\n"
            + "".join(f"{text.split()!r};{tags.split()!r}\n" for text, tags, _ in DATA)
            .replace(",", "")
            .replace(";", ",")
        ),
        lambda: json.dumps([[text, {"entities": tags.split()}] for text, tags, _ in DATA]),
        lambda: json.dumps([[{"text": w, "ner": t} for w, t in pairs(*d[:2])] for d in DATA]),
        lambda: "".join(" ".join(map("/".join, pairs(*each[:2]))) + "\n" for each in DATA),
        lambda: as_workbook(rows(TOKEN_RECORDS, int)),
    ],
    ids=["no header", "numpy", "spacy", "stanza", "slashes", "xlsx"],
)
def test_other_ways_to_write_tags(read, write):
    corpus = read(write())
    assert entities(corpus) == ENTITIES and not corpus.problems
    assert sentences(corpus) == [text.split() for text, _, _ in DATA]


@pytest.mark.parametrize(
    "wrap", [lambda names: [names], lambda names: {"_type": "List", "feature": names}]
)
def test_hugging_faces_class_names(read, wrap):
    features = {"ner_tags": wrap({"_type": "ClassLabel", "names": ["O", "B-PER"]})}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    data = as_parquet([{"tokens": ["Bo", "ran", "off"], "ner_tags": [1, 0, -1]}], metadata)
    assert entities(read(data)) == [("Bo", "PER")] and unknown(read(data)) == ["off"]


def test_a_workbooks_other_sheets_are_reported(read):
    corpus = read(as_workbook([["Notes on the data"], ["Two people"]], rows(TOKEN_RECORDS, int)))
    assert entities(corpus) == ENTITIES and problems(corpus) == [(1, "other sheet")]


def test_a_fault_in_an_archive_names_its_member(read):
    with pytest.raises(InputError, match=r"data.b\.txt, line 3"):
        read(as_zip({"a.txt": "Bo B-PER\n", "b.txt": "a O\nb O\nc\n"}))
    with pytest.raises(InputError, match="office file"):
        read(as_zip({"[Content_Types].xml": "", "word/document.xml": ""}))


def test_python_is_never_run(read, tmp_path):
    call = f"open({str(tmp_path / 'made')!r}, 'w')"
    for text in (f"DATA = [('a', {{'entities': {call}}})]", f"DATA = [('a', [])]\n{call}"):
        with pytest.raises(InputError, match="line [12]: this is not a Python literal"):
            read(text)
    assert not (tmp_path / "made").exists()


def test_flags_say_what_offsets_count(read):
    records = [{"tokens": ["Anna", "Lind", "ran", "off"], "spans": [[0, 1, "PER"]]}]
    assert entities(read(records)) == [("Anna", "PER")]
    assert entities(read(records, ends="inclusive")) == [("Anna Lind", "PER")]
    with pytest.raises(InputError, match="needs a list of tokens"):
        read([{"text": "Anna", "spans": []}], offsets="tokens")


def test_inclusive_ends_in_chinese_with_no_quoted_words(read):
    texts = ["他去了京", "她在沪上班", "我爱粤菜", "北京很大"]
    for shift in (0, 1):
        spans = [[3, 4 - shift], [2, 3 - shift], [2, 3 - shift], [0, 2 - shift]]
        records = [{"text": t, "label": [[*s, "LOC"]]} for t, s in zip(texts, spans, strict=True)]
        found = entities(read(records, nlp=spacy.blank("zh")))
        assert [text for text, _ in found] == ["京", "沪", "粤", "北京"]


WEBANNO = r"""#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Name|kind
#T_RL=webanno.custom.Link|label|BT_webanno.custom.Name


#Text=😊 FC Oslo\_2 Bo-led it
1-1~0-2~😊~SYM~_~_~_~
1-2~3-5~FC~NNP~A\_ORG[1]~_~_~
1-3~6-12~Oslo\_2~NNP~A\_ORG[1]|LOC[2]~in~1-2[1_2]~
1-4~13-19~Bo-led~JJ~_~_~_~
1-4.1~13-15~Bo~_~PER~_~_~
1-5~20-22~it~PRP~*~_~_~
""".replace("~", "\t")


def test_webanno_stacks_escapes_and_parts_of_tokens(read):
    corpus = read(WEBANNO)
    [doc] = corpus.docs
    assert doc.text == "😊 FC Oslo_2 Bo-led it" and unknown(corpus) == ["it"]
    spans = [(span.text, span.label_) for span in doc.spans["sc"]]
    assert spans == [("FC Oslo_2", "A_ORG"), ("Oslo_2", "LOC"), ("Bo", "PER")]


def test_webanno_with_two_layers_of_the_users_needs_the_flag(read):
    text = WEBANNO.replace("de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos", "my")
    with pytest.raises(InputError, match=r"'POS.PosValue', 'Name.kind'.*--tag-column"):
        read(text)
    assert entities(read(text, tag_column="Name")) == [("FC Oslo_2", "A_ORG"), ("Bo", "PER")]


def test_pubtator_relations_and_a_mention_with_no_text(read):
    text = "7|t|Zinc, then\n7|a|sore throat\n7\t0\t4\tZinc\tDRUG\n7\t11\t22\tsore throat\tILL\tD1\n"
    corpus = read(text + "7\tCID\tD1\tD2\n")
    assert entities(corpus) == [("Zinc", "DRUG"), ("sore throat", "ILL")]
    with pytest.raises(InputError, match="line 5: .*not a mention in a text above"):
        read(text + "8\t0\t4\tZinc\tDRUG\n")


def test_conllu_plus_with_few_columns_and_unknown_tags(read):
    body = "1 Bo U-PER\n2-3 al _\n2 a *\n3 el B-LOC\n4 Río L-LOC\n5 fue _\n".replace(" ", "\t")
    corpus = read(f"# global.columns = ID FORM MY:NE\n{body}")
    assert entities(corpus) == [("Bo", "PER"), ("el Río", "LOC")] and unknown(corpus) == ["fue"]


def test_every_doc_has_all_its_spans_if_any_overlap(tmp_path, english):
    (tmp_path / "a").write_text("FC B-ORG O\nOslo I-ORG B-LOC\nwon O O\n")
    (tmp_path / "b").write_text('{"text": "Rome", "label": [[0, 4, "LOC"]]}')
    docs = read_corpus(tmp_path, english).docs
    assert [[span.text for span in doc.spans["sc"]] for doc in docs] == [
        ["FC Oslo", "Oslo"],
        ["Rome"],
    ]
    assert "sc" not in read_corpus(tmp_path / "b", english).docs[0].spans


def test_predictions_in_a_later_column_are_no_nested_spans(read):
    corpus = read("FC B-ORG B-ORG\nOslo I-ORG I-ORG\nbeat O O\nRome B-LOC B-ORG\n")
    assert "sc" not in corpus.docs[0].spans
