import random

from spacy_lstm_crf.teaching.passages import Sample, count_words, cut_passages

TEXTS = [f"text number {i} has six words" for i in range(1000)]


def test_the_sample_is_even_and_the_same_in_any_order_and_with_duplicates():
    sample = Sample(iter(TEXTS), 600)
    assert (len(list(sample)), sample.n_words, sample.n_words_read) == (100, 600, 6000)
    late = sum(TEXTS.index(text) >= 500 for text in sample)
    assert 35 < late < 65
    shuffled = random.Random(0).sample(TEXTS * 3, 3000)
    assert list(Sample(shuffled, 600)) == list(sample)
    assert len(list(Sample(["a  b", "a\nb", "...", ""], 600))) == 1


def test_a_larger_sample_starts_with_a_smaller_one():
    small, large = (list(Sample(TEXTS, size)) for size in (100, 1000))
    assert large[: len(small)] == small


def test_what_is_left_out_is_counted_and_made_up_for():
    banned = set(Sample(TEXTS, 60))
    sample = Sample(TEXTS, 60, banned)
    assert (sample.n_words, sample.n_left_out) == (60, 10) and not banned & set(sample)


def test_long_texts_are_cut_between_sentences_and_nothing_is_lost():
    english, japanese = "Ann went to New York. " * 900, "東京に行った。" * 900
    for text, end in [(english, "York."), (japanese, "。"), ("x" * 9000, "x")]:
        passages = list(cut_passages([text]))
        assert len(passages) > 1 and all(len(each) <= 4000 for each in passages)
        assert all(each.endswith(end) for each in passages)
        assert "".join("".join(passages).split()) == "".join(text.split())
    assert count_words(japanese) == 6 * 900
