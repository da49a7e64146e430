import pytest

from ..bulk.conftest import witness  # noqa: F401


@pytest.fixture(scope="session")
def model(trained_once, tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    trained_once.to_disk(path)
    return path
