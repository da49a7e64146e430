"""Folders, limits, and files that are in no format. `tests/sources/` has encodings and archives."""

import gzip

import pytest

from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_only_a_line_end_ends_a_line(read, end):
    words = ["a\u2028b", "c\x85d", "e\x0cf"]
    assert sentences(read("".join(f"{word}\tO{end}" for word in words))) == [words]


def test_the_encoding_flag(read):
    corpus = read("in O\nМосква B-LOC\n".encode("cp1251"), encoding="cp1251")
    assert entities(corpus) == [("Москва", "LOC")]


def test_marks_of_joined_files(read):
    assert sentences(read("\ufeffAnna B-PER\n\n\ufeffBo B-PER\n\x1a")) == [["Anna"], ["Bo"]]


@pytest.mark.parametrize(
    "data, options, message",
    [
        (b"a O\n", {"format": "spacy"}, "not a whole .spacy file"),
        (b"a O\n", {"scheme": "iob3"}, "--scheme is 'iob3'"),
        (b"a O\n" + b"a" * 1_000_001, {}, "line 2: the line is over the limit of 1,000,000"),
    ],
    ids=range(3),
)
def test_files_that_cannot_be_read(read, data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_a_very_long_token(read):
    assert entities(read("a" * 300_000 + " B-X\nb O\n")) == [("a" * 300_000, "X")]


def test_a_folder_of_mixed_formats(tmp_path, english):
    (tmp_path / "more").mkdir()
    (tmp_path / "a.conll").write_text("Anna B-PER\n")
    (tmp_path / "empty").write_text("")
    (tmp_path / "more/b.gz").write_bytes(gzip.compress(b'{"text":"Oslo","label":[[0,4,"LOC"]]}'))
    (tmp_path / "more/loop").symlink_to(tmp_path)
    for name in ("README.md", "LICENSE", ".DS_Store"):
        (tmp_path / name).write_text("Not data.")
    corpus = read_corpus(tmp_path, english)
    assert entities(corpus) == [("Anna", "PER"), ("Oslo", "LOC")]
    assert problems(corpus) == [(None, "empty file")]
    (tmp_path / "notes.txt").write_text("Not data.")
    with pytest.raises(InputError, match="notes.txt"):
        read_corpus(tmp_path, english)
