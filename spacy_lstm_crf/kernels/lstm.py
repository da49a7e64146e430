"""One direction of an LSTM over sequences laid end to end, and its backward pass.

`nn/recurrence.py` has the equations, the order of the gates and the reference implementation.
Sequences run in batches of similar length, longest first, so the live ones are always a prefix.
Three gates mean that input and forgetting are coupled, and four the standard cell.
"""

from typing import NamedTuple

import numpy
from numpy import float32, ndarray

from .activations import sigmoid, tanh
from .jit import allocating_kernel, inner_kernel
from .matmul import BLOCK_ROWS, Packed, add_product

_ONE = float32(1)


class Sequences(NamedTuple):
    """Where each sequence starts and how long it is, longest first."""

    starts: ndarray
    lengths: ndarray


def sort_sequences(lengths: ndarray) -> Sequences:
    lengths = lengths.astype(numpy.int64, copy=False)
    order = (-lengths).argsort(kind="stable")
    return Sequences((lengths.cumsum() - lengths)[order], lengths[order])


@inner_kernel
def locate(sequences: Sequences, first: int, step: int, direction: int, places: ndarray) -> int:
    """Fill `places` with each live sequence's position at this step, and count them."""
    live = 0
    for sequence in range(first, len(sequences.lengths)):
        length = sequences.lengths[sequence]
        if length <= step or live == BLOCK_ROWS:
            break
        places[live] = sequences.starts[sequence] + (length - 1 - step if direction else step)
        live += 1
    return live


@allocating_kernel
def run_forward(
    table: ndarray,
    rows: ndarray,
    sequences: Sequences,
    direction: int,
    recurrent: Packed,
    peepholes: Packed,
    states: ndarray,
    saved: ndarray,
    scratch: Packed,
) -> None:
    """Write `states[:, direction]`, (positions, 2, hidden).

    The pre-activations of position p are `table[rows[p], direction]`. Unless it is empty,
    `saved` (positions, 2, gates + hidden) gets the gates and the cell for the backward pass.
    `scratch` is `make_scratch(recurrent)`.
    """
    width = numpy.uintp(states.shape[2])
    n_gates = numpy.uintp(table.shape[2])
    coupled = n_gates == width + width + width
    gates = numpy.zeros((BLOCK_ROWS, len(recurrent.scales)), float32)
    peeps = numpy.zeros((BLOCK_ROWS, max(len(peepholes.scales), 2 * states.shape[2])), float32)
    hidden = numpy.zeros((BLOCK_ROWS, states.shape[2]), float32)
    cell = numpy.zeros_like(hidden)
    places = numpy.zeros(BLOCK_ROWS, numpy.int64)
    # Offsets are unsigned, so that Numba does not check for negative indices in the loops.
    output, candidate, forget = width, width + width, width + width + width
    for first in range(0, len(sequences.lengths), BLOCK_ROWS):
        cell.fill(0)
        peeps.fill(0)
        for step in range(sequences.lengths[first]):
            live = locate(sequences, first, step, direction, places)
            for b in range(live):
                row = rows[places[b]]
                for j in range(n_gates):
                    gates[b, j] = table[row, direction, j]
            if step:
                add_product(gates, hidden, live, recurrent, scratch)
            for b in range(live):
                for j in range(width):
                    gates[b, candidate + j] = tanh(gates[b, candidate + j])
                if coupled:
                    for j in range(width):
                        gates[b, j] = sigmoid(gates[b, j] + peeps[b, j])
                    for j in range(width):
                        cell[b, j] += gates[b, j] * (gates[b, candidate + j] - cell[b, j])
                    for j in range(width + width):
                        peeps[b, j] = 0
                else:
                    for j in range(width + width):
                        gates[b, j] = sigmoid(gates[b, j])
                    for j in range(width):
                        gates[b, forget + j] = sigmoid(gates[b, forget + j])
                    for j in range(width):
                        kept = gates[b, forget + j] * cell[b, j]
                        cell[b, j] = kept + gates[b, j] * gates[b, candidate + j]
            if peepholes.panels.size:
                # One product serves this step's output gate and the next step's input gate.
                add_product(peeps, cell, live, peepholes, scratch)
            for b in range(live):
                place = places[b]
                if coupled:
                    for j in range(width):
                        gates[b, output + j] = sigmoid(gates[b, output + j] + peeps[b, output + j])
                for j in range(width):
                    hidden[b, j] = gates[b, output + j] * tanh(cell[b, j])
                for j in range(width):
                    states[place, direction, j] = hidden[b, j]
                if len(saved):
                    for j in range(n_gates):
                        saved[place, direction, j] = gates[b, j]
                    for j in range(width):
                        saved[place, direction, n_gates + j] = cell[b, j]


@allocating_kernel
def run_backward(
    d_states: ndarray,
    saved: ndarray,
    sequences: Sequences,
    direction: int,
    recurrent: Packed,
    peepholes: Packed,
    d_inputs: ndarray,
    scratch: Packed,
    peephole_scratch: Packed,
) -> None:
    """Write `d_inputs[:, direction]`, the pre-activations' gradient. The weights are transposed."""
    width = numpy.uintp(d_states.shape[2])
    n_gates = numpy.uintp(d_inputs.shape[2])
    coupled = n_gates == width + width + width
    d_gates = numpy.zeros((BLOCK_ROWS, d_inputs.shape[2]), float32)
    d_hidden = numpy.zeros((BLOCK_ROWS, len(recurrent.scales)), float32)
    d_cell = numpy.zeros_like(d_hidden)
    no_cell = numpy.zeros(saved.shape[2], float32)
    places = numpy.zeros(BLOCK_ROWS, numpy.int64)
    output, candidate, forget = width, width + width, width + width + width
    for first in range(0, len(sequences.lengths), BLOCK_ROWS):
        d_gates.fill(0)
        d_hidden.fill(0)
        d_cell.fill(0)
        for step in range(sequences.lengths[first] - 1, -1, -1):
            live = locate(sequences, first, step, direction, places)
            for b in range(live):
                place = places[b]
                now = saved[place, direction]
                for j in range(width):
                    total = d_hidden[b, j] + d_states[place, direction, j]
                    gate, squashed = now[output + j], tanh(now[n_gates + j])
                    d_gates[b, output + j] = total * squashed * gate * (_ONE - gate)
                    d_cell[b, j] += total * gate * (_ONE - squashed * squashed)
                for j in range(width):
                    d_hidden[b, j] = 0
            if peepholes.panels.size:
                # The row opens with the next step's input gate and this step's output gate.
                add_product(d_cell, d_gates, live, peepholes, peephole_scratch)
            for b in range(live):
                place = places[b]
                now = saved[place, direction]
                before = saved[place + 2 * direction - 1, direction] if step else no_cell
                for j in range(width):
                    new = now[candidate + j]
                    d_gates[b, candidate + j] = d_cell[b, j] * now[j] * (_ONE - new * new)
                if coupled:
                    for j in range(width):
                        change = now[candidate + j] - before[n_gates + j]
                        d_gates[b, j] = d_cell[b, j] * change * now[j] * (_ONE - now[j])
                        d_cell[b, j] *= _ONE - now[j]
                else:
                    for j in range(width):
                        d_gates[b, j] = d_cell[b, j] * now[candidate + j] * now[j] * (_ONE - now[j])
                    for j in range(width):
                        gate = now[forget + j]
                        d_cell[b, j] *= gate
                        d_gates[b, forget + j] = d_cell[b, j] * before[n_gates + j] * (_ONE - gate)
                for j in range(n_gates):
                    d_inputs[place, direction, j] = d_gates[b, j]
            if step:
                add_product(d_hidden, d_gates, live, recurrent, scratch)
