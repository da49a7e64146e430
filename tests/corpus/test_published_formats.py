"""BioC, i2b2, OntoNotes, layers of tags, and records under a wrapper."""

import json

import pytest

from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences, unknown


def bioc(offset, length, prologue="", text="Zoë has gout."):
    return f"""<?xml version="1.0"?>{prologue}
<collection><document><passage><offset>0</offset><text>Title</text></passage>
<passage><offset>50</offset><sentence><offset>50</offset><text>{text}</text>
<annotation><infon key="type">ILL</infon><location offset="{offset}" length="{length}"/>
<text>gout</text></annotation></sentence></passage></document></collection>"""


def test_bioc(read):
    corpus = read(bioc(58, 4, '<!DOCTYPE collection SYSTEM "BioC.dtd">'))
    assert corpus.docs[0].text == "Title Zoë has gout." and entities(corpus) == [("gout", "ILL")]


def test_bioc_names_the_place_of_a_fault(read):
    assert problems(read(bioc(51, 4))) == [(1, "span with other text")]
    with pytest.raises(InputError, match="this is not valid XML: .*line 3"):
        read(bioc(58, 4, text="R&D"))


@pytest.mark.parametrize(
    "declared", ['[<!ENTITY x SYSTEM "{}">]', '[<!ENTITY x "a">]', 'SYSTEM "{}"']
)
def test_xml_entities_are_never_resolved(read, tmp_path, declared):
    (other := tmp_path / "other").write_text('<!ENTITY x "private">')
    with pytest.raises(InputError, match="never resolved|undefined entity"):
        read(bioc(58, 4, f"<!DOCTYPE collection {declared.format(other.as_uri())}>", "&x;"))


def test_other_xml_is_not_taken_for_tags_inside_a_text(read):
    with pytest.raises(InputError, match="A format of your own"):
        read('<?xml version="1.0"?>\n<all>\n<title>One</title>\n<note>Two</note>\n</all>')


def test_i2b2(read):
    text = """<deIdi2b2><TEXT><![CDATA[\nDr Bo saw Al]]></TEXT><TAGS>
<NAME start="4" end="6" text="Bo" TYPE="DOCTOR"/><TLINK fromID="a" toID="b"/>
<NAME spans="11~13" text="Al"/></TAGS></deIdi2b2>"""
    assert entities(read(text)) == [("Bo", "DOCTOR"), ("Al", "NAME")]
    assert entities(read(text, tag_column="element")) == [("Bo", "NAME"), ("Al", "NAME")]


ONTONOTES = """#begin document (bc/x); part 000
bc/x 0 0 Anna NNP (TOP(S(NP* - - - Al (PERSON* (ARG0* (1
bc/x 0 1 Lind NNP *) - - - Al *) *) 1)
bc/x 0 2 left VBD (VP* leave 01 1 Al * (V*) -
bc/x 0 3 Oslo NNP (NP*)))) - - - Al (GPE) (ARG1*) -

bc/x 0 0 # SYM (TOP(X*)) - - - Al * -

#end document
"""


def test_ontonotes(read):
    corpus = read(ONTONOTES * 2)
    assert entities(corpus) == [("Anna Lind", "PERSON"), ("Oslo", "GPE")] * 2
    assert sentences(corpus)[:2] == [["Anna", "Lind", "left", "Oslo"], ["#"]]
    assert len(corpus.docs) == 2
    short = "Bo\t(PER)\nof\t*\nNew\t(GPE*\nYork\t*)\n"
    with pytest.raises(InputError, match="--format"):
        read(short)
    corpus = read(short, format="ontonotes", word_column=1, tag_column=2)
    assert entities(corpus) == [("Bo", "PER"), ("New York", "GPE")]
    with pytest.raises(InputError, match="line 4: the bracket of 'PERSON' is not closed"):
        read(ONTONOTES.replace("Al *) *)", "Al * *)"))


def test_a_comment_with_a_tab(read):
    corpus = read("#source\thttp://a.b/c\nBo\tB-PER\nran\tO\n\n#source\tBBC\n#go\tO\nAl\tB-PER\n")
    assert sentences(corpus) == [["Bo", "ran"], ["#go", "Al"]]


def test_the_outer_entity_is_kept_from_any_layer(read):
    rows = "the O B-FAC B-PER\nOslo B-GPE I-FAC I-PER\ninn O I-FAC I-PER\ncook O O I-PER\n"
    corpus = read(f"{rows}saw O O O\nBo B-PER O O\n".replace(" ", "\t").replace("\n", "\t\n"))
    assert entities(corpus) == [("the Oslo inn cook", "PER"), ("Bo", "PER")]
    assert len(corpus.docs[0].spans["sc"]) == 4


def test_layers_that_cross_leave_no_token_unknown(read):
    corpus = read("a B-X O\nb I-X O\nc I-X B-Y\nd O I-Y\ne O O\n")
    assert entities(corpus) == [("a b c", "X")] and not unknown(corpus) and not corpus.problems


def test_azures_conversations(read):
    utterance = {"text": "To Oslo", "entities": [{"category": "LOC", "offset": 3, "length": 4}]}
    assets = {"intents": [{"category": "go"}], "entities": [{"category": "LOC"}]}
    project = {"metadata": {"language": "en"}, "assets": assets | {"utterances": [utterance]}}
    assert entities(read(json.dumps(project, indent=1))) == [("Oslo", "LOC")]


def test_flags_reach_records_under_a_wrapper(read):
    wrapped = json.dumps({"a": {"b": [{"body": "To Oslo", "gold": [[3, 7, "LOC"]]}], "c": [1]}})
    assert entities(read(wrapped, word_column="body", tag_column="gold")) == [("Oslo", "LOC")]
