"""Files as people save them give the rows of a clean one."""

import csv
import gzip
import io
import json
import random

import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.sources import inputs, read_texts
from spacy_lstm_crf.sources.chunks import Format
from spacy_lstm_crf.sources.inputs import InputOptions, find_sources, read_chunks
from spacy_lstm_crf.sources.limits import MAX_ROW_CHARS
from spacy_lstm_crf.sources.rows import parse_rows

ROWS = [
    {"id": "1", "text": "Zoë Müller’s café, in Paris; it’s “good”"},
    {"id": "2", "text": 'Ada said "no",\nand left'},
    {"id": "3", "text": "nothing"},
]
LINES = [{"text": row["text"].replace("\n", " ")} for row in ROWS]


def as_csv(rows, ending="\n", delimiter=","):
    file = io.StringIO(newline="")
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\r\n")
    lines = []
    for cells in [rows[0].keys(), *(row.values() for row in rows)]:
        file.seek(0), file.truncate()
        writer.writerow(cells)
        lines.append(file.getvalue()[:-2] + ending)
    return "".join(lines)


def as_jsonl(rows, ending="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + ending for row in rows)


def as_text(rows, ending="\n"):
    return "".join(row["text"] + ending for row in rows)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, data, **options):
        path = tmp_path.joinpath(name)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        sources, _ = find_sources(path.relative_to(tmp_path), InputOptions(**options))
        return list(parse_rows(read_chunks(sources)))

    return run


def fields(rows):
    assert [row.error for row in rows if row.error] == []
    return [row.fields for row in rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "suffix, write, rows",
    [(".csv", as_csv, ROWS), (".jsonl", as_jsonl, ROWS), (".txt", as_text, LINES)],
)
def test_encodings_endings_and_gzip(read, encoding, suffix, write, rows):
    for ending in ["\n", "\r\n", "\r"]:
        text = write(rows, ending)
        assert fields(read("in" + suffix, text.encode(encoding))) == rows
        assert fields(read("no-suffix", text.removesuffix(ending).encode(encoding))) == rows
        assert fields(read(f"in{suffix}.gz", gzip.compress(text.encode(encoding)))) == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("above", ["", "Export of May\n\n", "sep=;\n"])
@pytest.mark.parametrize("name", ["in.csv", "in.txt"])
def test_delimiters_and_titles(read, delimiter, above, name):
    assert fields(read(name, above + as_csv(ROWS, delimiter=delimiter))) == ROWS


@pytest.mark.parametrize(
    "data, expected",
    [
        ("ID, Text \n1,Ada\n", [{"ID": "1", "Text": "Ada"}]),
        ("id,text,,\n1,Ada,,\n,,,\n\n", [{"id": "1", "text": "Ada"}]),
        (",text\n0,Ada\n", [{"column_1": "0", "text": "Ada"}]),
        ("n,text,n\n1,Ada,2\n", [{"n": "1", "text": "Ada", "n_2": "2"}]),
        ("id,text,,\n1,Ada\n", [{"id": "1", "text": "Ada"}]),
        ("id,text\n1,Ada\n\ufeffid,text\n1,Ada\n", [{"id": "1", "text": "Ada"}] * 2),
        ('text\nAda\ntext\n"a, b"\n', [{"text": "Ada"}, {"text": "text"}, {"text": "a, b"}]),
        ('id\ttext\n1\t"Ada" said\n', [{"id": "1", "text": '"Ada" said'}]),
        ("text\n" + "a" * 200_000, [{"text": "a" * 200_000}]),
        ('"id", "text"\n1, "a, b"\n  \n', [{"id": "1", "text": "a, b"}]),
        ("id,text\n1, a \n", [{"id": "1", "text": " a "}]),
        ("id,text\n", []),
        ("", []),
    ],
    ids=range(13),
)
def test_spreadsheet_habits(read, data, expected):
    rows = read("in.csv", data)
    assert fields(rows) == expected
    assert all(isinstance(row.text, str) for row in rows)


@pytest.mark.parametrize("above", ["Export of May\n\n", "sep=,\n", "# Exported: May\n# By: me\n"])
def test_a_title_above_a_single_column(read, above):
    assert fields(read("in.csv", above + as_csv(LINES))) == LINES


def test_a_tsv_may_have_quoted_and_unquoted_texts(read):
    rows = read("in.tsv", 'text\n"two\nlines"\n"Ada" said\n')
    assert fields(rows) == [{"text": "two\nlines"}, {"text": '"Ada" said'}]


def test_prose_is_not_taken_for_a_table_or_json(read):
    lines = ["text, as they say, is data", "{so it is}", "", "[1] a\u2028b\x0cc", "the end"]
    assert fields(read("notes", "\n".join(lines))) == [{"text": line} for line in lines]


def test_flags_override_each_guess(read):
    line = '{"text": "Ада Лавлейс"}'
    data = line.encode("cp1251")
    assert "--encoding" in read("in.jsonl", data)[0].error
    assert fields(read("in.jsonl", data, encoding="cp1251")) == [{"text": "Ада Лавлейс"}]
    assert fields(read("in.jsonl", line, format=Format.text, text_field="a")) == [{"a": line}]


@pytest.mark.parametrize(
    "name, layout", [("in.txt", "{}"), ("in.json", '["{}"]'), ("in.csv", "text\n{}")]
)
def test_read_texts_takes_the_encoding(tmp_path, name, layout):
    (tmp_path / name).write_bytes(layout.format("Łódź i Kraków").encode("cp1250"))
    assert list(read_texts(tmp_path / name, encoding="cp1250")) == ["Łódź i Kraków"]


def test_a_parquet_value_that_python_cannot_hold_is_refused(read):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    far = pa.array([2**31 - 1], pa.date32())
    pq.write_table(pa.table({"text": ["Ada"], "until": far}), file := io.BytesIO())
    with pytest.raises(InputError, match="in.parquet: it has a value that Python cannot hold"):
        read("in.parquet", file.getvalue())


def test_shift_jis(read):
    rows = [{"text": "東京で山田さんに会いました。"}]
    assert fields(read("in.csv", as_csv(rows).encode("cp932"))) == rows


def test_an_accent_long_after_the_start_decides_the_encoding(read):
    rows = read("in.txt", b"plain\n" * 30_000 + "café\n".encode("cp1252"))
    assert rows[-1].text == "café"


def test_random_files_read_back_wherever_the_blocks_are_cut(read, monkeypatch):
    rng = random.Random(0)
    for _ in range(150):
        monkeypatch.setattr(inputs, "CHUNK_BYTES", rng.randrange(16, 64))
        rows = [
            {
                "id": str(i),
                "text": "".join(rng.choices('ab é東😀,;"\t\n\r\\{', k=rng.randrange(30))),
            }
            for i in range(rng.randrange(1, 8))
        ]
        name, write = rng.choice([("in.csv", as_csv), ("in.jsonl", as_jsonl)])
        text = write(rows, rng.choice(["\n", "\r\n", "\r"]))
        assert fields(read(name, text.encode(rng.choice(["utf-8", "utf-16"])))) == rows


def test_damaged_files_give_rows_or_our_error(read):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(400):
        name, write = rng.choice([("in.csv", as_csv), ("in.jsonl", as_jsonl), ("in", as_csv)])
        data = write(ROWS).encode(rng.choice(["utf-8", "utf-16", "cp1252"]))
        data = bytearray(gzip.compress(data, mtime=0) if rng.random() < 0.2 else data)
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(4)] = rng.choice([b"", b'"', b"\n", rng.randbytes(2)])
        try:
            outcomes.add(any(row.error for row in read(name, bytes(data))))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}


def test_a_stray_quote_makes_one_bad_row_of_the_lines_that_it_swallows(read):
    rows = read("in.csv", 'id,text\n1,"two\nlines"\n2,"open\n3,Ada\n4,"a, b"\n5,Bo\n6,"open\n7,z\n')
    assert [(row.line, row.text) for row in rows if not row.error] == [(2, "two\nlines"), (7, "Bo")]
    assert [(row.error[:24], row.fields) for row in rows if row.error] == [
        ("in.csv:4: a quote is not", {"raw": '2,"open\n3,Ada\n4,"a, b"'}),
        ("in.csv:8: a quote is not", {"raw": '6,"open\n7,z'}),
    ]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_record_with_too_few_or_too_many_cells_is_a_bad_row(read, separator):
    rows = read("in.csv", "id,text\n1,Yours\nAda Lovelace\n2,a,b\n3,Bo\n".replace(",", separator))
    assert [row.fields for row in rows] == [
        {"id": "1", "text": "Yours"},
        {"raw": "Ada Lovelace"},
        {"raw": separator.join("2ab")},
        {"id": "3", "text": "Bo"},
    ]
    assert rows[1].error.startswith("in.csv:3: 1 cell under 2 columns")
    assert rows[2].error.startswith("in.csv:4: 3 cells under 2 columns")


@pytest.mark.parametrize("name, header", [("in.txt", ""), ("in.csv", "text\n")])
def test_a_line_past_the_limit_is_a_bad_row(read, name, header):
    rows = read(name, header + "a\n" + "x" * (MAX_ROW_CHARS + 5) + "\nb\n")
    assert [row.fields for row in rows] == [{"text": "a"}, {"raw": "x" * 1000}, {"text": "b"}]
    assert "limit of 20,000,000 characters" in rows[1].error


@pytest.mark.parametrize(
    "name, data, options, message",
    [
        ("in.csv", "id;body\n1;a\n", {}, r"in.csv:1: no field 'text' among \['id', 'body'\]"),
        ("in", "id;body\n1;a\n", {"text_field": "bdoy"}, "plain text, with no field 'bdoy'"),
        ("in.json", json.dumps(ROWS)[:-1], {}, "line 1: this is not valid JSON"),
        ("in.csv", "type,body\ntext,Hello\n", {}, "no field 'text'"),
        ("in.txt", b"%PDF-1.4", {}, "is not text"),
        ("in.xlsx", b"PK\x03\x04abc", {}, "incomplete .zip"),
        ("in.txt.gz", gzip.compress(b"a\n" * 99, mtime=0)[:-9], {}, "incomplete .gz"),
        ("in.txt", gzip.compress(b"a\n" * 99, mtime=0), {}, "name must end in .gz"),
        ("in.parquet", "text", {}, "Parquet"),
        ("in.txt", "a", {"encoding": "klingon"}, "not a text encoding"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_is_refused(read, name, data, options, message):
    with pytest.raises(InputError, match=message):
        read(name, data, **options)
