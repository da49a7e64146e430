from itertools import chain, product

import pytest

from spacy_lstm_crf.workflows.train.plan import DEV, TEST, TRAIN, Run, Sizes, Trial, make_plan

LITTLE, MUCH = Sizes(8000, 500), Sizes(200_000, 900)
BOTH = (False, True)


def test_no_model_is_scored_or_calibrated_on_what_it_was_trained_on():
    for n_words, n_texts, has_dev, has_test, has_text, is_cheap, curve in product(
        (0, 100, 50_000, 10**6), (3, 5, 9, 1000), BOTH, BOTH, BOTH, BOTH, BOTH
    ):
        sizes = Sizes(n_words, n_texts, has_dev, has_test)
        plan = make_plan(sizes, has_text=has_text, is_cheap=is_cheap, curve=curve)
        folds = set(range(plan.n_folds))
        held_out = folds | {part for part, given in [(DEV, has_dev), (TEST, has_test)] if given}
        assert plan.n_folds <= n_texts
        for run, part in chain(plan.calibration, plan.scored, *plan.curve):
            seen = folds if run.train == (TRAIN,) else set(run.train)
            assert part in held_out - seen and seen <= folds and run.dev != TEST
        assert TEST not in {part for _, part in plan.calibration}
        if has_test:
            assert plan.scored == [Trial(plan.final, TEST)]
        if n_words:
            assert plan.scored and plan.calibration and all(run.train for run in plan.runs)
        if n_words and not has_text:
            assert all(part != run.dev for run, part in plan.scored)


def test_little_data_is_cross_validated_and_all_trained_on():
    plan = make_plan(LITTLE)
    assert plan.final == Run((TRAIN,)) and plan.calibration == plan.scored
    assert [len(run.train) for run in plan.runs[1:]] == [4] * 5 + [1, 1, 2, 2]
    assert [[part for _, part in point] for point in plan.curve] == [[0, 1, 2, 3, 4]] * 3
    assert len(make_plan(LITTLE, curve=False).runs) == 6


def test_with_a_test_set_the_folds_only_calibrate():
    plan = make_plan(LITTLE._replace(has_test=True), curve=False)
    assert plan.final == Run((TRAIN,)) and len(plan.calibration) == 5


@pytest.mark.parametrize("sizes", [LITTLE, MUCH])
def test_with_dev_and_test_sets_one_model_is_enough(sizes):
    plan = make_plan(sizes._replace(has_dev=True, has_test=True), curve=False)
    assert plan.runs == [Run((TRAIN,), DEV)]


def test_much_data_gives_a_tenth_for_dev_and_another_for_test():
    plan = make_plan(MUCH)
    assert plan.final == Run(tuple(range(2, 10)), dev=1)
    assert [(len(run.train), part) for ((run, part),) in plan.curve] == [(1, 0), (3, 0), (8, 0)]


def test_a_slow_model_is_trained_once():
    plan = make_plan(LITTLE, is_cheap=False)
    assert len(plan.runs) == 1 and plan.n_folds == 10


@pytest.mark.parametrize("sizes, n_folds", [(LITTLE, 6), (MUCH, 10)])
def test_with_a_teacher_one_fold_is_held_out_and_then_trained_on(sizes, n_folds):
    plan = make_plan(sizes, has_text=True)
    assert plan.runs == [Run((TRAIN,)), Run(tuple(range(1, n_folds)))]
    assert len(make_plan(sizes._replace(has_dev=True), has_text=True).runs) == 1
