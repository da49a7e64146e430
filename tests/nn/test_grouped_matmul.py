import numpy
import pytest

from spacy_lstm_crf.kernels.grouped_matmul import GroupedAffine


@pytest.mark.parametrize(("n_rows", "depth", "width"), [(1, 3, 1), (50, 385, 33), (101, 1153, 70)])
def test_it_matches_numpy_and_outliers_add_no_error(n_rows, depth, width):
    generator = numpy.random.default_rng(0)
    weight, bias = generator.normal(size=(depth, width)), generator.normal(size=width)
    rows = generator.normal(size=(n_rows, depth)).astype("float32")
    tolerance = 0.06 * (n_rows * depth * width) ** 0.5
    if depth > 100:
        rows[:, [7, -1]] = 200, -200
    affine = GroupedAffine(weight, bias)
    result = affine(rows)
    assert numpy.linalg.norm(result - (rows @ weight + bias)) < tolerance
    assert numpy.array_equal(affine(rows[-1:]), result[-1:])
    assert affine(rows[:0]).shape == (0, width)
    assert numpy.allclose(affine(0 * rows), bias)
