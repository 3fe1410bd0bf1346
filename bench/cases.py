"""Lists the benchmark's cases. Each is a table and settings, under Stave's option names."""

import gzip
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import workloads
from workloads import Floats

Settings = Mapping[str, float | str]

MAIN = ("tall", "dense", "holes", "multi", "wide")
USUAL: Settings = {"rounds": 100, "max-depth": 8, "max-bins": 256}
# LightGBM's default regularisation.
LEAF_WISE: Settings = {
    "grow": "leaf",
    "max-leaves": 255,
    "max-depth": 0,
    "l2": 0,
    "min-child-weight": 0.001,
    "min-leaf-rows": 20,
}
SPARSE_SIDE, SPARSE_ROW_ENTRIES = 1_000_000, 100
TARGETS = 32


@dataclass(frozen=True)
class Case:
    table: str
    variant: str = ""
    changes: Settings = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.table}:{self.variant}" if self.variant else self.table

    @property
    def settings(self) -> Settings:
        return {**USUAL, **self.changes}


CASES = [
    Case("sparse", changes={"rounds": 20, "max-depth": 6}),
    *(Case(table) for table in MAIN),
    *(Case(table, "255-leaves", LEAF_WISE) for table in ("tall", "holes", "multi")),
    *(Case(table, "colsample-0.1", {"colsample": 0.1}) for table in ("dense", "wide")),
    Case("wide", "bytes", {"two-bit": "no"}),
    Case("dense", "subsample-0.25", {"subsample": 0.25}),
    *(
        Case(table, f"{word}-{value}", {f"max-{word}": value})
        for table in ("tall", "dense")
        for word, value in (("depth", 6), ("depth", 12), ("bins", 64), ("bins", 1024))
    ),
    *(
        Case("survival", name, {"objective": objective})
        for name, objective in (("cox", "survival:cox"), ("squared-error", "reg:squarederror"))
    ),
    Case("targets", changes={"rounds": 20, "max-depth": 6}),
    Case("skewed"),
    Case("fashion"),
]


@dataclass
class Table:
    x: Any  # float32, dense or CSR
    y: Floats
    test_x: Any
    test_y: Floats
    classes: int  # 0 means regression

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else self.y[0].size

    def loss(self, predictions: Any, settings: Settings) -> float:
        """Test RMSE for regression, cox-nloglik for Cox, and else log loss."""
        predictions = np.asarray(predictions, np.float64).reshape(len(self.test_y), -1)
        if settings.get("objective") == "survival:cox":
            return cox_loss(predictions[:, 0], self.test_y)
        if not self.classes:
            return float(np.sqrt(np.mean((predictions.ravel() - self.test_y.ravel()) ** 2)))
        if predictions.shape[1] == 1:
            predictions = np.hstack([1 - predictions, predictions])
        right = predictions[np.arange(len(predictions)), self.test_y.astype(int)]
        return float(-np.mean(np.log(np.maximum(right, 1e-15))))


def cox_loss(risks: Any, labels: Floats) -> float:
    """The mean negative partial log-likelihood of the events. A negative time is censored."""
    order = np.argsort(-abs(labels))
    at_risk = np.searchsorted(-abs(labels[order]), -labels[labels > 0], side="right")
    return float(np.mean(np.log(np.cumsum(risks[order])[at_risk - 1] / risks[labels > 0])))


def make_survival(part: str, scale: float) -> tuple[Floats, Floats]:
    """The features of `dense`, with times in whole days. The time of a censored row is negated."""
    x, _ = workloads.make("dense", part, scale)
    rng = np.random.default_rng(int(part == "test"))
    event = 1000 * rng.exponential(size=len(x)) * np.exp(-workloads.signal(x, 0) / 2)
    end = rng.uniform(500, 3000, len(x))
    return x, np.where(event < end, np.ceil(event), -np.ceil(end)).astype(np.float32)


def make_targets(part: str, scale: float) -> tuple[Floats, Floats]:
    """Half as many rows as `dense`, with targets that each depend on other features."""
    x, _ = workloads.make("dense", part, scale / 2)
    noise = np.random.default_rng(int(part == "test")).standard_normal((len(x), TARGETS))
    signals = np.column_stack([workloads.signal(x, target) for target in range(TARGETS)])
    return x, (signals + noise).astype(np.float32)


def read_fashion(folder: Path, part: str) -> tuple[Floats, Floats]:
    def after_header(name: str, header: int) -> Floats:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header).astype(np.float32)

    return after_header("images-idx3", 16).reshape(-1, 784), after_header("labels-idx1", 8)


def make_sparse(rows: int, seed: int) -> tuple[Any, Floats]:
    """Like counts of words: a row has one entry in each of 100 bands of columns, which widen."""
    from scipy.sparse import csr_matrix

    rng = np.random.default_rng(seed)
    edges = np.geomspace(1_000, SPARSE_SIDE + 1_000, SPARSE_ROW_ENTRIES + 1).round() - 1_000
    shape = (rows, SPARSE_ROW_ENTRIES)
    bands = edges.astype(np.int32)
    columns = rng.integers(bands[:-1], bands[1:], shape, dtype=np.int32)
    counts = rng.integers(1, 5, shape, dtype=np.uint8).astype(np.float32)
    effects = np.random.default_rng(7).standard_normal(SPARSE_SIDE, dtype=np.float32)
    signal = (effects[columns[:, :2]] * counts[:, :2]).sum(axis=1)
    labels = (signal + rng.standard_normal(rows) > 0).astype(np.float32)
    starts = np.arange(rows + 1) * SPARSE_ROW_ENTRIES
    return csr_matrix((counts.ravel(), columns.ravel(), starts), (rows, SPARSE_SIDE)), labels


def make_table(name: str, scale: float, fashion: Path) -> Table:
    if name == "fashion":
        return Table(*read_fashion(fashion, "train"), *read_fashion(fashion, "t10k"), 10)
    if name == "sparse":
        rows = int(SPARSE_SIDE * scale)
        return Table(*make_sparse(rows, 0), *make_sparse(rows // 10, 1), 2)
    if name == "targets":
        return Table(*make_targets("train", scale), *make_targets("test", scale), 0)
    if name == "survival":
        return Table(*make_survival("train", scale), *make_survival("test", scale), 0)
    train, test = (workloads.make(name, part, scale) for part in ("train", "test"))
    return Table(*train, *test, workloads.WORKLOADS[name].classes)
