"""The manual's remedy for entities inside tokens works."""

import re
from functools import partial
from pathlib import Path

import pytest

import spacy_lstm_crf

from ..workflows.data import TINY, pairs, write_jsonl

PAGE = Path(__file__).parents[2] / "docs" / "data.md"


@pytest.mark.slow
def test_entities_inside_tokens_are_learned_with_another_infix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = []
    for text, (person, (start, end, label)) in pairs(60):
        made.append((f"{text[:start]}Ref#{text[start:]}", [person, (start + 4, end + 4, label)]))
    data = write_jsonl(tmp_path / "labelled.jsonl", made)
    quick = partial(spacy_lstm_crf.train, overrides=TINY, curve=False, cores=1, quiet=True)
    monkeypatch.setattr(spacy_lstm_crf, "train", partial(quick, dev=pairs(5, 8)), raising=False)
    page = PAGE.read_text("utf-8")
    exec(re.search(r"(?s)## Entities inside tokens.*?```python\n(.*?)```", page)[1], {})
    again = quick(data, dev=data, base="model", overrides={"training.max_steps": 5})
    assert again.report["labels"]["LOC"]["gold"] == len(made)
