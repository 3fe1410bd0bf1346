"""An exhaustive search over raw values in float64, which checks a model node by node.

It follows the model's own splits down each tree, so that a near tie that fell the other way does
not spoil the nodes below. Gradients and margins are its own throughout.
"""

from dataclasses import dataclass

import numpy as np

from tables import BINARY, REGRESSION, SOFTMAX

TOLERANCE = 1e-5


@dataclass
class Rules:
    rounds: int = 4
    max_depth: int = 4
    learning_rate: float = 0.3
    l2: float = 1
    l1: float = 0
    min_child_weight: float = 1
    min_gain: float = 0


def targets(y, objective):
    """Rows by outputs."""
    if objective == REGRESSION:
        return y[:, None]
    indicators = (y[:, None] == np.unique(y)).astype(float)
    return indicators[:, 1:] if objective == BINARY else indicators


def base_margin(target, w, objective):
    mean = np.average(target, axis=0, weights=w)
    if objective == REGRESSION:
        return mean
    return np.log(mean / (1 - mean)) if objective == BINARY else np.log(mean)


def link(margin, objective):
    if objective == REGRESSION:
        return margin
    if objective == BINARY:
        return 1 / (1 + np.exp(-margin))
    return np.exp(margin) / np.exp(margin).sum(axis=1, keepdims=True)


def derivatives(margin, target, w, objective):
    p = link(margin, objective)
    h = np.ones_like(p) if objective == REGRESSION else p * (1 - p)
    if objective == SOFTMAX:
        h *= p.shape[1] / (p.shape[1] - 1)
    return (p - target) * w[:, None], h * w[:, None]


def candidates(x):
    """Each candidate's column, and which rows it sends left: candidates by rows."""
    columns, lefts = [], []
    for column, values in enumerate(x.T):
        missing = np.isnan(values)
        for value in np.unique(values[~missing]):  # the last sets present against missing
            for left in (values <= value, (values <= value) | missing):
                if not left.all():
                    columns.append(column)
                    lefts.append(left)
    return np.array(columns, int), np.array(lefts, bool).reshape(-1, len(x))


class TreeCheck:
    def __init__(self, tree, x, g, h, rules, exact_hessians):
        self.tree, self.x, self.g, self.h, self.rules = tree, x, g, h, rules
        self.slack = 0 if exact_hessians else TOLERANCE
        self.added = np.zeros(len(x))
        self.splits = self.forced_splits = 0

    def shrink(self, g):
        return np.sign(g) * np.maximum(np.abs(g) - self.rules.l1, 0)

    def score(self, g, h):
        return self.shrink(g) ** 2 / (h + self.rules.l2)

    def visit(self, node, rows, depth):
        g, h, rules = self.g[rows], self.h[rows], self.rules
        np.testing.assert_allclose(self.tree["cover"][node], h.sum(), rtol=TOLERANCE)
        columns, lefts = candidates(self.x[rows])
        parent = self.score(g.sum(), h.sum())
        children = self.score(lefts @ g, lefts @ h) + self.score(~lefts @ g, ~lefts @ h)
        gains, lighter = children - parent, np.minimum(lefts @ h, ~lefts @ h)
        allowed = lighter >= rules.min_child_weight * (1 + self.slack)
        best = gains[allowed].max(initial=-np.inf)
        error = TOLERANCE * (parent + max(best, 0)) + 1e-9

        column = self.tree["column"][node]
        if column < 0:
            assert depth == rules.max_depth or best <= rules.min_gain + error, "a split was missed"
            return self.check_leaf(node, rows)

        left = self.route(node, rows)
        same = (lefts == left).all(axis=1) | (lefts != left).all(axis=1)
        assert depth < rules.max_depth and same.any()
        chosen = np.argmax(same)
        assert lighter[chosen] >= rules.min_child_weight * (1 - self.slack)
        assert gains[chosen] >= max(best, rules.min_gain) - error, "a better split exists"
        assert abs(self.tree["gain"][node] - gains[chosen]) <= error
        assert column == columns[chosen], "a lower column parts the rows in the same way"
        self.splits += 1
        self.forced_splits += not (allowed & ~same & (gains > best - error)).any()
        self.visit(self.tree["left"][node], rows[left], depth + 1)
        self.visit(self.tree["left"][node] + 1, rows[~left], depth + 1)

    def route(self, node, rows):
        values = self.x[rows, self.tree["column"][node]]
        missing, missing_left = np.isnan(values), bool(self.tree["missing_left"][node])
        threshold = float(np.float32(self.tree["threshold"][node]))
        left = np.where(missing, missing_left, values <= threshold)
        lead = self.h[rows][left].sum() - self.h[rows][~left].sum()
        if not missing.any() and abs(lead) >= self.slack * self.h[rows].sum():
            assert missing_left == (lead >= 0), "missing values follow the heavier child"
        return left

    def check_leaf(self, node, rows):
        step = self.rules.learning_rate / (self.h[rows].sum() + self.rules.l2)
        value = -step * self.shrink(self.g[rows].sum())
        error = TOLERANCE * step * np.abs(self.g[rows]).sum() + 1e-9
        assert abs(self.tree["value"][node] - value) <= error
        self.added[rows] = value


def check_model(model, table, objective, rules):
    """Returns the final margins, the number of splits, and how many of them had no close rival."""
    w = np.ones(len(table.y)) if table.w is None else table.w
    target = targets(table.y, objective)
    base = base_margin(target, w, objective)
    np.testing.assert_allclose(model["base_margin"], base, rtol=TOLERANCE, atol=1e-7)
    margin = np.tile(base, (len(w), 1))
    assert len(model["trees"]) == rules.rounds * len(base)
    trees = iter(model["trees"])
    splits = forced = 0
    for _ in range(rules.rounds):
        g, h = derivatives(margin, target, w, objective)
        for k in range(len(base)):
            check = TreeCheck(
                next(trees), table.x, g[:, k], h[:, k], rules, objective == REGRESSION
            )
            check.visit(0, np.arange(len(w)), 0)
            margin[:, k] += check.added
            splits += check.splits
            forced += check.forced_splits
    return margin, splits, forced
