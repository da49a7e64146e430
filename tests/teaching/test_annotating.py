"""How `train` puts its teachers to work, seen from outside."""

import pytest
import spacy

import spacy_lstm_crf
from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.teaching.registry import teachers

from ..workflows.data import PEOPLE, TINY, FunctionTeacher, pairs, texts
from .llm_server import completion, llm_server

BRIEF = TINY | {"training.max_steps": 2}


def people_in(text):
    return [(name, "PER") for name in PEOPLE if name in text]


def test_a_loaded_pipeline_teaches_as_it_is_now(tmp_path):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("entity_ruler")
    for label in "FIRST", "SECOND":
        ruler.clear()
        ruler.add_patterns([{"label": label, "pattern": "met"}])
        options = {"text": texts(10), "overrides": BRIEF, "force": True, "quiet": True}
        result = spacy_lstm_crf.train(None, tmp_path, teacher=nlp, **options)
        assert result.nlp.get_pipe("lstm_crf_ner").labels == (label,)


@pytest.mark.slow
def test_an_llm_gets_gold_as_passages_and_only_what_failed_is_asked_again(tmp_path, capsys):
    pytest.importorskip("openai")
    long_text = "Bob came. " + " ".join(f"It rained on day {number}." for number in range(300))
    faults = {texts(10)[0]: completion("")}
    with llm_server(lambda text: faults.get(text) or people_in(text)) as server:
        options = {"text": texts(10), "teacher": "llm:mock", "llm_url": server.url, "force": True}
        options |= {"dev": [(long_text, [(0, 3, "PER")])], "overrides": BRIEF}
        (tmp_path / "labels.yml").write_text("PER: A person.\n")
        result = spacy_lstm_crf.train(None, tmp_path, labels=tmp_path / "labels.yml", **options)
        assert max(map(len, server.texts)) <= 4000 < len(long_text)
        assert result.report["training"]["sources"][0]["f1"] == 1
        assert "still has no answer for 1 of 12 texts" in capsys.readouterr().out

        faults.clear(), server.requests.clear()
        spacy_lstm_crf.train(None, tmp_path, labels=tmp_path / "labels.yml", **options)
    assert server.texts == texts(1)


@pytest.mark.slow
def test_a_weak_learner_takes_nothing_from_the_labels_of_an_llm(tmp_path):
    pytest.importorskip("openai")
    (tmp_path / "labels.yml").write_text("PER: A person.\n")
    test = [(text, spans[:1]) for text, spans in pairs(8, 9)]
    with llm_server(people_in) as server:
        options = {"teacher": ["llm:mock", "self"], "llm_url": server.url, "overrides": BRIEF}
        options |= {"text": texts(20), "labels": tmp_path / "labels.yml", "quiet": True}
        result = spacy_lstm_crf.train(None, tmp_path, test=test, **options)
    llm, learner, combination = result.report["training"]["sources"]
    assert learner["f1"] < llm["f1"] == combination["f1"] == 1
    assert all(len(doc.ents) == 1 for doc in read_corpus(tmp_path / "taught", result.nlp).docs)


@pytest.mark.slow
def test_a_users_learner_is_cross_fitted_for_stacking_and_its_copies_only_once(tmp_path):
    training_sets = []

    def spans_in(text):
        return [
            (text.index(name), text.index(name) + len(name), "PER") for name, _ in people_in(text)
        ]

    class Learner:
        def fit(self, docs):
            training_sets.append({doc.text for doc in docs})
            return FunctionTeacher(spans_in, key=f"learned from {len(docs)}")

    teachers.register("own-learner", func=lambda name, context: Learner())
    teachers.register("own-tagger", func=lambda name, context: FunctionTeacher(spans_in))
    options = {"teacher": ["own-tagger:", "own-learner:"], "text": texts(10), "dev": pairs(3, 9)}
    for _ in range(2):
        spacy_lstm_crf.train(
            pairs(12), tmp_path, overrides=BRIEF, force=True, quiet=True, **options
        )
    whole, first, second, again = training_sets
    assert whole == again == first | second and not first & second
