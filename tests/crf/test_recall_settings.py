"""Token marginals and the settings that revise the best path, against a list of every path."""

import numpy
from hypothesis import given
from hypothesis import strategies as st

from spacy_lstm_crf.crf.lattice import Lattice
from spacy_lstm_crf.crf.tags import ANY, NOT_AN_EDGE

from .test_against_enumeration import cases, sums  # noqa: F401


def entities(lattice, tags):
    return set(zip(*(column.tolist() for column in lattice.tags.read(tags)), strict=True))


@given(cases())
def test_a_tokens_marginal_is_the_sum_over_the_entities_that_contain_it(case):
    marginals = case.lattice(temperature=2).label_marginals()
    expected = numpy.zeros_like(marginals)
    for (start, end, label), prob in case.span_probs(temperature=2).items():
        expected[start:end, label] += prob.item()
    numpy.testing.assert_allclose(marginals, expected, atol=1e-6)


@given(cases(masked=False, spreads=[1, 3]), st.sampled_from([0.02, 0.2, 0.5]), st.randoms())
def test_cover_adds_exactly_the_tokens_that_reach_the_threshold(case, threshold, random):
    tags = case.lattice().tags
    is_space = numpy.array([random.random() < 0.2 for _ in case.allowed])
    case.allowed = tags.allowed(numpy.where(is_space, NOT_AN_EDGE, ANY))
    lattice = case.lattice()
    best = lattice.best_tags()
    thresholds = numpy.array([threshold, numpy.inf][: tags.n_labels])
    covered = lattice.cover(best, thresholds)
    expected = (best != tags.outside) | (lattice.label_marginals()[:, 0] >= threshold)
    assert ((covered != tags.outside) == expected)[~is_space].all()
    assert (tags.label_of[covered] == tags.label_of[best])[best != tags.outside].all()
    for (paths, _), start, end in zip(case.chains(), case.bounds, case.bounds[1:], strict=False):
        assert tuple(covered[start:end]) in [path for path, _ in paths]
        emissions, transitions = case.arrays
        bounds = numpy.array([0, end - start])
        alone = Lattice(emissions[start:end], transitions, case.allowed[start:end], bounds)
        assert alone.cover(best[start:end], thresholds).tolist() == covered[start:end].tolist()


@given(cases(), st.lists(st.sampled_from([-3.0, 0.0, 3.0]), min_size=2, max_size=2))
def test_a_bonus_by_label_gives_the_best_path_that_only_adds_and_drops_by_its_sign(case, bonus):
    lattice = case.lattice()
    best, expected = entities(lattice, lattice.best_tags()), set()
    taken = {token for start, end, _ in best for token in range(start, end)}
    for (paths, scores), start, end in zip(
        case.chains(), case.bounds, case.bounds[1:], strict=False
    ):
        own = {ent for ent in best if start <= ent[0] < end}
        options = [
            (score.item() + sum(bonus[label] for _, _, label in ents), ents)
            for (_, ents), score in zip(paths, scores, strict=True)
            if all(bonus[label] < 0 for _, _, label in own - set(ents))
            and all(bonus[c] > 0 and taken.isdisjoint(range(a, b)) for a, b, c in set(ents) - own)
        ]
        expected |= set(max(options)[1])
    revised = lattice.best_tags(numpy.array(bonus[: lattice.tags.n_labels]))
    assert entities(lattice, revised) == expected
