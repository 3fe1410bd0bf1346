"""Each objective's test loss beside that of a library that has it, and on real data."""

import numpy as np
import pytest

from helpers import peer, real_data
from real_sets import REAL_SETS, ndcg, score

ROWS, QUERY_ROWS, ROUNDS = 10_000, 20, 80


def features(seed, rows=2 * ROWS):
    """A generator, values on few enough levels that binning is exact, and a signal in them."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 50, (rows, 5)).astype(np.float32) / 25 - 1
    return random, x, x[:, 0] * (1 + x[:, 1]) + np.sin(3 * x[:, 2]) + 0.5 * x[:, 3]


def heavy_tails(random, signal):
    return 6 + 2 * signal + random.standard_t(3, len(signal))


def counts(random, signal):
    return random.poisson(np.exp(signal))


def amounts(random, signal):
    return random.gamma(2, np.exp(signal))


def claims(random, signal):
    return random.gamma(counts(random, signal - 1) + 1e-30, 2)


def probabilities(random, signal):
    return 1 / (1 + np.exp(-signal - random.normal(size=len(signal))))


def grades(random, signal):
    return np.clip(np.floor(1.5 + signal + 0.7 * random.normal(size=len(signal))), 0, 4)


def huber(p, y):
    return np.where(abs(p - y) < 1, (p - y) ** 2 / 2, abs(p - y) - 0.5)


def poisson_deviance(p, y):
    return 2 * (y * np.log(np.maximum(y, 1e-300) / p) + p - y)


def one_against_all(p, y):
    return -np.log(np.where(np.arange(p.shape[1]) == y[:, None], p, 1 - p)).sum(axis=1)


def ranking_loss(p, y):
    queries = zip(p.reshape(-1, QUERY_ROWS), y.reshape(-1, QUERY_ROWS), strict=True)
    return 1 / np.array([ndcg(*query) for query in queries])


# Labels, each row's loss, and options as Stave and as the other library spell them.
CASES = {
    "regression_l1": (heavy_tails, lambda p, y: abs(p - y), {}, {}),
    "huber": (heavy_tails, huber, {}, {"alpha": 1}),
    "reg:pseudohubererror": (
        heavy_tails,
        lambda p, y: np.hypot(1, p - y) - 1,
        {},
        {"base_score": 6},  # from its own start, XGBoost diverges
    ),
    "fair": (heavy_tails, lambda p, y: abs(p - y) - np.log1p(abs(p - y)), {}, {}),
    "quantile": (
        heavy_tails,
        lambda p, y: np.maximum(0.8 * (y - p), 0.2 * (p - y)),
        {"quantile": 0.8},
        {"alpha": 0.8},
    ),
    "mape": (heavy_tails, lambda p, y: abs(p - y) / np.maximum(1, abs(y)), {}, {}),
    "poisson": (counts, poisson_deviance, {}, {}),
    "gamma": (amounts, lambda p, y: y / p - 1 - np.log(y / p), {}, {}),
    "tweedie": (claims, lambda p, y: (p**0.5 - y**0.5) ** 2 / p**0.5, {}, {}),
    "cross_entropy": (probabilities, lambda p, y: -y * np.log(p) - (1 - y) * np.log(1 - p), {}, {}),
    "multiclassova": (grades, one_against_all, {}, {"num_class": 5}),
    "lambdarank": (grades, ranking_loss, {}, {}),
    "rank_xendcg": (grades, ranking_loss, {}, {}),
}
SAMPLINGS = {
    "bagging": ({"subsample": 0.5}, {"bagging_fraction": 0.5, "bagging_freq": 1}),
    "goss": ({"sampling": "goss"}, {"data_sample_strategy": "goss"}),
}


def staves_predictions(stave, x, y, test, sizes=None, **options):
    for name, array in {"x": x, "y": y, "test": test}.items():
        np.save(stave.folder / name, array)
    if sizes:
        np.savetxt(stave.folder / "sizes.txt", sizes, fmt="%d")
        options["group_file"] = "sizes.txt"
    trained = stave.train("x.npy", label_file="y.npy", rounds=ROUNDS, max_depth=4, **options)
    return stave.predict("test.npy", trained).numbers.squeeze()


def peers_predictions(x, y, test, sizes=None, **options):
    """XGBoost's for an objective whose name has a colon, and otherwise LightGBM's."""
    options |= {"max_depth": 4, "eta": 0.1, "lambda": 1, "min_child_weight": 1, "nthread": 1}
    if ":" in options["objective"]:
        xgboost = peer("xgboost")
        booster = xgboost.train(options, xgboost.DMatrix(x, y), ROUNDS)
        return booster.predict(xgboost.DMatrix(test)).astype(float)
    lightgbm = peer("lightgbm")
    options |= {"min_data_in_leaf": 1, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(x, y, group=sizes), ROUNDS).predict(test)


def loss_ratio(stave, x, y, loss, ours, theirs, **both):
    """Trains on the first half of the rows, and tests on the second."""
    half = len(y) // 2
    data = x[:half], y[:half].astype(float), x[half:]
    expected = loss(peers_predictions(*data, **both, **theirs), y[half:]).mean()
    ratio = loss(staves_predictions(stave, *data, **both, **ours), y[half:]).mean() / expected
    print(f"{both['objective']} {ours}: {ratio:.4f} of the other library's {expected:.5f}")
    return ratio


@pytest.mark.parametrize("objective", CASES)
def test_loss_is_within_one_percent_of_a_peers(stave, objective):
    labels, loss, ours, theirs = CASES[objective]
    random, x, signal = features(1)
    sizes = [QUERY_ROWS] * (ROWS // QUERY_ROWS) if loss is ranking_loss else None
    y = labels(random, signal)
    assert loss_ratio(stave, x, y, loss, ours, theirs, objective=objective, sizes=sizes) <= 1.01


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_loss_with_sampling_is_within_one_percent_of_lightgbms(stave, sampling):
    random, x, signal = features(2)
    y = signal + random.normal(size=len(signal))
    ratio = loss_ratio(stave, x, y, lambda p, y: (p - y) ** 2, *SAMPLINGS[sampling], objective="l2")
    assert ratio <= 1.01


@pytest.mark.parametrize(
    ("objective", "case", "step"),  # XGBoost limits Poisson's steps by default
    [("count:poisson", "poisson", 0.7), ("reg:absoluteerror", "regression_l1", None)],
)
def test_one_huge_label_does_no_more_harm_than_in_xgboost(stave, objective, case, step):
    labels, loss, _, _ = CASES[case]
    random, x, signal = features(3)
    y = labels(random, signal)
    y[1234] = 1e6 * y.mean()
    assert loss_ratio(stave, x, y, loss, {"max_leaf_step": step}, {}, objective=objective) <= 1.01


def test_xe_ndcg_meets_lambdaranks_limit_on_real_queries(stave):
    (data,) = (each for each in REAL_SETS if each.name == "rank")
    train, test = real_data(data.file("train")), real_data(data.file("test"))
    trained = stave.train(train, objective="rank_xendcg")
    assert data.meets_limit(score(data, test, stave.predict(test, trained).numbers))
