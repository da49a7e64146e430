import spacy
from spacy.tokens import Doc, DocBin

from spacy_lstm_crf.annotation import ABSENT_LABELS, ALL_SPANS
from spacy_lstm_crf.teaching import pseudo_labels
from spacy_lstm_crf.teaching.pipeline_teacher import PipelineTeacher
from spacy_lstm_crf.teaching.protocol import ScoredSpan
from spacy_lstm_crf.teaching.pseudo_labels import Shards, ShortSentences, pseudo_label
from spacy_lstm_crf.teaching.voting import Opinion, vote

from .. import toy

nlp = spacy.blank("en")


def tags(doc):
    return [token.ent_type_ or token.ent_iob_ or "?" for token in doc]


def labelled(text, *names, **options):
    spans = [ScoredSpan(text.index(name), text.index(name) + len(name), x) for name, x in names]
    return pseudo_label(nlp(text), spans, **options)


def test_what_the_teacher_is_unsure_of_is_masked(unsure):
    ner, text = unsure.get_pipe("lstm_crf_ner"), "Ivo met Maria Okafor in New Lisbon today."
    candidates = ner.span_probs(unsure.make_doc(text), min_prob=0.05)
    teacher = PipelineTeacher(unsure, "")
    (answer,) = teacher.annotate([text])
    n_masked = []
    for least in (None, 0.7, 0.95):
        doc = pseudo_label(nlp(text), vote([Opinion(answer, teacher.labels)], len(text), least))
        kept = [ent for ent in unsure(text).ents if ent._.ner_prob >= (least or 0)]
        assert toy.ents(doc) == [(ent.start_char, ent.end_char, ent.label_) for ent in kept]
        likely = {token.i for span, p in candidates if least and p > 1 - least for token in span}
        masked = {token.i for token in doc if not token.ent_iob}
        assert masked == likely - {token.i for ent in kept for token in ent}
        n_masked.append(len(masked))
    assert n_masked[0] == 0 < n_masked[2] and ner.spans_key is None


def test_an_entity_that_misses_our_tokens_is_masked():
    doc = labelled("Osloites and Ann left", ("Oslo", "LOC"), ("Ann", "PER"))
    assert tags(doc) == ["?", "O", "PER", "O"]


def test_where_the_sources_lack_a_label_no_token_is_outside():
    doc = labelled("Ann took aspirin", ("Ann", "PER"), only_labels={"PER"})
    assert tags(doc) == ["PER", "?", "?"]
    assert [(s.text, s.label_) for s in doc.spans[ABSENT_LABELS]] == [("took aspirin", "PER")]


def test_lines_become_sentences_but_wrapped_lines_do_not():
    doc = labelled("A title\nWe saw New\nYork  and\nmore", ("New\nYork", "LOC"))
    assert [sentence.text for sentence in doc.sents] == ["A title", "We saw New York and more"]
    assert [ent.text for ent in doc.ents] == ["New York"]


def test_overlapping_spans_are_kept_for_a_nested_student():
    doc = labelled("At\nthe Bank of Oslo", ("Bank of Oslo", "ORG"), ("Oslo", "LOC"))
    assert [ent.text for ent in doc.ents] == ["Bank of Oslo"]
    assert [span.text for span in doc.spans[ALL_SPANS]] == ["Bank of Oslo", "Oslo"]


def test_short_held_out_sentences_are_removed_wherever_they_stand():
    words = ["Lima", "2", "Oslo", "1", "Ann", "left", "."]
    held_out = Doc(nlp.vocab, words, sent_starts=[True, False, False, False, True, False, False])
    without = ShortSentences([held_out])
    text = "Results:\nLIMA 2 OSLO 1\nBob came. Ann left. Then Ann left early."
    doc = labelled(text, ("OSLO", "LOC"), ("Bob", "PER"), without=without)
    assert doc.text == "Results: Bob came. Then Ann left early."
    assert [ent.text for ent in doc.ents] == ["Bob"]
    assert not labelled("Ann left.", without=without)


def test_shards_hold_every_doc_once(tmp_path, monkeypatch):
    monkeypatch.setattr(pseudo_labels, "WORDS_IN_SHARD", 10)
    docs = [labelled(f"Ann has {number} hats", ("Ann", "PER")) for number in range(9)]
    shards = Shards(docs, tmp_path / "shards")
    read = [doc for path in shards.paths for doc in DocBin().from_disk(path).get_docs(nlp.vocab)]
    assert [doc.text for doc in read] == [doc.text for doc in docs]
    assert (len(shards.paths), shards.n_words, shards.labels) == (4, 36, {"PER"})
