import pytest

from spacy_lstm_crf.bulk import BatchTagger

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
    del ner.cfg["skips_no_break_spaces"]
    plain, other = (described(ner.span_probs(older.make_doc(one))) for one in (TEXTS[0], text))
    assert plain != other
    older.to_disk(tmp_path)
    rows = BatchTagger(tmp_path)([TEXTS[0], text])
    plain, other = ([(e["start"], e["end"], e["prob"]) for e in row["ents"]] for row in rows)
    assert plain == other != []
