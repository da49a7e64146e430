"""No-break spaces and invisible characters change no result."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.corpus.tokenizer import create_tokenizer
from spacy_lstm_crf.normalization import clean
from spacy_lstm_crf.pipeline import Rule, add_rules

from .. import toy

TEXTS = ["Maria Okafor flew to New York City. We met Ivo.", "", "Ivo"]


def described(spans):
    return [(span.start_char, span.end_char, span.label_, prob) for span, prob in spans]


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_no_break_spaces_give_the_results_of_plain_ones(unsure, trained, nested_once, space):
    def results(texts):
        found = [described((e, e._.ner_prob) for e in doc.ents) for doc in trained.pipe(texts)]
        for nlp in (unsure, nested_once):
            found.append(described(nlp.pipeline[0][1].span_probs(nlp.make_doc(texts[0]), 0.01)))
        best = unsure.get_pipe("lstm_crf_ner").nbest(unsure.make_doc(texts[0]))
        return found + [described((ent, prob) for ent in ents) for ents, prob in best]

    expected = results(TEXTS)
    assert expected[0] and results([text.replace(" ", space) for text in TEXTS]) == expected


def test_an_older_pipeline_keeps_its_results_but_tag_replaces_the_spaces(unsure, tmp_path):
    older, text = toy.copy(unsure), TEXTS[0].replace(" ", "\u00a0")
    ner = older.get_pipe("lstm_crf_ner")
    del ner.cfg["skips_invisible"]
    plain, other = (described(ner.span_probs(older.make_doc(one))) for one in (TEXTS[0], text))
    assert plain != other
    older.to_disk(tmp_path)
    rows = BatchTagger(tmp_path)([TEXTS[0], text])
    plain, other = ([(e["start"], e["end"], e["prob"]) for e in row["ents"]] for row in rows)
    assert plain == other != []


@pytest.fixture(scope="module")
def untidy():
    nlp = toy.train(toy.blank({"normalize_unicode": True}), updates=12)
    nlp.tokenizer = create_tokenizer()(nlp)
    nlp.get_pipe("lstm_crf_ner").recall_bias = 3
    add_rules(nlp, [Rule("PHONE", builtin="phone")])
    return nlp, BatchTagger(nlp)


WORDS = ["Maria", "Okafor", "Ivo", "Jose\u0301", "'s", "Mr", " 212\xa0555\u200b 0123 "]
PIECES = st.sampled_from([*WORDS, *"  \n.-(\xa0\u202f\u200b\u200d\u200e\u2069\xad\ufeff"])
MARKED = (Path(__file__).parents[1] / "inputs/text/tag-invisible.txt").read_text("utf-8")


@given(text=st.lists(PIECES, max_size=15).map("".join))
@example(text=MARKED)
@example(text="Maria\xa0\xa0Okafor met \u200b Ivo")
@example(text="\u2068Ivo\u2069 met\xa0Maria Okafor, " * 300)
def test_both_paths_find_what_the_clean_text_has(untidy, text):
    nlp, tag = untidy
    cleaned = clean(text)
    expected = [
        (*cleaned.original_span(ent.start_char, ent.end_char), ent.label_, ent._.ner_prob)
        for ent in nlp(cleaned.text).ents
    ]
    doc = nlp(text)
    assert doc.text == text
    assert described((ent, ent._.ner_prob) for ent in doc.ents) == expected
    (row,) = tag([text])
    assert [(e["start"], e["end"], e["label"], e["prob"]) for e in row["ents"]] == expected


@pytest.mark.parametrize("space", ["\xa0\xa0", "\u200b ", " \u200e ", "\u200b\xa0\xa0"])
def test_both_paths_agree_under_a_stock_tokenizer(trained, space):
    text = TEXTS[0].replace(" ", space)
    (row,) = BatchTagger(trained)([text])
    expected = described((ent, ent._.ner_prob) for ent in trained(text).ents)
    assert [(e["start"], e["end"], e["label"], e["prob"]) for e in row["ents"]] == expected != []


def test_a_stock_tokenizers_words_are_read_without_their_marks(trained):
    marked = "\u2068Maria Oka\xadfor\u2069 flew to \u200b New\xa0York City."
    assert [ent.label_ for ent in trained(marked).ents] == ["PERSON", "GEO-POL"]
    assert toy.results([trained("We met I\u200bvo in Lisbon today.")]) == toy.results(
        [trained(toy.TEXTS[1])]
    )
