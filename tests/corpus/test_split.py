import pytest

from spacy_lstm_crf.corpus import split_docs
from spacy_lstm_crf.errors import InputError


def texts(parts):
    return [[doc.text for doc in part] for part in parts]


def test_by_document_with_copies_together(read):
    docs = read([{"text": f"Text {i % 20}. More.", "label": []} for i in range(40)]).docs
    parts = texts(split_docs(docs))
    assert [len(part) for part in parts] == [32, 4, 4]
    assert [len(set(part)) for part in parts] == [16, 2, 2]
    assert parts == texts(split_docs(docs, seed=0)) != texts(split_docs(docs, seed=1))


def test_by_sentence_when_documents_are_few(read):
    docs = read("".join(f"Anna B-PER\n{i} -\nran O\n\n" for i in range(20))).docs
    parts = split_docs(docs)
    assert [len(part) for part in parts] == [16, 2, 2]
    for doc in sum(parts, []):
        assert [token.ent_iob_ for token in doc] == ["B", "", "O"]
        assert [token.is_sent_start for token in doc] == [True, False, False]


def test_raw_text_is_cut_at_punctuation_but_not_in_a_span(read):
    spans = [
        {"start": 0, "end": 10, "label": "ORG"},
        {"start": 17, "end": 19, "label": "LOC", "answer": "reject"},
    ]
    task = {"text": "Yahoo! Inc grew. Bo left. It fell.", "spans": spans, "answer": "accept"}
    docs = {doc.text: doc for part in split_docs(read([task]).docs) for doc in part}
    assert set(docs) == {"Yahoo! Inc grew.", "Bo left.", "It fell."}
    assert [ent.text for ent in docs["Yahoo! Inc grew."].ents] == ["Yahoo! Inc"]
    assert [span.text for span in docs["Bo left."].spans["incorrect_spans"]] == ["Bo"]


def test_too_little_to_split(read):
    with pytest.raises(InputError, match="2 different sentences"):
        split_docs(read("Anna B-PER\n\nBo B-PER\n").docs)


def test_near_duplicates_are_in_one_part(read):
    stems = [" ".join(f"w{i}x{j}" for j in range(12)) for i in range(20)]
    rows = [{"text": f"{stem} {end}", "label": []} for stem in stems for end in ("now", "then")]
    parts = texts(split_docs(read(rows).docs))
    assert [len({text.split()[0] for text in part}) for part in parts] == [16, 2, 2]
