"""The `cv` function."""

import copy
import ctypes
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import POINTER, c_int, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np

from .._dataset import Dataset, column_labels, kind_of
from .._interrupts import held_signals, released_signals
from .._job import Job, ThreadRank
from .._library import InputError, StaveError, check, create, decode, encode, library, model_texts
from .._options import Options, main_name
from .._peers.keywords import Keywords
from .._peers.training import pop_option
from .._request import Objective, Request
from .._trainer import number_columns
from .._training import train_as_requested
from .arguments import CVRequest, fold_of_each_row, read_cv
from .functions import OwnFunctions
from .results import CVResult, ResultReport, Trial, TrialReport

TrialReceiver = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(TrialReport))
END_TRIAL = 2

# The options that `train` does not take, or that need a validation set.
ONLY_FOR_CV = ["folds", "stratified", "shuffle", "fold-seed", "trials"]
ONLY_FOR_CV += ["early-stopping", "first-metric-only", "train-metric"]


class _Search:
    """Wraps the C library's cross-validation, and follows its trials. `owner` frees it."""

    def __init__(
        self, owner: ExitStack, request: CVRequest, options: Options, columns: list[Any]
    ) -> None:
        self.request, self._prints = request, False
        self.handle = create(library.stave_cv_create, options)
        owner.callback(library.stave_cv_free, self.handle)
        self.trials: list[Trial] = []
        self._raised: list[BaseException] = []
        self.functions = OwnFunctions(self.handle, request, self._raised)
        self._values: dict[tuple[str, str], tuple[str, Any]] = {}  # by the library's texts
        for name, values in request.search.items():
            for value in values:
                alone = Options({name: value})
                number_columns(columns, alone, None)
                text = (alone.given | alone.borrowed).get(main_name(name), "")
                check(library.stave_cv_add_value(self.handle, encode(name), encode(text)))
                self._values[main_name(name), text] = name, value

    def _follow(self, report: TrialReport) -> bool:
        """Records a round, and returns whether a callback ends the trial."""
        if report.round == 1:
            texts = [(report.names[i], report.values[i]) for i in range(report.option_count)]
            values = dict(self._values[decode(name), decode(text)] for name, text in texts)
            self.trials.append(Trial(report.number, values))
        trial, period = self.trials[-1], self.request.print_period
        trial.record(report)
        is_due = period > 0 and (report.finished or (report.round - 1) % period == 0)
        if is_due and self._prints:
            cells = (f"\t{key}:{values[-1]:.5f}" for key, values in trial.history.items())
            print(f"[{report.round - 1}]{''.join(cells)}", flush=True)
        with released_signals():
            ends = [callback(trial) for callback in self.request.callbacks]
        return any(ends)

    def _receive(self, _: int, report: Any) -> int:
        try:
            return END_TRIAL if self._follow(report.contents) else 0
        except BaseException as error:  # ctypes would drop it
            self._raised.append(error)
            return 1

    def run(self, job: Job, shard: c_void_p) -> ResultReport:
        self._prints = library.stave_job_rank(job) == 0
        result = POINTER(ResultReport)()
        arguments = self.handle, shard, TrialReceiver(self._receive), None, ctypes.byref(result)
        try:
            with held_signals():
                job.call(library.stave_cv_run, *arguments)
        except StaveError:
            if not self._raised:
                raise
        if self._raised:
            raise self._raised.pop(0)
        return result.contents

    def result(self, report: ResultReport) -> CVResult:
        ranked = [
            self.trials[trial.contents.number] for trial in report.trials[: report.trial_count]
        ]
        shape = (report.rows,) if report.outputs == 1 else (report.rows, report.outputs)
        best = self.request.options | ranked[0].options
        for name in (*ONLY_FOR_CV, "rounds"):
            pop_option(best, name)
        return CVResult(
            ranked,
            np.ctypeslib.as_array(report.predictions, shape).copy(),
            np.ctypeslib.as_array(report.folds, (report.rows,)).copy(),
            model_texts(library.stave_model_class, report.model),
            best | {"rounds": ranked[0].best_round},
        )


def _cross_validate(
    job: Job, request: CVRequest, rows: Dataset, folds: Any
) -> tuple[CVResult, Objective | None]:
    """Collective. Returns the result, and the caller's objective in the form that `train` takes.

    `rows` is the request's data, binned, and `folds` is each row's fold or None.
    """
    if isinstance(job.comm, ThreadRank):
        rows = replace(rows, whole=True)
        request = replace(request, callbacks=[]) if job.comm.rank else request
    options, columns = Options(request.options), column_labels(job, rows) or []
    number_columns(columns, options, None)
    search = _Search(job, request, options, columns)
    if folds is not None:
        check(library.stave_cv_set_folds(search.handle, folds.ctypes.data, len(folds)))
    search.functions.prepare(job, rows, options)
    result = search.result(search.run(job, rows._shard(job, options)))
    return result, search.functions.objective_for_refit()


def cv(
    options: Mapping[str, Any] | Sequence[tuple[str, Any]] | None = None,
    data: Any = None,
    num_boost_round: int | None = None,
    folds: Any = None,
    *,
    search: Mapping[str, Sequence[Any]] | None = None,
    refit: bool = False,
    callbacks: Sequence[Any] | None = None,
    ranks: int | None = None,
    comm: Any = None,
    **keywords: Any,
) -> CVResult:
    """Cross-validates one set of options, or searches for the best of several.

    The table is binned once, so the cuts between its bins come from all the rows.

    options: a dictionary of the options of `stave cv`. If an option that takes one number or one
        choice has a list, as in {"max_depth": [4, 6, 8]}, each value is tried.
    data: a Dataset, binned or not, or the path of a file.
    num_boost_round: the same as the option "rounds".
    folds: the number of folds, which is 5 by default. Or each row's fold, a scikit-learn splitter,
        a list of pairs of training and test rows, or the name of a file's column.
    search: more lists of values to try, by option. Use it for options whose one value is itself a
        list, such as monotone. The option or keyword `trials` tries only a sample of the grid.
    refit: whether to go on to train a model on all rows, with the best options.
    callbacks: functions that receive a Trial after each round. Returning True ends that trial.
    ranks, comm: as for `train`.
    keywords: `objective` and `metric`, for functions of your own as `train` takes them, and the
        other arguments of XGBoost's and LightGBM's `cv`, such as nfold, stratified, shuffle,
        metrics, obj, feval, early_stopping_rounds and seed.
    """
    keywords |= {"options": options, "data": data, "num_boost_round": num_boost_round}
    keywords |= {"folds": folds, "search": search, "refit": refit, "callbacks": callbacks}
    request = read_cv(Keywords("cv", keywords))
    rows, chosen = request.data, Options(request.options)
    chosen.refuse_idle("cv", kind_of(rows.data) == "file")
    if "max-absent-variants" in chosen.given:
        raise InputError("the option max_absent_variants has no effect on cv; give it to predict()")
    with ExitStack() as owner:
        if rows._bins is None:
            check(library.stave_cv_check(_Search(owner, request, chosen, []).handle))
            rows = copy.copy(rows).bin(request.options, ranks=ranks, comm=comm)
            owner.callback(rows._binned("cv").close)
        bins = rows._binned("cv")
        bins.check_job(chosen, comm, ranks)
        given = None if request.folds is None else fold_of_each_row(request.folds, rows, bins.rows)
        result, objective = bins.run(lambda job: _cross_validate(job, request, rows, given))
        if request.refit:
            best = Request(result.best_options, rows, objective=objective)
            result.model = train_as_requested(best, comm)
    return result
