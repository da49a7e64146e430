"""Prediction with the default cell, which has coupled gates and no peepholes, in one pass a step.

`lstm.run_forward` gives the same states for any cell, and can keep what training needs.
"""

import numpy
from numpy import float32, ndarray, uintp

from .activations import sigmoid, tanh
from .jit import inner_kernel, kernel
from .lstm import Sequences, locate
from .matmul import BLOCK_ROWS, Packed, aligned_empty, make_scratch, multiply, round_rows
from .tile import prefetch

_FLOATS_IN_A_LINE = 16


def run_coupled(
    table: ndarray, rows: ndarray, sequences: Sequences, weights: list[Packed], states: ndarray
) -> None:
    """Write `states`, (positions, 2, hidden), given each direction's recurrent `weights`.

    The pre-activations of position p are `table[rows[p]]`, (2, gates).
    """
    scratch, places = make_scratch(weights[0]), numpy.empty(BLOCK_ROWS, "int64")
    gates = aligned_empty((BLOCK_ROWS, len(weights[0].scales)), float32)
    hidden, cell = aligned_empty((2, BLOCK_ROWS, states.shape[2]), float32)
    zeros = numpy.zeros_like(gates[:1])
    for direction, own in enumerate(weights):
        _run(
            table,
            rows,
            sequences,
            direction,
            own,
            states,
            gates,
            hidden,
            cell,
            zeros,
            places,
            scratch,
        )


@kernel
def _run(
    table: ndarray,
    rows: ndarray,
    sequences: Sequences,
    direction: int,
    weights: Packed,
    states: ndarray,
    gates: ndarray,
    hidden: ndarray,
    cell: ndarray,
    zeros: ndarray,
    places: ndarray,
    scratch: Packed,
) -> None:
    for first in range(0, len(sequences.lengths), BLOCK_ROWS):
        for step in range(sequences.lengths[first]):
            live = locate(sequences, first, step, direction, places)
            if step:
                round_rows(hidden, live, scratch)
                multiply(gates, zeros, scratch, live, weights)
            for b in range(live):
                place = places[b]
                if step + 1 < sequences.lengths[first + b]:
                    following = table[rows[place + 1 - 2 * direction], direction]
                    for j in range(0, len(following), _FLOATS_IN_A_LINE):
                        prefetch(following, j)  # type: ignore[call-arg]
                if not step:
                    for j in range(cell.shape[1]):
                        cell[b, j] = 0
                recurrent = gates[b] if step else zeros[0]
                _step(
                    table[rows[place], direction],
                    recurrent,
                    cell[b],
                    hidden[b],
                    states[place, direction],
                    weights.panels.itemsize == 1,  # Beside 8 bits, a rough tanh adds no error.
                )


@inner_kernel
def _step(
    inputs: ndarray, recurrent: ndarray, cell: ndarray, hidden: ndarray, out: ndarray, rough: bool
) -> None:
    width = uintp(len(cell))
    for j in range(width):
        admit = sigmoid(inputs[j] + recurrent[j], rough)
        candidate = tanh(inputs[width + width + j] + recurrent[width + width + j], rough)
        cell[j] += admit * (candidate - cell[j])
    for j in range(width):
        release = sigmoid(inputs[width + j] + recurrent[width + j], rough)
        hidden[j] = out[j] = release * tanh(cell[j], rough)
