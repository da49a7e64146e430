import sqlite3
from contextlib import closing

import pytest

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.teaching.store import Store

from ..workflows.data import FunctionTeacher


def test_the_store_asks_once_and_holds_no_text(tmp_path):
    teacher = FunctionTeacher(lambda text: None if "refuse" in text else [(0, 6, "X")])
    texts = ["Zyxwvu came", "refuse this", "Zyxwvu came"]
    for _ in range(2):
        with closing(Store(tmp_path / "a.sqlite")) as store:
            store.fill(teacher, texts)
            assert [store.get(teacher, text) for text in texts[:2]] == [[(0, 6, "X", 1, 0)], None]
    assert teacher.asked == texts[:2]
    assert b"Zyxwvu" not in (tmp_path / "a.sqlite").read_bytes()
    with closing(Store(tmp_path / "a.sqlite")) as store, pytest.raises(InputError, match="0 to 6"):
        store.fill(teacher, ["Ann"])


def test_a_long_text_has_the_answers_of_its_passages(tmp_path):
    teacher = FunctionTeacher(lambda text: [(0, 3, "PER")])
    text = "".join(f"  Ann saw {n} birds. {'So it goes. ' * 250}\n\n" for n in range(3))
    with closing(Store(tmp_path / "a.sqlite")) as store:
        passages = store.parts(teacher, text)
        store.fill(teacher, passages[:2])
        assert len(passages) == 3 and store.get(teacher, text) is None
        store.fill(teacher, passages)
        found = [text[span.start : span.end + 6] for span in store.get(teacher, text)]
    assert found == ["Ann saw 0", "Ann saw 1", "Ann saw 2"]


def test_a_full_disk_is_named_and_loses_no_stored_answer(tmp_path):
    resource = pytest.importorskip("resource")
    teacher = FunctionTeacher(lambda text: [(0, 4, "X")])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(Store(tmp_path / "a.sqlite")) as store:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            with pytest.raises(InputError, match="disk has room"):
                for batch in range(50):
                    store.fill(teacher, (f"text {100 * batch + number}" for number in range(100)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with closing(Store(tmp_path / "a.sqlite")) as store:
        assert store.get(teacher, "text 0")


def test_a_file_that_is_no_store_is_left_as_it_is(tmp_path):
    (tmp_path / "notes.sqlite").write_text("These are my notes. " * 20)
    with closing(sqlite3.connect(tmp_path / "own.sqlite")) as database:
        database.execute("CREATE TABLE answers (question, answer)")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(InputError, match="Move it away"):
            Store(path)
        assert path.read_bytes() == before
