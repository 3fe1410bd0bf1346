"""The options that shape a tree give the tree of a plain learner, and keep their promises."""

from dataclasses import asdict

import numpy as np
import pytest

from reference_tree import ReferenceTree, Settings
from tables import Table, random_table, write_text

CASES = {
    "leaf_wise": Settings("leaf", 24),
    "leaf_wise_to_a_depth": Settings("leaf", 11, 4),
    "depth_wise_to_a_count": Settings("depth", 11),
    "min_leaf_rows": Settings("leaf", 40, min_leaf_rows=17),
    "max_leaf_step": Settings(max_depth=3, max_leaf_step=0.7),
    "path_smoothing": Settings(max_depth=4, path_smoothing=25, l1=0.5),
    "monotone": Settings("leaf", 14, monotone={0: 1, 3: -1, 4: 1}),
    "interactions": Settings(max_depth=4, interactions=[[0, 1], [1, 2, 4]]),
    "sorted_sets": Settings("leaf", 12, categorical=(0, 1, 4), cat_l2=3, cat_smoothing=5),
    "few_left": Settings(max_depth=3, categorical=(0, 4), cat_max_left=2, min_leaf_rows=9),
    "one_against_rest": Settings(max_depth=3, categorical=(0, 1, 4), cat_one_hot=30),
}


def options_for(settings):
    options = {k: v for k, v in asdict(settings).items() if v != getattr(Settings(), k)}
    options["max_depth"] = settings.max_depth
    if settings.monotone:
        options["monotone"] = ",".join(f"x{c}:{s:+}" for c, s in settings.monotone.items())
    if settings.interactions:
        options["interactions"] = str([[f"x{c}" for c in g] for g in settings.interactions])
    if settings.categorical:
        options["categorical"] = ",".join(f"x{c}" for c in settings.categorical)
    return options


@pytest.mark.parametrize("case", CASES)
def test_the_tree_is_that_of_a_learner_that_splits_one_leaf_a_step(stave, case):
    table = random_table(list(CASES).index(case), 400, 5, levels=20)
    data = write_text(stave.folder / "t.csv", table)
    trained = stave.train(data, label="y", rounds=1, learning_rate=1, **options_for(CASES[case]))
    reference = ReferenceTree(table.x, table.y, CASES[case])
    assert trained.model["trees"][0]["column"].count(-1) == len(reference.leaves) >= 7
    added = stave.predict(data, trained).numbers[:, 0] - table.y.mean()
    np.testing.assert_allclose(added, reference.values(), atol=1e-5)


def test_a_weak_first_split_does_not_hide_the_best_leaves_below_it(stave):
    random = np.random.RandomState(0)
    x = random.randint(8, size=(500, 4)).astype(float)
    y = np.prod(np.sign(x[:, :3] - 3.5), axis=1) * (1 + x[:, 3]) + random.standard_normal(500)
    y = y.astype(np.float32).astype(float)
    data = write_text(stave.folder / "t.csv", Table(x, y))
    trained = stave.train(data, label="y", rounds=1, learning_rate=1, grow="leaf", max_leaves=20)
    added = stave.predict(data, trained).numbers[:, 0] - y.mean()
    np.testing.assert_allclose(added, ReferenceTree(x, y, Settings("leaf", 20)).values(), atol=1e-5)


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_predictions_are_monotone_against_the_grain_of_the_data(stave, objective):
    random = np.random.RandomState(1)
    x = random.random_sample((1500, 3))
    y = 1000 * (np.sin(9 * x[:, 0]) + 2 * x[:, 0] + np.cos(7 * x[:, 1]) * x[:, 2] - x[:, 1])
    data = write_text(stave.folder / "t.csv", Table(x, y))
    trained = stave.train(data, label="y", objective=objective, rounds=30, monotone="(1, -1, 0)")
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 16)] * 3, indexing="ij"), -1).reshape(-1, 3)
    probes = write_text(stave.folder / "grid.csv", Table(grid, None))
    cube = stave.predict(probes, trained).numbers.reshape(16, 16, 16)
    assert np.diff(cube, axis=0).min() >= 0 >= np.diff(cube, axis=1).max()
    assert np.diff(cube, axis=2).min() < 0 < np.diff(cube, axis=2).max()
    assert (cube[-1] - cube[0]).mean() > 500


def columns_by_depth(tree):
    level, levels = [0], []
    while level := [node for node in level if tree["column"][node] >= 0]:
        levels.append({tree["column"][node] for node in level})
        level = [tree["left"][node] + side for node in level for side in (0, 1)]
    return levels


def test_each_tree_and_level_draws_its_share_of_the_columns_evenly(stave):
    random = np.random.RandomState(2)
    x = random.random_sample((600, 40))
    data = write_text(stave.folder / "t.csv", Table(x, random.standard_normal(600)))
    options = {"label": "y", "rounds": 150, "learning_rate": 0.01}
    trees = stave.train(data, colsample=0.1, **options).model["trees"]
    used = [set().union(*columns_by_depth(tree)) for tree in trees]
    assert max(map(len, used)) == 4
    draws = np.bincount([column for columns in used for column in columns], minlength=40)
    assert draws.min() >= 4 and draws.max() <= 30  # 15 are expected

    trees = stave.train(data, colsample=0.5, colsample_level=0.1, **options).model["trees"]
    assert max(len(level) for tree in trees for level in columns_by_depth(tree)) == 2
    assert max(len(set().union(*columns_by_depth(tree))) for tree in trees) > 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": "x9:+1"}, "x9"),
        ({"monotone": "x0:2"}, '"2" is not +1, 0 or -1'),
        ({"monotone": "1,0"}, "2 signs for 3 features"),
        ({"monotone": "x0:1,x0:-1"}, "two directions"),
        ({"monotone": "x1:1", "categorical": "x1"}, "x1 is categorical"),
        ({"interactions": "x0,x1"}, "groups in brackets"),
        ({"interactions": "[x0,y]"}, "y"),
    ],
)
def test_a_constraint_that_cannot_be_met_is_refused_with_its_cause(stave, options, cause):
    data = write_text(stave.folder / "t.csv", random_table(3, 50, 3))
    assert cause in stave.refuse_training(data, status=2, label="y", **options)
