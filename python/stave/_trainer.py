"""Wraps the C library's trainer, which trains one round at a time."""

import ctypes
import math
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_void_p
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import address, doubles, empty_beside, on_gpu
from ._checkpoints import Checkpoints
from ._dataset import Dataset, column_labels, kind_of, open_table
from ._job import Job
from ._library import DEVICE, HOST, Gradients, InputError, RoundReport, check, library
from ._model import Model
from ._names import are_ascending, are_default, are_strings, is_integer
from ._options import Options
from ._progress import Callback, progress_of
from ._request import Objective, check_derivatives
from ._row_info import RowInfo
from ._run import has_steps

FEATURE_PARTY_PART = 2  # of stave_part


def _open_linked(
    job: Job, owner: ExitStack, rows: Dataset, training: Dataset, options: Options
) -> c_void_p:
    """Collective. Opens a table, and matches its rows with those of the other organisations."""
    if rows.id is not None and kind_of(rows.data) == "file":
        raise InputError("Dataset's id is for data in memory; for a file, use the option id")
    needs_ids = training.id is not None or "id" in options.given
    if needs_ids and rows.id is None and kind_of(rows.data) != "file":
        raise InputError("a table in memory has no IDs to match it by; give its Dataset an id")
    labels, wanted = column_labels(job, rows), column_labels(job, training)
    if labels and wanted and labels != wanted and not are_strings([*labels, *wanted]):
        raise InputError(
            "a validation set's columns differ from the training set's; give it the same columns "
            "in the same order, or name the columns with strings"
        )
    table = open_table(job, owner, rows, options, None)
    if rows.id is None and library.stave_table_rows(table):
        job.call(library.stave_table_set_ids, table, None, 0, options)  # matches by position
    return table


def number_columns(labels: list[Any], options: Options, start: Model | None) -> list[int]:
    """Returns a frame's column labels if they are ascending integers, and else nothing.

    It also decides what the integers in options such as monotone refer to.
    """
    numbered = list(map(int, labels)) if are_ascending(labels) else []
    numbered = numbered if start is None else start._columns.numbered
    labels = numbered or labels
    if not are_default(labels) and any(map(is_integer, labels)):
        options.place_integers(labels, named=not numbered)
    return numbered


class Trainer:
    """Wraps the C library's trainer. The job frees it."""

    def __init__(
        self, job: Job, tables: Sequence[Dataset], options: Options, start: Model | None
    ) -> None:
        data, *valid = tables
        self.job, self.data, self.reads_file = job, data, kind_of(data.data) == "file"
        free = library.stave_trainer_free
        self.validation = job.enter_context(ExitStack())  # these tables must outlive the trainer
        self.numbered = number_columns(column_labels(job, data) or [], options, start)
        with ExitStack() as reading:
            if options.linked:  # every party matches all its tables first, as the command line does
                table = _open_linked(job, reading, data, data, options)
                opened = [_open_linked(job, self.validation, rows, data, options) for rows in valid]
            elif data._bins is None:
                table = open_table(job, reading, data, options, start._columns if start else None)
            self.rows = data._bins.rows if data._bins else library.stave_table_rows(table)
            if data._bins:
                shard = data._shard(job, options, any(kind_of(v.data) == "file" for v in valid))
            elif start is not None:
                self.handle = job.make(
                    job, free, library.stave_trainer_continue, start, table, options
                )
            else:
                shard = job.make(
                    job, library.stave_shard_free, library.stave_shard_build, table, options
                )
        if start is None:
            self.handle = job.make(job, free, library.stave_trainer_create, shard, options)
        self.is_open = True
        job.callback(setattr, self, "is_open", False)
        if options.linked:
            for table in opened:
                job.call(library.stave_trainer_add_validation, self.handle, table)
        elif valid:
            self.add_validation(valid, options)

    def model(self) -> Model:
        made = c_void_p()
        self.job.call(library.stave_trainer_model, self.handle, ctypes.byref(made))
        model = Model(made)
        model._columns.numbered = self.numbered
        return model

    def add_validation(self, sets: Sequence[Dataset], options: Options) -> None:
        model = self.model()
        for rows in sets:
            if rows._bins and rows._bins is self.data._bins:
                view = rows._shard(self.job, options, True, self.validation)
                self.job.call(library.stave_trainer_add_validation_view, self.handle, view)
                continue
            table = open_table(self.job, self.validation, rows, options, model._columns)
            self.job.call(library.stave_trainer_add_validation, self.handle, table)

    def set_options(self, options: Options) -> None:
        self.job.call(library.stave_trainer_set_options, self.handle, options)

    @cached_property
    def first_model(self) -> Model:
        """Collective at first. The model of some round, for its objective and outputs."""
        return self.model()

    def row_info(self, place: int) -> RowInfo:
        """Describes a set's rows. The training set is 0."""
        check(library.stave_trainer_row_info(self.handle, place, ctypes.byref(info := RowInfo())))
        return info

    @cached_property
    def labels(self) -> Any:
        """The training labels, for the caller's objective."""
        return (self.row_info(0).fill(self.data) if self.reads_file else self.data).label

    def _copy_margins(self, place: int, margins: Any) -> None:
        memory, count = DEVICE if on_gpu(margins) else HOST, math.prod(margins.shape)
        check(library.stave_trainer_margins(self.handle, place, memory, address(margins), count))

    def predictions(self, place: int, raw: bool) -> NDArray[np.float64]:
        """Returns a set's current predictions or margins, on the host. The training set is 0."""
        model, rows = self.first_model, self.row_info(place).rows
        self._copy_margins(place, margins := np.empty((model.outputs, rows)))
        values = np.ascontiguousarray(margins.T)
        if not raw:
            check(library.stave_model_link(model, values.ctypes.data, rows))
        return values[:, 0] if model.outputs == 1 else values

    def step(self, own: Any = None) -> RoundReport:
        report = ctypes.POINTER(RoundReport)()
        self.job.call(library.stave_trainer_step, self.handle, own, ctypes.byref(report))
        return report.contents

    def progress(self) -> RoundReport:
        report = ctypes.POINTER(RoundReport)()
        self.job.call(library.stave_trainer_progress, self.handle, ctypes.byref(report))
        return report.contents

    @property
    def is_first_rank(self) -> bool:
        return self.job.comm is None or self.job.comm.rank == 0

    def save(self, checkpoint: bytes) -> None:
        self.job.call(library.stave_trainer_save, self.handle, checkpoint)

    def resume(self, checkpoint: bytes) -> bool:
        """Returns whether there was a checkpoint to resume from."""
        rounds = ctypes.c_int64()
        self.job.call(library.stave_trainer_resume, self.handle, checkpoint, ctypes.byref(rounds))
        return rounds.value >= 0

    def start(self) -> bool:
        """Starts the other organisations' training, and returns whether this is a feature party."""
        self.progress()
        return bool(library.stave_model_part(self.model()) == FEATURE_PARTY_PART)

    def follow_holder(
        self, callbacks: Sequence[Callback], checkpoints: Checkpoints | None
    ) -> Model:
        """Trains as a feature party, until the label holder has finished."""
        if any(map(has_steps, callbacks)):
            raise InputError("a party without labels has no metrics; give it only plain callbacks")
        rounds, finished = self.progress().round, False
        if checkpoints:
            checkpoints.before_first_round()
        while not finished:
            report = self.step()
            is_new = report.round > rounds  # a step also ends when the holder saves a checkpoint
            rounds, finished = report.round, bool(report.finished)
            if is_new and any(callback(progress_of(report)) for callback in callbacks):
                raise InputError("a callback returned True, but only the label holder's may do so")
            if checkpoints and report.wants_checkpoint:
                checkpoints.save()
        return self.model()

    def step_with(self, objective: Objective | None) -> RoundReport:
        if objective is None:
            return self.step()
        outputs = self.first_model.outputs
        if self.data.id is not None and len(self.data.id) != self.rows:
            raise InputError(
                "some rows were dropped because another party lacks their IDs, so your objective's "
                'labels would not match its margins; set the option unmatched to "missing"'
            )
        margins = empty_beside(self.data.data, (outputs, self.rows), "float64")
        self._copy_margins(0, margins)
        margins = margins[0] if outputs == 1 else margins.T
        first, second = map(doubles, objective(self.labels, margins))
        check_derivatives(first, second, margins)
        if on_gpu(first) != on_gpu(second):
            raise InputError(
                "the objective's gradients and hessians must be in the same memory: return both "
                "on the GPU, or both on the host"
            )
        memory = DEVICE if on_gpu(first) else HOST
        own = Gradients(
            address(first), address(second), self.rows, outputs, type=1, memory=memory, row_major=1
        )
        return self.step(ctypes.byref(own))
