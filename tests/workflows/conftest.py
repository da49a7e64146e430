import pytest
from typer.testing import CliRunner

from spacy_lstm_crf.cli import app
from spacy_lstm_crf.training.trainer import Trainer


@pytest.fixture
def command():
    def run(*words):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        return result.exit_code, " ".join(result.output.split())

    return run


@pytest.fixture
def tasks(monkeypatch):
    """Every model that is trained, as its task and the resulting pipeline."""
    seen, train = [], Trainer.train

    def spy(self, title, given):
        trained = train(self, title, given)
        seen.extend(zip(given, trained, strict=True))
        return trained

    monkeypatch.setattr(Trainer, "train", spy)
    return seen
