import pytest

from .util import Project


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    return Project(tmp_path / "the project", monkeypatch, capsys)
