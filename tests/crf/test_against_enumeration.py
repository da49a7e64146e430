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

from spacy_lstm_crf.crf import lattice, loss
from spacy_lstm_crf.crf.lattice import Lattice, join_best_paths
from spacy_lstm_crf.crf.tags import ANY, tag_set


@pytest.fixture(params=["kernels", "plain"], scope="module", autouse=True)
def sums(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "plain":
            patch.setattr(lattice, "MAX_SPREAD", -1)
        yield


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
    def arrays(self):
        return [
            scores.detach().numpy().astype("f") for scores in (self.emissions, self.transitions)
        ]

    def lattice(self, temperature=1.0):
        return Lattice(*self.arrays, self.allowed, self.bounds, temperature)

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
    """`actual` is a value and its two gradients. Autograd gives those of `expected`."""
    scores = case.emissions, case.transitions
    gradients = torch.autograd.grad(expected, scores, materialize_grads=True)
    for ours, theirs in zip(actual, [expected, *gradients], strict=True):
        numpy.testing.assert_allclose(ours, theirs.detach(), atol=1e-6, rtol=1e-6)


@given(cases(spreads=[0.1, 1, 10, 1000]))
def test_partition_function_and_its_gradient(case):
    expected = torch.stack([scores.logsumexp(0) for _, scores in case.chains()])
    ours, weights = case.lattice(), numpy.arange(1.0, len(expected) + 1)
    actual = ours.log_partition @ weights, *ours.expected_counts(weights)
    assert_same_with_gradients(case, actual, expected @ torch.tensor(weights))


@given(cases())
def test_viterbi(case):
    expected = [tag for paths, scores in case.chains() for tag in paths[scores.argmax()][0]]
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


@given(cases(), st.sampled_from([1.0, 1.7, 0.2, 0.02, 0.001]), st.sampled_from([0.0, 0.03]))
def test_span_probabilities(case, temperature, min_prob):
    probs = {span: prob.item() for span, prob in case.span_probs(temperature).items()}
    ours = case.lattice(temperature)
    tags = ours.best_tags()
    spans = ours.tags.read(tags)
    expected = [probs[span] for span in zip(*spans, strict=True)]
    assert ours.entity_probs(tags, *spans[:2]) == pytest.approx(expected, rel=1e-5)
    found = {tuple(span): prob for *span, prob in ours.spans_above(min_prob)}
    likely = {span: prob for span, prob in probs.items() if prob >= min_prob}
    if temperature < 1 and not min_prob:  # Some are then too small to be told from 0.
        found = dict.fromkeys(probs, 0) | found
    assert found == pytest.approx(likely, rel=1e-5)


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
    assert_same_with_gradients(case, loss.crf_loss(*case.arrays, targets), expected)


@given(cases(masked=False, spreads=[1]))
def test_softmax_loss_is_cross_entropy_on_the_known_tokens(case):
    structure = numpy.full(len(case.allowed), ANY)
    gold = numpy.where(numpy.arange(len(structure)) % 3 == 1, ANY, case.lattice().best_tags())
    expected = torch.nn.functional.cross_entropy(
        case.emissions, torch.tensor(gold), ignore_index=ANY, reduction="sum"
    )
    targets = loss.Targets(structure, gold, case.bounds, [])
    assert_same_with_gradients(case, loss.softmax_loss(*case.arrays, targets), expected)


@pytest.mark.parametrize("spread", [3, 20, 400])
def test_the_loss_of_a_long_chain_against_autograd_in_float64(spread):
    tags, length = tag_set(2), 950
    emissions, transitions = (
        (spread * torch.randn(shape)).double().requires_grad_() for shape in [(length, 9), (10, 10)]
    )
    case = Case(emissions, transitions, numpy.ones((length, 9), bool), numpy.array([0, length]))
    gold = case.lattice().best_tags()
    moves = transitions.masked_fill(torch.tensor(~tags.legal), -1e30)
    alpha = moves[-1, :-1] + emissions[0]
    for scores in emissions[1:]:
        alpha = (alpha[:, None] + moves[:-1, :-1]).logsumexp(0) + scores
    path = torch.tensor([-1, *gold, -1])
    score = emissions[torch.arange(length), path[1:-1]].sum() + moves[path[:-1], path[1:]].sum()
    targets = loss.Targets(numpy.full(length, ANY), gold, case.bounds, [])
    expected = (alpha + moves[:-1, -1]).logsumexp(0) - score
    assert_same_with_gradients(case, loss.crf_loss(*case.arrays, targets), expected)


@given(cases())
def test_tags_one_by_one_are_a_legal_reading_and_keep_a_legal_choice(case):
    case.allowed[:, case.lattice().tags.outside] = True
    found = case.lattice().tags_one_by_one()
    choices = numpy.where(case.allowed, case.arrays[0], -math.inf).argmax(axis=1)
    for (paths, _), (start, end) in zip(
        case.chains(), itertools.pairwise(case.bounds), strict=True
    ):
        legal, choice = [path for path, _ in paths], tuple(choices[start:end])
        assert tuple(found[start:end]) in ([choice] if choice in legal else legal)


@pytest.mark.parametrize(
    "given_tags, expected",
    [
        ("IIO", "BLO"),
        ("BOL", "UOU"),
        ("BiL", "UuU"),
        ("BLL", "BLU"),
        ("BBI", "UBL"),
        ("UIL", "UBL"),
    ],
)
def test_illegal_tags_are_mended(given_tags, expected):
    names = "BbOUuLlIi"  # The second label is in lower case.
    tags = numpy.array([names.index(name) for name in given_tags])
    assert "".join(names[tag] for tag in tag_set(2).mend(tags, numpy.array([0, 3]))) == expected
