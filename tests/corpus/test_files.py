"""Encodings, archives, folders and limits."""

import gzip

import pytest

from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError

from .views import entities, problems, sentences


@pytest.mark.parametrize(
    "words, encoding, name",
    [
        ("Zoë 東京", "utf-8", "UTF-8,"),
        ("Zoë 東京", "utf-8-sig", "UTF-8 with a mark"),
        ("Zoë 東京", "utf-16", "UTF-16"),
        ("Zoë 東京", "utf-16-le", "UTF-16-LE"),
        ("Zoë 東京", "utf-32", "UTF-32"),
        ("España él ¿qué Ñu", "latin-1", "Windows-1252"),
        ("él café’s", "cp1252", "Windows-1252"),
        ("’s “I l’école", "cp1252", "Windows-1252"),  # all of it is valid Shift-JIS too
        ("東京 へ 行く", "shift-jis", "Shift-JIS"),
        ("東京 大阪", "shift-jis", "Shift-JIS"),
        ("a\u2028b c\x85d e\x0cf", "utf-8", "UTF-8"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(read, words, encoding, name, end):
    corpus = read("".join(f"{word}\tO{end}" for word in words.split(" ")).encode(encoding))
    assert sentences(corpus) == [words.split(" ")]
    assert name in corpus.detected


@pytest.mark.parametrize("word, encoding", [("Москва", "cp1251"), ("北京大学", "gb18030")])
def test_other_encodings_need_the_flag(read, word, encoding):
    data = f"in O\n{word} B-LOC\n".encode(encoding)
    with pytest.raises(InputError, match="line 2: .*--encoding"):
        read(data)
    assert entities(read(data, encoding=encoding)) == [(word, "LOC")]


def test_damaged_utf8_is_not_taken_for_windows_1252(read):
    with pytest.raises(InputError, match="line 3: .*not valid UTF-8"):
        read("Zoë B-PER\ncafé O\n".encode() + b"caf\xe9 O\n")


def test_marks_of_joined_files(read):
    assert sentences(read("\ufeffAnna B-PER\n\n\ufeffBo B-PER\n\x1a")) == [["Anna"], ["Bo"]]


@pytest.mark.parametrize(
    "data, options, message",
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", {}, "save the sheet as CSV"),
        (gzip.compress(b"a O\n" * 99)[:-9], {}, "cut short"),
        (b"a O\n" * 99 + b"\0", {}, "line 100: a zero byte"),
        (b"a O\n", {"format": "spacy"}, "not a whole .spacy file"),
        (b"a O\n", {"encoding": "rot13"}, "not a text encoding"),
        (b"a O\n", {"scheme": "iob3"}, "--scheme is 'iob3'"),
        (b"a O\n" + b"a" * 1_000_001, {}, "line 2: the line is over the limit of 1,000,000"),
    ],
    ids=range(7),
)
def test_files_that_cannot_be_read(read, data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_an_endless_file_is_refused_while_it_is_unpacked(read, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.sources.paths.MAX_UNPACKED_BYTES", 2 << 20)
    with pytest.raises(InputError, match="more than the limit of 2 MB"):
        read(gzip.compress(b"a O\n" + b"a" * (4 << 20))[:-9])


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
    assert "skipped LICENSE, README.md" in corpus.detected
    (tmp_path / "notes.txt").write_text("Not data.")
    with pytest.raises(InputError, match="notes.txt"):
        read_corpus(tmp_path, english)
