import pytest
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app


@pytest.fixture
def command():
    def run(*words):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        return result.exit_code, " ".join(result.output.split())

    return run
