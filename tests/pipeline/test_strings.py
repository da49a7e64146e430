"""A saved pipeline has the strings that it needs, and no word of the texts that it has seen."""

import numpy
import spacy
import srsly
from spacy.cli.train import train
from spacy.kb import InMemoryLookupKB
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.vectors import Vectors

from spacy_lstm_crf.pipeline import save_pipeline

from .. import toy

MARKER = "Zqxjkvw"


def files_with_marker(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if MARKER.lower().encode() in path.read_bytes().lower()]


def saved_strings(nlp, folder):
    save_pipeline(nlp, folder)
    return srsly.read_json(folder / "vocab" / "strings.json")


def test_only_labels_are_saved_and_results_stay(trained, tmp_path):
    doc = trained(f"We met {MARKER} in Lisbon today.")
    assert saved_strings(trained, tmp_path) == ["GEO-POL", "PERSON"]
    assert files_with_marker(tmp_path) == [] and doc[2].text == MARKER
    assert toy.results([spacy.load(tmp_path)(doc.text)]) == toy.results([doc])


def test_the_vectors_words_do_not_depend_on_the_text(tmp_path):
    nlp = spacy.blank("en")
    for word in ("maria", "Lisbon", "flew", "0000"):
        nlp.vocab.set_vector(word, numpy.ones(3, "f"))
    nlp("maria flew home")
    assert saved_strings(nlp, tmp_path) == ["0000", "Lisbon", "flew", "maria"]

    keys = [nlp.vocab.strings[word] for word in ("maria", "unseen")]
    nlp.vocab.vectors = Vectors(data=numpy.ones((2, 3), "f"), keys=keys)
    assert saved_strings(nlp, tmp_path) == []
    assert spacy.load(tmp_path)("unseen").has_vector


def test_spacys_own_components_give_the_same_results(tmp_path):
    nlp = spacy.blank("en")
    for name in ("tagger", "morphologizer", "trainable_lemmatizer", "parser", "entity_ruler"):
        nlp.add_pipe(name)
    linker = nlp.add_pipe("entity_linker", config={"entity_vector_length": 2})

    def make_kb(vocab):
        kb = InMemoryLookupKB(vocab, 2)
        kb.add_entity("Q-ann", 1, [1, 1])
        kb.add_alias("Ann", ["Q-ann"], [1.0])
        return kb

    linker.set_kb(make_kb)
    gold = {
        "tags": ["my-noun", "my-verb"],
        "morphs": ["Mine=One", "Mine=Two"],
        "lemmas": ["Ann", "leave"],
        "heads": [1, 1],
        "deps": ["my-subject", "ROOT"],
    }
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Ann left"), gold)] * 30)
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "WHO", "pattern": "Ann", "id": "my-id"}])
    nlp.vocab.lookups.add_table("lexeme_norm", {"left": "my-norm"})
    before = nlp(f"Ann left {MARKER}")
    save_pipeline(nlp, tmp_path)
    after = spacy.load(tmp_path)(before.text)
    assert after.to_json() == before.to_json() and files_with_marker(tmp_path) == []
    assert (after[0].ent_kb_id_, after[0].ent_id_, after[1].norm_) == ("Q-ann", "my-id", "my-norm")


def test_spacy_train_with_the_callback(tmp_path):
    nlp, data = toy.blank(), tmp_path / "data.spacy"
    examples = toy.examples(nlp, [*toy.DATA, (f"{MARKER} left.", [(0, 7, "PERSON")])])
    DocBin(docs=[example.reference for example in examples]).to_disk(data)
    config = nlp.config
    config["training"]["before_to_disk"] = {
        "@callbacks": "spacy_lstm_crf.drop_unused_strings.v1",
        "after": {"@callbacks": "spacy_lstm_crf.calibrate.v1"},
    }
    config["training"].update(max_steps=30, eval_frequency=10)
    config["training"]["optimizer"]["learn_rate"] = 0.03
    config["paths"].update(train=str(data), dev=str(data))
    config.to_disk(tmp_path / "config.cfg", interpolate=False)
    train(tmp_path / "config.cfg", tmp_path / "out")
    assert files_with_marker(tmp_path / "out") == []
    assert spacy.load(tmp_path / "out" / "model-last").get_pipe("lstm_crf_ner").temperature != 1
