import pytest
import spacy
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

from .. import toy

pytestmark = pytest.mark.skipif(not (has_cupy_gpu and has_torch_cuda_gpu), reason="needs a GPU")


@pytest.fixture(autouse=True)
def back_to_the_cpu():
    yield
    spacy.require_cpu()


def assert_alike(first, second):
    for ours, theirs in zip(first, second, strict=True):
        assert [ent[:3] for ent in ours] == [ent[:3] for ent in theirs]
        assert [ent[3] for ent in ours] == pytest.approx([ent[3] for ent in theirs], abs=1e-2)


def test_trained_on_a_gpu_and_loaded_on_a_cpu(tmp_path):
    spacy.require_gpu()
    nlp = toy.train(toy.blank(), drop=0.1)
    assert nlp.get_pipe("lstm_crf_ner").model.shims[0].trainable.device.type == "cuda"
    assert toy.knows(nlp)
    expected = toy.results(nlp.pipe(toy.TEXTS))
    nlp.to_disk(tmp_path)
    spacy.require_cpu()
    assert_alike(toy.results(spacy.load(tmp_path).pipe(toy.TEXTS)), expected)


def test_trained_on_a_cpu_and_loaded_on_a_gpu(trained, tmp_path):
    expected = toy.results(trained.pipe(toy.TEXTS))
    trained.to_disk(tmp_path)
    spacy.require_gpu()
    assert_alike(toy.results(spacy.load(tmp_path).pipe(toy.TEXTS)), expected)
