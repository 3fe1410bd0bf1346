"""What the scikit-learn estimators share: their parameters, fitting and predicting."""

import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ._arrays import floats, is_arrow, is_frame, is_masked, on_gpu, to_host
from ._dataset import Dataset
from ._library import InputError
from ._metrics import Metric
from ._options import READ_BY_TRAIN, Options, main_name
from ._peers.dataset import read_fields
from ._peers.estimators import FittedMethods, read_eval_sets
from ._peers.keywords import Keywords
from ._peers.training import read_functions, set_option
from ._request import Objective, Request
from ._rows import refuse_gaps, warn_of_other_order
from ._survival import is_structured
from ._training import train_as_requested
from .callback import Schedule

Fitted = TypeVar("Fitted", bound="Estimator")
COLUMN_KINDS = ("categorical_feature", "feature_types")  # parameters that go to the Dataset


class Estimator(FittedMethods, BaseEstimator):
    """The parameters and methods that the three estimators share.

    Each parameter sets Stave's option of the same name, and None leaves that option at its default.
    Any other option is a parameter too, under any of its names, such as XGBoost's `gamma` or
    LightGBM's `num_leaves`. `fit` refuses one that Stave lacks. The dictionary `options` is another
    way to give them. `objective`, `eval_metric` and `learning_rate` may be functions, as in
    `stave.train`.
    """

    _default_objective = "reg:squarederror"
    _keywords: tuple[str, ...] = ()  # the names of the other parameters that have been set

    def __init__(
        self,
        *,
        objective: str | Objective | None = None,
        n_estimators: int | None = None,
        learning_rate: float | Schedule | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bins: int | None = None,
        min_child_weight: float | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        eval_metric: str | Metric | Sequence[str | Metric] | None = None,
        early_stopping_rounds: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        self.objective = objective
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.max_bins = max_bins
        self.min_child_weight = min_child_weight
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.eval_metric = eval_metric
        self.early_stopping_rounds = early_stopping_rounds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.options = options
        self._add_keywords(keywords)

    def _add_keywords(self, keywords: Mapping[str, Any]) -> None:
        for name, value in keywords.items():
            if hasattr(Estimator, name) or name.endswith("_") or "__" in name:
                raise InputError(f"{name} is not a parameter of {type(self).__name__}")
            self._keywords = tuple(sorted({*self._keywords, name}))
            setattr(self, name, value)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """Includes this class's parameters for a subclass that passes them on as **keywords."""
        names = set(super()._get_param_names())
        if inspect.getfullargspec(cls.__init__).varkw:
            names.update(inspect.getfullargspec(Estimator.__init__).kwonlyargs)
        return sorted(names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        declared: dict[str, Any] = super().get_params(deep)
        return declared | {name: getattr(self, name) for name in self._keywords}

    def set_params(self: Fitted, **params: Any) -> Fitted:
        known = self.get_params()
        self._add_keywords({name: value for name, value in params.items() if name not in known})
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _features(self, X: Any, reset: bool) -> Any:
        if _is_for_the_library(X):
            return X
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = to_host(X) if hasattr(X, "detach") or is_masked(X) or isinstance(X, list | tuple) else X
        X = floats(X) if isinstance(X, np.ndarray) and X.dtype == object else X
        return validate_data(
            self, X, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite=False
        )

    def _labels(self, y: Any) -> Any:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        given, y = y, to_host(y.toarray() if hasattr(y, "toarray") else y)
        if is_structured(y):
            return np.asarray(y)
        if y.ndim == 2 and y.shape[1] > 1:  # several targets, which a frame also names
            return given if is_frame(given) else y
        if y.ndim and y.dtype.kind != "f":  # scikit-learn has its own message for NaN
            refuse_gaps(y, "label")
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        return np.asarray(column_or_1d(y, warn=True))

    def _settings(self) -> dict[str, Any]:
        """Returns the parameters that are options of the library."""
        settings = {k: v for k, v in self.get_params(deep=False).items() if v is not None}
        for name in ("callbacks", "importance_type", *COLUMN_KINDS):
            settings.pop(name, None)
        if callable(self.objective):
            del settings["objective"]
        if isinstance(self.random_state, np.random.Generator):
            settings["random_state"] = self.random_state.integers(2**31)
        elif not isinstance(self.random_state, numbers.Integral | None):
            settings["random_state"] = check_random_state(self.random_state).randint(2**31)
        if self.n_jobs is not None:
            settings["n_jobs"] = max(self.n_jobs, 0)
        others = settings.pop("options", {})
        return {**settings, **others}

    def get_xgb_params(self) -> dict[str, Any]:
        """Returns the options to pass to `train` or `cv`, without the number of rounds."""
        settings = self._settings()
        for name in ("n_estimators", "early_stopping_rounds"):
            settings.pop(name, None)
        if self.objective is not None:
            return settings | {"objective": self.objective}
        if self.__sklearn_is_fitted__():
            return {"objective": self.model_.objective} | settings
        return {"objective": self._default_objective} | settings

    # ---- Fitting ----

    def _request(
        self,
        X: Any,
        y: Any,
        given: Keywords,
        labels: Callable[[Any], Any],
        valid_labels: Callable[[Any], Any],
    ) -> Request:
        """Reads the arguments of `fit`. The functions convert the labels of each kind of set."""
        warn_of_other_order(X, y=y, qid=given.left.get("qid"))
        sets = read_eval_sets(given)
        for name in COLUMN_KINDS:
            given.left.setdefault(name, getattr(self, name, None))
        features = self._features(X, True)
        data = Dataset(
            features, labels(y), weight=given.take("sample_weight"), **read_fields(given)
        )
        request = Request(self._settings(), data, numbers_sets=True)
        self._set_aliases = {}
        for place, (name, (rows, targets, fields)) in enumerate(sets.items()):
            warn_of_other_order(rows, y=targets)
            self._set_aliases |= {f"valid_{place}": name} | (
                {"training": name} if rows is X else {}
            )
            rows = features if rows is X else self._features(rows, False)
            request.valid[name] = Dataset(rows, valid_labels(targets), **fields)
        given.left["objective"] = self.objective if callable(self.objective) else None
        own_callbacks = getattr(self, "callbacks", None) or ()
        given.left["callbacks"] = [*own_callbacks, *given.take("callbacks", default=())]
        set_option(request.options, "eval-at", given.take("eval_at"))
        read_functions(given, request)
        given.finish()
        return request

    def _fit(self: Fitted, request: Request, defaults: Mapping[str, Any], comm: Any) -> Fitted:
        """Trains. The `defaults` are options that apply unless the objective is given."""
        if "objective" not in Options(request.options).given:
            request.options |= defaults
        try:
            self.model_ = train_as_requested(request, comm)
        except InputError as error:
            error.args = (self._with_keywords(str(error)),)
            raise
        if _is_for_the_library(data := request.data.data):
            self.n_features_in_ = self.model_.columns if comm is None else data.shape[1]
            if hasattr(self, "feature_names_in_"):
                delattr(self, "feature_names_in_")
        return self

    def _with_keywords(self, message: str) -> str:
        """Adds to each option in the library's message the keyword by which the caller set it."""
        typed = {main_name(name): name for name in self._keywords if main_name(name) != name}
        return re.sub(
            r"--([\w-]+)",
            lambda flag: f"{flag[0]} ({typed[flag[1]]})" if flag[1] in typed else flag[0],
            message,
        )

    # ---- Predicting ----

    def _predict_options(self, comm: Any) -> dict[str, Any]:
        names = ("device", "threads", "missing") + (
            () if comm is None else ("comm", "timeout", "federated")
        )
        in_python = (
            "metric",
            "learning-rate",
            "disable_default_eval_metric",
            "ranks",
            *READ_BY_TRAIN,
        )
        settings = {k: v for k, v in self._settings().items() if main_name(k) not in in_python}
        return Options(settings).only(names)

    def _predict(self, X: Any, output: Any, comm: Any, keywords: Mapping[str, Any]) -> Any:
        check_is_fitted(self)
        options, rows = self._predict_options(comm), self._features(X, False)
        return self.model_.predict(rows, output, options=options, comm=comm, **keywords)

    def apply(self, X: Any, *, comm: Any = None, **keywords: Any) -> Any:
        """Returns the index of each row's leaf in each tree, of the shape [rows, trees]."""
        return self._predict(X, "leaf", comm, keywords)

    def explain(self, X: Any) -> Any:
        """Returns the rows' TreeSHAP values as a `shap.Explanation`."""
        check_is_fitted(self)
        return self.model_.explain(self._features(X, False), options=self._predict_options(None))


def _is_for_the_library(X: Any) -> bool:
    """Whether X must skip scikit-learn's checks, which would copy it or refuse its column names."""
    if is_frame(X):
        return len(set(map(type, X.columns))) > 1 or not X.columns.is_unique
    return is_arrow(X) or on_gpu(X)
