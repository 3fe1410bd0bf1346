"""What a cross-validation gives back."""

import re
from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._metrics import ByAnyName, main_spelling
from .._model import Model


class FoldMetric(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("mean", c_double),
        ("deviation", c_double),
        ("by_fold", POINTER(c_double)),
        ("held_out", c_int),
        ("higher_is_better", c_int),
        ("watched", c_int),
        ("reserved", c_int64 * 4),
    ]


class TrialReport(Structure):
    _fields_ = [
        ("number", c_int64),
        ("trials", c_int64),
        ("option_count", c_int64),
        ("names", POINTER(c_char_p)),
        ("values", POINTER(c_char_p)),
        ("folds", c_int64),
        ("round", c_int64),
        ("rounds", c_int64),
        ("best_round", c_int64),
        ("finished", c_int),
        ("seconds", c_double),
        ("metric_count", c_int64),
        ("metrics", POINTER(FoldMetric)),
        ("best_metrics", POINTER(FoldMetric)),
    ]


class ResultReport(Structure):
    _fields_ = [
        ("trials", POINTER(POINTER(TrialReport))),
        ("trial_count", c_int64),
        ("rows", c_int64),
        ("outputs", c_int64),
        ("predictions", POINTER(c_double)),
        ("folds", POINTER(c_int32)),
        ("model", c_void_p),
    ]


@dataclass
class Trial:
    """The cross-validation of one combination of options, as far as it has come.

    number: its place in the order in which the trials are run, from 0.
    options: its values of the options that are searched.
    round: the number of rounds that have been run.
    best_round: the number that early stopping keeps, or else the same as `round`.
    score: the mean of the metric that ranks the trials, on the held-out rows at the best round.
    mean, std, by_fold: by metric, on the held-out rows at the best round.
    history: the value after each round, under XGBoost's keys, such as "test-auc-mean".
    """

    number: int
    options: dict[str, Any]
    round: int = 0
    best_round: int = 0
    score: float = float("nan")
    mean: dict[str, float] = field(default_factory=ByAnyName)
    std: dict[str, float] = field(default_factory=ByAnyName)
    by_fold: dict[str, list[float]] = field(default_factory=ByAnyName)
    history: dict[str, list[float]] = field(default_factory=dict, repr=False)

    def record(self, report: TrialReport) -> None:
        """Takes in the latest round."""
        self.round, self.best_round = report.round, report.best_round
        metrics = report.metrics[: report.metric_count]
        asked = [metric.name for metric in metrics if metric.held_out]  # training adds its loss
        # The caller's own metric replaces an earlier one of the same name.
        metrics = {
            (each.held_out, each.name): each for each in metrics if each.name in asked
        }.values()
        for metric in sorted(metrics, key=lambda each: (each.held_out, asked.index(each.name))):
            key = f"{'test' if metric.held_out else 'train'}-{metric.name.decode()}"
            self.history.setdefault(f"{key}-mean", []).append(metric.mean)
            self.history.setdefault(f"{key}-std", []).append(metric.deviation)
        for metric in report.best_metrics[: report.metric_count]:
            if metric.held_out:
                name = metric.name.decode()
                self.mean[name], self.std[name] = metric.mean, metric.deviation
                self.by_fold[name] = metric.by_fold[: report.folds]
            if metric.watched:
                self.score = metric.mean


@dataclass
class CVResult:
    """The results of `cv`. It also has the best trial's score, mean, std, by_fold and best_round.

    trials: all the trials, from the best to the worst.
    predictions: each row's prediction by the best trial's model that held the row out.
    folds: each row's fold, counted from 0.
    classes: the names of the classes, in the order of the predictions' columns.
    best_options: options for `train`, with the best trial's values and number of rounds.
    model: with refit=True, a model that was trained on all rows with those options.

    Index it as you would the result of XGBoost's or LightGBM's `cv`, to get the best trial's values
    up to its best round. "test-auc-mean" gives a pandas Series, and "valid auc-mean" a list.
    """

    trials: list[Trial]
    predictions: NDArray[np.float64] = field(repr=False)
    folds: NDArray[np.int32] = field(repr=False)
    classes: list[str]
    best_options: dict[str, Any]
    model: Model | None = None

    def to_frame(self) -> Any:
        """Returns a pandas DataFrame with a row for each round, as XGBoost's `cv` does."""
        import pandas as pd

        return pd.DataFrame(self.trials[0].history).head(len(self))

    def __len__(self) -> int:
        return self.trials[0].best_round

    def __getitem__(self, key: str) -> Any:
        history = self.trials[0].history
        if parts := re.fullmatch(r"(train|test|valid)([ -])(.+)-(mean|std)v?", str(key)):
            rows = "train" if parts[1] == "train" else "test"
            for name in (parts[3], main_spelling(parts[3])):
                if (own := f"{rows}-{name}-{parts[4]}") in history:
                    return self.to_frame()[own] if parts[2] == "-" else history[own][: len(self)]
        raise KeyError(
            f"{key!r} is not among {list(history)}; the option train_metric adds the metrics on "
            "the training rows"
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("score", "mean", "std", "by_fold", "best_round", "history"):
            return getattr(self.trials[0], name)
        if name in ("shape", "index", "columns", "iloc", "loc", "head", "tail"):
            return getattr(self.to_frame(), name)
        raise AttributeError(f"a CVResult has no attribute {name!r}")
