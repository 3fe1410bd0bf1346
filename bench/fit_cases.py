"""Lists the cases of the whole-fit benchmark. Each is a table and XGBoost's options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_pinball_loss, ndcg_score, root_mean_squared_error

from trainers import RATE
from workloads import Floats, Workload, generate

LEVELS = np.geomspace(3, 5000, 20).astype(int)
QUERY_ROWS, QUANTILES, CLASSES = 100, [0.1, 0.5, 0.9], 20


@dataclass
class Rows:
    x: Any  # a float32 array or a pandas frame
    y: Floats
    group: list[int] | None = None  # the rows of each query
    categorical: range = range(0)  # an array's columns of category codes


def plain(shape: Workload, part: str, scale: float) -> Rows:
    return Rows(*generate(shape, part, scale))


def with_categories(shape: Workload, part: str, scale: float) -> Rows:
    """Adds columns of 3 to 5,000 categories, each with its own effect. The label is 0 or 1."""
    x, y = generate(replace(shape, columns=shape.columns - len(LEVELS)), part, scale)
    codes = np.random.default_rng(int(part == "test")).integers(LEVELS, size=(len(x), len(LEVELS)))
    for column, count in enumerate(LEVELS):
        y += np.random.default_rng([7, column]).normal(0, 0.4, count)[codes[:, column]]
    x = np.hstack([x, codes], dtype=np.float32)
    added = range(shape.columns - len(LEVELS), shape.columns)
    return Rows(x, (y > 0).astype(np.float32), categorical=added)


def as_frame(shape: Workload, part: str, scale: float) -> Rows:
    rows = with_categories(shape, part, scale)
    columns = {f"x{place}": np.ascontiguousarray(cells) for place, cells in enumerate(rows.x.T)}
    for place, count in zip(rows.categorical, LEVELS, strict=True):
        names = [f"level {code}" for code in range(count)]
        columns[f"x{place}"] = pd.Categorical.from_codes(rows.x[:, place].astype(int), names)
    return Rows(pd.DataFrame(columns), rows.y)


def in_queries(shape: Workload, part: str, scale: float) -> Rows:
    """The labels are relevances from 0 to 4, of which most are 0."""
    x, y = generate(shape, part, scale)
    queries = len(y) // QUERY_ROWS
    grades = np.digitize(y, np.quantile(y, [0.5, 0.8, 0.95, 0.99])).astype(np.float32)
    return Rows(x[: queries * QUERY_ROWS], grades[: queries * QUERY_ROWS], [QUERY_ROWS] * queries)


def with_rare_positives(shape: Workload, part: str, scale: float) -> Rows:
    x, y = generate(shape, part, scale)
    return Rows(x, (y > np.quantile(y, 0.995)).astype(np.float32))


@dataclass(frozen=True)
class FitCase:
    shape: Workload
    changes: Mapping[str, Any] = field(default_factory=dict)
    rounds: int = 100
    make: Callable[[Workload, str, float], Rows] = plain
    early_stopping: int | None = None  # on the test rows

    @property
    def options(self) -> dict[str, Any]:
        return {"eta": RATE, "max_depth": 8, "max_bin": 256, **self.changes}

    def loss(self, labels: Floats, predictions: Any) -> float:
        """Lower is better. For ranking it is 1 - NDCG@10, with the labels as the gains."""
        predictions = np.asarray(predictions, np.float64)
        match self.options["objective"]:
            case "binary:logistic":
                return float(log_loss(labels, predictions, labels=[0, 1]))
            case "multi:softprob":
                shares = predictions / predictions.sum(axis=1, keepdims=True)
                return float(log_loss(labels, shares, labels=range(CLASSES)))
            case "rank:ndcg":
                by_query = (values.reshape(-1, QUERY_ROWS) for values in (labels, predictions))
                return 1 - float(ndcg_score(*by_query, k=10))
            case "reg:quantileerror":
                pinball = partial(mean_pinball_loss, labels)
                pairs = zip(predictions.T, QUANTILES, strict=True)
                return float(np.mean([pinball(values, alpha=alpha) for values, alpha in pairs]))
        return float(root_mean_squared_error(labels, predictions))


BINARY, SQUARED = {"objective": "binary:logistic"}, {"objective": "reg:squarederror"}
MIXED = Workload(2_000_000, 40, 0)
NUMBERS, TWO_CLASSES = Workload(2_000_000, 50, 0), Workload(2_000_000, 50, 2)

FIT_CASES = {
    "categories": FitCase(MIXED, BINARY, 200, with_categories),
    "frame": FitCase(MIXED, BINARY, make=as_frame),
    "100M-rows": FitCase(Workload(100_000_000, 16, 0), SQUARED, 20),
    "small": FitCase(Workload(10_000, 50, 0), {**SQUARED, "max_depth": 6}, 1000),
    "ranking": FitCase(Workload(1_000_000, 136, 0), {"objective": "rank:ndcg"}, make=in_queries),
    "classes": FitCase(
        Workload(500_000, 50, CLASSES),
        {"objective": "multi:softprob", "num_class": CLASSES, "max_depth": 6},
        50,
    ),
    "quantiles": FitCase(
        NUMBERS, {"objective": "reg:quantileerror", "quantile_alpha": QUANTILES, "max_depth": 6}
    ),
    "monotone": FitCase(NUMBERS, {**SQUARED, "monotone_constraints": (1, -1) * 5 + (0,) * 40}),
    "interactions": FitCase(
        NUMBERS,
        {**SQUARED, "interaction_constraints": str(np.arange(50).reshape(5, 10).tolist())},
    ),
    "rare-positives": FitCase(
        NUMBERS, {**BINARY, "scale_pos_weight": 20}, make=with_rare_positives
    ),
    "deep": FitCase(TWO_CLASSES, {**BINARY, "max_depth": 14}, 50),
    "shallow": FitCase(TWO_CLASSES, {**BINARY, "max_depth": 3}, 500),
    "sampling": FitCase(TWO_CLASSES, {**BINARY, "subsample": 0.8, "colsample_bynode": 0.5}),
    "early-stopping": FitCase(
        TWO_CLASSES, {**BINARY, "eval_metric": "auc", "max_depth": 6}, 1000, early_stopping=20
    ),
}
