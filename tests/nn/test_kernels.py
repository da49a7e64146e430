import os
import subprocess
import sys

import numba
import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.kernels import matmul, tile
from spacy_lstm_crf.kernels.activations import tanh
from spacy_lstm_crf.kernels.context import apply_context
from spacy_lstm_crf.kernels.unique import add_keys, empty_slots, find_keys, number_keys
from spacy_lstm_crf.nn import context
from spacy_lstm_crf.nn.dropout import dropout
from spacy_lstm_crf.nn.matmul import affine


@pytest.mark.parametrize("operand", list(dict.fromkeys([matmul.OPERAND_TYPE, numpy.float32])))
@given(st.integers(1, 60), st.integers(1, 70), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e6]))
def test_products_agree_with_numpy_and_ignore_the_batch(operand, rows, depth, width, scale):
    random = numpy.random.default_rng(0)
    left = (scale * random.normal(size=(rows, depth))).astype("f")
    weight = random.normal(size=(depth, width)).astype("f")
    bias = scale * random.normal(size=width).astype("f")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matmul, "OPERAND_TYPE", operand)
        layer = matmul.Affine(weight, bias)
    lengths = numpy.outer(numpy.linalg.norm(left, axis=1), numpy.linalg.norm(weight, axis=0))
    assert (abs(layer(left) - (left @ weight + bias)) <= 6e-5 * lengths + 1e-6 * scale).all()
    assert (layer(left[-1:]) == layer(left)[-1:]).all()


@pytest.mark.skipif(not tile.HAS_VNNI, reason="needs a processor with AVX-512 VNNI")
@given(st.integers(1, 60), st.integers(1, 70), st.integers(1, 40))
def test_products_in_8_bits_are_exact_for_what_8_bits_can_hold(rows, depth, width):
    random = numpy.random.default_rng(0)
    left, weight = (random.integers(-127, 128, size) for size in [(rows, depth), (depth, width)])
    left[:, 0], weight[-1] = -127, 127  # Each row and column is scaled by its largest value.
    layer = matmul.Affine(weight.astype("f") / 8, int8=True)
    assert layer.packed.panels.dtype == "int8"
    blurred = left + random.uniform(-0.4, 0.4, left.shape) * (abs(left) < 127)
    numpy.testing.assert_allclose(layer(4 * blurred), left @ weight / 2, rtol=1e-5)
    assert (layer(blurred[-1:]) == layer(blurred)[-1:]).all()


@pytest.mark.skipif(not tile.HAS_INTEGER_PRODUCTS, reason="needs a processor with AVX2")
@given(st.integers(1, 60), st.integers(1, 512), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e6]))
def test_products_in_8_bits_are_close_and_ignore_the_batch(rows, depth, width, scale):
    random = numpy.random.default_rng(0)
    left = (scale * random.normal(size=(rows, depth))).astype("f")
    weight = random.normal(size=(depth, width)).astype("f")
    layer = matmul.Affine(weight, int8=True)
    assert layer.packed.panels.dtype == "int8"
    lengths = numpy.outer(numpy.linalg.norm(left, axis=1), numpy.linalg.norm(weight, axis=0))
    assert (abs(layer(left) - left @ weight) <= 0.015 * lengths).all()
    assert (layer(left[-1:]) == layer(left)[-1:]).all()


@pytest.mark.parametrize("pattern", [[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, -1], [0, 1, 0, 0]])
def test_the_largest_sums_in_8_bits_do_not_overflow(pattern):
    for depth in range(4, 520, 4):
        column = numpy.resize(numpy.array(pattern, "f"), (depth, 1))
        both = numpy.hstack([column, -column])
        numpy.testing.assert_allclose(matmul.Affine(both, int8=True)(both.T), both.T @ both, 0.12)


@pytest.mark.parametrize("int8", [False, True])
def test_a_product_keeps_zeros_and_passes_on_a_nan(int8):
    left = numpy.array([[0, 0], [1, numpy.nan]], "f")
    result = matmul.Affine(left.T, int8=int8)(left)
    assert result[0, 0] == 0 and numpy.isnan(result[1, 0]) and numpy.isnan(result[0, 1])


@pytest.mark.slow
@pytest.mark.skipif(not tile.HAS_INTEGER_PRODUCTS, reason="needs a processor with AVX2")
@pytest.mark.parametrize("features, operand", [("+avx2,+fma", "int16"), ("", "float32")])
def test_products_on_an_older_processor(features, operand, tmp_path):
    script = f"""
import numba
import numpy
from spacy_lstm_crf.kernels import matmul
assert (matmul.OPERAND_TYPE, matmul.TILE_COLUMNS) == (numpy.{operand}, 16)
random = numpy.random.default_rng(0)
left, weight = random.random((55, 33), "f"), random.random((33, 37), "f")
for int8, error in [(False, 1e-3), (True, 0.02)]:
    layer = matmul.Affine(weight, int8=int8)
    for rows in range(1, len(left)):
        numpy.testing.assert_allclose(layer(left[:rows]), left[:rows] @ weight, error)
"""
    numba = {"CPU_NAME": "x86-64", "CPU_FEATURES": features, "CACHE_DIR": str(tmp_path)}
    environment = os.environ | {f"NUMBA_{name}": value for name, value in numba.items()}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_the_largest_possible_sum_does_not_overflow():
    ones = numpy.ones((2000, 1), "f")
    assert matmul.Affine(ones)(ones.T).item() == pytest.approx(2000, rel=2e-3)


@pytest.mark.parametrize("rough, error", [(False, 5e-7), (True, 1e-4)])
def test_tanh(rough, error):
    values = numpy.append(numpy.linspace(-20, 20, 40001), [numpy.nan, numpy.inf]).astype("f")
    found = numba.njit(lambda values: [tanh(value, rough) for value in values])(values)
    numpy.testing.assert_allclose(found, numpy.tanh(values), atol=error, rtol=0)


def test_mean_of_others():
    values, groups = torch.tensor([[1.0], [2], [4], [8]]), torch.tensor([0, 1, 0, 0])
    assert context.mean_of_others(values, groups).tolist() == [[6], [0], [4.5], [2.5]]


@pytest.mark.parametrize("n_tokens", [1, 48, 130])
def test_the_context_kernel_agrees_with_pytorch(n_tokens):
    layer = context.ContextLayer(input_width=10, width=7, include_context=True)
    states, mentions = torch.randn(n_tokens, 10), number_keys(numpy.random.randint(0, 70, n_tokens))
    own, offered = map(matmul.Affine, numpy.hsplit(layer.weight.detach().numpy(), 2))
    found = apply_context(states.numpy(), mentions, own, offered, False)
    assert found == pytest.approx(layer(states, mentions, train=False).detach().numpy(), abs=1e-3)


@given(st.lists(st.sampled_from([0, 1, 64, -64, 2**62, -(2**63)])))
def test_numbering_keys_agrees_with_a_dict(keys):
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    expected, array = [numbers[key] for key in keys], numpy.array(keys, "int64")
    assert number_keys(array).tolist() == expected
    slots, known = empty_slots(2), numpy.array(list(numbers)[:2], "int64")
    add_keys(slots, known, 0)
    found, new = find_keys(slots, array, len(known))
    assert (found.tolist(), new.tolist()) == (expected, list(numbers)[2:])


@pytest.mark.parametrize("with_bias", [False, True])
def test_the_training_product_has_the_gradients_of_torchs(with_bias):
    shapes = [(50, 7), (7, 33), (33,)][: 2 + with_bias]
    tensors = [torch.randn(shape, requires_grad=True) for shape in shapes]
    ours, theirs = affine(*tensors), tensors[0] @ tensors[1] + sum(tensors[2:])
    assert "_Affine" in ours.grad_fn.name()
    weights = torch.randn(50, 33)
    gradients = [torch.autograd.grad(result, tensors, weights) for result in (ours, theirs)]
    torch.testing.assert_close([ours, *gradients[0]], [theirs, *gradients[1]], atol=5e-3, rtol=0)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    values = dropout(torch.ones(333, 301), 0.3)
    assert (values == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert values.mean() == pytest.approx(1, abs=0.01)
