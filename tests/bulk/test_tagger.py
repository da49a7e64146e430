import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy
from spacy.training import Example

from spacy_lstm_crf.bulk import BatchTagger, kept_words
from spacy_lstm_crf.bulk.drift import MEAN_PROBS_KEY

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


@pytest.mark.parametrize("n_process", ["1", "2"])
def test_min_prob_drops_only_the_less_probable(model, tag, n_process):
    Path("in.txt").write_text("\n".join(TEXTS))
    ents = [e for row in tag("in.txt", model=model).rows for e in row["ents"]]
    probs = [e["prob"] for e in ents if e["prob"]]
    least = (min(probs) + max(probs)) / 2
    rows = tag("in.txt", "-", "--min-prob", str(least), "--n-process", n_process, model=model).rows
    kept = [e for row in rows for e in row["ents"]]
    assert kept == [e for e in ents if e["prob"] is None or e["prob"] >= least] != ents


def test_only_the_first_words_outlive_their_batch(rules, monkeypatch):
    monkeypatch.setattr(kept_words, "KEPT_WORDS", 100)
    tag = BatchTagger(rules)
    strings = tag._nlp.vocab.strings
    for batch in range(5):
        text = " ".join(f"w{batch}x{i}" for i in range(300)) + " Paris"
        assert tag([text]) == [{"ents": [ent(text, "Paris", "LOC")]}]
    words = [f"w{batch}x{i}" for batch in range(5) for i in range(300)]
    assert 99 <= sum(word in strings for word in words) <= 100


def test_the_tokenizers_cache_works_despite_memory_zones(rules):
    tag = BatchTagger(rules)
    searched = []
    tag._nlp.tokenizer.suffix_search = lambda word: searched.append(word)
    tag(["again " * 50])
    tag(["again " * 50])
    assert 1 <= searched.count("again") < 5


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


def test_the_function_in_the_spark_example(rules):
    pandas = pytest.importorskip("pandas")
    page = (Path(__file__).parents[2] / "docs/tagging.md").read_text()
    [code] = re.findall(r"```python\n(from spacy_lstm_crf.bulk[^`]*?)\n+texts = spark", page)
    scope = {}
    exec(code.replace('"en_my_pipeline"', repr(str(rules))), scope)
    frames = [pandas.DataFrame({"id": [1, 2], "text": ["Ada", None]}, index=[7, 8])]
    [frame] = scope["tag"](iter(frames))
    assert frame["id"].tolist() == [1, 2]
    assert frame["ents"].tolist() == [[ent("Ada", "Ada", "PER")], []]
    assert frame["error"].isna().tolist() == [True, False]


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


def test_the_command_takes_min_prob_by_label(trained, tag):
    trained.to_disk("model")
    [row] = tag(
        "-", "-", "--min-prob", "PERSON=1,GEO-POL=0.1", model="model", stdin=toy.TEXTS[0]
    ).rows
    assert [row[field][0]["label"] for field in ("ents", "unsure_ents")] == ["GEO-POL", "PERSON"]
    run = tag("-", "-", "--min-prob", "PER=0.5", model="model", stdin="Ivo")
    assert run.code == 1 and "'PER', which is not one of the labels: GEO-POL, PERSON" in run.said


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


@pytest.mark.parametrize(
    "held_out_mean, n_rows, warns", [(1, 40, True), (0.6, 40, False), (1, 3, False)]
)
def test_a_low_mean_probability_gets_a_warning(trained, tag, held_out_mean, n_rows, warns):
    ner = trained.get_pipe("lstm_crf_ner")
    while trained(toy.TEXTS[1]).ents[0]._.ner_prob > 0.7:
        ner.temperature *= 1.1
    trained.meta[MEAN_PROBS_KEY] = {"PERSON": held_out_mean}
    trained.to_disk("model")
    run = tag("-", model="model", stdin=f"{toy.TEXTS[1]}\n" * n_rows)
    assert run.code == 0 and bool(re.search(r"well below.*PERSON 0.\d+ against", run.said)) == warns
