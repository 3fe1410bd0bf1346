"""The trainer finds the splits, leaves and predictions of an exhaustive search."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from brute_force import Rules, check_model, link, targets
from tables import BINARY, OBJECTIVES, REGRESSION, Table, random_table, write_text

CASES = {
    "plain": ({"gaps": 0}, Rules()),
    "gaps": ({"gaps": 0.3}, Rules()),
    "weights": ({"weights": True}, Rules(learning_rate=1)),
    "l1": ({}, Rules(l1=1.5)),
    "no_penalty": ({}, Rules(l2=0, min_child_weight=0.3)),
    "l2": ({}, Rules(l2=25)),
    "min_child_weight": ({}, Rules(min_child_weight=9)),
    "min_gain": ({}, Rules(min_gain=3)),
    "all": ({"weights": True}, Rules(6, 6, 0.2, l2=2, l1=0.25, min_child_weight=2, min_gain=0.5)),
}


def train(stave, table, objective, rules, **options):
    data = write_text(stave.folder / "table.csv", table)
    return data, stave.train(data, objective=objective, **table.fields, **asdict(rules), **options)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("case", CASES)
def test_splits_leaves_and_predictions_are_those_of_brute_force(stave, case, objective):
    shape, rules = CASES[case]
    table = random_table(list(CASES).index(case), 301, 7, objective, levels=60, **shape)
    data, trained = train(stave, table, objective, rules)
    margin, splits, forced = check_model(trained.model, table, objective, rules)
    assert splits >= 2 * rules.rounds and forced >= 0.7 * splits

    values = link(margin, objective)
    np.testing.assert_allclose(stave.predict(data, trained).numbers, values, rtol=1e-5, atol=1e-5)
    target = targets(table.y, objective)
    if objective == REGRESSION:
        loss = np.average((values - target)[:, 0] ** 2, weights=table.w) ** 0.5
    else:
        likelihood = np.abs(1 - target - values) if objective == BINARY else target * values
        loss = np.average(-np.log(likelihood.sum(axis=1)), weights=table.w)
    (by_round,) = trained.report["metrics"].values()
    assert by_round[-1] == pytest.approx(loss, rel=1e-5)


def test_254_distinct_values_are_all_candidates_on_three_ranks(stave):
    table = random_table(20, 1500, 5, levels=254)
    rules = Rules(rounds=2, max_depth=3)
    _, trained = train(stave, table, REGRESSION, rules, ranks=3)
    _, splits, forced = check_model(trained.model, table, REGRESSION, rules)
    assert splits == forced == 14


def test_a_column_of_one_value_and_gaps_splits_present_from_missing(stave):
    x = np.array([[5.0], [5], [np.nan], [np.nan]])
    table, rules = Table(x, np.array([0.0, 0, 4, 4])), Rules(1, 1, 1, l2=0)
    data, trained = train(stave, table, REGRESSION, rules)
    assert check_model(trained.model, table, REGRESSION, rules)[1] == 1
    assert trained.model["trees"][0]["gain"][0] == 16
    assert stave.predict(data, trained).numbers[:, 0].tolist() == [0, 0, 4, 4]


@pytest.mark.parametrize(("min_gain", "nodes"), [(15.99, 3), (16, 1)])
def test_a_split_must_gain_more_than_min_gain(stave, min_gain, nodes):
    table = Table(np.array([[1.0], [2], [3], [4]]), np.array([0.0, 0, 4, 4]))
    _, trained = train(stave, table, REGRESSION, Rules(1, 1, 1, l2=0, min_gain=min_gain))
    assert len(trained.model["trees"][0]["column"]) == nodes


def test_the_check_rejects_a_model_that_never_saw_the_best_column(stave):
    table, rules = random_table(21, 200, 4, levels=30), Rules(rounds=1)
    best = train(stave, table, REGRESSION, rules)[1].model["trees"][0]["column"][0]
    blinded = replace(table, x=table.x.copy())
    blinded.x[:, best] = 0
    with pytest.raises(AssertionError, match="a better split exists"):
        check_model(train(stave, blinded, REGRESSION, rules)[1].model, table, REGRESSION, rules)
