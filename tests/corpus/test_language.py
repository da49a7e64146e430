from unicodedata import normalize

import pytest
import spacy

from spacy_lstm_crf.corpus import blank_pipeline

TEXT = "We met Zoë Marontë. René-Marie left ANDRÉE, JOSÉ. Ask Beyoncé,Adele or Lê Thị."


@pytest.mark.parametrize("lang", ["en", "de"])
def test_combining_accents_give_the_tokens_of_composed_ones(lang):
    expected = [token.text for token in spacy.blank(lang)(TEXT)]
    loaded = spacy.blank(lang).from_bytes(blank_pipeline(lang).to_bytes())
    for form in ("NFC", "NFD"):
        assert [normalize("NFC", t.text) for t in loaded(normalize(form, TEXT))] == expected
