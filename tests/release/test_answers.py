"""An LLM's answers that a release stored are not paid for again.

The files in `answers/` were written by `train` of 99ccde4, with the arguments below and the mock
server. That gave an empty reply for the first raw text, which the release stored as no answer.
"""

import shutil
from pathlib import Path

import pytest
import spacy

import spacy_lstm_crf
from spacy_lstm_crf.corpus import read_corpus

from ..teaching.llm_server import llm_server
from ..workflows.data import PEOPLE, TINY

FOLDER = Path(__file__).parent / "answers"


@pytest.mark.parametrize(
    ("store", "data"),
    [
        ("99ccde4-no-gold.sqlite", None),
        # The gold data has a label that is left to a rule, which this release put in its prompt.
        pytest.param("99ccde4-gold.sqlite", FOLDER / "labelled.jsonl", marks=pytest.mark.slow),
    ],
)
def test_only_the_text_with_no_answer_is_asked_again(store, data, tmp_path):
    pytest.importorskip("openai")
    shutil.copy(FOLDER / store, tmp_path / "answers.sqlite")
    with llm_server(lambda text: []) as server:
        spacy_lstm_crf.train(
            data,
            tmp_path,
            labels=FOLDER / "labels.yml",
            text=FOLDER / "raw.txt",
            teacher="llm:mock",
            llm_url=server.url,
            overrides=TINY | {"training.max_steps": 2},
            quiet=True,
        )
    assert server.texts == (FOLDER / "raw.txt").read_text().splitlines()[:1]
    docs = read_corpus(tmp_path / "taught", spacy.blank("en")).docs
    people = [ent.text for doc in docs for ent in doc.ents if ent.label_ == "PER"]
    assert len(people) > 10 and set(people) <= set(PEOPLE)
