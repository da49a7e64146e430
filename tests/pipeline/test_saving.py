import pytest
import spacy
import srsly

from spacy_lstm_crf.errors import InputError

from .. import toy


@pytest.fixture
def saved(trained, tmp_path):
    trained.to_disk(tmp_path)
    return tmp_path / "lstm_crf_ner"


def test_bytes_replace_everything_in_a_component_with_other_labels(trained):
    source = trained.get_pipe("lstm_crf_ner")
    source.temperature = 0.6
    other = toy.train(toy.blank(), [("a b", [(0, 1, "X")])], updates=1)
    other("a b")
    other.get_pipe("lstm_crf_ner").from_bytes(source.to_bytes())
    assert toy.results(other.pipe(toy.TEXTS)) == toy.results(trained.pipe(toy.TEXTS))


def test_a_component_can_be_saved_before_it_is_initialized():
    assert toy.knows(toy.train(toy.copy(toy.blank())))


def test_nothing_is_pickled(saved, monkeypatch):
    for name in ("pickle.load", "pickle.loads", "pickle.Unpickler", "torch.load"):
        monkeypatch.setattr(name, None)
    assert toy.blank().get_pipe("lstm_crf_ner").from_disk(saved, exclude=["vocab"]).labels
    assert sorted(path.name for path in saved.iterdir()) == ["cfg", "model"]


@pytest.mark.parametrize("name", ["cfg", "model"])
def test_a_newer_format_is_named(saved, name):
    read, write = (
        (srsly.read_json, srsly.write_json)
        if name == "cfg"
        else (srsly.read_msgpack, srsly.write_msgpack)
    )
    write(saved / name, read(saved / name) | {"format_version": 99})
    with pytest.raises(InputError, match=f"{name} has format version 99.*Upgrade"):
        spacy.load(saved.parent)


@pytest.mark.parametrize(
    "name, damage",
    [
        ("model", lambda data: data[: len(data) // 2]),
        ("model", lambda data: data[:-999] + bytes([data[-999] ^ 1]) + data[-998:]),
        ("model", lambda data: b""),
        ("model", lambda data: b"version https://git-lfs"),
        ("model", None),
        ("cfg", lambda data: data[:20]),
        ("cfg", lambda data: b"\xff\xfe"),
        ("cfg", lambda data: b"[1]"),
        ("cfg", lambda data: data.replace(b'"PERSON"', b'"A", "B"')),
        ("cfg", lambda data: data.replace(b"temperature", b"x")),
        ("cfg", lambda data: data.replace(b"PERSON", b"PERSOM")),
        ("cfg", lambda data: data.replace(b"1.0", b"7.0")),
        ("cfg", lambda data: data.replace(b"crc32", b"crc33")),
        ("cfg", lambda data: data.replace(b'version": 3', b'version": 1')),
        ("cfg", None),
    ],
)
def test_a_damaged_file_is_named(saved, name, damage):
    if damage:
        (saved / name).write_bytes(damage((saved / name).read_bytes()))
    else:
        (saved / name).unlink()
    with pytest.raises(InputError, match="lstm_crf_ner.* is damaged"):
        spacy.load(saved.parent)


@pytest.mark.parametrize("change", [{"char_width": 8}, {"cell": "paper"}, {"depth": 2}])
def test_a_config_that_does_not_fit_the_weights_is_named(saved, change):
    with pytest.raises(InputError, match="do not fit"):
        toy.blank(change).get_pipe("lstm_crf_ner").from_disk(saved)


def test_other_line_endings_are_no_damage(saved):
    (saved / "cfg").write_bytes((saved / "cfg").read_bytes().replace(b"\n", b"\r\n"))
    assert toy.knows(spacy.load(saved.parent))
