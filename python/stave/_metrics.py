"""Metrics in Python: the caller's own, and the different spellings of Stave's."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._library import InputError, decode, encode, library

if TYPE_CHECKING:
    from ._dataset import Dataset

Metric = Callable[..., Any]


@dataclass(frozen=True)
class Score:
    value: float
    higher_is_better: bool


def main_spelling(metric: str) -> str:
    """Returns the name under which Stave reports a metric: "mae" for "l1"."""
    name, at, parameter = metric.partition("@")
    found = library.stave_metric_spellings(encode(name))
    return decode(found).split()[0] + at + parameter if found else metric


def typed_spellings(metrics: str) -> dict[str, str]:
    """Maps Stave's name for each metric in the option "metric" to the name that was typed."""
    return {main_spelling(name): name for name in re.findall("[^, ]+", metrics)}


class ByAnyName(dict[str, Any]):
    """A dictionary of sets or of metrics, whose keys may be looked up under their other names."""

    def __init__(self, items: Any = (), aliases: dict[str, str] | None = None) -> None:
        super().__init__(items)
        self.aliases = aliases or {}

    def key_of(self, name: Any) -> Any:
        if super().__contains__(name) or not isinstance(name, str):
            return name
        same = (key for key in self if main_spelling(key) == main_spelling(name))
        return self.aliases.get(name) or next(same, name)

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(self.key_of(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self.key_of(name))

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self.key_of(name), default)


def by_any_name(sets: dict[str, Any], aliases: dict[str, str] | None = None) -> ByAnyName:
    return ByAnyName({name: ByAnyName(metrics) for name, metrics in sets.items()}, aliases)


class OwnMetric:
    """A caller's function that scores predictions.

    It is called with the labels and the predictions or, if it `takes_dataset`, with the predictions
    and the Dataset, as the `train` functions of XGBoost and LightGBM call theirs.
    """

    def __init__(
        self, function: Metric, *, takes_dataset: bool = False, maximize: bool | None = None
    ) -> None:
        if not callable(function):
            raise InputError(f"a metric of your own must be a function, not {function!r}")
        self.function, self.takes_dataset, self.maximize = function, takes_dataset, maximize
        self.name = getattr(getattr(function, "func", function), "__name__", "metric")
        self.code_labels: Callable[[Any], Any] = lambda labels: labels

    def _call(self, rows: "Dataset", predictions: Any) -> Any:
        if self.takes_dataset:
            return self.function(predictions, rows)
        labels = self.code_labels(rows.get_label())
        weights = None if rows.weight is None else rows.get_weight()
        parameters = inspect.signature(self.function).parameters
        if "sample_weight" in parameters:  # as scikit-learn's metrics have
            return self.function(labels, predictions, sample_weight=weights)
        positional = [p for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
        wanted = sum(p.default is p.empty or p.name in ("weight", "group") for p in positional)
        return self.function(*(labels, predictions, weights, rows.group)[: max(wanted, 2)])

    def scores(self, rows: "Dataset", predictions: Any) -> Iterable[tuple[str, Score]]:
        returned = self._call(rows, predictions)
        several = isinstance(returned, list) and all(isinstance(item, tuple) for item in returned)
        for result in returned if several else [returned]:
            items = tuple(result) if isinstance(result, tuple | list) else (self.name, result)
            if (
                len(items) not in (2, 3)
                or not isinstance(items[0], str)
                or not _is_number(items[1])
            ):
                raise InputError(
                    f"the metric {self.name} returned {result!r}, but must return "
                    "(name, value, higher_is_better)"
                )
            rises = items[2] if len(items) == 3 else self.maximize
            if rises is None:  # XGBoost's rule, and scikit-learn's for its functions
                is_sklearns = str(getattr(self.function, "__module__", "")).startswith("sklearn.")
                is_score = is_sklearns and items[0].endswith("_score")
                rises = is_score or re.match("auc|pre|ndcg|map(?!e)", items[0])
            yield items[0], Score(float(items[1]), bool(rises))


def _is_number(value: Any) -> bool:
    return np.ndim(value) == 0 and np.asarray(value).dtype.kind in "biuf"
