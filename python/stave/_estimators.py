"""The scikit-learn estimators: StaveRegressor, StaveClassifier and StaveRanker."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ._arrays import floats, is_frame, to_host
from ._dataset import Dataset
from ._estimator_base import Estimator
from ._evaluation import evaluate
from ._library import InputError
from ._model import Model
from ._options import Options
from ._peers.estimators import suit_metrics_to_classes
from ._peers.keywords import Keywords
from ._peers.model import read_output
from ._progress import Callback
from ._rows import label_columns
from .callback import TrainingCallback

Callbacks = Sequence[Callback | TrainingCallback] | None


def _arguments(
    sample_weight: Any, eval_set: Any, callbacks: Callbacks, verbose: Any, **others: Any
) -> Keywords:
    declared = {"sample_weight": sample_weight, "eval_set": eval_set, "callbacks": callbacks}
    return Keywords("fit", declared | {"verbose": verbose} | others)


def _frame_or_array(labels: Any) -> Any:
    return labels if is_frame(labels) else to_host(labels)


class StaveRegressor(RegressorMixin, Estimator):
    """Gradient-boosted trees for regression. After `fit`, `model_` holds the stave.Model.

    A 2-D `y` has a column for each target, in which NaN is a missing label.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = (),
        callbacks: Callbacks = (),
        verbose: bool | int | None = False,
        comm: Any = None,
        **keywords: Any,
    ) -> "StaveRegressor":
        """Trains the regressor. `keywords` are those of XGBoost's and LightGBM's `fit`."""
        given = _arguments(sample_weight, eval_set, callbacks, verbose, **keywords)
        return self._fit(self._request(X, y, given, self._labels, _frame_or_array), {}, comm)

    def predict(self, X: Any, *, comm: Any = None, **keywords: Any) -> Any:
        return self._predict(X, "value", comm, keywords)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R², or for a survival model Harrell's concordance index.

        For several quantiles it returns the mean of their D², the share of the pinball loss that
        the model explains.
        """
        check_is_fitted(self)
        survival = self.model_.objective.startswith("survival:")
        targets, names = label_columns(y)[0], self.model_.output_names
        if targets is None and names and all(name.startswith("quantile_") for name in names):
            share = partial(d2_pinball_score, to_host(y), sample_weight=sample_weight)
            alphas = [float(name.removeprefix("quantile_")) for name in names]
            pairs = zip(to_host(self.predict(X)).T, alphas, strict=True)
            return float(np.mean([share(values, alpha=alpha) for values, alpha in pairs]))
        if not survival and (targets is None or not np.isnan(targets).any()):
            return float(super().score(X, y, sample_weight))
        rows = Dataset(self._features(X, False), y, weight=sample_weight)
        metric = "concordance" if survival else "r2"  # Stave's own leaves out missing labels
        options = Options(self._predict_options(None) | {"metric": metric})
        return evaluate(self.model_._columns, rows, options)


class StaveClassifier(ClassifierMixin, Estimator):
    """Gradient-boosted trees for classification. After `fit`, `model_` holds the stave.Model.

    If `objective` is a function, the labels that it receives are indices into `classes_`. Its
    margins become probabilities through the logistic function for two classes, and through softmax
    for more.

    For multi-label classes, `y` has a column of 0 and 1 for each label, in which NaN is a missing
    label. `classes_` is then a list with the two classes of each.
    """

    _default_objective = "binary:logistic"
    classes_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = (),
        callbacks: Callbacks = (),
        verbose: bool | int | None = False,
        comm: Any = None,
        **keywords: Any,
    ) -> "StaveClassifier":
        """Trains the classifier. `keywords` are those of XGBoost's and LightGBM's `fit`."""
        given = _arguments(sample_weight, eval_set, callbacks, verbose, **keywords)
        request = self._request(
            X, y, given, self._find_classes, lambda labels: self._coded(self._labels(labels))
        )
        count = self.n_classes_
        defaults: dict[str, Any] = {"objective": "binary" if count == 2 else "multiclass"}
        if callable(self.objective):
            defaults = {"num_class": count if count > 2 else None}
        elif not self._is_multi_label:
            for metric in request.metrics:
                metric.code_labels = self.classes_.searchsorted
        if count > 2 and request.options.get("objective") == "binary:logistic":
            del request.options["objective"]  # XGBoost's default, which it too replaces
        objective = Options(request.options).given.get("objective", "binary")
        if not callable(self.objective) and (count > 2 or objective.startswith("binary")):
            suit_metrics_to_classes(request.options, count)
        return self._fit(request, defaults, comm)

    @property
    def _is_multi_label(self) -> bool:
        return isinstance(self.classes_, list)

    def _find_classes(self, y: Any) -> Any:
        if (columns := label_columns(y := self._labels(y))[0]) is not None:
            classes = np.unique(to_host(y)[~np.isnan(columns)])
            if len(classes) != 2:
                raise InputError(
                    f"a y of several columns needs two classes, such as 0 and 1, not {len(classes)}"
                )
            self.classes_ = [classes] * columns.shape[1]
            return self._coded(y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("a classifier needs two classes, but y has one class")
        return self._coded(y)

    def _take_classes(self, model: Model) -> None:
        if not callable(self.objective) and not re.search("logistic|^multi", model.objective):
            raise InputError(
                f"the model's objective is {model.objective}, which gives no probabilities; load "
                "it into a StaveRegressor, or with Model.load"
            )
        named = model.classes
        # XGBoost has no one-against-all objective: its multi-label models load under that name.
        if model.output_names or (model.objective == "multiclassova" and _is_xgboosts(model)):
            named = named if model.output_names else []
            self.classes_ = [np.unique(_typed(named) or [0, 1])] * model.outputs
        else:
            self.classes_ = np.unique(_typed(named)) if named else np.arange(max(model.outputs, 2))

    @property
    def n_classes_(self) -> int:
        return 2 if self._is_multi_label else len(self.classes_)

    def _coded(self, y: Any) -> Any:
        if not callable(self.objective):
            return y
        if self._is_multi_label:
            return np.where(np.isnan(y := floats(y)), np.nan, y == self.classes_[0][1])
        return np.searchsorted(self.classes_, y)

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

    def predict_proba(self, X: Any, *, comm: Any = None, **keywords: Any) -> Any:
        """Returns probabilities of the shape [rows, classes]. They are on the GPU if X is.

        For multi-label classes, each column is the probability of one label's second class.
        """
        output = read_output(given := Keywords("predict", keywords), None)
        values = self._predict(X, output, comm, given.left)
        if values is None or output != "value":
            return values
        if self._is_multi_label:
            return _logistic(values) if callable(self.objective) else values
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

    def predict(self, X: Any, *, comm: Any = None, **keywords: Any) -> Any:
        if (output := read_output(given := Keywords("predict", keywords), None)) != "value":
            return self._predict(X, output, comm, given.left)
        shares = self.predict_proba(X, comm=comm, **given.left)
        if shares is None:
            return None
        if self._is_multi_label:
            return self.classes_[0][to_host(shares > 0.5).astype(int)]
        return self.classes_[to_host(shares.argmax(1))]


def _is_xgboosts(model: Model) -> bool:
    return bool(json.loads(model._describe({"format": "json"}))["trained_by"] == "xgboost")


def _typed(names: list[str]) -> list[Any]:
    """Converts the names of a saved model's classes to Booleans or numbers, if they all are."""
    if set(names) == {"False", "True"}:
        return [name == "True" for name in names]
    with suppress(ValueError):
        numbers = [float(name) if "." in name or "e" in name else int(name) for name in names]
        if list(map(str, numbers)) == names:
            return numbers
    return names


def _logistic(margins: Any) -> Any:
    return 1 / (1 + np.e ** -margins.clip(-700, 700))


def _link(margins: Any) -> Any:
    """Applies the logistic function to one margin, or softmax without its division to several.

    It uses only operators that the arrays of NumPy, CuPy and PyTorch all have.
    """
    if margins.shape[1] == 1:
        return _logistic(margins)
    top = margins.amax(1) if hasattr(margins, "amax") else margins.max(1)
    return np.e ** (margins - top[:, None])


class StaveRanker(Estimator):
    """Gradient-boosted trees for ranking. After `fit`, `model_` holds the stave.Model."""

    _default_objective = "rank:ndcg"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: Any = None,
        qid: Any = None,
        eval_set: Sequence[tuple[Any, ...]] | None = (),
        callbacks: Callbacks = (),
        verbose: bool | int | None = False,
        comm: Any = None,
        **keywords: Any,
    ) -> "StaveRanker":
        """Trains the ranker.

        Give either `group`, the number of rows in each query, or `qid`, each row's query. Each item
        of `eval_set` is (X, y, queries), where the queries have the same form as for training.
        `keywords` are those of XGBoost's and LightGBM's `fit`, such as eval_group and eval_qid.
        """
        if (group is None) == (qid is None):
            raise InputError(
                "a ranker needs either group or qid, but not both; group is the number of rows in "
                "each query, and qid is each row's query"
            )
        given = _arguments(
            sample_weight, eval_set, callbacks, verbose, group=group, qid=qid, **keywords
        )
        request = self._request(X, y, given, self._labels, to_host)
        defaults = {} if callable(self.objective) else {"objective": self._default_objective}
        return self._fit(request, defaults, comm)

    def predict(self, X: Any, *, comm: Any = None, **keywords: Any) -> Any:
        return self._predict(X, "value", comm, keywords)
