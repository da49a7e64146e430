"""The encoder's last layer, which also sees the mean over a word's other mentions.

    out[i] = tanh(states[i] @ own + bias + mean(states[j] @ offered, for i's other mentions j))

The reference implementation is `nn/context.py`.
"""

import numpy
from numpy import float32, ndarray

from .activations import tanh
from .jit import inner_kernel, kernel
from .matmul import BLOCK_ROWS, Affine, Packed, aligned_empty, make_scratch, multiply, round_rows


def apply_context(
    states: ndarray, mentions: ndarray, own: Affine, offered: Affine, rough: bool
) -> ndarray:
    """(tokens, width). `mentions` numbers the tokens, with one number for mentions of one word.

    `rough` allows a less exact tanh.
    """
    sizes = numpy.bincount(mentions)
    out, values, sums = aligned_empty((3, len(states), own.bias.shape[1]), float32)
    scratch = make_scratch(own.packed)
    weights = own.packed, own.bias, offered.packed, offered.bias
    _multiply_both(states, mentions, sizes, *weights, out, values, scratch)
    _add_means(mentions, sizes, values, sums, out, rough)
    return out[:, : own.width]


@kernel
def _multiply_both(
    states: ndarray,
    mentions: ndarray,
    sizes: ndarray,
    own: Packed,
    bias: ndarray,
    offered: Packed,
    zeros: ndarray,
    out: ndarray,
    values: ndarray,
    scratch: Packed,
) -> None:
    """Fill `out`, and a row of `values` for each token whose word has other mentions.

    The states are rounded once for both matrix multiplications.
    """
    n_values = 0
    for start in range(0, len(states), BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, len(states) - start)
        round_rows(states[start:], n_rows, scratch)
        multiply(out[start:], bias, scratch, n_rows, own)
        n_repeated = 0
        for row in range(n_rows):
            if sizes[mentions[start + row]] > 1:
                if n_repeated < row:
                    _copy(scratch.panels[row], scratch.panels[n_repeated])
                    scratch.scales[n_repeated] = scratch.scales[row]
                n_repeated += 1
        multiply(values[n_values:], zeros, scratch, n_repeated, offered)
        n_values += n_repeated


@inner_kernel
def _copy(source: ndarray, target: ndarray) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@kernel
def _add_means(
    mentions: ndarray, sizes: ndarray, values: ndarray, sums: ndarray, out: ndarray, rough: bool
) -> None:
    width = out.shape[1]
    for word in range(len(sizes)):
        if sizes[word] > 1:
            for j in range(width):
                sums[word, j] = 0
    n_values = 0
    for word in mentions:
        if sizes[word] > 1:
            total, value = sums[word], values[n_values]
            for j in range(width):
                total[j] += value[j]
            n_values += 1
    n_values = 0
    for token in range(len(mentions)):
        word, target = mentions[token], out[token]
        if sizes[word] > 1:
            total, value, share = sums[word], values[n_values], float32(1 / (sizes[word] - 1))
            for j in range(width):
                target[j] += (total[j] - value[j]) * share
            n_values += 1
        for j in range(width):
            target[j] = tanh(target[j], rough)
