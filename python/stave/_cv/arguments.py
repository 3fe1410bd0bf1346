"""Turns the arguments of `cv`, in any library's spelling, into a CVRequest."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._dataset import Dataset, as_dataset
from .._library import InputError
from .._metrics import OwnMetric
from .._options import CHECKPOINT_OPTIONS, main_name, takes_one_value
from .._peers.keywords import Keywords, as_list
from .._peers.training import (
    as_options,
    drop_target_count,
    pop_option,
    set_option,
    take_metrics,
    take_objective,
)
from .._rows import refuse_gaps, vector
from .._run import has_steps
from ..callback import EarlyStopping, EvaluationMonitor
from .results import Trial

TrialCallback = Callable[[Trial], bool | None]


@dataclass
class CVRequest:
    options: dict[str, Any]  # without those that are searched
    data: Dataset
    search: dict[str, list[Any]] = field(default_factory=dict)
    folds: Any = None  # each row's fold, a splitter or a list of splits
    callbacks: list[TrialCallback] = field(default_factory=list)
    print_period: int = 0
    refit: bool = False
    objective: Callable[[Any, Any], Any] | None = None
    objective_takes_dataset: bool = False  # as those of XGBoost and LightGBM do
    metrics: list[OwnMetric] = field(default_factory=list)


def read_cv(given: Keywords) -> CVRequest:
    options = as_options(given.take("options", "params"))
    if (data := given.take("data", "dtrain", "train_set")) is None:
        raise TypeError("cv needs the data")
    request = CVRequest(options, as_dataset(data), refit=bool(given.take("refit")))
    set_option(options, "rounds", given.take("num_boost_round"))
    set_option(options, "early-stopping", given.take("early_stopping_rounds"))
    set_option(options, "trials", given.take("trials"))
    drop_target_count(options, request.data)
    if any(main_name(name) in CHECKPOINT_OPTIONS for name in options):
        raise InputError("cv saves no checkpoints; remove checkpoint, checkpoint_every and resume")
    request.objective, request.objective_takes_dataset = take_objective(given, options)
    if request.objective is not None and "objective" not in map(main_name, options):
        options["objective"] = "custom"
    _read_metrics(given, request)
    _read_folds(given, request)
    _read_callbacks(given, request)
    _read_search(given, request)
    _refuse_others(given, options)
    return request


def _read_metrics(given: Keywords, request: CVRequest) -> None:
    options, on_training = request.options, given.take("eval_train_metric")
    set_option(options, "train-metric", on_training or None)
    if metrics := as_list(given.take("metrics", "metric")):
        pop_option(options, "metric")
        options["metric"] = metrics
    is_chosen = on_training is not None or "train-metric" in map(main_name, options)
    is_xgboosts = metrics or "eval_metric" in options or given.left.get("custom_metric")
    if is_xgboosts and not is_chosen:  # as XGBoost's cv does
        options["train-metric"] = True
    request.metrics = take_metrics(given, options, maximize := given.take("maximize"))
    if maximize is not None and not request.metrics:
        raise InputError("cv's maximize is only for a metric of your own; Stave's have a direction")


def _read_folds(given: Keywords, request: CVRequest) -> None:
    options, folds, count = request.options, given.take("folds", "fold"), given.take("nfold")
    if isinstance(folds, int | np.integer):
        set_option(options, "folds", folds)
    elif isinstance(folds, str):
        set_option(options, "fold", folds)
    else:
        request.folds = folds
    set_option(options, "folds", count)
    for name in ("stratified", "shuffle"):
        set_option(options, name, given.take(name))
    has_seed = any(main_name(name) == "seed" for name in options)
    set_option(options, "fold-seed" if has_seed else "seed", given.take("seed"))


def _read_callbacks(given: Keywords, request: CVRequest) -> None:
    request.print_period = int(given.take("verbose_eval", default=0))
    for callback in given.take("callbacks", default=()):
        if isinstance(callback, EvaluationMonitor):
            request.print_period = callback.period
        elif isinstance(callback, EarlyStopping):
            if callback.metric_name or callback.min_delta or callback.maximize is not None:
                raise InputError(
                    "cv's early stopping has no metric_name, min_delta or maximize; it watches the "
                    "last metric, or the first with first_metric_only"
                )
            set_option(request.options, "early-stopping", callback.rounds)
            set_option(request.options, "first-metric-only", callback.first_metric_only or None)
        elif has_steps(callback):
            raise InputError(
                f"cv does not support the callback {type(callback).__name__}; give a function that "
                "takes a Trial"
            )
        else:
            request.callbacks.append(callback)


def _is_collection(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Iterable)


def _read_search(given: Keywords, request: CVRequest) -> None:
    options = request.options
    search = dict(given.take("search", default={}))
    for name in search:
        if any(main_name(other) == main_name(name) for other in options):
            raise InputError(f"the option {name} is in both the options and search; give it once")
    for name in [name for name in options if takes_one_value(name)]:
        if _is_collection(options[name]):
            search[name] = options.pop(name)
    for name, values in search.items():
        if not _is_collection(values):
            raise InputError(f"search must give a list of values for {name}, not {values!r}")
        request.search[name] = as_list(values if isinstance(values, set) else list(values))
        if not request.search[name] or any(value is None for value in request.search[name]):
            raise InputError(f"the list of values for {name} is empty, or has None in it")


def _refuse_others(given: Keywords, options: dict[str, Any]) -> None:
    by_hand = "call train on views of a binned Dataset, one for each fold"
    if any(callable(item) for value in options.values() for item in as_list(value)):
        raise InputError(f"in cv, only the objective and the metrics may be functions; {by_hand}")
    for name in ("fpreproc", "return_cvbooster"):
        given.refuse(name, by_hand)
    given.refuse("init_model", "give that model's margins to the Dataset instead")
    given.skip("as_pandas", "show_stdv")  # the result serves as either, and has the spread
    given.finish()


def fold_of_each_row(folds: Any, data: Dataset, rows: int) -> NDArray[np.float64]:
    """Converts each row's fold, a scikit-learn splitter or a list of splits to numbers."""
    if hasattr(folds, "split"):
        groups = data.group
        queries = None if groups is None else np.repeat(np.arange(len(groups)), groups)
        folds = folds.split(np.empty((rows, 0)), data.label, queries)
    if not hasattr(folds, "shape"):
        folds = list(folds)
        if folds and isinstance(folds[0], tuple | list):
            return _folds_of_splits(folds, rows)
    values = vector(folds, "folds")
    refuse_gaps(values, "fold")
    if values.dtype.kind not in "biuf":
        values = np.unique(values.astype(str), return_inverse=True)[1]
    return np.ascontiguousarray(values, np.float64)


def _folds_of_splits(splits: list[Any], rows: int) -> NDArray[np.float64]:
    folds, everything = np.zeros(rows), np.arange(rows)

    def covers(parts: Iterable[Any]) -> bool:
        return np.array_equal(np.sort(np.concatenate(list(parts))), everything)

    if not covers(test for _, test in splits) or not all(map(covers, splits)):
        raise InputError(
            "folds must hold each row out exactly once, and train on all the other rows; for other "
            "splits, call train on views of a binned Dataset"
        )
    for number, (_, test) in enumerate(splits):
        if not len(test):
            raise InputError(f"fold {number} is empty")
        folds[np.asarray(test)] = number
    return folds
