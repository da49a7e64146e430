import os
from collections import defaultdict

import pytest
import spacy
import srsly
from spacy.cli.train import train as spacy_train
from spacy.training import Example

import spacy_lstm_crf
from spacy_lstm_crf.corpus import read_corpus, write_docs
from spacy_lstm_crf.errors import InputError

from ..data import PEOPLE, PLACES, TINY, flags, pairs, texts, write_jsonl
from .test_quality import SETTINGS, made_up


@pytest.mark.slow
def test_a_list_and_raw_text_alone_train_a_model_that_is_scored_beside_the_list(command, tmp_path):
    (tmp_path / "people.txt").write_text("\n".join(PEOPLE[:-2]))
    (tmp_path / "loc.txt").write_text("\n".join(PLACES))
    (tmp_path / "raw.txt").write_text("\n".join(texts(150)))
    test = write_jsonl(tmp_path / "test.jsonl", pairs(40))
    lists = "--terms", f"per={tmp_path / 'people.txt'}", "--terms", tmp_path / "loc.txt"
    options = "--text", tmp_path / "raw.txt", "--test", test, "-o", tmp_path / "out", *flags()
    status, said = command("train", *lists, *options)
    assert status == 0, said
    assert "Terms: PER (6), LOC (6)" in said and "Strike from your list" in said
    report = srsly.read_json(tmp_path / "out" / "report" / "report.json")
    rows = {row["name"]: row["f1"] for row in report["training"]["sources"]}
    assert 0.85 < rows["terms"] <= report["total"]["f1"]
    # The teacher's row scores all that labelled the text, and so includes the list's matches.
    assert report["training"]["models"][0]["f1"] == rows["combination"] >= rows["terms"]


@pytest.mark.slow
def test_a_list_with_raw_text_beats_plain_matching():
    known, new = made_up(200, 3), made_up(60, 2)
    terms = defaultdict(list)
    for text, spans in known + new[:30]:
        for start, end, label in spans:
            terms[label].append(text[start:end])
    result = spacy_lstm_crf.train(
        text=[text for text, _ in known], terms=terms, test=new, overrides=SETTINGS, quiet=True
    )
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": term} for label in terms for term in terms[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    examples = [Example.from_dict(nlp.make_doc(text), {"entities": spans}) for text, spans in new]
    assert result.scores["ents_f"] > nlp.evaluate(examples)["ents_f"] + 0.1 > 0.6


@pytest.mark.slow
def test_with_labelled_data_the_list_is_saved_and_the_config_trains_again(tmp_path):
    brief = TINY | {"training.max_steps": 3}
    data = write_jsonl(tmp_path / "data.jsonl", pairs(20))
    spacy_lstm_crf.train(data, tmp_path, terms={"NAME": PEOPLE}, overrides=brief, quiet=True)
    write_docs(read_corpus(data, spacy.blank("en")).docs, corpus := tmp_path / "data.spacy")
    paths = {"paths.train": str(corpus), "paths.dev": str(corpus)}
    spacy_train(tmp_path / "config.cfg", tmp_path / "again", overrides=paths)
    (tmp_path / "terms-used.jsonl").unlink()
    for model in ("model-best", "again/model-last"):
        nlp = spacy.load(tmp_path / model)
        ner = nlp.get_pipe("lstm_crf_ner")
        before = ner.model.predict([nlp.make_doc("Zed")]).emissions
        ner.add_terms("NAME", ["Zed"])
        assert (ner.model.predict([nlp.make_doc("Zed")]).emissions != before).any()


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"terms": {"X": ["a"]}}, "--text with"),
        ({"terms": {"X": ["zebra"]}, "text": texts(30)}, "No term of the list occurs"),
        ({"terms": "X=missing.txt", "text": texts(30)}, "missing.txt"),
        ({"terms": {"X": []}, "text": texts(30)}, "no terms"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        spacy_lstm_crf.train(**options, quiet=True)


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("LSTM_CRF_DOWNLOADS"), reason="LSTM_CRF_DOWNLOADS is unset")
def test_the_list_teaches_an_encoder():
    result = spacy_lstm_crf.train(
        text=texts(60),
        test=pairs(20),
        terms={"PER": PEOPLE[:-1], "LOC": PLACES},
        teacher="sentence-transformers/all-MiniLM-L6-v2",
        overrides=TINY,
        quiet=True,
    )
    rows = result.report["training"]["models"]
    assert [row["name"] for row in rows] == ["teacher", "student"]
    assert all(row["f1"] > 0.8 for row in rows)
