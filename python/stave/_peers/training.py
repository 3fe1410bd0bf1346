"""Turns the arguments of `train`, in any library's spelling, into a Request."""

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._checkpoints import checkpoint_settings
from .._dataset import Dataset, as_dataset, kind_of
from .._library import InputError
from .._metrics import OwnMetric
from .._model import Model
from .._options import CHECKPOINT_OPTIONS, is_true, main_name
from .._request import Request
from ..callback import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    early_stopping,
    record_evaluation,
)
from .dataset import read_fields
from .dmatrix import DMatrix
from .keywords import Keywords, as_list


def read_train(given: Keywords) -> Request:
    options = as_options(given.take("options", "params"))
    if (data := given.take("data", "dtrain", "train_set")) is None:
        raise TypeError("train needs the training data")
    request = Request(options, as_dataset(data))
    _read_sets(given, request)
    _read_columns(given, request)
    request.predicts_class = isinstance(data, DMatrix) and (
        options.get("objective") == "multi:softmax"
    )
    set_option(options, "rounds", given.take("num_boost_round"))
    set_option(options, "learning-rate", given.take("learning_rates"))
    read_functions(given, request)
    if (results := given.take("evals_result")) is not None:
        request.callbacks.append(record_evaluation(results))
    given.skip("keep_training_booster")  # any model can be trained further
    given.finish()
    return request


def as_options(given: Any) -> dict[str, Any]:
    """Copies a dictionary, or XGBoost's list of pairs, in which a metric may come several times."""
    options: dict[str, Any] = {}
    for name, value in given.items() if hasattr(given, "items") else given or ():
        repeats = name in options and main_name(name) == "metric"
        options[name] = [*as_list(options[name]), value] if repeats else value
    return {name: value for name, value in options.items() if value is not None}


def pop_option(options: dict[str, Any], name: str) -> Any:
    """Removes an option, under whichever of its names it has, and returns its value or None."""
    spellings = [key for key in options if main_name(key) == name]
    if len(spellings) > 1:
        raise InputError(f"the option {name} is given as both {' and '.join(spellings)}; give one")
    return options.pop(spellings[0]) if spellings else None


def set_option(options: dict[str, Any], name: str, value: Any) -> None:
    """Sets an option from a keyword argument, which must not contradict the options."""
    if value is None:
        return
    if (other := pop_option(options, name)) is not None and other != value:
        raise InputError(
            f"the option {name} is {other} in the options, and {value} as an argument; give one"
        )
    options[name] = value


def _read_sets(given: Keywords, request: Request) -> None:
    spelt_as_lightgbm = given.left.get("valid_sets") is not None
    spelt_as_stave = given.left.get("valid") is not None
    sets, names = given.take("valid", "evals", "valid_sets"), given.take("valid_names")
    if isinstance(sets, Mapping):
        sets = [(rows, name) for name, rows in sets.items()]
    elif isinstance(sets, Iterable) and not isinstance(sets, str):
        sets = list(sets)
    sets, names = as_list(sets), as_list(names)
    if len(names) > len(sets):
        raise InputError(f"valid_names has {len(names)} names for {len(sets)} validation sets")
    unnamed = any(not _is_named(item) for item in sets)
    request.is_lightgbms = spelt_as_lightgbm or (unnamed and not spelt_as_stave)
    for place, item in enumerate(sets):
        if _is_named(item):
            item, name = item
        elif place < len(names):
            name = names[place]
        elif request.is_lightgbms:
            name = "training" if item is request.data else f"valid_{place}"
        else:
            name = f"valid_{place + 1}"
        if name in request.valid:
            raise InputError(f"two validation sets are named {name}; give each its own name")
        request.valid[name] = as_dataset(item)


def _read_columns(given: Keywords, request: Request) -> None:
    """Reads the columns' names and kinds, which LightGBM takes in `train` as well as in Dataset."""
    columns = {name: given.take(name) for name in ("feature_name", "categorical_feature")}
    if kind_of(request.data.data) != "file" and columns["categorical_feature"] is None:
        columns["categorical_feature"] = request.options.pop("categorical_feature", None)
    if fields := read_fields(Keywords("train", columns)):
        if request.data._bins:
            raise InputError(
                "the Dataset is already binned; give it feature_name and categorical_feature "
                "before you call bin()"
            )
        request.data = replace(request.data, **fields)
        request.valid = {name: replace(rows, **fields) for name, rows in request.valid.items()}


def _is_named(item: Any) -> bool:
    if not isinstance(item, tuple | list) or len(item) != 2 or not isinstance(item[1], str):
        return False
    return isinstance(item, tuple) or isinstance(item[0], Dataset)  # else a list of two paths


def read_functions(given: Keywords, request: Request) -> None:
    """Reads the objective, the metrics, the callbacks, and where and how the training runs."""
    options, maximize = request.options, given.take("maximize")
    request.callbacks += list(given.take("callbacks", default=()))
    request.init_model = _as_model(given.take("init_model", "xgb_model"))
    set_option(options, "ranks", given.take("ranks"))
    request.ranks = options.pop("ranks", None)
    request.checkpoints = checkpoint_settings(*(pop_option(options, n) for n in CHECKPOINT_OPTIONS))
    drop_target_count(options, request.data)
    _read_objective(given, request)
    request.metrics += take_metrics(given, options, maximize)
    set_option(options, "early-stopping", given.take("early_stopping_rounds"))
    _choose_early_stopping(request, maximize)
    for name in [name for name in options if main_name(name) == "learning-rate"]:
        if callable(options[name]) or np.size(options[name]) > 1:
            request.callbacks.append(LearningRateScheduler(options.pop(name)))
    if period := given.take("verbose_eval", "verbose"):
        request.callbacks.append(EvaluationMonitor(period=int(period)))


def drop_target_count(options: dict[str, Any], data: Dataset) -> None:
    """Removes XGBoost's num_target, which must agree with the labels, since Stave goes by those."""
    if (given := options.pop("num_target", None)) is None:
        return
    if data.label is None:
        raise InputError("num_target needs labels in memory; remove it, since Stave counts them")
    (columns,) = np.shape(data.label)[1:2] or (1,)
    if str(given) != str(columns):
        raise InputError(
            f"num_target is {given}, but the labels' number of columns is {columns}; give the "
            "labels a column for each target"
        )


def _as_model(start: Any) -> Model | None:
    if isinstance(start, str | os.PathLike):
        return Model.load(start)
    model: Model | None = start.get_booster() if hasattr(start, "get_booster") else start
    return model


def take_objective(given: Keywords, options: dict[str, Any]) -> tuple[Any, bool]:
    """Returns the caller's objective or None, and whether it takes the margins and a Dataset."""
    if callable(options.get("objective")):  # as LightGBM takes it
        given.left["params['objective']"] = options.pop("objective")
    if isinstance(given.left.get("objective"), str):
        set_option(options, "objective", given.take("objective"))
    is_staves = given.left.get("objective") is not None
    function = given.take("objective", "obj", "fobj", "params['objective']")
    return function, function is not None and not is_staves


def _read_objective(given: Keywords, request: Request) -> None:
    function, takes_dataset = take_objective(given, request.options)
    if not takes_dataset:
        request.objective = function
        return
    data = request.data

    def objective(labels: Any, margins: Any) -> Any:
        is_from_file = data.label is None and labels is not None
        return function(margins, copy.copy(data).set_label(labels) if is_from_file else data)

    request.objective = objective
    if data.weight is not None:  # such a function applies the weights itself
        request.data = replace(data, weight=None)


def take_metrics(
    given: Keywords, options: dict[str, Any], maximize: bool | None
) -> list[OwnMetric]:
    """Returns the metrics that are functions, and leaves the names of the others in `options`."""
    own, added = [], as_list(given.take("metric", "eval_metric", "metrics"))
    has_functions = any(
        any(map(callable, as_list(value)))
        for name, value in options.items()
        if main_name(name) == "metric"
    )
    no_default = is_true(options.pop("disable_default_eval_metric", False))
    if added or has_functions or no_default:
        metrics = [*as_list(pop_option(options, "metric")), *added]
        own += [OwnMetric(m, maximize=maximize) for m in metrics if callable(m)]
        if names := [metric for metric in metrics if not callable(metric)] or ["none"] * no_default:
            options["metric"] = names
    for function in as_list(given.take("custom_metric", "feval")):
        own.append(OwnMetric(function, takes_dataset=True, maximize=maximize))
    return own


def _choose_early_stopping(request: Request, maximize: bool | None) -> None:
    """Moves early stopping from the library to a callback, if it needs what only Python knows."""
    options = request.options
    request.is_lightgbms |= any(isinstance(each, early_stopping) for each in request.callbacks)
    if not (request.metrics or request.is_lightgbms or maximize is not None):
        return
    if not (rounds := int(pop_option(options, "early-stopping") or 0)):
        return
    stopper = (
        early_stopping(rounds) if request.is_lightgbms else EarlyStopping(rounds, maximize=maximize)
    )
    stopper.first_metric_only = is_true(pop_option(options, "first-metric-only"))
    request.callbacks.append(stopper)
