import pytest
import spacy
from thinc.api import Adam

from .. import toy

NEW = [*toy.DATA, ("Ivo took aspirin today.", [(0, 3, "PERSON"), (9, 16, "DRUG")])]


@pytest.mark.parametrize("n_labels", [1, 2])
def test_a_new_label_keeps_the_old_predictions(n_labels):
    data = [(text, ents[:n_labels]) for text, ents in toy.DATA]
    nlp = toy.train(toy.blank(), data, updates=20)
    texts = [*toy.TEXTS, "Lisbon Okafor New Ivo aspirin City met Maria York"]
    ner = nlp.get_pipe("lstm_crf_ner")
    ner.temperature = 1.5
    before = [toy.ents(doc) for doc in nlp.pipe(texts)]
    prob = nlp(texts[0]).ents[0]._.ner_prob
    assert [ner.add_label(label) for label in ("DRUG", "DRUG", "DOSE")] == [1, 0, 1]
    assert [toy.ents(doc) for doc in toy.copy(nlp).pipe(texts)] == before
    assert nlp(texts[0]).ents[0]._.ner_prob == pytest.approx(prob, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer_is_new", [False, True])
def test_a_new_label_is_learnt(optimizer_is_new):
    toy.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("lstm_crf_ner")
    batch = toy.examples(nlp)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.001, use_averages=True))
    for _ in range(100):
        nlp.update(batch, sgd=optimizer)
    nlp.get_pipe("lstm_crf_ner").add_label("DRUG")
    with nlp.use_params(optimizer.averages):
        assert toy.knows(nlp)
    optimizer = nlp.resume_training() if optimizer_is_new else optimizer
    for _ in range(150):
        nlp.update(toy.examples(nlp, NEW), sgd=optimizer)
    assert toy.knows(toy.copy(nlp), NEW)


def test_update_adds_a_label_that_it_has_not_seen(trained):
    trained.update(toy.examples(trained, NEW))
    assert trained.get_pipe("lstm_crf_ner").labels == ("GEO-POL", "PERSON", "DRUG")


@pytest.mark.parametrize("label", ["", 3, "!PERSON"])
def test_a_label_is_a_plain_string(trained, label):
    with pytest.raises(ValueError, match="A label"):
        trained.get_pipe("lstm_crf_ner").add_label(label)
