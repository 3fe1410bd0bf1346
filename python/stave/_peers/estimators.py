"""The arguments of `fit`, and the fitted attributes, of XGBoost's and LightGBM's estimators."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._library import InputError
from .._metrics import by_any_name, main_spelling
from .._model import Model
from .._options import main_name
from .keywords import Keywords, as_list
from .model import LastRound, importances

# For each field of a Dataset, the arguments of `fit` that list it for the validation sets.
EVAL_FIELDS = {
    "weight": ("sample_weight_eval_set", "eval_sample_weight"),
    "margin": ("base_margin_eval_set", "eval_init_score"),
    "group": ("eval_group",),
    "qid": ("eval_qid",),
    "name": ("eval_names",),
}


def read_eval_sets(given: Keywords) -> dict[str, tuple[Any, Any, dict[str, Any]]]:
    """Returns each validation set's features, labels and other fields, by the set's name."""
    sets = given.take("eval_set", default=())
    if isinstance(sets, tuple) and len(sets) == 2 and not isinstance(sets[0], tuple | list):
        sets = [sets]
    sets, x, y = list(sets), given.take("eval_X"), given.take("eval_y")
    if x is not None or y is not None:
        sets += zip(x, y, strict=True) if isinstance(x, tuple) else [(x, y)]
    fields: list[dict[str, Any]] = [{} for _ in sets]
    for field, spellings in EVAL_FIELDS.items():
        if (values := given.take(*spellings)) is None:
            continue
        if len(values) != len(sets):
            raise InputError(
                f"{' or '.join(spellings)} has {len(values)} items for {len(sets)} validation sets"
            )
        for own, value in zip(fields, values, strict=True):
            own[field] = value
    given.refuse("eval_class_weight", "give the weights of a validation set's rows")
    named = {}
    for place, ((rows, labels, *queries), own) in enumerate(zip(sets, fields, strict=True)):
        if queries:  # in the same form as for training
            forms = [form for form in ("group", "qid") if given.left.get(form) is not None]
            if len(queries) > 1 or not forms:
                raise InputError(
                    "each item of eval_set must be (X, y), or a ranker's (X, y, queries)"
                )
            own[forms[0]] = queries[0]
        named[own.pop("name", f"validation_{place}")] = rows, labels, own
    if len(named) < len(sets):
        raise InputError("eval_names has a name twice; give each validation set its own")
    return named


def suit_metrics_to_classes(options: dict[str, Any], classes: int) -> None:
    """Chooses a metric's form for two classes or for more, as LightGBM's classifier does."""
    forms = {"logloss": "mlogloss", "error": "merror"} if classes > 2 else {"mlogloss": "logloss"}
    for name, value in options.items():
        if main_name(name) == "metric" and isinstance(value, str | list | tuple | set):
            options[name] = [forms.get(main_spelling(metric), metric) for metric in as_list(value)]


class FittedMethods:
    """A base of the estimators. Names that end in "_" are LightGBM's, and the others XGBoost's."""

    model_: Model
    _set_aliases: dict[str, str] = {}  # LightGBM's names for the validation sets

    def get_booster(self) -> Model:
        check_is_fitted(self)
        return self.model_

    @property
    def booster_(self) -> Model:
        return self.get_booster()

    @property
    def best_iteration(self) -> int:
        """The model's last round, which early stopping found best, counted from 0."""
        return LastRound(self.get_booster().rounds - 1)

    @property
    def best_iteration_(self) -> int:
        """The same round, counted from 1."""
        return self.get_booster().rounds

    n_estimators_ = n_iter_ = best_iteration_

    @property
    def n_features_(self) -> int:
        return self.get_booster().columns

    @property
    def objective_(self) -> str:
        return self.get_booster().objective

    @property
    def best_score(self) -> float:
        """The metric that early stopping watched, or else the last one, at that round."""
        if (score := self.get_booster()._outcome.get("score")) is None:
            raise AttributeError("best_score is known only to an estimator whose fit had a metric")
        return float(score)

    @property
    def best_score_(self) -> dict[str, dict[str, float]]:
        """All the metrics at that round, by validation set and then by name."""
        return by_any_name(self.get_booster()._outcome.get("best", {}), self._set_aliases)

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        """The metrics after each round, by validation set and then by name."""
        return by_any_name(self.get_booster()._outcome.get("log", {}), self._set_aliases)

    @property
    def evals_result_(self) -> dict[str, dict[str, list[float]]]:
        return self.evals_result()

    @property
    def feature_name_(self) -> list[str]:
        return self.get_booster().feature_name()

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the total gain, or of what the parameter importance_type names.

        With LightGBM's "split", it is each column's number of splits.
        """
        kind = getattr(self, "importance_type", None) or "gain"
        values = importances(self.get_booster(), "total_gain" if kind == "gain" else kind)
        return values if kind == "split" else values / (values.sum() or 1)

    def save_model(self, path: str | os.PathLike[str], *, format: Any = "stave") -> None:
        """Saves the model, without the estimator's parameters."""
        self.get_booster().save(path, format)

    def load_model(self, source: str | os.PathLike[str] | bytes | bytearray) -> None:
        """Makes this estimator predict with a saved model: Stave's, XGBoost's or LightGBM's."""
        (model := Model()).load_model(source)
        self._take_classes(model)
        self.model_, self.n_features_in_ = model, model.columns
        vars(self).pop("feature_names_in_", None)
        if model.names:
            self.feature_names_in_ = np.array(model.names, object)

    def _take_classes(self, model: Model) -> None:
        """Checks that a loaded model suits this estimator, and takes its classes if it has any."""
        if model.classes:
            raise InputError(
                f"the model has classes, as its objective is {model.objective}; load it into a "
                "StaveClassifier, or with Model.load"
            )
