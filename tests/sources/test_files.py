"""Encodings, compression, archives and limits, for files that are read whole."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.sources import limits
from spacy_lstm_crf.sources.messages import place
from spacy_lstm_crf.sources.paths import list_files, unpack
from spacy_lstm_crf.sources.text import decode, unify_lines
from spacy_lstm_crf.sources.values import read_values


def as_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.fixture
def contents(tmp_path, monkeypatch):
    """Save a file, and give the bytes of each file that it stands for by its plain name."""
    monkeypatch.chdir(tmp_path)

    def run(name, data):
        (tmp_path / name).write_bytes(data)
        [stored] = list_files((tmp_path / name).relative_to(tmp_path))
        return {file.plain_name.as_posix(): file.read_bytes() for file in unpack(stored)}

    return run


@pytest.mark.parametrize(
    "words, encoding, name",
    [
        ("Zoë 東京", "utf-8", "UTF-8"),
        ("éé,\\\\é\t;\\", "utf-8", "UTF-8"),  # This is valid Shift-JIS too.
        ("a\u2028b c\x85d e\x0cf", "utf-8", "UTF-8"),
        ("Zoë 東京", "utf-8-sig", "UTF-8"),
        ("Zoë 東京", "utf-16", "UTF-16"),
        ("Zoë 東京", "utf-16-le", "UTF-16-LE"),
        ("Zoë 東京", "utf-32", "UTF-32"),
        ("España él ¿qué Ñu", "latin-1", "Windows-1252"),
        ("’s “I l’école", "cp1252", "Windows-1252"),  # So is this.
        ("„Gruß“ und Spaß", "cp1252", "Windows-1252"),  # Here, ß“ is valid UTF-8.
        ("東京 へ 行く", "shift-jis", "Shift-JIS"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(words, encoding, name, end):
    lines = "".join(f"{word}\tO\n" for word in words.split(" "))
    text, found = decode(lines.replace("\n", end).encode(encoding), "a", None)
    assert (unify_lines(text), found) == (lines, name)


@pytest.mark.parametrize(
    "data, message",
    [
        ("in O\nМосква B-LOC\n".encode("cp1251"), "line 2: .*--encoding"),
        ("in O\n北京大学 B-LOC\n".encode("gb18030"), "line 2: .*--encoding"),
        ("Zoë B-PER\ncafé O\n".encode() + b"caf\xe9 O\n", "line 3: .*not valid UTF-8"),
        ("it’s O\n".encode() + b"caf\xe9 O\n", "line 2: .*not valid UTF-8"),
        (b"a O\n" * 99 + b"\0", "line 100: a zero byte"),
        (b"%PDF-1.4\n", "not text"),
        (gzip.compress(b"a O\n", mtime=0), "name must end in .gz"),
    ],
    ids=range(7),
)
def test_bytes_that_are_not_one_known_encoding_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        decode(data, "a", None)


@pytest.mark.parametrize("suffix, module", [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compression(contents, suffix, module):
    data = module.compress(b"Ada\n" * 99)
    assert contents(f"a.txt{suffix}", data) == {"a.txt": b"Ada\n" * 99}
    with pytest.raises(InputError, match=f"damaged or incomplete {suffix.lower()} file"):
        contents(f"a.txt{suffix}", data[:-9])


def test_a_zip_stands_for_its_members_in_order(contents):
    members = {"b.txt.gz": gzip.compress(b"B"), "a/c.txt": "C", "__MACOSX/a/._c": "", "d/": ""}
    found = contents("all.zip", as_zip(members))
    assert list(found.items()) == [("all.zip/a/c.txt", b"C"), ("all.zip/b.txt", b"B")]


@pytest.mark.parametrize(
    "name, pack", [("a.gz", gzip.compress), ("a.zip", lambda data: as_zip({"a": data}))]
)
def test_what_unpacks_past_the_limit_is_refused(contents, monkeypatch, name, pack):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than the limit of 1 MB"):
        contents(name, pack(b"a" * (2 << 20)))


RECORDS = [{"text": "Ada"}, {"text": "Bo"}]


@pytest.mark.parametrize(
    "text, second",
    [
        ("\n\n".join(map(json.dumps, RECORDS)), "line 3"),
        ("\n".join(json.dumps(record, indent=1) for record in RECORDS), "line 4"),
        (json.dumps(RECORDS, indent=1), "record 2"),
        (json.dumps({"about": {"text": "Mine"}, "splits": {"train": RECORDS}}), "record 2"),
        (json.dumps(dict(zip("ab", RECORDS, strict=True))), "record 2"),
        ("DATA = [\n{'text': 'Ada'},\n{'text': 'Bo'}]", "line 3"),
    ],
)
def test_records_and_their_places(text, second):
    numbers, records = zip(*read_values(text, "a", lambda value: "text" in value), strict=True)
    assert list(records) == RECORDS
    assert place("a", numbers[1]) == f"a, {second}"


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"text": "Ada"}\n{"text": "Bo"\n{"text": "Cy"}', "line 2: this is not valid JSON"),
        ('[{"text": "Ada"},\n{"text": Bo}]', "at line 2, column 10"),
        ('{"text": ' + "[" * 200_000, "nested too deeply"),
    ],
    ids=range(3),
)
def test_broken_json_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read_values(text, "a", lambda value: True)
