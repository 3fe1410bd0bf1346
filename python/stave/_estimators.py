"""The scikit-learn estimators: StaveRegressor, StaveClassifier and StaveRanker."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ._arrays import floats, is_arrow, is_frame, is_masked, on_gpu, to_host
from ._dataset import Dataset
from ._library import InputError
from ._options import Options
from ._rows import query_sizes, refuse_gaps, warn_of_other_order
from ._training import Callback, Objective, train

Fitted = TypeVar("Fitted", bound="_Estimator")


@dataclass(eq=False, repr=False, kw_only=True)
class _Estimator(BaseEstimator):
    """The parameters and methods that the three estimators share.

    Each parameter sets Stave's option of the same name, and None leaves that option at its default.
    Pass any other options in the dictionary `options`. `objective` may also be a function, as in
    `stave.train`.
    """

    objective: str | Objective | None = None
    n_estimators: int | None = None
    learning_rate: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    max_bins: int | None = None
    min_child_weight: float | None = None
    reg_lambda: float | None = None
    reg_alpha: float | None = None
    subsample: float | None = None
    colsample_bytree: float | None = None
    eval_metric: str | Sequence[str] | None = None
    early_stopping_rounds: int | None = None
    random_state: Any = None
    n_jobs: int | None = None
    device: str | None = None
    options: Mapping[str, Any] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the total gain of all splits."""
        check_is_fitted(self)
        gains: NDArray[np.float64] = self.model_.importances()
        return gains / (gains.sum() or 1)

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

    def _labels(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        y = to_host(y)
        if y.ndim and y.dtype.kind != "f":  # scikit-learn has its own message for NaN
            refuse_gaps(y, "label")
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        return np.asarray(column_or_1d(y, warn=True))

    def _settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in self.get_params(deep=False).items() if v is not None}
        if callable(self.objective):
            del settings["objective"]
        if not isinstance(self.random_state, numbers.Integral | None):
            settings["random_state"] = check_random_state(self.random_state).randint(2**31)
        if self.n_jobs is not None:
            settings["n_jobs"] = max(self.n_jobs, 0)
        others = settings.pop("options", {})
        return {**settings, **others}

    def _fit(
        self: Fitted,
        data: Dataset,
        valid: Sequence[Dataset],
        defaults: Mapping[str, Any],
        callbacks: Sequence[Callback] | None,
        comm: Any,
    ) -> Fitted:
        settings = self._settings()
        if "objective" not in Options(settings).given:
            settings |= defaults
        own = self.objective if callable(self.objective) else None
        self.model_ = train(
            settings, data, valid=valid, objective=own, callbacks=callbacks, comm=comm
        )
        if _is_for_the_library(data.data):
            self.n_features_in_ = self.model_.columns if comm is None else data.data.shape[1]
            if hasattr(self, "feature_names_in_"):
                delattr(self, "feature_names_in_")
        return self

    def _predict(self, X: Any, output: Any, comm: Any) -> Any:
        check_is_fitted(self)
        names = ("device", "threads") + (() if comm is None else ("comm", "timeout", "federated"))
        options = Options(self._settings()).only(names)
        return self.model_.predict(self._features(X, False), output, options=options, comm=comm)


def _is_for_the_library(X: Any) -> bool:
    """Whether X must skip scikit-learn's checks, which would copy it or refuse its column names."""
    if is_frame(X):
        return len(set(map(type, X.columns))) > 1 or not X.columns.is_unique
    return is_arrow(X) or on_gpu(X)


def _check_order(X: Any, y: Any, eval_set: Sequence[Any] | None, **others: Any) -> Sequence[Any]:
    """Warns if a Series has its frame's rows in another order. Returns `eval_set` as a list."""
    warn_of_other_order(X, y=y, **others)
    sets = list(eval_set or ())
    for rows, labels, *_ in sets:
        warn_of_other_order(rows, y=labels)
    return sets


class StaveRegressor(RegressorMixin, _Estimator):
    """Gradient-boosted trees for regression. After `fit`, `model_` holds the stave.Model."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = (),
        callbacks: Sequence[Callback] | None = (),
        comm: Any = None,
    ) -> "StaveRegressor":
        eval_set = _check_order(X, y, eval_set)
        data = Dataset(self._features(X, True), self._labels(y), weight=sample_weight)
        valid = [Dataset(self._features(rows, False), to_host(labels)) for rows, labels in eval_set]
        return self._fit(data, valid, {}, callbacks, comm)

    def predict(self, X: Any, *, comm: Any = None) -> Any:
        return self._predict(X, "value", comm)


class StaveClassifier(ClassifierMixin, _Estimator):
    """Gradient-boosted trees for classification. After `fit`, `model_` holds the stave.Model.

    If `objective` is a function, the labels that it receives are indices into `classes_`. Its
    margins become probabilities through the logistic function for two classes, and through softmax
    for more.
    """

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = (),
        callbacks: Sequence[Callback] | None = (),
        comm: Any = None,
    ) -> "StaveClassifier":
        eval_set = _check_order(X, y, eval_set)
        X, y = self._features(X, True), self._labels(y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        count = len(self.classes_)
        if count < 2:
            raise InputError("a classifier needs two classes, but y has one class")
        defaults: dict[str, Any] = {"objective": "binary" if count == 2 else "multiclass"}
        if callable(self.objective):
            defaults = {"num_class": count if count > 2 else None}
        data = Dataset(X, self._coded(y), weight=sample_weight)
        valid = [
            Dataset(self._features(rows, False), self._coded(self._labels(labels)))
            for rows, labels in eval_set
        ]
        return self._fit(data, valid, defaults, callbacks, comm)

    def _coded(self, y: NDArray[Any]) -> NDArray[Any]:
        return np.searchsorted(self.classes_, y) if callable(self.objective) else y

    def _places(self) -> list[int]:
        """Returns the index in `classes_` of each of the model's classes.

        The two lists can differ, because the model leaves out a class whose rows all had zero
        weight.
        """
        if not self.model_.classes:
            return list(range(len(self.classes_)))
        places = {str(label): k for k, label in enumerate(self.classes_)}
        if all(name in places for name in self.model_.classes):
            return [places[name] for name in self.model_.classes]
        by_value = {float(label): k for k, label in enumerate(self.classes_)}
        return [by_value[float(name)] for name in self.model_.classes]

    def predict_proba(self, X: Any, *, comm: Any = None) -> Any:
        """Returns probabilities of the shape [rows, classes]. They are on the GPU if X is."""
        values = self._predict(X, "value", comm)
        if values is None:
            return None
        values = values.reshape(len(values), self.model_.outputs)
        if callable(self.objective):
            values = _link(values)
        places = self._places()
        shares = values[:, [0] * len(self.classes_)] * 0
        if self.model_.outputs == 1:
            shares[:, places[0]], shares[:, places[1]] = 1 - values[:, 0], values[:, 0]
        else:
            shares[:, places] = values / values.sum(1)[:, None]
        return shares

    def predict(self, X: Any, *, comm: Any = None) -> Any:
        shares = self.predict_proba(X, comm=comm)
        return None if shares is None else self.classes_[to_host(shares.argmax(1))]


def _link(margins: Any) -> Any:
    """Applies the logistic function to one margin, or softmax without its division to several.

    It uses only operators that the arrays of NumPy, CuPy and PyTorch all have.
    """
    if margins.shape[1] == 1:
        return 1 / (1 + np.e ** -margins.clip(-700, 700))
    top = margins.amax(1) if hasattr(margins, "amax") else margins.max(1)
    return np.e ** (margins - top[:, None])


class StaveRanker(_Estimator):
    """Gradient-boosted trees for ranking. After `fit`, `model_` holds the stave.Model."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        eval_set: Sequence[tuple[Any, Any, Any]] | None = (),
        callbacks: Sequence[Callback] | None = (),
        comm: Any = None,
    ) -> "StaveRanker":
        """Trains the ranker.

        Give either `group`, the number of rows in each query, or `qid`, each row's query. Each item
        of `eval_set` is (X, y, queries), where the queries have the same form as for training.
        """
        if (group is None) == (qid is None):
            raise InputError(
                "a ranker needs either group or qid, but not both; group is the number of rows in "
                "each query, and qid is each row's query"
            )
        eval_set = _check_order(X, y, eval_set, qid=qid)
        sizes = query_sizes if group is None else to_host
        X, queries = self._features(X, True), sizes(qid if group is None else group)
        data = Dataset(X, self._labels(y), weight=sample_weight, group=queries)
        valid = [
            Dataset(self._features(rows, False), to_host(y), group=sizes(q))
            for rows, y, q in eval_set
        ]
        defaults = {} if callable(self.objective) else {"objective": "rank:ndcg"}
        return self._fit(data, valid, defaults, callbacks, comm)

    def predict(self, X: Any, *, comm: Any = None) -> Any:
        return self._predict(X, "value", comm)
