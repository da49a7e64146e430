import random

import pytest
import spacy

from spacy_lstm_crf.corpus.repeats import Repeats, group_near_duplicates
from spacy_lstm_crf.corpus.split import deal_folds
from spacy_lstm_crf.errors import InputError

nlp = spacy.blank("en")


def random_texts(number, length=30):
    generator = random.Random(0)
    return [" ".join(f"w{generator.randrange(9999)}" for _ in range(length)) for _ in range(number)]


def test_edited_copies_and_excerpts_join_their_original():
    texts = random_texts(4)
    words = texts[1].split()
    edited = " ".join([*words[:10], "other", *words[11:]]).upper()
    excerpt = " ".join(texts[3].split()[5:15])
    phrase = " ".join(texts[0].split()[:3])
    assert group_near_duplicates([*texts, edited, excerpt, phrase]) == [0, 1, 2, 3, 1, 3, 6]


def test_near_duplicates_without_spaces():
    texts = [
        "東京の会社は昨日新しい工場を大阪に建てた",
        "今日は雨",
        "東京の会社は昨日新しい工場を京都に建てた",
    ]
    assert group_near_duplicates(texts) == [0, 1, 0]


def test_folds_are_even_and_keep_near_duplicates_together():
    texts = random_texts(40)
    docs = [nlp(text) for text in texts + [f"{text} and more" for text in texts]]
    folds = deal_folds(docs, 5)
    assert sorted(id(doc) for fold in folds for doc in fold) == sorted(map(id, docs))
    assert [len(fold) for fold in folds] == [16] * 5
    assert [len({doc[:30].text for doc in fold}) for fold in folds] == [8] * 5


def test_texts_of_one_template_are_still_dealt():
    docs = [nlp(f"Please send the signed contract to our office in Town{i}") for i in range(20)]
    assert [len(fold) for fold in deal_folds(docs, 5)] == [4] * 5


def test_too_few_texts():
    assert len(deal_folds([nlp(text) for text in random_texts(3)], 5)) == 3
    with pytest.raises(InputError, match="too little data"):
        deal_folds([nlp("One text")] * 30, 5)


def test_repeats_are_found_whatever_the_tokens_and_the_text_around():
    known = Repeats(["The bank 's chief , Ann Lee , left for Oslo on Monday .", "Thanks !"])
    assert "News: the bank's chief, Ann Lee, left for Oslo today" in known
    assert "thanks" in known
    assert "Ann Lee left for Oslo on Monday, thanks to the bank." not in known


def test_a_shared_footer_is_no_repeat():
    footer = " This message is private and meant only for the person that it names."
    first, *known = (text + footer for text in random_texts(4))
    assert first not in Repeats(known) and known[0][9:] in Repeats(known)
