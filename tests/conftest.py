import pytest
import torch
from hypothesis import settings
from spacy.lang.en import English

from . import toy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # The tensors are tiny.

FOLDERS_THAT_TEST_TOKENS = {"bulk", "corpus", "inputs", "release"}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="needs --slow"))


@pytest.fixture(autouse=True)
def seeded():
    """A test's draws do not depend on which tests ran before it."""
    toy.fix_random_seed(0)


@pytest.fixture(scope="module", autouse=True)
def few_tokenizer_exceptions(request):
    """English without most of its 1,300 special cases, such as "don't".

    Loading them is half the time of a test that trains on made-up text, which has none of them.
    """
    every = English.Defaults.tokenizer_exceptions
    kept = {text: tokens for text, tokens in every.items() if text.isspace() or text == "'s"}
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in FOLDERS_THAT_TEST_TOKENS:
            patch.setattr(English.Defaults, "tokenizer_exceptions", kept)
        yield


@pytest.fixture(scope="session")
def trained_once():
    return toy.train(toy.blank())


@pytest.fixture
def trained(trained_once):
    """A small pipeline that knows `toy.DATA` by heart, for the test to do with as it likes."""
    return toy.copy(trained_once)


@pytest.fixture(scope="session")
def unsure():
    """A barely trained pipeline, whose probability is spread over many analyses."""
    return toy.train(toy.blank(), updates=12)


@pytest.fixture(scope="session")
def nested_once():
    """A small pipeline that knows `toy.NESTED` by heart. Copy it before changing it."""
    return toy.train_nested()
