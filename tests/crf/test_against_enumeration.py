"""Every dynamic program, kernel and plain, against a list of every path."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.crf import loss, plain
from spacy_lstm_crf.crf.lattice import Lattice, join_best_paths
from spacy_lstm_crf.crf.tags import ANY, tag_set

PARTITIONS = pytest.mark.parametrize("log_partition", [plain.log_partition, loss.log_partition])


def legal_paths(tags, length):
    """(tags, entities) for every way to put entities on `length` tokens."""
    if length == 0:
        return [((), ())]
    paths = [((*path, tags.outside), ents) for path, ents in legal_paths(tags, length - 1)]
    for start, label in itertools.product(range(length), range(tags.n_labels)):
        size = length - start
        run = [tags.begin[label], *[tags.inner[label]] * (size - 2), tags.last[label]]
        run = run if size > 1 else [tags.unit[label]]
        paths += [
            ((*path, *run), (*ents, (start, length, label)))
            for path, ents in legal_paths(tags, start)
        ]
    return paths


@dataclass
class Case:
    emissions: torch.Tensor
    transitions: torch.Tensor
    allowed: numpy.ndarray
    bounds: numpy.ndarray

    @property
    def arguments(self):
        return self.emissions, self.transitions, self.allowed, self.bounds

    def lattice(self, temperature=1.0):
        arrays = [tensor.detach().numpy().astype("f") for tensor in self.arguments[:2]]
        return Lattice(*arrays, self.allowed, self.bounds, temperature)

    def chains(self):
        """For each chain, its allowed (tags, entities) and their scores."""
        tags = tag_set(self.emissions.shape[1] // 4)
        for start, end in itertools.pairwise(self.bounds.tolist()):
            tokens = list(range(start, end))
            paths = [
                (path, [(start + first, start + last, label) for first, last, label in ents])
                for path, ents in legal_paths(tags, end - start)
                if self.allowed[tokens, path].all()
            ]
            rows = torch.tensor([[-1, *path, -1] for path, _ in paths])
            scores = self.emissions[torch.tensor(tokens), rows[:, 1:-1]].sum(dim=1)
            yield paths, scores + self.transitions[rows[:, :-1], rows[:, 1:]].sum(dim=1)

    def span_probs(self, temperature=1.0):
        probs = Counter()
        for paths, scores in self.chains():
            for (_, ents), prob in zip(paths, (scores / temperature).softmax(0), strict=True):
                for ent in ents:
                    probs[ent] = probs[ent] + prob
        return probs


@st.composite
def cases(draw, masked=True, spreads=(0.1, 1, 10)):
    tags = tag_set(draw(st.integers(1, 2)))
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    random = numpy.random.default_rng(draw(st.integers(0, 2**16)))
    spread = draw(st.sampled_from(spreads))
    allowed = random.random((sum(lengths), tags.n_tags)) < (random.random() if masked else 1)
    some_path = []
    for length in lengths:
        paths = legal_paths(tags, length)
        some_path += paths[random.integers(len(paths))][0]
    allowed[range(sum(lengths)), some_path] = True
    emissions, transitions = (
        torch.tensor((spread * random.normal(size=shape)).astype("f")).double().requires_grad_()
        for shape in (allowed.shape, (tags.n_tags + 1, tags.n_tags + 1))
    )
    return Case(emissions, transitions, allowed, numpy.cumsum([0, *lengths]))


def assert_same_with_gradients(case, actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-6, rtol=1e-6)
    weights = torch.arange(1.0, actual.numel() + 1).view(actual.shape)
    gradients = [
        torch.autograd.grad((value * weights).sum(), case.arguments[:2], materialize_grads=True)
        for value in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-5)


@PARTITIONS
@given(cases())
def test_partition_function_and_its_gradient(log_partition, case):
    expected = torch.stack([scores.logsumexp(0) for _, scores in case.chains()])
    assert_same_with_gradients(case, log_partition(*case.arguments), expected)


@PARTITIONS
def test_gradcheck(log_partition):
    torch.manual_seed(0)
    allowed = numpy.ones((5, 5), bool)
    allowed[1, [0, 2]] = False
    tensors = [torch.randn(*shape).double().requires_grad_() for shape in [(5, 5), (6, 6)]]
    bounds = numpy.array([0, 1, 5])
    assert torch.autograd.gradcheck(lambda *x: log_partition(*x, allowed, bounds), tensors)


@given(cases())
def test_viterbi(case):
    expected = [tag for paths, scores in case.chains() for tag in paths[scores.argmax()][0]]
    assert plain.viterbi(*case.arguments).tolist() == expected
    assert case.lattice().best_tags().tolist() == expected
    assert case.lattice(temperature=3).best_tags().tolist() == expected


@given(cases(), st.sampled_from([-2.0, 2.0]))
def test_viterbi_with_a_bonus_for_each_entity(case, bonus):
    expected = []
    for paths, scores in case.chains():
        n_ents = torch.tensor([len(ents) for _, ents in paths])
        best = set(paths[scores.argmax()][1])
        fits = torch.tensor([best <= set(e) if bonus > 0 else set(e) <= best for _, e in paths])
        expected += paths[(scores / 2 + bonus * n_ents).where(fits, -math.inf).argmax()][0]
    assert case.lattice(temperature=2).best_tags(bonus).tolist() == expected


@given(cases(), st.sampled_from([1.0, 1.7]), st.sampled_from([0.0, 0.03]))
def test_span_probabilities(case, temperature, min_prob):
    probs = {span: prob.item() for span, prob in case.span_probs(temperature).items()}
    lattice = case.lattice(temperature)
    found = {tuple(span): prob for *span, prob in lattice.spans_above(min_prob)}
    assert found == pytest.approx({s: p for s, p in probs.items() if p >= min_prob}, rel=1e-5)
    tags = lattice.best_tags()
    spans = lattice.tags.read(tags)
    expected = [probs[span] for span in zip(*spans, strict=True)]
    assert lattice.entity_probs(tags, *spans[:2]) == pytest.approx(expected, rel=1e-5)


@given(cases(spreads=[1, 3]), st.sampled_from([1, 4, 25]))
def test_n_best_over_several_chains(case, n):
    analyses = [((), 1.0)]
    for paths, scores in case.chains():
        chain = list(zip(paths, (scores / 2).softmax(0).tolist(), strict=True))
        analyses = [(tags + path, p * q) for tags, p in analyses for (path, _), q in chain]
    expected = sorted(analyses, key=lambda analysis: -analysis[1])[:n]
    found = join_best_paths(case.lattice(temperature=2).best_paths(n), n)
    assert [tuple(tags) for tags, _ in found] == [tags for tags, _ in expected]
    assert [prob for _, prob in found] == pytest.approx([prob for _, prob in expected], rel=1e-5)


@given(cases(masked=False, spreads=[1]))
def test_loss_with_an_unknown_stretch_and_a_rejected_span(case):
    tags = tag_set(case.emissions.shape[1] // 4)
    structure = numpy.full(len(case.allowed), ANY)
    gold = structure.copy()
    tags.write(gold, 0, case.bounds[1], 0)
    rejected = (case.bounds[-1] - 1, case.bounds[-1], 0)
    probs = case.span_probs()
    expected = -probs[0, case.bounds[1], 0].log() - (1 - probs[rejected]).log()
    targets = loss.Targets(structure, gold, case.bounds, [rejected])
    assert_same_with_gradients(case, loss.crf_loss(*case.arguments[:2], targets), expected)


def test_a_long_chain_with_large_scores_does_not_overflow():
    torch.manual_seed(0)
    emissions, transitions = 40 * torch.randn(3000, 9), 10 * torch.randn(10, 10)
    arguments = numpy.ones((3000, 9), bool), numpy.array([0, 3000])
    expected = plain.log_partition(emissions.double(), transitions.double(), *arguments).item()
    lattice = Lattice(emissions.numpy(), transitions.numpy(), *arguments)
    assert math.isclose(lattice.log_partition[0], expected, rel_tol=1e-7)
    assert lattice.expected_counts(numpy.ones(1))[0].sum(axis=1) == pytest.approx(1)
