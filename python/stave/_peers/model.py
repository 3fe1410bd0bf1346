"""The methods, and the keywords of `predict`, that XGBoost's and LightGBM's Booster have."""

import copy
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from .._arrays import to_host
from .._dataset import Dataset
from .._library import InputError, decode, library, warn, write_file
from .._metrics import by_any_name
from .._options import main_name
from .keywords import Keywords

if TYPE_CHECKING:
    from .._model import Model

STATISTICS = r'(?m)(, gain [^ ,]+)?(, |\\n)cover [^\s,"]+(?=$|"])'  # at the end of a tree's node
OUTPUTS = {
    "output_margin": "margin",
    "raw_score": "margin",
    "pred_leaf": "leaf",
    "pred_contribs": "contrib",
    "pred_contrib": "contrib",
}


class LastRound(int):
    """A model's last round, counted from 0 as in XGBoost.

    LightGBM's `num_iteration=model.best_iteration` counts from 1, and would leave that round out if
    this were a plain int.
    """


def _round_count(num_iteration: int | None) -> int:
    """Converts LightGBM's `num_iteration` to a number of rounds, or to 0 or less for all."""
    return (num_iteration or 0) + isinstance(num_iteration, LastRound)


def likeliest_class(shares: Any, classes: list[str]) -> Any:
    places = shares.argmax(1)
    if classes in ([], list(map(str, range(len(classes))))):
        return places
    try:
        return np.array(classes, np.float64)[to_host(places)]
    except ValueError:
        return np.array(classes)[to_host(places)]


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
    if (threads := given.take("num_threads", "n_jobs")) is not None:
        kept = {k: v for k, v in (others["options"] or {}).items() if main_name(k) != "threads"}
        others["options"] = kept | {"num_threads": threads}
    given.skip("verbose")
    first = given.take("start_iteration", default=0)
    count = _round_count(given.take("num_iteration"))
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
    return out.reshape(len(out), *shapes.get(output, (out.shape[1:] or (1,))))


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


def _read_feature_map(path: str | os.PathLike[str]) -> dict[str, str]:
    names = {}
    for number, line in enumerate(Path(path).read_text("utf-8-sig").splitlines(), 1):
        if fields := re.fullmatch(r"\s*(\d+)\s+(.+?)\s+\w+\s*", line):
            names[fields[1]] = fields[2]
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected a column's number, name and type")
    return names


class BoosterMethods:
    """A base of Model, whose own methods do the work.

    _outcome: what training found, if the model came from it: its "log" of metrics, their values at
        the "best" round, the watched "score" among those, whether the call "is_lightgbms", and
        whether the model "predicts_class" instead of probabilities.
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
        rounds = self._model.rounds
        return rounds if self._outcome.get("is_lightgbms") else LastRound(rounds - 1)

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
        self._first_rounds(num_iteration).save(path, format)
        if self._outcome.get("predicts_class"):
            warn(
                'the saved model predicts a probability for each class, as "multi:softprob" does; '
                "after loading it, take argmax(axis=1) of its predictions"
            )

    def _first_rounds(self, num_iteration: int | None) -> "Model":
        model, count = self._model, _round_count(num_iteration)
        return model.slice(0, count) if 0 < count < model.rounds else model

    def save_raw(self, raw_format: str = "json") -> bytearray:
        """Returns the content of the model's file, which is JSON in Stave's format."""
        given = Keywords("save_raw", {"raw_format": raw_format})
        given.refuse("raw_format", "Stave's format is JSON", "json")
        return bytearray(self._model.to_bytes())

    def model_to_string(self, num_iteration: int | None = None) -> str:
        return decode(self._first_rounds(num_iteration).to_bytes())

    def copy(self) -> "Model":
        return copy.copy(self._model)

    def get_dump(
        self, fmap: str | os.PathLike[str] = "", with_stats: bool = True, dump_format: str = "text"
    ) -> list[str]:
        """Returns each tree as `stave inspect --tree` prints it, as "text" or as "dot".

        `fmap` names the columns of a model that has no names. It is a file in XGBoost's form, with
        a line for each column: its number, its name and its type, separated by tabs.
        """
        trees = [
            self._model._describe({"tree": tree, "format": dump_format})
            for tree in range(self.num_trees())
        ]
        if not with_stats:
            trees = [re.sub(STATISTICS, "", tree) for tree in trees]
        if not fmap:
            return trees
        if self._model.names or dump_format != "text":
            raise InputError("fmap is only for the text of a model whose columns have no names")
        names = _read_feature_map(fmap)
        return [re.sub(r"feature (\d+)", lambda m: names.get(m[1], m[0]), tree) for tree in trees]

    def dump_model(
        self, path: str | os.PathLike[str] | None = None, *arguments: Any, **keywords: Any
    ) -> Any:
        """Writes the trees to a file, with the arguments of `get_dump`.

        Without a path, it returns the model file's JSON as a dictionary.
        """
        if path is None:
            given = Keywords("dump_model", keywords)
            model = self._first_rounds(given.take("num_iteration"))
            given.finish()
            return json.loads(model.to_bytes())
        text = "\n".join(self.get_dump(*arguments, **keywords))
        return write_file(path, text.encode(errors="surrogateescape"))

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

    def num_model_per_iteration(self) -> int:
        return self._model.outputs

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

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> NDArray[Any]:
        """LightGBM's importances: each column's number of splits, or their total "gain"."""
        model = self._first_rounds(iteration)
        if importance_type == "split":
            return model.importances("splits").astype(np.int64)
        return model.importances(cast(Any, importance_type))

    def get_score(self, *, importance_type: str = "weight") -> dict[str, float]:
        """XGBoost's importances, by name, of the columns that have a split."""
        values, names = importances(self._model, importance_type), self._model.names
        used = np.flatnonzero(self._model.importances("splits"))
        return {names[c] if names else f"f{c}": float(values[c]) for c in used}

    def get_fscore(self) -> dict[str, float]:
        return self.get_score()
