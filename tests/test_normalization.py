from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.normalization import clean, compose, fold

TEXT = "Zoe\u0308\xa0O’Tarn\u200b–１٢ー3²  a \r\nb \tc می\u200cرود"


@pytest.mark.parametrize(
    "form, expected",
    [
        (compose, "Zoë O’Tarn\u200b–１٢ー3²  a \r\nb \tc می\u200cرود"),
        (clean, "Zoë O’Tarn–１٢ー3²  a \r\nb \tc می\u200cرود"),
        (fold, "Zoë O'Tarn-12-3² a\nb\tc می\u200cرود"),
    ],
)
def test_the_three_forms(form, expected):
    assert form(TEXT).text == expected


@pytest.mark.parametrize("form", [compose, clean, fold])
@given(words=st.lists(st.text("aé한１–\u200b\xad", min_size=1), min_size=1), data=st.data())
def test_each_word_maps_back_to_its_original(form, words, data):
    spaces = st.sampled_from([" ", "\xa0", "\r\n", "  "])
    words = [normalize(data.draw(st.sampled_from(["NFC", "NFD"])), f"x{word}é") for word in words]
    text = "".join(word + data.draw(spaces) for word in words)
    normalized, end = form(text), 0
    for word, own in zip(words, normalized.text.split(), strict=True):
        start = normalized.text.index(own, end)
        end = start + len(own)
        assert text[slice(*normalized.original_span(start, end))] == word
