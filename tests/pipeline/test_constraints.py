import pytest
from spacy.tokens import Doc, Span

from spacy_lstm_crf.models.cuts import cut

from .. import toy


@pytest.mark.parametrize("ruler", ["entity_ruler", "span_ruler"])
@pytest.mark.parametrize("label", ["PERSON", "UNKNOWN"])
def test_a_rulers_entities_are_kept_and_the_rest_is_tagged(trained, ruler, label):
    config = {"annotate_ents": True} if ruler == "span_ruler" else {}
    pipe = trained.add_pipe(ruler, first=True, config=config)
    pipe.add_patterns([{"label": label, "pattern": "to New York", "id": "rule-1"}])
    doc = trained(toy.TEXTS[0])
    found = [(ent.text, ent.label_, ent.id_, ent._.ner_prob is None) for ent in doc.ents]
    assert found[:2] == [
        ("Maria Okafor", "PERSON", "", False),
        ("to New York", label, "rule-1", True),
    ]


def test_preset_entities_keep_their_ids_unless_overwritten(trained):
    def run():
        doc = trained.make_doc(toy.TEXTS[0])
        doc.ents = [Span(doc, 1, 3, "OTHER", kb_id="Q7", span_id="x")]
        return trained(doc)

    assert [(e.text, e.kb_id_, e.id_) for e in run().ents if e.label_ == "OTHER"] == [
        ("Okafor flew", "Q7", "x")
    ]
    trained.get_pipe("lstm_crf_ner").overwrite = True
    doc = run()
    assert toy.ents(doc) == toy.DATA[0][1]
    assert not any(token.ent_kb_id or token.ent_id for token in doc)


@pytest.mark.parametrize("overwrite", [False, True])
def test_blocked_tokens_stay_out_of_entities_and_stay_blocked(trained, overwrite):
    ner = trained.get_pipe("lstm_crf_ner")
    ner.overwrite = overwrite
    doc = trained.make_doc(toy.TEXTS[0])
    doc.set_ents([], blocked=[doc[0:2]], default="unmodified")
    assert toy.ents(trained(doc)) == toy.DATA[0][1][1:]
    assert [(token.ent_iob_, token.ent_type_) for token in doc[:2]] == [("B", "")] * 2
    assert min(span.start for span, _ in ner.span_probs(doc, 0)) == 2


def test_no_candidate_crosses_a_sentence_or_has_whitespace_at_an_edge(unsure):
    doc = unsure.make_doc(" Maria \nOkafor  flew to New York\n")
    doc[7].is_sent_start = True
    spans = [span for span, _ in unsure.get_pipe("lstm_crf_ner").span_probs(doc, 0)]
    assert "Maria \nOkafor" in [span.text for span in spans]
    assert not any(s[0].is_space or s[-1].is_space or s.start < 7 < s.end for s in spans)


@pytest.mark.parametrize("label", ["PERSON", "UNKNOWN"])
def test_a_preset_entity_wins_over_sentences_whitespace_and_cuts(trained, label):
    doc = Doc(trained.vocab, words=["We", "met", "\n", "Ivo", "in", "Lisbon", "."] * 200)
    window = int(cut([doc]).windows[1])
    doc[7].is_sent_start = True
    presets = [Span(doc, 2, 10, label), Span(doc, window - 2, window + 2, label)]
    doc.ents = presets
    ents = trained(doc).ents
    assert [ent for ent in ents if ent._.ner_prob is None] == presets and len(ents) > 100
    assert trained.get_pipe("lstm_crf_ner").nbest(doc, 2)[0][0] == list(ents)
