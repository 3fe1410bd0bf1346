"""Packs TreeSHAP values into the object that the package shap plots."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import is_frame, to_host
from ._dataset import Dataset, kind_of
from ._names import name_of, order_by_number

if TYPE_CHECKING:
    from ._model import Model


def explanation(model: "Model", rows: Dataset, contributions: Any) -> Any:
    try:
        from shap import Explanation
    except ModuleNotFoundError as error:
        raise ImportError(
            'explain needs the package shap; install it, or use predict(data, "contrib")'
        ) from error
    values = to_host(contributions)
    cells, labels = _cells(model, rows)
    names = model.names or labels or [f"f{column}" for column in range(model.columns)]
    has_classes = model.outputs > 1 and len(model.classes) == model.outputs
    return Explanation(
        np.moveaxis(values[..., :-1], -1, 1),  # shap has the outputs last
        base_values=values[..., -1],
        data=cells,
        feature_names=names,
        output_names=model.output_names or (model.classes if has_classes else None),
    )


def _cells(model: "Model", rows: Dataset) -> tuple[Any, list[str] | None]:
    """Returns the features in the order of the model's columns, and their names if they have any.

    The features, by which shap labels and colours its plots, are None if they are not in memory.
    """
    data = rows.data
    if kind_of(data) != "array":
        if not hasattr(data, "to_pandas"):
            return None, None
        data = data.to_pandas()
    labels = rows.names if rows.names is not None else data.columns if is_frame(data) else ()
    names = list(map(name_of, labels))
    cells = to_host(data.toarray() if hasattr(data, "toarray") else data)
    order = order_by_number(list(labels), model._columns)
    if model.names and names != model.names and set(model.names) <= set(names):
        places = {name: place for place, name in enumerate(names)}
        order = [places[name] for name in model.names]
    if order:
        cells, names = cells[:, order], [names[place] for place in order]
    return (cells, names) if cells.shape[1] == model.columns else (None, None)
