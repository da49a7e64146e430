import json

import pytest
import spacy

from spacy_lstm_crf.corpus import ReadOptions, read_corpus


@pytest.fixture(scope="package")
def english():
    return spacy.blank("en")


@pytest.fixture
def read(tmp_path, english):
    """Read text, bytes or a list of JSONL records from a file whose name gives nothing away."""

    def read(content, nlp=english, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(path, nlp, ReadOptions(**options))

    return read
