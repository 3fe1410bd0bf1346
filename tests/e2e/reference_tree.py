"""A plain learner of one regression tree, which splits one leaf a step and shares no code with
Stave. It works on raw values in float64, with every hessian 1."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Settings:
    grow: str = "depth"
    max_leaves: int = 0
    max_depth: int = 0
    min_leaf_rows: int = 1
    l1: float = 0
    l2: float = 1
    max_leaf_step: float = 0
    path_smoothing: float = 0
    monotone: dict = field(default_factory=dict)  # column: sign
    interactions: list = field(default_factory=list)  # lists of columns
    categorical: tuple = ()
    cat_one_hot: int = 4
    cat_max_left: int = 32
    cat_smoothing: float = 10
    cat_l2: float = 10


@dataclass
class Leaf:
    rows: np.ndarray
    path: tuple = ()  # the columns above it
    low: float = -np.inf
    high: float = np.inf
    prior: float = 0
    gain: float = 0
    column: int = -1
    left: np.ndarray = None


class ReferenceTree:
    def __init__(self, x, y, settings):
        self.x, self.g, self.s = x, y.mean() - y, settings
        self.leaves = [self.searched(Leaf(np.arange(len(y))))]
        while len(self.leaves) != settings.max_leaves and any(f.gain for f in self.leaves):
            self.split(max((f for f in self.leaves if f.gain), key=self.urgency))

    def urgency(self, leaf):
        return (-len(leaf.path) if self.s.grow == "depth" else 0, leaf.gain)

    def value(self, rows, leaf, prior, l2):
        g, s = self.g[rows].sum(), self.s
        value = -np.sign(g) * max(abs(g) - s.l1, 0) / (len(rows) + l2)
        if s.max_leaf_step:
            value = min(max(value, -s.max_leaf_step), s.max_leaf_step)
        value = (value * len(rows) + prior * s.path_smoothing) / (len(rows) + s.path_smoothing)
        return min(max(value, leaf.low), leaf.high)

    def own_value(self, leaf):
        return self.value(leaf.rows, leaf, leaf.prior, self.s.l2)

    def loss(self, rows, value, l2):
        slope = self.g[rows].sum() * value + self.s.l1 * abs(value)
        return 2 * slope + (len(rows) + l2) * value**2

    def candidates(self, rows, column):
        """Yields the present rows that go left, and the L2 of that kind of split."""
        values, s = self.x[rows, column], self.s
        present = np.unique(values[~np.isnan(values)])
        if column not in s.categorical:
            yield from ((values <= v, s.l2) for v in present)
            return
        yield np.zeros(len(rows), bool), s.l2
        whole = self.x[:, column]
        if len(np.unique(whole[~np.isnan(whole)])) <= s.cat_one_hot:
            yield from ((values == v, s.l2) for v in present)
            return
        g = self.g[rows]
        order = sorted(
            present, key=lambda v: g[values == v].sum() / ((values == v).sum() + s.cat_smoothing)
        )
        for end in (order, order[::-1]):
            for count in range(1, min(s.cat_max_left, (len(order) + 1) // 2) + 1):
                yield np.isin(values, end[:count]), s.l2 + s.cat_l2

    def may_use(self, leaf, column):
        used, groups = {*leaf.path, column}, self.s.interactions
        return not groups or len(used) == 1 or any(used <= set(group) for group in groups)

    def searched(self, leaf):
        s, own = self.s, self.own_value(leaf)
        if s.max_depth and len(leaf.path) == s.max_depth:
            return leaf
        before = self.loss(leaf.rows, own, s.l2)
        for column in filter(lambda c: self.may_use(leaf, c), range(self.x.shape[1])):
            missing = np.isnan(self.x[leaf.rows, column])
            for present, l2 in self.candidates(leaf.rows, column):
                for left in (present, present | missing) if missing.any() else (present,):
                    sides = leaf.rows[left], leaf.rows[~left]
                    if min(map(len, sides)) < s.min_leaf_rows:
                        continue
                    a, b = (self.value(rows, leaf, own, l2) for rows in sides)
                    gain = before - self.loss(sides[0], a, l2) - self.loss(sides[1], b, l2)
                    if (b - a) * s.monotone.get(column, 0) >= 0 and gain > leaf.gain + 1e-9:
                        leaf.gain, leaf.column, leaf.left = gain, column, left
        return leaf

    def split(self, leaf):
        own, sign = self.own_value(leaf), self.s.monotone.get(leaf.column, 0)
        children = [
            Leaf(rows, (*leaf.path, leaf.column), leaf.low, leaf.high, own)
            for rows in (leaf.rows[leaf.left], leaf.rows[~leaf.left])
        ]
        if sign:
            lower, upper = children[::sign]
            lower.high = upper.low = sum(map(self.own_value, children)) / 2
        self.leaves = [f for f in self.leaves if f is not leaf] + [*map(self.searched, children)]

    def values(self):
        """Each training row's leaf value."""
        out = np.empty(len(self.x))
        for leaf in self.leaves:
            out[leaf.rows] = self.own_value(leaf)
        return out
