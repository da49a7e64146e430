"""Each teacher's raw answer for each text, kept in SQLite so that no text is labelled twice.

The store holds hashes of texts, offsets and labels, but no text. Renaming labels, thresholds and
combining all happen when it is read, so changing them costs no new answers.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from .passages import PASSAGE_CHARACTERS, count_words, cut_passages
from .protocol import Answer, RemoteTeacher, ScoredSpan, Teacher

# This number in a SQLite file's header tells a store from any other database.
_APPLICATION_ID = int.from_bytes(b"LCRF", "big")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
CREATE TABLE IF NOT EXISTS answers (
    teacher TEXT, text TEXT, spans TEXT, n_words INTEGER, seconds REAL, PRIMARY KEY (teacher, text)
) WITHOUT ROWID;
"""


def text_key(text: str) -> str:
    """A hash that stands for `text` in files that must not hold the text itself."""
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=16).hexdigest()


class Store:
    """The answers in the SQLite file `path`, which is made if it is missing. Close it after use."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        with self._explaining():
            self._database = sqlite3.connect(path)
            (application_id,) = self._database.execute("PRAGMA application_id").fetchone()
            if path.stat().st_size and application_id != _APPLICATION_ID:
                raise sqlite3.DatabaseError("spacy-lstm-crf did not write it")
            self._database.executescript(_SCHEMA)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            advice = "Move it away to have the text labelled again."
            if isinstance(error, sqlite3.OperationalError):
                advice = "Check that its disk has room, and that no other run is using it."
            raise InputError(f"{self._path} cannot be used ({error}). {advice}") from error

    def close(self) -> None:
        self._database.close()

    def has(self, teacher: Teacher, text: str) -> bool:
        """Whether the teacher has been asked about the text, even if it gave no usable answer."""
        return self._row(teacher, text) is not None

    def get(self, teacher: Teacher, text: str) -> Answer:
        """The teacher's spans for the text, or None if there is no usable answer.

        A long text that was asked about passage by passage has an answer if all of those do.
        """
        spans = []
        end = 0
        for part in self.parts(teacher, text):
            row = self._row(teacher, part)
            if row is None or (stored := json.loads(row[0])) is None:
                return None
            offset = text.index(part, end)
            spans += [ScoredSpan(offset + span[0], offset + span[1], *span[2:]) for span in stored]
            end = offset + len(part)
        return spans

    def parts(self, teacher: Teacher, text: str) -> list[str]:
        """The text alone if it is short or has been asked about whole, and else its passages."""
        if len(text) <= PASSAGE_CHARACTERS or self.has(teacher, text):
            return [text]
        return list(cut_passages([text]))

    def _row(self, teacher: Teacher, text: str) -> tuple[str] | None:
        query = "SELECT spans FROM answers WHERE teacher = ? AND text = ?"
        with self._explaining():
            return self._database.execute(query, (teacher.key, text_key(text))).fetchone()

    def copy_answers(self, key: str, teacher: Teacher) -> int:
        """Give the teacher those usable answers under `key` that it lacks. Returns their number."""
        query = (
            "INSERT OR IGNORE INTO answers SELECT ?, text, spans, n_words, seconds FROM answers "
            "WHERE teacher = ? AND spans != 'null'"
        )
        with self._explaining(), self._database:
            return self._database.execute(query, (teacher.key, key)).rowcount

    def fill(self, teacher: Teacher, texts: Iterable[str]) -> None:
        """Ask the teacher about those texts that have no answer yet, and keep its answers.

        A `RemoteTeacher`'s are committed one by one, as they arrive, and any other's all at once.
        """
        asked = [text for text in dict.fromkeys(texts) if not self.has(teacher, text)]
        start = time.perf_counter()
        if isinstance(teacher, RemoteTeacher):
            for index, answer in teacher.annotate_as_completed(asked):
                self._put(teacher, [asked[index]], [answer], start)
                start = time.perf_counter()
        elif asked:
            self._put(teacher, asked, list(teacher.annotate(asked)), start)

    def _put(self, teacher: Teacher, texts: list[str], answers: list[Answer], start: float) -> None:
        if len(answers) != len(texts):
            raise InputError("A teacher's `annotate` must yield one answer for each text.")
        sizes = list(map(count_words, texts))
        rate = (time.perf_counter() - start) / max(1, sum(sizes))
        rows = [
            (teacher.key, text_key(text), json.dumps(_checked(answer, text)), size, rate * size)
            for text, answer, size in zip(texts, answers, sizes, strict=True)
        ]
        with self._explaining(), self._database:
            self._database.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", rows)

    def words_per_second(self, teacher: Teacher) -> int:
        """How fast the teacher gave its stored answers, in this run or earlier ones."""
        query = "SELECT total(n_words), total(seconds) FROM answers WHERE teacher = ?"
        n_words, seconds = self._database.execute(query, (teacher.key,)).fetchone()
        return round(n_words / seconds) if seconds else 0


def _checked(answer: Answer, text: str) -> Answer:
    """The answer in plain Python types. A user's own teacher may give NumPy's, or bad offsets."""
    if answer is None:
        return None
    spans = []
    for span in answer:
        start, end, label, prob, is_candidate = ScoredSpan(*span)
        if not 0 <= start <= end <= len(text):
            raise InputError(f"A teacher's span, {start} to {end}, lies outside its text.")
        spans.append(ScoredSpan(int(start), int(end), str(label), float(prob), bool(is_candidate)))
    return [span for span in spans if span.start < span.end]
