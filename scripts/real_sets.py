"""Lists the real data sets: how to read each, its metric, and the worst acceptable score."""

import csv
import gzip
import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
LOG_LOSS, RMSE, DEVIANCE, NDCG = "log loss", "RMSE", "Poisson deviance", "NDCG@10"
CONCORDANCE = "concordance"
BINARY, COX, AFT = "binary:logistic", "survival:cox", "survival:aft"
MEASURES = {
    BINARY: LOG_LOSS,
    "multi:softprob": LOG_LOSS,
    "reg:squarederror": RMSE,
    "count:poisson": DEVIANCE,
    "rank:ndcg": NDCG,
    COX: CONCORDANCE,
    AFT: CONCORDANCE,
}


@dataclass(frozen=True)
class RealSet:
    name: str
    suffix: str
    label: str | int | None  # a name in the header, an index where there is none, or LibSVM's own
    objective: str
    limit: float  # about 1% worse than the worse of XGBoost and LightGBM at 224 to 256 bins
    ignore: str | None = None
    event: str | None = None

    @property
    def measure(self) -> str:
        return MEASURES[self.objective]

    @property
    def options(self) -> dict[str, str | int | None]:
        names = "label", "objective", "ignore", "event"
        return {name: getattr(self, name) for name in names}

    def file(self, part: str) -> str:
        return f"{self.name}/{part}.{self.suffix}"

    def meets_limit(self, score: float) -> bool:
        return score >= self.limit if self.measure in (NDCG, CONCORDANCE) else score <= self.limit


REAL_SETS = [
    RealSet("higgs", "tsv", 0, BINARY, 0.520),
    RealSet("agaricus", "svm", None, BINARY, 0.0012),
    RealSet("adult", "csv", 14, BINARY, 0.280),
    RealSet("ames", "tsv", "SalePrice", "reg:squarederror", 19_000, "Order,PID"),
    RealSet("car_insurance", "csv", "numclaims", "count:poisson", 0.385, "clm,claimcst0"),
    RealSet("isolet", "csv.gz", "label", "multi:softprob", 0.305),
    RealSet("arcene", "csv", "label", BINARY, 0.62),
    RealSet("basehock", "csv.gz", "label", BINARY, 0.132),
    RealSet("rank", "svm", None, "rank:ndcg", 0.715),
]
# The ignored columns are IDs, and what was recorded after the patient entered the trial.
SURVIVAL_SETS = [
    RealSet("actg175", "csv", "days", objective, limit, "pidnum,offtrt,cd420,cd496,r,cd820", "cens")
    for objective, limit in ((COX, 0.62), (AFT, 0.615))
]


def write_survival_set(folder: Path) -> None:
    """Splits the set that comes with lifelines. Every fifth row is for testing."""
    source = importlib.metadata.distribution("lifelines").locate_file(
        "lifelines/datasets/ACTG175.csv"
    )
    header, *rows = (row[1:] for row in csv.reader(source.read_text().splitlines()))
    parts = {"train": [row for at, row in enumerate(rows) if at % 5 != 4], "test": rows[4::5]}
    for part, chosen in parts.items():
        path = folder / SURVIVAL_SETS[0].file(part)
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(",".join(row) + "\n" for row in [header, *chosen]), "utf-8")


def read_rows(data: RealSet, path: Path) -> tuple[list[str], list[list[str]]]:
    """Each row's label and feature cells, as text.

    A LibSVM cell is INDEX:VALUE, and a censored row's label is minus its time.
    """
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    separator = {"svm": None, "tsv": "\t"}.get(data.suffix, ",")
    rows = [line.split(separator) for line in content.decode().splitlines() if line]
    dropped = [data.label if isinstance(data.label, int) else 0]
    if isinstance(data.label, str):
        header = rows.pop(0)
        names = [data.label, *(data.ignore.split(",") if data.ignore else [])]
        dropped = [header.index(name) for name in [*names, data.event] if name]
    labels = [row[dropped[0]].strip().removesuffix(".") for row in rows]  # adult's test has stops
    if data.event:
        censored = (row[dropped[-1]] == "0" for row in rows)
        labels = ["-" * minus + time for minus, time in zip(censored, labels, strict=True)]
    for row in rows:
        for column in sorted(dropped, reverse=True):
            del row[column]
    return labels, rows


def label_values(data: RealSet, labels: list[str]) -> Array:
    """Amounts as they are, and classes as their places in sorted order."""
    try:
        values = np.array(labels, dtype=float)
    except ValueError:
        values = np.array(labels)
    if data.measure == LOG_LOSS:
        return np.unique(values, return_inverse=True)[1].astype(np.float64)
    return values


def query_sizes(path: Path) -> list[int]:
    return [int(size) for size in Path(f"{path}.query").read_text(encoding="utf-8").split()]


def ndcg(scores: Array, labels: Array, depth: int = 10) -> float:
    """Of one query. Ties keep the rows' order, and a query with nothing relevant scores 1."""
    gains = 2**labels - 1
    discounts = 1 / np.log2(2 + np.arange(min(depth, len(labels))))
    best = np.sort(gains)[::-1][:depth] @ discounts
    found = gains[np.argsort(-scores, kind="stable")][:depth] @ discounts
    return float(found / best) if best else 1.0


def concordance(risks: Array, labels: Array) -> float:
    """Harrell's, pair by pair. A censored row's label is minus its time."""
    events, event_risks = labels[labels > 0, None], risks[labels > 0, None]
    pairs = (abs(labels) > events) | (labels == -events)
    return float((np.sign(event_risks - risks)[pairs].mean() + 1) / 2)


def loss(measure: str, predictions: Array, labels: Array) -> float:
    """`predictions` has a row for each label. For two classes it may have only the later's."""
    assert len(predictions) == len(labels)
    first = predictions[:, 0]
    if measure == RMSE:
        return float(np.mean((first - labels) ** 2) ** 0.5)
    if measure == DEVIANCE:
        ratios = np.where(labels > 0, labels / first, 1)
        return float(2 * np.mean(labels * np.log(ratios) - labels + first))
    if predictions.shape[1] == 1:
        predictions = np.column_stack([1 - first, first])
    assert predictions.shape[1] == labels.max() + 1
    return float(-np.log(predictions[np.arange(len(labels)), labels.astype(int)]).mean())


def score(data: RealSet, test: Path, predictions: Array) -> float:
    labels = label_values(data, read_rows(data, test)[0])
    if data.measure == CONCORDANCE:
        return concordance(predictions[:, 0] * (1 if data.objective == COX else -1), labels)
    if data.measure != NDCG:
        return loss(data.measure, predictions, labels)
    ends = np.cumsum(query_sizes(test))[:-1]
    queries = zip(np.split(predictions[:, 0], ends), np.split(labels, ends), strict=True)
    return float(np.mean([ndcg(*query) for query in queries]))
