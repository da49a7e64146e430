import unicodedata

import numpy
import pytest
import spacy
from spacy.tokens import Doc
from spacy.vectors import Vectors
from spacy.vocab import Vocab

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.models import word_table
from spacy_lstm_crf.models.cuts import MAX_SEGMENT, MAX_WINDOW, cut
from spacy_lstm_crf.models.vectors import centred_vectors, fit_vectors
from spacy_lstm_crf.models.weights import Weights
from spacy_lstm_crf.nn.embedding import IDLE_BATCHES, GrowingEmbedding

from .. import toy

RECIPE = {
    "tune_vectors": True,
    "project_vectors": False,
    "word_width": 6,
    "cased_words": True,
    "dropout_per_token": True,
    "normalize_unicode": True,
}
VARIANTS = {
    "default": ({}, {}),
    "paper": ({"cell": "paper", "tune_vectors": True, "shape_width": 0}, {}),
    "deep": ({"depth": 3, "width": 17, "lstm_width": 18, "cell": "standard"}, {}),
    "8 bits": ({"use_int8": True, "depth": 2}, {}),
    "no characters": ({"include_chars": False}, {}),
    "no vectors": ({"include_static_vectors": False}, {}),
    "no context": ({"include_context": False, "word_dropout": "singletons"}, {}),
    "paper's recipe": (RECIPE, {}),
    "no CRF": ({"word_dropout": "none"}, {"use_crf": False}),
}


def emissions(nlp, *docs):
    docs = [nlp.make_doc(doc) if isinstance(doc, str) else doc for doc in docs]
    return nlp.get_pipe("lstm_crf_ner").model.predict(docs).emissions


@pytest.mark.parametrize("encoder, head", VARIANTS.values(), ids=VARIANTS)
def test_each_variant_learns_reloads_and_agrees_with_its_twin(encoder, head, monkeypatch):
    nlp = toy.train(skewed_vectors(toy.blank(encoder, head), 200), drop=0.1)
    assert toy.knows(nlp)
    texts = [*toy.TEXTS, "", "Ivo saw IVO and Žofia in 1984. " * 150]
    fast = emissions(nlp, *texts)
    assert (emissions(toy.copy(nlp), *texts) == fast).all()
    monkeypatch.setattr(Weights, "uses_kernels", False)
    plain = emissions(nlp, *texts)
    assert (plain != fast).any()
    numpy.testing.assert_allclose(fast, plain, atol=0.3 if "use_int8" in encoder else 1e-2)


def test_a_word_sees_its_other_mentions_and_nothing_else_outside_its_sentence(trained):
    def first_sentence(second):
        return emissions(trained, f"Ivo left. {second}")[:2]

    assert (first_sentence("We met Maria") == first_sentence("Lisbon today")).all()
    assert (first_sentence("We met IVO")[0] != first_sentence("We met Maria")[0]).any()


def test_a_full_word_table_changes_nothing(trained, monkeypatch):
    texts = [f"Word{number} met Ivo{number % 7}" for number in range(40)]
    expected = toy.results(toy.copy(trained).pipe(texts))
    monkeypatch.setattr(word_table, "MAX_BYTES", 10 * 4 * 96)
    assert toy.results(map(trained, texts)) == expected
    encoder = trained.get_pipe("lstm_crf_ner").model.get_ref("tok2vec")
    assert len(encoder.shims[0].frozen.table._values) == 10


def test_the_word_table_is_dropped_when_weights_or_vectors_change():
    nlp = toy.train(toy.add_vectors(toy.blank()), updates=3)
    for change in (
        lambda: nlp.update(toy.examples(nlp)),
        lambda: nlp.vocab.set_vector("Ivo", numpy.ones(6, "f")),
    ):
        before = emissions(nlp, "We met Ivo")
        change()
        assert (emissions(nlp, "We met Ivo") != before).any()
        assert (emissions(nlp, "We met Ivo") == emissions(toy.copy(nlp), "We met Ivo")).all()


def test_vectors_fall_back_on_case_and_digits_and_are_never_changed():
    nlp = toy.add_vectors(toy.blank({"tune_vectors": True}))
    original = nlp.vocab.vectors.data.copy()
    toy.train(nlp, updates=3)
    texts = ["maria", "Maria", "Lisbon", "LISBON", "0000", "1984", "unknown"]
    found = centred_vectors(
        nlp.vocab, texts, [*texts[:5], "0000", "unknown"], fit_vectors(nlp.vocab)[0]
    )
    assert (found[0:6:2] == found[1:6:2]).all() and found[:6].all() and not found[6].any()
    assert (nlp.vocab.vectors.data == original).all()


def skewed_vectors(nlp, n_words):
    toy.add_vectors(nlp, ["maria", "Lisbon", *(f"w{i}" for i in range(n_words))])
    nlp.vocab.vectors.data *= numpy.array([8, 4, 2, 1, 1, 0], "f")
    return nlp


def test_whitening_evens_out_the_axes_and_keeps_the_total_variance():
    vocab = skewed_vectors(spacy.blank("en"), 2000).vocab
    mean, whitening = fit_vectors(vocab)
    texts = [f"w{i}" for i in range(2000)]
    before = centred_vectors(vocab, texts, texts, mean)
    old, new = before.var(axis=0), (before @ whitening).var(axis=0)
    assert new.sum() == pytest.approx(old.sum(), rel=0.01)
    assert old[0] / old[4] > 20 and 1 < new[0] / new[4] < 5 and new[5] < 1e-6
    assert (fit_vectors(skewed_vectors(spacy.blank("en"), 50).vocab)[1] == numpy.eye(6)).all()


def test_a_positive_whitening_power_stresses_the_main_axes_and_is_fixed_by_training():
    nlp = toy.train(skewed_vectors(toy.blank({"whitening_power": 0.2}), 200), updates=1)
    words = nlp.get_pipe("lstm_crf_ner").model.get_ref("tok2vec").shims[0].module.words
    assert words.whitening[0, 0] > 1 > words.whitening[4, 4]
    reloaded = toy.blank().from_bytes(nlp.to_bytes())
    assert (emissions(reloaded, "maria") == emissions(nlp, "maria")).all()


@pytest.mark.parametrize("tuned", [False, True])
def test_tuned_vectors_are_not_whitened(tuned):
    nlp = toy.train(skewed_vectors(toy.blank({"tune_vectors": tuned}), 200), updates=0)
    words = nlp.get_pipe("lstm_crf_ner").model.get_ref("tok2vec").shims[0].module.words
    assert (words.whitening.numpy() == numpy.eye(6)).all() == tuned


@pytest.mark.parametrize("per_token", [False, True])
def test_a_words_mentions_share_one_dropout_mask_unless_told_not_to(per_token):
    settings = {
        "state_dropout_ratio": 0.0,
        "include_context": False,
        "dropout_per_token": per_token,
    }
    nlp = toy.train(toy.blank(settings), updates=1)
    encoder = nlp.get_pipe("lstm_crf_ner").model.get_ref("tok2vec")
    encoder.attrs["dropout_rate"] = 0.5
    docs = [nlp.make_doc("We met Ivo")] * 2
    (first, second), (again, _) = (encoder.begin_update(docs)[0] for _ in range(2))
    assert (first == second).all() != per_token and (first != again).any()


def encoder_weights(nlp):
    return nlp.get_pipe("lstm_crf_ner").model.get_ref("tok2vec").shims[0]


@pytest.mark.parametrize("normalize", [False, True])
def test_accents_as_separate_characters(normalize):
    composed = "Renée met Zoë in Málaga with Renée"
    nlp = toy.add_vectors(toy.blank({"normalize_unicode": normalize}), ["Málaga", "met"])
    toy.train(nlp, [(composed, [(0, 5, "PERSON"), (17, 23, "GEO-POL")])])
    apart = unicodedata.normalize("NFD", composed)
    for text in (apart, apart[:6] + composed[5:]):
        assert (emissions(nlp, text) == emissions(nlp, composed)).all() == normalize
    if normalize:
        assert toy.ents(nlp(apart)) == [(0, 6, "PERSON"), (19, 26, "GEO-POL")]


@pytest.mark.parametrize("cased, n_rows", [(False, 1), (True, 3)])
def test_a_cased_word_table(cased, n_rows):
    nlp = toy.train(
        toy.blank({"cased_words": cased, "embed_rare_words": True}),
        [("Ivo ivo IVO", [(0, 3, "X")])],
        updates=1,
    )
    assert len(encoder_weights(nlp).module.words.embed.index.keys) == n_rows


def test_vectors_that_fit_need_no_projection():
    nlp = toy.copy(toy.train(toy.add_vectors(toy.blank(RECIPE)), updates=2))
    nlp.update(toy.examples(nlp))
    assert (encoder_weights(nlp).arrays["words.vector_projection"] == numpy.eye(6)).all()
    wider = toy.copy(toy.train(toy.add_vectors(toy.blank(RECIPE), width=7), updates=2))
    before = encoder_weights(wider).arrays["words.vector_projection"].copy()
    wider.update(toy.examples(wider))
    assert (encoder_weights(wider).arrays["words.vector_projection"] != before).all()
    with pytest.raises(InputError, match="only with tune_vectors"):
        toy.blank({"project_vectors": False})


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind, expected", [("frequency", [0.75, 0.625, 0.375]), ("singletons", [0.5, 0, 0])]
)
def test_word_dropout_follows_the_counts(kind, expected):
    text = "once twice Twice" + " often" * 10
    nlp = toy.train(toy.blank({"word_dropout": kind}), [(text, [(0, 4, "X")])], updates=1)
    weights, hidden = encoder_weights(nlp), []
    weights.module.words.embed.register_forward_pre_hook(
        lambda table, rows: hidden.append(rows[0].item() == 0)
    )
    for word in ("once", "twice", "often"):
        for _ in range(300):
            weights.encode_for_update([nlp.make_doc(word)], 0.0)
    assert numpy.reshape(hidden, (3, -1)).mean(axis=1) == pytest.approx(expected, abs=0.06)


def test_vectors_are_found_by_the_attribute_that_they_are_filed_under():
    nlp = toy.blank()
    nlp.vocab["colour"].norm_ = "color"
    data = numpy.random.default_rng(0).normal(size=(2, 6)).astype("f")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=data, keys=["color", "colour"], attr="NORM"
    )
    reader = encoder_weights(toy.copy(toy.train(nlp, updates=0))).frozen.reader
    first, second = reader.describe(nlp.vocab, nlp("colour color").to_array("ORTH")).vectors
    assert first.any() and (first == second).all()


@pytest.mark.parametrize("first", [0, 1])
def test_a_doc_from_a_bare_vocab_reads_as_ours_and_changes_no_other(unsure, first):
    nlp, words = toy.copy(unsure), ["We", "met", "Ivo", "and", "IVO"]
    expected = emissions(toy.copy(unsure), " ".join(words))
    docs = [Doc(Vocab(), words=words), nlp.make_doc(" ".join(words))]
    assert (emissions(nlp, docs[first], docs[1 - first]) == numpy.tile(expected, (2, 1))).all()
    assert (emissions(nlp, docs[1]) == expected).all()


@pytest.mark.parametrize("encoder", [encoder for encoder, _ in VARIANTS.values()], ids=VARIANTS)
def test_the_shapes_that_loading_expects_are_the_modules(encoder):
    weights = encoder_weights(toy.blank(encoder))
    expected = {name: [size or 0 for size in s] for name, s in weights.settings.shapes().items()}
    assert {name: list(t.shape) for name, t in weights.module.state_dict().items()} == expected


def test_floret_vectors():
    nlp = toy.blank()
    data = numpy.random.default_rng(0).normal(size=(50, 6)).astype("f")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=data, mode="floret", minn=2, maxn=3, hash_count=2
    )
    assert toy.knows(toy.train(nlp))
    texts = ["Zed", "Qux"]
    first, second = centred_vectors(nlp.vocab, texts, texts, fit_vectors(nlp.vocab)[0])
    assert first.all() and (first != second).any()


def test_missing_vectors_are_named():
    nlp = toy.train(toy.add_vectors(toy.blank()), updates=1)
    nlp.vocab.vectors = Vectors()
    with pytest.raises(InputError, match="vectors 6 wide, but the pipeline has none"):
        nlp("Hello")


def test_an_embedding_keeps_its_rows_as_it_grows_and_stops_at_its_limit():
    table = GrowingEmbedding(width=2, max_rows=200, init_scale=1.0)
    table.learn_keys(numpy.array([7, -3]))
    before = table(table.find(numpy.array([7, -3, 5])))
    table.learn_keys(numpy.arange(100, 1000))
    assert (table(table.find(numpy.array([7, -3, 5]))) == before).all()
    assert len(table.weight) == 200
    assert sorted(table.index.rows) == list(range(1, 200))


def test_in_a_full_embedding_only_idle_keys_give_up_their_rows():
    table = GrowingEmbedding(width=2, max_rows=5, init_scale=1.0)
    table.learn_keys(numpy.array([1, 2, 3, 4]))
    before = table.weight.detach().clone()
    for _ in range(IDLE_BATCHES):
        assert not table.index.find(numpy.array([9]))
        table.learn_keys(numpy.array([1, 4, 9]))
    assert table.index.find(numpy.array([1, 2, 3, 4, 9])).tolist() == [1, 2, 0, 4, 3]
    assert (table.weight == before[[0, 1, 2, 0, 4]]).all()


def test_cuts_follow_set_sentences_and_otherwise_full_stops():
    doc = spacy.blank("en")("One two. Three! Four")
    assert cut([doc, doc[:0].as_doc(), doc]).segments.tolist() == [0, 3, 5, 6, 9, 11, 12]
    for token in doc:
        token.is_sent_start = token.i in (0, 1)
    assert cut([doc]).segments.tolist() == [0, 1, 6]


def test_cuts_in_an_unbroken_text_are_bounded_and_miss_names():
    doc = Doc(spacy.blank("en").vocab, words=["Anna", "Maria", "Lopez", "was", "here"] * 700)
    text = cut([doc])
    assert numpy.diff(text.segments).max() <= MAX_SEGMENT
    assert numpy.diff(text.windows).max() <= MAX_WINDOW
    assert set(text.windows) < set(text.segments)
    assert {doc[int(start)].text for start in text.segments[1:-1]} == {"here"}


def test_an_odd_width_is_refused():
    with pytest.raises(InputError, match="width covers two directions"):
        toy.blank({"lstm_width": 33})
