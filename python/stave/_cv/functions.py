"""Calls the caller's own objective and metrics for each fold of a cross-validation."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, Structure, c_double, c_int, c_int32, c_int64, c_void_p
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._arrays import floats
from .._dataset import Dataset, file_labels, kind_of
from .._job import Job
from .._library import InputError, Metric, check, encode, library
from .._metrics import Score
from .._options import Options, is_true
from .arguments import CVRequest

T = TypeVar("T")


class Fold(Structure):
    _fields_ = [
        ("number", c_int64),
        ("rows", c_int64),
        ("outputs", c_int64),
        ("folds", POINTER(c_int32)),
        ("margins", POINTER(c_double)),
        ("model", c_void_p),
    ]


FoldObjective = ctypes.CFUNCTYPE(
    c_int, c_void_p, POINTER(Fold), POINTER(c_double), POINTER(c_double)
)
FoldMetrics = ctypes.CFUNCTYPE(
    c_int, c_void_p, POINTER(Fold), POINTER(POINTER(Metric)), POINTER(c_int64)
)


class OwnFunctions:
    """Gives the functions of a request to the C library's cross-validation `handle`.

    Each function sees only the rows that it is about, so an objective gets no held-out label. It
    runs on the first rank that has the labels. Its exceptions are added to `raised`.
    """

    def __init__(self, handle: c_void_p, request: CVRequest, raised: list[BaseException]) -> None:
        self._request, self._raised = request, raised
        self._subsets: dict[tuple[int, bool], Dataset] = {}
        self._objective = FoldObjective(self._guarded(self._give_gradients))
        self._metrics = FoldMetrics(self._guarded(self._give_metrics))
        if request.objective:
            check(library.stave_cv_set_objective(handle, self._objective, None))
        if request.metrics:
            check(library.stave_cv_set_metrics(handle, self._metrics, None))

    def prepare(self, job: Job, rows: Dataset, options: Options) -> None:
        """Collective. `rows` is the request's data, binned."""
        if not (self._request.objective or self._request.metrics):
            return
        if rows.label is None and kind_of(rows.data) == "file":
            reading = Options(rows._binned("cv").options | options.given)
            rows = replace(rows, label=file_labels(job, replace(rows, _rows=None), reading))
        has_labels = job.gather(rows.label is not None)
        self._job, self._rows = job, rows
        self._caller = has_labels.index(True) if any(has_labels) else 0
        self._on_training = is_true(options.value("train-metric"))

    def _guarded(self, hook: Callable[..., None]) -> Callable[..., int]:
        def call(_: int, fold: Any, *results: Any) -> int:
            try:
                hook(fold.contents, *results)
            except BaseException as error:  # ctypes would drop it
                self._raised.append(error)
            return bool(self._raised)

        return call

    def _shared(self, compute: Callable[[], T]) -> T | None:
        """Collective. Returns what one rank computes, or None if that raised an exception."""
        mine = None
        if library.stave_job_rank(self._job) == self._caller:
            try:
                mine = compute()
            except BaseException as error:  # the other ranks are waiting for this one
                self._raised.append(error)
        return self._job.gather(mine)[self._caller]

    def _subset(self, fold: Fold, held_out: bool) -> tuple[Dataset, NDArray[np.float64]]:
        """Returns a fold's training rows or held-out rows, and a copy of their margins."""
        if (key := (fold.number, held_out)) not in self._subsets:
            folds, in_view = np.ctypeslib.as_array(fold.folds, (fold.rows,)), self._rows._rows
            chosen = np.flatnonzero((folds == fold.number) == held_out)
            chosen = chosen if in_view is None else np.intersect1d(chosen, in_view)
            self._subsets[key] = self._rows.view(rows=chosen)._own_rows()
        rows = self._subsets[key]
        margins = np.ctypeslib.as_array(fold.margins, (fold.outputs, fold.rows))
        values = np.ascontiguousarray(margins.T[rows._rows])
        return rows, values[:, 0] if fold.outputs == 1 else values

    def _gradients(self, fold: Fold) -> tuple[Any, NDArray[np.float64]]:
        """Returns the fold's training rows, and an array of their gradients and their hessians."""
        rows, margins = self._subset(fold, held_out=False)
        objective, is_peers = self._request.objective, self._request.objective_takes_dataset
        assert objective is not None
        returned = objective(margins, rows) if is_peers else objective(rows.label, margins)
        first, second = map(floats, returned)
        if not first.shape == second.shape == margins.shape:
            raise InputError(
                f"the objective returned gradients and hessians with the shapes {first.shape} and "
                f"{second.shape}, but both must have the shape of the margins, {margins.shape}"
            )
        both = np.stack([first.T, second.T]).reshape(2, fold.outputs, -1)
        if is_peers:  # such a function applies the weights itself, and so does the library
            weights = rows.get_weight()
            both /= np.where(weights > 0, weights, 1)
        return rows._rows, both

    def _give_gradients(self, fold: Fold, *arrays: Any) -> None:
        if found := self._shared(lambda: self._gradients(fold)):
            for array, values in zip(arrays, found[1], strict=True):
                np.ctypeslib.as_array(array, (fold.outputs, fold.rows))[:, found[0]] = values

    def _scores(self, fold: Fold) -> dict[tuple[bool, str], Score]:
        scores = {}
        for held_out in (False, True) if self._on_training else (True,):
            rows, values = self._subset(fold, held_out)
            if not self._request.objective:
                check(library.stave_model_link(fold.model, values.ctypes.data, len(values)))
            for metric in self._request.metrics:
                for name, score in metric.scores(rows, values.copy()):
                    scores[held_out, name] = score
        return scores

    def _give_metrics(self, fold: Fold, metrics: Any, count: Any) -> None:
        scores = self._shared(lambda: self._scores(fold)) or {}
        self._latest = [  # these keep the names alive
            Metric(encode(name), score.value, held_out, score.higher_is_better)
            for (held_out, name), score in scores.items()
        ]
        self._array = (Metric * len(scores))(*self._latest)
        metrics[0], count[0] = self._array, len(scores)
