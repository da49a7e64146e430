"""Random corpora read back from every layout; damaged copies read, or give our own error."""

import os
import random

import pytest
from spacy.tokens import DocBin

from spacy_lstm_crf.corpus import read_corpus
from spacy_lstm_crf.errors import InputError

from . import layouts
from .views import entities, sentences, unknown

SEEDS = range(int(os.environ.get("CORPUS_TEST_SEEDS", 2)))
RAW_WORDS = ["Anna", "Bo", "met", "café", "in", "12", "😀", "𠮷田", "Paris"]
JUNK = [b"", b"\n", b"\t", b" ", b",", b'"', b"#", b"|", b"\xff", b"\0", b"-1", b"B-", b"[", b"}"]
JSON_JUNK = [None, True, -1, 1.5, 10**30, "", "x", [], {}, [[]], [{}], [None], "\ud83d"]


@pytest.mark.parametrize("layout", layouts.TOKEN_LAYOUTS)
def test_token_layouts(read, layout):
    for scheme in [*layouts.SCHEMES, "iob1", "bare"]:
        for seed in SEEDS:
            rng = random.Random(f"{layout} {scheme} {seed}")
            written = layouts.random_corpus(rng, adjacent=scheme not in ("io", "bare"))
            text = layouts.TOKEN_LAYOUTS[layout](written, scheme)
            corpus = read(layouts.saved(text, rng))
            assert sentences(corpus) == [words for words, _ in written], text
            assert [
                [(ent.start - sent.start, ent.end - sent.start, ent.label_) for ent in sent.ents]
                for doc in corpus.docs
                for sent in doc.sents
            ] == [spans for _, spans in written], text
            assert not corpus.problems and not unknown(corpus), text


def random_records(layout, rng, utf16=False):
    written = layouts.random_corpus(rng, words=RAW_WORDS)
    written = list({tuple(each[0]): each for each in written}.values())  # copies would be merged
    texts = [layouts.with_offsets(sentence, utf16) for sentence in written]
    return texts, [layouts.RECORD_LAYOUTS[layout](*text) for text in texts]


@pytest.mark.parametrize("utf16", [False, True])
@pytest.mark.parametrize("layout", layouts.RECORD_LAYOUTS)
def test_offset_layouts(read, layout, utf16):
    for number, container in enumerate(layouts.CONTAINERS):
        for seed in SEEDS:
            rng = random.Random(f"{layout} {number} {seed}")
            texts, records = random_records(layout, rng, utf16)
            corpus = read(layouts.saved(container(records), rng, ("utf-8-sig", "utf-16")))
            assert [doc.text for doc in corpus.docs] == [text for text, _ in texts]
            assert entities(corpus) == [(span[3], span[2]) for _, spans in texts for span in spans]
            assert not corpus.problems and not unknown(corpus)


def write_brat(folder, texts):
    for number, (text, spans) in enumerate(texts):
        lines = (f"T{i}\t{label} {s} {e}\t{t}\n" for i, (s, e, label, t) in enumerate(spans))
        (folder / f"{number:02}.ann").write_text("".join(lines), encoding="utf-8")
        (folder / f"{number:02}.txt").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("utf16", [False, True])
def test_brat(tmp_path, english, utf16):
    texts, _ = random_records("spacy", random.Random(0), utf16)
    write_brat(tmp_path, texts)
    corpus = read_corpus(tmp_path, english)
    assert entities(corpus) == [(span[3], span[2]) for _, spans in texts for span in spans]


def mutate(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.choice([0, rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)])
        end = start + rng.choice([0, 0, 1, 1, 5, 40, len(data)])
        data = data[:start] + rng.choice([*JUNK, data[start:end] * 2]) + data[end:]
    return data


def mutate_value(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        return rng.choice(JSON_JUNK)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = mutate_value(copy[key], rng)
    return copy


def assert_reads_or_refuses(read, *content):
    try:
        docs = read(*content).docs
    except InputError as error:
        assert str(error).startswith(str(error.path)) and "\n" not in str(error)
    else:
        assert len(DocBin().from_bytes(DocBin(docs=docs).to_bytes())) == len(docs) > 0


@pytest.mark.parametrize("layout", layouts.TOKEN_LAYOUTS)
def test_damaged_token_files(read, layout):
    for seed in range(10 * len(SEEDS)):
        rng = random.Random(f"{layout} {seed}")
        text = layouts.TOKEN_LAYOUTS[layout](
            layouts.random_corpus(rng)[: rng.randint(1, 9)], "iob2"
        )
        data = layouts.saved(text, rng) if seed % 4 == 0 else text.encode()
        assert_reads_or_refuses(read, mutate(data, rng))


@pytest.mark.parametrize("layout", layouts.RECORD_LAYOUTS)
def test_damaged_json(read, layout):
    for seed in range(15 * len(SEEDS)):
        rng = random.Random(f"{layout} {seed}")
        records = random_records(layout, rng)[1][:3]
        assert_reads_or_refuses(read, mutate(rng.choice(layouts.CONTAINERS)(records).encode(), rng))
        assert_reads_or_refuses(read, [mutate_value(records[0], rng), *records[1:]])


def test_damaged_brat_and_docbin(tmp_path, read, english):
    folder = tmp_path / "brat"
    folder.mkdir()
    for seed in range(15 * len(SEEDS)):
        rng = random.Random(seed)
        write_brat(folder, random_records("spacy", rng)[0][:1])
        binary = DocBin(docs=read_corpus(folder, english).docs).to_bytes()
        assert_reads_or_refuses(read, mutate(binary, rng))
        path = folder / rng.choice(["00.ann", "00.txt"])
        path.write_bytes(mutate(path.read_bytes(), rng))
        assert_reads_or_refuses(read_corpus, folder, english)
