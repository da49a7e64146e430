import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.training import Example

from spacy_lstm_crf.bulk import BatchTagger, kept_words

from .. import toy
from .conftest import ent

TEXTS = ["Ada met Bo in Paris today", "", "Rome is far from  Oslo, says Ada"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A ruler, then our component, untrained but biased to find entities of many probabilities."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    ner = nlp.add_pipe("lstm_crf_ner", config={"recall_bias": 3.0})
    example = Example.from_dict(nlp.make_doc("Bo Rome"), {"entities": ["U-PER", "U-LOC"]})
    ner.initialize(lambda: [example], nlp=nlp)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "PER", "pattern": "Ada"}])
    path = tmp_path_factory.mktemp("model")
    nlp.to_disk(path)
    return path


def test_rows_hold_the_pipelines_entities_and_probabilities(model):
    nlp = spacy.load(model)
    expected = [
        [(e.start_char, e.end_char, e.label_, e.text, e._.ner_prob) for e in nlp(text).ents]
        for text in TEXTS
    ]
    assert {type(e[-1]) for e in expected[0]} == {float, type(None)}
    tag = BatchTagger(model)
    for _ in range(2):  # the second memory zone finds nothing stale from the first
        assert [[tuple(e.values()) for e in row["ents"]] for row in tag(TEXTS)] == expected


def test_the_limit_on_length_is_kept_only_for_spacys_parsers(rules, tmp_path):
    text = " " * 1_000_000 + "Paris"
    assert BatchTagger(rules)([text]) == [{"ents": [ent(text, "Paris", "LOC")]}]
    nlp = spacy.blank("xx")
    nlp.add_pipe("ner").add_label("LOC")
    nlp.initialize()
    nlp.to_disk(tmp_path)
    long, short = BatchTagger(tmp_path)([text, "Paris"])
    assert "1,000,005 characters" in long["error"] and "error" not in short


def test_a_long_run_of_symbols_is_a_bad_row_and_a_long_word_is_not(rules):
    rows = BatchTagger(rules)(["see " + "!?" * 1001, "x" * 5000, "! " * 3000])
    assert "2,000 symbols" in rows[0]["error"]
    assert rows[1:] == [{"ents": []}] * 2


def test_options_by_label_apply_to_one_call_only(model):
    tag = BatchTagger(model, min_prob={"LOC": 1})

    def labels(**options):
        ents = [ent for row in tag(TEXTS, **options) for ent in row["ents"]]
        return {ent["label"] for ent in ents if ent["prob"] is not None}

    before = tag(TEXTS)
    assert labels(min_prob=0, recall_bias={"PER": -1000, "LOC": 50}) == {"LOC"}
    assert labels(recall_bias="PER=50") == {"PER"}
    assert labels(recall_bias=50, min_prob={"PER": 1}) == set()
    assert tag(TEXTS) == before


def test_threads_that_share_a_tagger_get_the_rows_of_a_serial_run(model, monkeypatch):
    monkeypatch.setattr(kept_words, "KEPT_WORDS", 0)  # so that each word lives in a memory zone
    tag = BatchTagger(model)

    def call(number):
        texts = [f"Ada met Bo{number} in Par{number}is on day {i}" for i in range(5)]
        return tag(texts, recall_bias=number % 5, redact=[None, "mask"][number % 2])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(100))) == list(map(call, range(100)))


def test_a_tagger_can_be_pickled(model):
    tag = BatchTagger(model, min_prob=0.2)
    assert pickle.loads(pickle.dumps(tag))(TEXTS) == tag(TEXTS)


def test_min_prob_sets_aside_only_the_less_probable(model):
    tag = BatchTagger(model)
    ents = [ent for row in tag(TEXTS) for ent in row["ents"]]
    probs = [ent["prob"] for ent in ents if ent["prob"]]
    least = (min(probs) + max(probs)) / 2
    kept = [ent for row in tag(TEXTS, min_prob=least) for ent in row["ents"]]
    assert kept == [ent for ent in ents if ent["prob"] is None or ent["prob"] >= least] != ents


def test_only_the_first_words_outlive_their_batch(rules, monkeypatch):
    monkeypatch.setattr(kept_words, "KEPT_WORDS", 100)
    nlp = spacy.load(rules)
    tag = BatchTagger(nlp)
    for batch in range(5):
        text = " ".join(f"w{batch}x{i}" for i in range(300)) + " Paris"
        assert tag([text]) == [{"ents": [ent(text, "Paris", "LOC")]}]
    words = [f"w{batch}x{i}" for batch in range(5) for i in range(300)]
    assert 99 <= sum(word in nlp.vocab.strings for word in words) <= 100


def test_the_tokenizers_cache_works_despite_memory_zones(rules):
    nlp, searched = spacy.load(rules), []
    nlp.tokenizer.suffix_search = searched.append
    tag = BatchTagger(nlp)
    tag(["again " * 50])
    tag(["again " * 50])
    assert 1 <= searched.count("again") < 5


def test_a_loaded_pipeline_is_used_and_left_as_it_was(model):
    def state():
        ner = nlp.get_pipe("lstm_crf_ner")
        limits = nlp.max_length, nlp.tokenizer.max_cache_size
        return ner.decoding_settings(), limits, toy.results(nlp.pipe(TEXTS))

    nlp = spacy.load(model)
    nlp.get_pipe("lstm_crf_ner").min_prob = 0.01
    before = state()
    options = {"min_prob": 0.3, "recall_bias": 5, "redact": "label"}
    assert BatchTagger(nlp, **options)(TEXTS) == BatchTagger(model, **options)(TEXTS)
    assert state() == before


def test_a_runs_output_folder_stands_for_its_model(rules, tmp_path):
    shutil.copytree(rules, tmp_path / "model-best")
    assert BatchTagger(tmp_path)(["Ada"]) == [{"ents": [ent("Ada", "Ada", "PER")]}]


def test_a_tagger_with_custom_code_can_be_unpickled(tmp_path):
    (tmp_path / "custom.py").write_text(
        "import spacy\n"
        "@spacy.Language.component('first_word')\n"
        "def first_word(doc):\n"
        "    doc.ents = [spacy.tokens.Span(doc, 0, 1, 'FIRST')]\n"
        "    return doc\n"
    )
    spacy.blank("xx").to_disk(tmp_path / "model")
    config = spacy.util.load_config(tmp_path / "model/config.cfg")
    config["nlp"]["pipeline"] = ["first_word"]
    config["components"]["first_word"] = {"factory": "first_word"}
    config.to_disk(tmp_path / "model/config.cfg")
    tag = pickle.loads(pickle.dumps(BatchTagger(tmp_path / "model", code=tmp_path / "custom.py")))
    assert tag(["Ada left"]) == [{"ents": [ent("Ada left", "Ada", "FIRST")]}]


@pytest.mark.slow
def test_a_japanese_text_may_be_longer_than_its_tokenizer_takes():
    pytest.importorskip("sudachipy")
    nlp = spacy.blank("ja")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "東京"}])
    text = "山田さんは東京に行きました。" * 1200
    (row,) = BatchTagger(nlp)([text])
    assert [ent["start"] for ent in row["ents"]] == list(range(5, len(text), 14))
