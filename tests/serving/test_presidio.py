"""Against the real Presidio. No text has an e-mail address, for which it would fetch a list."""

import pytest

pytest.importorskip("presidio_analyzer")
pytest.importorskip("presidio_anonymizer")

from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
from presidio_analyzer.nlp_engine import NerModelConfiguration
from presidio_anonymizer import AnonymizerEngine

from spacy_lstm_crf.serving.presidio import LSTMCRFNlpEngine

from .. import toy

pytestmark = pytest.mark.conflicting_extra


def found(results):
    return sorted((each.start, each.end, each.entity_type, each.score) for each in results)


def test_scores_are_our_probabilities_also_for_a_label_that_presidio_lacks(model, trained):
    analyzer = AnalyzerEngine(nlp_engine=LSTMCRFNlpEngine(model))
    docs = trained.pipe(toy.TEXTS)
    expected = [
        [(e.start_char, e.end_char, e.label_, e._.ner_prob) for e in doc.ents] for doc in docs
    ]
    assert [found(analyzer.analyze(text, "en")) for text in toy.TEXTS] == expected
    assert (
        list(map(found, BatchAnalyzerEngine(analyzer).analyze_iterator(toy.TEXTS, "en")))
        == expected
    )


def test_context_words_raise_the_scores_of_presidios_own_recognisers(trained):
    trained.get_pipe("lstm_crf_ner").min_prob = 1
    analyzer = AnalyzerEngine(nlp_engine=LSTMCRFNlpEngine(trained))

    def anonymize(text):
        results = analyzer.analyze(text, "en", score_threshold=0.4)
        return AnonymizerEngine().anonymize(text, results).text

    assert anonymize("My SSN is 536221234") == "My SSN is <US_SSN>"
    assert anonymize("My cat is 536221234") == "My cat is 536221234"


def test_nested_spans_rules_and_presidios_configuration(nested_once):
    nlp = toy.copy(nested_once)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "EVENT", "pattern": "hired"}])
    configuration = NerModelConfiguration(labels_to_ignore=["PERSON"])
    engine = LSTMCRFNlpEngine(nlp, ner_model_configuration=configuration)
    results = found(AnalyzerEngine(nlp_engine=engine).analyze(toy.NESTED[0][0], "en"))
    assert [each[2] for each in results] == ["ORGANIZATION", "GEO", "EVENT"]
    assert results[-1][-1] == 1 and "GEO" not in configuration.model_to_presidio_entity_mapping
