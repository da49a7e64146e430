"""The recurrent part of a BiLSTM, given `a = Wx x + b` at each position.

The paper's cell has one gate for input and forgetting, and full peephole matrices. Its gates
are stored in the order i, o, g, and its peepholes as [Wci, Wco]:

    i = sigmoid(a_i + Whi h_prev + Wci c_prev)
    c = (1 - i) * c_prev + i * tanh(a_g + Whg h_prev)
    o = sigmoid(a_o + Who h_prev + Wco c)
    h = o * tanh(c)

The coupled cell is the same without peepholes, which then have no columns. The standard cell has
none either, and adds a forget gate f after those three.

Shapes: inputs (positions, 2, gates), recurrent (2, hidden, gates), peepholes
(2, hidden, 2 * hidden or 0), result (positions, 2, hidden). Direction 1 reads backwards.
"""

from typing import Any

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from .matmul import multiply


def recur(inputs: Tensor, recurrent: Tensor, peepholes: Tensor, lengths: ndarray) -> Tensor:
    """The hidden states, by the fastest routine that applies. No sequence may be empty."""
    if inputs.is_cpu and inputs.dtype == torch.float32:
        return _KernelRecurrence.apply(inputs, recurrent, peepholes, lengths)
    if inputs.is_cuda and not peepholes.numel():
        return torch_recurrence(inputs, recurrent, lengths)
    return plain_recurrence(inputs, recurrent, peepholes, lengths)


def _order_by_step(lengths: ndarray) -> tuple[ndarray, ndarray]:
    """For each direction, the positions in order of their step; and how many each step has.

    Within a step, longer sequences come first, as in PyTorch's packed sequences.
    """
    sequence = numpy.arange(len(lengths)).repeat(lengths)
    forward = numpy.arange(len(sequence)) - (lengths.cumsum() - lengths)[sequence]
    steps = (forward, lengths[sequence] - 1 - forward)
    orders = numpy.stack([numpy.lexsort((sequence, -lengths[sequence], step)) for step in steps])
    return orders, numpy.bincount(forward)


def torch_recurrence(inputs: Tensor, recurrent: Tensor, lengths: ndarray) -> Tensor:
    """The hidden states of a cell with no peepholes, by one call of PyTorch's fused LSTM.

    The inputs are pre-activations already, so the input weights only pick each direction's own.
    """
    _, width, n_gates = recurrent.shape
    pickers = torch.eye(2 * n_gates).to(inputs).chunk(2, dim=1)
    matrices = [pickers[0], recurrent[0], pickers[1], recurrent[1]]
    weights = [_standard_gates(matrix, width).T for matrix in matrices]
    weights += [inputs.new_zeros(4 * width)] * 4
    # cuDNN wants one buffer, with the matrices before the biases. It would copy others, and warn.
    parts = torch.cat([each.flatten() for each in weights]).split([w.numel() for w in weights])
    views = [part.view(each.shape) for part, each in zip(parts, weights, strict=True)]
    by_direction = [*views[0:2], *views[4:6], *views[2:4], *views[6:8]]
    orders, step_sizes = _order_by_step(lengths)
    order = torch.as_tensor(orders[0], device=inputs.device)
    start = inputs.new_zeros(2, len(lengths), width)
    states, _, _ = torch.lstm(
        inputs.flatten(1)[order],
        torch.as_tensor(step_sizes, dtype=torch.int64),
        (start, start),
        by_direction,
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=True,
    )
    return states[order.argsort()].view(-1, 2, width)


def _standard_gates(matrix: Tensor, width: int) -> Tensor:
    """The columns for PyTorch's gates i, f, g, o.

    The coupled cell's forget gate is `1 - sigmoid(a_i)`, which is `sigmoid(-a_i)`.
    """
    admit, output, candidate, *forget = matrix.split(width, dim=1)
    return torch.cat([admit, forget[0] if forget else -admit, candidate, output], dim=1)


def plain_recurrence(
    inputs: Tensor, recurrent: Tensor, peepholes: Tensor, lengths: ndarray
) -> Tensor:
    """The reference implementation: a Python loop over the steps, for any cell and device."""
    width = recurrent.shape[1]
    orders, step_sizes = _order_by_step(lengths)
    directions = torch.arange(2, device=inputs.device)[:, None]
    by_step = inputs[torch.as_tensor(orders, device=inputs.device), directions]

    hidden = cell = inputs.new_zeros(2, len(lengths), width)
    states = []
    for step_inputs in by_step.split(step_sizes.tolist(), dim=1):
        live = step_inputs.shape[1]
        hidden, cell = hidden[:, :live], cell[:, :live]
        gates = torch.baddbmm(step_inputs, hidden, recurrent).split(width, dim=2)
        if peepholes.numel():
            admit = torch.sigmoid(gates[0] + cell @ peepholes[:, :, :width])
            cell = (1 - admit) * cell + admit * torch.tanh(gates[2])
            output = torch.sigmoid(gates[1] + cell @ peepholes[:, :, width:])
        else:
            admit = torch.sigmoid(gates[0])
            keep = torch.sigmoid(gates[3]) if len(gates) == 4 else 1 - admit
            cell = keep * cell + admit * torch.tanh(gates[2])
            output = torch.sigmoid(gates[1])
        hidden = output * torch.tanh(cell)
        states.append(hidden)
    places = torch.as_tensor(orders.argsort(axis=1), device=inputs.device)
    return torch.cat(states, dim=1)[directions, places].transpose(0, 1)


class _KernelRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, recurrent: Tensor, peepholes: Tensor, lengths: ndarray
    ) -> Tensor:
        from ..kernels.lstm import run_forward, sort_sequences
        from ..kernels.matmul import make_scratch, pack

        n_positions, _, n_gates = inputs.shape
        width = recurrent.shape[1]
        states = inputs.new_empty(n_positions, 2, width)
        saved = inputs.new_empty(n_positions, 2, n_gates + width)
        table, rows = inputs.contiguous().numpy(), numpy.arange(n_positions)
        sequences = sort_sequences(lengths)
        for direction in range(2):
            weights = pack(recurrent.numpy()[direction]), pack(peepholes.numpy()[direction])
            outputs = states.numpy(), saved.numpy()
            run_forward(
                table, rows, sequences, direction, *weights, *outputs, make_scratch(weights[0])
            )
        context.save_for_backward(recurrent, peepholes, states, saved)
        context.sequences = sequences
        return states

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        from ..kernels.lstm import run_backward
        from ..kernels.matmul import make_scratch, pack

        recurrent, peepholes, states, saved = (tensor.detach() for tensor in context.saved_tensors)
        sequences = context.sequences
        _, width, n_gates = recurrent.shape
        d_states = gradients[0].contiguous().numpy()
        d_inputs = states.new_empty(len(states), 2, n_gates)
        d_recurrent, d_peepholes = torch.empty_like(recurrent), torch.empty_like(peepholes)
        for direction in range(2):
            weights = pack(recurrent[direction].T.numpy()), pack(peepholes[direction].T.numpy())
            run_backward(
                d_states,
                saved.numpy(),
                sequences,
                direction,
                *weights,
                d_inputs.numpy(),
                *map(make_scratch, weights),
            )
            d_gates, cells = d_inputs[:, direction], saved[:, direction, n_gates:]
            firsts = torch.from_numpy(sequences.starts + direction * (sequences.lengths - 1))
            before = _previous(states[:, direction], direction, firsts)
            d_recurrent[direction] = multiply(before.T, d_gates)
            if peepholes.numel():
                before = _previous(cells, direction, firsts)
                d_peepholes[direction, :, :width] = before.T @ d_gates[:, :width]
                d_peepholes[direction, :, width:] = cells.T @ d_gates[:, width : 2 * width]
        return d_inputs, d_recurrent, d_peepholes, None


def _previous(values: Tensor, direction: int, firsts: Tensor) -> Tensor:
    """Each position's value one step earlier in its direction, and zeros at a first step."""
    return values.roll(-1 if direction else 1, dims=0).index_fill_(0, firsts, 0)
