import gzip
import json

import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.terms.reading import read_terms

LABELLED = [("Body, Foreign", "A"), ("Ménière", "B"), ("flu", "A")]
PLAIN = [(term, "DEFAULT") for term, _ in LABELLED]


def read(tmp_path, name, content, label=None):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    found = read_terms(path, label, default_label="DEFAULT")
    return [(each["pattern"].strip(), each["label"]) for each in found]


@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("a.txt", "Body, Foreign\n\n Ménière \nflu", PLAIN),
        ("a.txt", "Body, Foreign\r\nMénière\r\nflu\r\n".encode("utf-16"), PLAIN),
        ("a.txt.gz", gzip.compress("Body, Foreign\nMénière\nflu\n".encode(), mtime=0), PLAIN),
        ("a.csv", 'term\n"Body, Foreign"\nMénière\nflu\n', PLAIN),
        ("a.csv", 'id,Name\n1,"Body, Foreign"\n2,Ménière\n3,flu\n', PLAIN),
        ("a.json", json.dumps([term for term, _ in PLAIN]), PLAIN),
        ("a.txt", "Body, Foreign\tA\nMénière\tB\nflu\tA\n", LABELLED),
        ("a.tsv", "Ménière;B\nflu;A\n", LABELLED[1:]),
        ("a.csv", 'A,"Body, Foreign"\nB,Ménière\nA,flu\n', LABELLED),
        ("a.csv", "My list\n\nLabel;Term\nA;Body, Foreign\nB;Ménière\n;\nA;flu\n", LABELLED),
        ("a", "\n".join(json.dumps({"label": b, "pattern": a}) for a, b in LABELLED), LABELLED),
        ("a.json", '{"A": ["Body, Foreign"], "B": ["Ménière"]}', LABELLED[:2]),
    ],
)
def test_forms(tmp_path, name, content, expected):
    assert read(tmp_path, name, content) == expected
    assert read(tmp_path, name, content, "X") == [(term, "X") for term, _ in expected]


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.txt", "\n \n", "no terms"),
        ("a.csv", "flu\nBody, Foreign\ngout\n", "name the file .txt"),
        ("a.csv", "term\nflu\nBody, Foreign\n", "line 3: .*quotes"),
        ("a.jsonl", '{"pattern": "flu"}\n{"other": 1}\n', "line 2: .*no field"),
        ("a.jsonl", '// terms\n{"pattern": "flu"}', "line 1: .*not valid JSON"),
        ("a.jsonl", '{"pattern": [{"LEMMA": "be"}]}', "line 1: .*tokens' text"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, content)
