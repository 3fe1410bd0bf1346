"""The methods, and the keywords of `predict`, that XGBoost's and LightGBM's Booster have."""

import json
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from .._dataset import Dataset
from .._library import InputError, library, write_file
from .._metrics import by_any_name
from .keywords import Keywords

if TYPE_CHECKING:
    from .._model import Model

OUTPUTS = {
    "output_margin": "margin",
    "raw_score": "margin",
    "pred_leaf": "leaf",
    "pred_contribs": "contrib",
    "pred_contrib": "contrib",
}


def read_output(given: Keywords, output: str | None) -> str:
    """Takes the flags that choose what `predict` returns, and returns Stave's name for that."""
    asked = {kind for flag, kind in OUTPUTS.items() if given.take(flag)}
    asked |= {output or "value"} - {"value"}
    if len(asked) > 1:
        raise InputError(f"predict is asked for {' and '.join(sorted(asked))}; ask for one")
    return asked.pop() if asked else "value"


def predict_as_asked(
    model: "Model", rows: Dataset, output: str | None, given: Keywords, **others: Any
) -> Any:
    output = read_output(given, output)
    if (margin := given.take("base_margin")) is not None:
        rows = replace(rows, margin=margin)
    if (missing := given.take("missing")) is not None:
        rows = replace(rows, missing=missing)
    first, count = given.take("start_iteration", default=0), given.take("num_iteration", default=0)
    end = min(first + count, model.rounds) if count > 0 else 0
    if (bounds := given.take("iteration_range")) is not None:
        if first or end:
            raise InputError("predict got both iteration_range and LightGBM's form of it; give one")
        first, end = bounds
    if not 0 <= first < (end or first + 1):
        raise InputError(f"the rounds from {first} up to {end} are not a range of rounds")
    strict = given.take("strict_shape")
    given.skip("validate_features", "training")  # names are always checked, and there is no DART
    given.refuse("pred_interactions", "Stave computes no SHAP interaction values")
    given.refuse("approx_contribs", "Stave's SHAP values are always exact")
    given.finish()
    if first or end not in (0, model.rounds):
        model = model.slice(first, end - first if end else -1)
    out = model.predict(rows, cast(Any, output), **others)
    if not strict or out is None:
        return out
    shapes = {"leaf": (model.rounds, model.outputs, 1), "contrib": (model.outputs, out.shape[-1])}
    return out.reshape(len(out), *shapes.get(output, (model.outputs,)))


def importances(model: "Model", kind: str) -> NDArray[np.float64]:
    """Returns one of XGBoost's importances, of which "gain" and "cover" are means over splits."""
    splits = model.importances("splits")
    if kind in ("weight", "split"):
        return splits
    if kind not in ("gain", "cover", "total_gain", "total_cover"):
        raise InputError(
            "importance_type must be weight, split, gain, cover, total_gain or total_cover, "
            f"not {kind!r}"
        )
    totals = model.importances("gain" if kind.endswith("gain") else "cover")
    return totals if kind.startswith("total") else totals / np.maximum(splits, 1)


class BoosterMethods:
    """A base of Model, whose own methods do the work.

    _outcome: what training found, if the model came from it: its "log" of metrics, their values at
        the "best" round, the watched "score" among those, and whether the call "is_lightgbms".
    """

    _outcome: dict[str, Any]

    @property
    def _model(self) -> "Model":
        return cast("Model", self)

    @property
    def best_iteration(self) -> int:
        """The last round, which early stopping found best.

        It is counted from 0, or from 1 if the call to `train` was spelt as LightGBM's.
        """
        return self._model.rounds - (not self._outcome.get("is_lightgbms"))

    @property
    def best_score(self) -> Any:
        """The watched metric at that round. After a call spelt as LightGBM's, all the metrics."""
        if self._outcome.get("is_lightgbms"):
            return by_any_name(self._outcome["best"])
        if self._outcome.get("score") is None:
            raise AttributeError("best_score is known only to a model whose training had a metric")
        return self._outcome["score"]

    def save_model(
        self,
        path: str | os.PathLike[str],
        num_iteration: int | None = None,
        *,
        format: Any = "stave",
    ) -> None:
        """The same as `save`, for all rounds or for the first `num_iteration`."""
        model = self._model
        is_cut = num_iteration is not None and 0 < num_iteration < model.rounds
        (model.slice(0, num_iteration) if is_cut else model).save(path, format)

    def save_raw(self) -> bytes:
        return self._model.to_bytes()

    def get_dump(self) -> list[str]:
        """Returns each tree as `stave inspect --tree` prints it."""
        return [self._model._describe({"tree": tree}) for tree in range(self.num_trees())]

    def dump_model(self, path: str | os.PathLike[str] | None = None, fmap: str = "") -> Any:
        """Writes the trees to a file as text. Without a path, returns the model file's JSON."""
        Keywords("dump_model", {"fmap": fmap}).refuse("fmap", "name the Dataset's columns", "")
        if path is None:
            return json.loads(self._model.to_bytes())
        return write_file(path, "\n".join(self.get_dump()).encode(errors="surrogateescape"))

    def inplace_predict(self, data: Any, *, predict_type: Any = "value", **keywords: Any) -> Any:
        return self._model.predict(data, predict_type, **keywords)

    def __getitem__(self, rounds: int | slice) -> "Model":
        """Returns a model of one round, or of a slice of consecutive rounds."""
        chosen = range(self._model.rounds)[rounds]
        if isinstance(chosen, int):
            return self._model.slice(chosen, 1)
        if chosen.step != 1:
            raise InputError("a slice of a model must have consecutive rounds")
        return self._model.slice(chosen.start, len(chosen))

    def num_boosted_rounds(self) -> int:
        return self._model.rounds

    def num_trees(self) -> int:
        return self._model.rounds * self._model.outputs

    def num_features(self) -> int:
        return self._model.columns

    current_iteration, num_feature = num_boosted_rounds, num_features

    @property
    def feature_names(self) -> list[str] | None:
        return self._model.names or None

    @property
    def feature_types(self) -> list[str]:
        """Has "c" for each categorical column, and "q" for each numeric one."""
        columns = range(self._model.columns)
        return ["c" if library.stave_model_categories(self, c) else "q" for c in columns]

    def feature_name(self) -> list[str]:
        return self._model.names or [f"Column_{c}" for c in range(self._model.columns)]

    def feature_importance(self, importance_type: str = "split") -> NDArray[Any]:
        """LightGBM's importances: each column's number of splits, or their total "gain"."""
        if importance_type == "split":
            return self._model.importances("splits").astype(np.int64)
        return self._model.importances(cast(Any, importance_type))

    def get_score(self, *, importance_type: str = "weight") -> dict[str, float]:
        """XGBoost's importances, by name, of the columns that have a split."""
        values, names = importances(self._model, importance_type), self._model.names
        used = np.flatnonzero(self._model.importances("splits"))
        return {names[c] if names else f"f{c}": float(values[c]) for c in used}

    def get_fscore(self) -> dict[str, float]:
        return self.get_score()
