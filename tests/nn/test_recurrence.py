import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.kernels.coupled import run_coupled
from spacy_lstm_crf.kernels.lstm import sort_sequences
from spacy_lstm_crf.kernels.matmul import pack
from spacy_lstm_crf.nn.bilstm import BiLSTM
from spacy_lstm_crf.nn.recurrence import plain_recurrence, recur, torch_recurrence

CELLS = pytest.mark.parametrize("cell", ["paper", "coupled", "standard"])


def papers_equations(lstm, direction, inputs):
    width = lstm.recurrent.shape[1]
    Wxi, Wxo, Wxc = lstm.weight.view(-1, 2, 3 * width)[:, direction].T.split(width)
    bi, bo, bc = lstm.bias.view(2, -1)[direction].split(width)
    Whi, Who, Whc = lstm.recurrent[direction].T.split(width)
    Wci, Wco = lstm.peepholes[direction].T.split(width)
    h = c = torch.zeros(width, dtype=inputs.dtype)
    states = []
    for x in inputs:
        i = torch.sigmoid(Wxi @ x + Whi @ h + Wci @ c + bi)
        c = (1 - i) * c + i * torch.tanh(Wxc @ x + Whc @ h + bc)
        o = torch.sigmoid(Wxo @ x + Who @ h + Wco @ c + bo)
        h = o * torch.tanh(c)
        states.append(h)
    return torch.stack(states)


@pytest.mark.parametrize("dtype, tolerance", [(torch.float64, 1e-12), (torch.float32, 2e-4)])
def test_the_papers_cell_is_its_four_equations(dtype, tolerance):
    torch.manual_seed(0)
    lstm = BiLSTM(input_width=3, hidden_width=5, cell="paper").to(dtype)
    torch.nn.init.normal_(lstm.bias)
    inputs = torch.randn(9, 3, dtype=dtype)
    expected = [
        torch.cat([papers_equations(lstm, 0, x), papers_equations(lstm, 1, x.flip(0)).flip(0)], 1)
        for x in inputs.split([2, 6, 1])
    ]
    states = lstm(inputs, numpy.array([2, 6, 1]))
    torch.testing.assert_close(states, torch.cat(expected), atol=tolerance, rtol=0)


def test_the_coupled_cell_is_the_papers_with_no_peepholes():
    torch.manual_seed(0)
    coupled, paper = (BiLSTM(input_width=3, hidden_width=5, cell=c) for c in ("coupled", "paper"))
    paper.load_state_dict(coupled.state_dict() | {"peepholes": 0 * paper.peepholes})
    inputs, lengths = torch.randn(9, 3), numpy.array([2, 6, 1])
    torch.testing.assert_close(coupled(inputs, lengths), paper(inputs, lengths))


def test_the_standard_cell_is_torchs():
    torch.manual_seed(0)
    ours = BiLSTM(input_width=3, hidden_width=4, cell="standard").double()
    theirs = torch.nn.LSTM(3, 4, bidirectional=True).double()
    order = torch.arange(16).view(4, 4)[[0, 3, 2, 1]].flatten()  # i o g f to i f g o
    state = {}
    for direction, suffix in enumerate(["_l0", "_l0_reverse"]):
        state["weight_ih" + suffix] = ours.weight.view(3, 2, 16)[:, direction].T[order]
        state["weight_hh" + suffix] = ours.recurrent[direction].T[order]
        state["bias_ih" + suffix] = ours.bias.view(2, 16)[direction, order]
        state["bias_hh" + suffix] = torch.zeros(16)
    theirs.load_state_dict(state)
    inputs = torch.randn(6, 3).double()
    torch.testing.assert_close(ours(inputs, numpy.array([6])), theirs(inputs)[0])


def arguments(cell, width, lengths, dtype):
    lstm = BiLSTM(input_width=1, hidden_width=width, cell=cell).to(dtype)
    inputs = torch.randn(sum(lengths), 2, lstm.recurrent.shape[2], dtype=dtype, requires_grad=True)
    return inputs, lstm.recurrent, lstm.peepholes


@CELLS
def test_gradcheck(cell):
    torch.manual_seed(0)
    tensors = arguments(cell, 2, [3, 1], torch.float64)
    assert torch.autograd.gradcheck(lambda *x: plain_recurrence(*x, numpy.array([3, 1])), tensors)


@CELLS
@given(
    st.sampled_from([1, 5, 16, 25]),
    st.lists(st.integers(1, 9), min_size=1, max_size=5),
    st.sampled_from([1, 30]),
)
def test_the_kernels_agree_with_the_reference(cell, width, lengths, copies):
    torch.manual_seed(0)
    lengths = numpy.array(lengths * copies)
    tensors = arguments(cell, width, lengths, torch.float32)
    weights = torch.randn(sum(lengths), 2, width)
    outcomes = []
    for function in (recur, plain_recurrence):
        states = function(*tensors, lengths)
        gradients = torch.autograd.grad((states * weights).sum(), tensors, materialize_grads=True)
        outcomes.append([states, *gradients])
    for fast, plain in zip(*outcomes, strict=True):
        # A gradient's terms can cancel, which leaves its rounding error as large as it was.
        assert (fast - plain).norm() <= 1e-3 * max(plain.norm(), 1)


@pytest.mark.parametrize("cell", ["coupled", "standard"])
@given(st.sampled_from([1, 5, 16]), st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_pytorchs_fused_lstm_agrees_with_the_reference(cell, width, lengths):
    torch.manual_seed(0)
    lengths = numpy.array(lengths)
    inputs, recurrent, peepholes = arguments(cell, width, lengths, torch.float64)
    weights = torch.randn(sum(lengths), 2, width)
    fused = torch_recurrence(inputs, recurrent, lengths)
    plain = plain_recurrence(inputs, recurrent, peepholes, lengths)
    outcomes = [
        [states, *torch.autograd.grad((states * weights).sum(), [inputs, recurrent])]
        for states in (fused, plain)
    ]
    torch.testing.assert_close(*outcomes)


@given(st.sampled_from([1, 5, 48, 70]), st.lists(st.integers(1, 9), min_size=1, max_size=120))
def test_the_one_pass_kernel_agrees_with_the_reference(width, lengths):
    torch.manual_seed(0)
    lengths = numpy.array(lengths)
    table, recurrent, peepholes = (
        t.detach() for t in arguments("coupled", width, [7], torch.float)
    )
    rows = torch.randint(7, [sum(lengths)])
    states = numpy.empty((len(rows), 2, width), "f")
    weights = list(map(pack, recurrent.numpy()))
    run_coupled(table.numpy(), rows.numpy(), sort_sequences(lengths), weights, states)
    expected = plain_recurrence(table[rows], recurrent, peepholes, lengths)
    numpy.testing.assert_allclose(states, expected, atol=2e-4)
