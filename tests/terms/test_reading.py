"""Term lists, in each form that people have them."""

import gzip
import io
import json
from pathlib import Path

import pytest
import spacy

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models.term_list import TermList
from spacy_lstm_crf.progress import Console
from spacy_lstm_crf.terms.gathering import gather_terms

FILES = Path(__file__).with_name("files")
ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text("utf-8"))
LABELLED = [("Body, Foreign", "A"), ("Ménière", "B"), ("flu", "A")]
PLAIN = [(term, "DEFAULT") for term, _ in LABELLED]
GLOSSARY = {
    "@type": "DefinedTermSet",
    "name": "My glossary",
    "hasDefinedTerm": [{"@type": "DefinedTerm", "name": term} for term, _ in PLAIN],
}
SKOS = {
    "@context": {"skos": "http://www.w3.org/2004/02/skos/core#"},
    "@graph": [
        {"@id": "scheme", "@type": "skos:ConceptScheme"},
        {
            "@type": "skos:Concept",
            "skos:prefLabel": {"@language": "en", "@value": "Body, Foreign"},
            "skos:altLabel": [{"@value": "Ménière"}, "flu"],
        },
    ],
}


def read_terms(path, label=None, columns=None):
    return gather_terms({label: path}, ["DEFAULT"], Console(quiet=True), columns=columns)


def read(tmp_path, name, content, label=None, columns=None):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    found = read_terms(path, label, columns)
    return [(each["pattern"].strip(), each["label"]) for each in found]


@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("a.txt", "Body, Foreign\n\n Ménière \nflu", PLAIN),
        ("a.txt", "Body, Foreign\r\nMénière\r\nflu\r\n".encode("utf-16"), PLAIN),
        ("a.txt.gz", gzip.compress("Body, Foreign\nMénière\nflu\n".encode(), mtime=0), PLAIN),
        ("a.csv", 'term\n"Body, Foreign"\nMénière\nflu\n', PLAIN),
        ("a.csv", 'id,Name\n1,"Body, Foreign"\n2,Ménière\n3,flu\n', PLAIN),
        ("a.csv", 'My list\n\nterm\n"Body, Foreign"\nMénière\nflu\n', PLAIN),
        ("a.csv", "flu\nname\n", [("flu", "DEFAULT"), ("name", "DEFAULT")]),
        ("a.txt", "B:\n- Ménière\nA:\n- flu\n", LABELLED[1:]),
        ("a.jsonl", '{"name": "flu", "synonyms": NaN}', PLAIN[2:]),
        ("a.json", json.dumps([term for term, _ in PLAIN]), PLAIN),
        ("a.txt", "Body, Foreign\tA\nMénière\tB\nflu\tA\n", LABELLED),
        ("a.tsv", "Ménière;B\nflu;A\n", LABELLED[1:]),
        ("a.csv", "My list\n\nLabel;Term\nA;Body, Foreign\nB;Ménière\n;\nA;flu\n", LABELLED),
        ("a", "\n".join(json.dumps({"label": b, "pattern": a}) for a, b in LABELLED), LABELLED),
        ("a.json", '{"A": ["Body, Foreign"], "B": ["Ménière"]}', LABELLED[:2]),
        ("a.yml", "A:\n  - Body, Foreign\nB: [Ménière]\n", LABELLED[:2]),
        ("a.yaml", "# mine\n- Body, Foreign\n- Ménière\n- flu\n", PLAIN),
        ("a.yml", "- term: Ménière\n  label: B\n- {term: flu, label: A}", LABELLED[1:]),
        ("a.txt", "- Body, Foreign\n- Ménière\n- flu\n", PLAIN),
        ("a.txt", "# Made in May\nBody, Foreign\nMénière\nflu\n", PLAIN),
        ("a.txt", "Name\nBody, Foreign\nMénière\nflu\n", PLAIN),
        (
            "a.txt",
            "Loss, Short-Term\nGout, Acute\n",
            [("Loss, Short-Term", "DEFAULT"), ("Gout, Acute", "DEFAULT")],
        ),
        ("a.txt", "term, label\nMénière, B\nflu, A\n", LABELLED[1:]),
        ("a.csv", "sep=;\nMénière;B\nflu;A\n", LABELLED[1:]),
        ("a.csv", "Details,,Values\nID,Common name,Depth\nc1,Ménière,1\nc2,flu,2\n", PLAIN[1:]),
        ("a.csv", "Ada,NAME\nBo,NAME\n", [("Ada", "NAME"), ("Bo", "NAME")]),
        ("a.csv", "entity,type\nMénière,B\nflu,A\n", LABELLED[1:]),
        ("a.csv", "illness,label\nMénière,B\nflu,A\n", LABELLED[1:]),
        ("a.csv", "ID,Security Name,Market Category\n1,Ménière,Q\n2,flu,G\n", PLAIN[1:]),
        ("a.csv", "Preferred Label,Obsolete\nMénière,false\nague,TRUE\nflu,\n", PLAIN[1:]),
        ("a.csv", 'name,Synonyms\n"Body, Foreign",Ménière | flu\n', PLAIN),
        ("a.csv", 'name,aliases\nflu,"Body, Foreign; Ménière"\n', PLAIN[2:] + PLAIN[:2]),
        ("a.csv", 'name,alt_names\n"Body, Foreign","Ménière,flu"\n', PLAIN),
        ("a.tsv", "name\tsynonym\nflu\tBody, Foreign\n", PLAIN[::-2]),
        ("a.tsv", "name\tsynonyms\nBody, Foreign\t['Ménière', 'flu']\n", PLAIN),
        ("a.jsonl", '{"name": "Body, Foreign", "synonyms": ["Ménière", "flu"]}', PLAIN),
        ("a.json", '{"about": "mine", "B": ["Ménière"], "A": ["flu"]}', LABELLED[1:]),
        ("a.json", '{"x1": {"name": "Ménière"}, "x2": {"name": "flu"}}', PLAIN[1:]),
        ("a.json", json.dumps(GLOSSARY), PLAIN),
        ("a.jsonld", json.dumps(SKOS), PLAIN),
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
        ("a.jsonl", '// terms\n{"pattern": "flu"}', "line 1: .*not valid JSON"),
        ("a.jsonl", '{"pattern": [{"LEMMA": "be"}]}', "line 1: .*tokens' text"),
        ("a.csv", "Krankheit,Art\nflu,A\ngout,A\n", "line 1: .*is a header.*--term-columns"),
        ("a.csv", "D01,flu\nD02,gout\nD03,ague\n", "--term-columns"),
        ("a.csv", "brand_name,generic_name\nAdvil,ibuprofen\n", "brand_name.*--term-columns"),
        ("a.json", '{"flu": "A", "gout": "A"}', "not clear where the terms are"),
        ("a.csv", "Ort;Typ\nOslo;Stadt\nBern;Stadt\nRhein;Fluss\n", "is a header"),
        ("a.json", '[["flu", "A"], ["gout", "A"]]', "is no term"),
        ("a.csv", "A,flu\nB,gout\nA,ague\n", "--term-columns"),
        ("a.csv", "id,label\nQ1,flu\nQ2,gout\n", "not clear where the terms are"),
        ("a.csv", "id,label,description\nQ1,flu,a virus\n", "not clear where the terms are"),
        ("a.yml", "A: [flu]\nA: [gout]", "line 2: .*'A' is given twice"),
        ("a.csv", "```csv\nterm\nflu\n```\n", "Markdown"),
        ("a.jsonl", '{"term": 1.10}', "line 1: .*is no term"),
        ("a.owl", '<?xml version="1.0"?>\n<rdf:RDF/>', "XML and RDF are not read"),
        ("a.yml", "a: &x [flu]\nb: [*x, *x]", "aliases"),
        ("a.yml", "a: [flu", "line 1: this is not valid YAML"),
        ("a.csv", "term,label\n" + "".join(f"t,L{i}\n" for i in range(300)), "LABEL=FILE"),
    ],
)
def test_refusals(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "name, layout", [("a.yml", "- {}\n"), ("a.yml", "- term: {}\n  synonyms: null\n")]
)
def test_yaml_terms_stay_as_they_are_written(tmp_path, name, layout):
    terms = ["007", "1.10", "0x1F", "NO", "true", "2024-01-15", "12:30", "1e3"]
    found = read(tmp_path, name, "".join(map(layout.format, terms)))
    assert found == [(term, "DEFAULT") for term in terms]


@pytest.mark.parametrize(
    "terms",
    [
        ["Smith,John", "Okoss,Mira", "Venn,John"],
        ["SMITH;JOHN", "OKOSS;JOHN"],
        ["Paris,TX", "Austin,TX"],
        ["AC|DC", "Q|Tip"],
        ["flu", "name", "gout"],
        ['"Weird Al" Yankovic', "#metoo"],
    ],
)
def test_each_whole_line_of_a_text_file_is_a_term(tmp_path, terms):
    assert read(tmp_path, "a.txt", "\n".join(terms)) == [(term, "DEFAULT") for term in terms]


@pytest.mark.parametrize("name", ANSWERS)
def test_answers(name):
    answer = ANSWERS[name]
    patterns = read_terms(FILES / name)
    expected = [(term, label or "DEFAULT") for term, label in answer["terms"]]
    assert sorted((each["pattern"], each["label"]) for each in patterns) == sorted(expected)
    if "texts" in answer:
        nlp = spacy.blank("en")
        terms = TermList().extended(patterns, nlp.vocab)
        assert [len(terms.find([doc]).starts) for doc in nlp.pipe(answer["texts"])] == answer[
            "matches"
        ]


def test_a_token_pattern_in_yaml_has_flags_and_lengths(tmp_path):
    tokens = "[{TEXT: 007}, {IS_DIGIT: true, LENGTH: {'>=': 2}}, {LOWER: true}]"
    (tmp_path / "a.yml").write_text(f"- label: X\n  pattern: {tokens}")
    [found] = read_terms(tmp_path / "a.yml")
    expected = [{"TEXT": "007"}, {"IS_DIGIT": True, "LENGTH": {">=": 2}}, {"LOWER": "true"}]
    assert found == {"label": "X", "pattern": expected}


def test_a_workbooks_sheet_of_notes_holds_no_terms(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Exported in May"])
    sheet = book.create_sheet()
    for row in [("term", "label"), *LABELLED]:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    assert read(tmp_path, "a.xlsx", saved.getvalue()) == LABELLED


def test_the_flag_picks_columns_by_name_or_number(tmp_path):
    table = "1,Ménière,Body | ear,B\n2,flu,,A\n"
    expected = [("Ménière", "B"), ("Body", "B"), ("ear", "B"), ("flu", "A")]
    assert read(tmp_path, "a.csv", table, columns="2,3,label=4") == expected
    headed = "Nr,Krankheit,Auch,Art\n" + table
    assert read(tmp_path, "a.csv", headed, columns="krankheit, Auch, label=Art") == expected
    with pytest.raises(InputError, match="names a column that is not among .*'Krankheit'"):
        read(tmp_path, "a.csv", headed, columns="Krankheit,label=Typ")


@pytest.mark.parametrize("saved_as", ["cp1251", "utf-8", "utf-16"])
def test_the_encoding_is_that_of_a_list_that_is_not_unicode(tmp_path, saved_as):
    (tmp_path / "a.txt").write_text("Москва\n", saved_as)
    [found] = gather_terms(tmp_path / "a.txt", ["LOC"], Console(quiet=True), encoding="cp1251")
    assert found["pattern"] == "Москва"


def test_the_columns_and_some_terms_are_printed(capsys):
    patterns = gather_terms([FILES / "synonyms.csv"], ["Loc"], Console())
    assert {each["label"] for each in patterns} == {"Loc"}
    assert (
        "terms from 'name', synonyms from 'synonyms', labels from 'type', not using ['id']: "
        "4 terms, starting with 'Port Ansel' (LOC)"
    ) in capsys.readouterr().out
