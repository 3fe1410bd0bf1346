"""The `train` function. It trains one round at a time, so that callbacks and Ctrl-C can run."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any

from ._arrays import address, doubles, empty_beside, on_gpu
from ._dataset import Dataset, as_dataset, column_labels, kind_of, open_table
from ._job import Job
from ._library import DEVICE, HOST, Gradients, InputError, RoundReport, check, library
from ._model import History, Model
from ._names import are_ascending, are_default, are_strings, is_integer
from ._options import Options


@dataclass(frozen=True)
class Progress:
    """The state of training after a round, which callbacks receive."""

    round: int  # the number of rounds that the model has so far
    rounds: int  # the number that it will have when all rounds are done
    best_round: int  # the number of rounds that early stopping would keep
    seconds: float
    metrics: dict[str, dict[str, float]]  # by set ("train", "valid_1" and so on), then by name


FEATURE_PARTY_PART = 2  # of stave_part

Callback = Callable[[Progress], bool | None]
Objective = Callable[[Any, Any], tuple[Any, Any]]


def _progress(report: RoundReport) -> Progress:
    metrics: dict[str, dict[str, float]] = {}
    for metric in report.metrics[: report.metric_count]:
        rows = f"valid_{metric.set}" if metric.set else "train"
        metrics.setdefault(rows, {})[metric.name.decode()] = metric.value
    return Progress(report.round, report.rounds, report.best_round, report.seconds, metrics)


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


class _Trainer:
    """Wraps the C library's trainer. The job frees it."""

    def __init__(
        self, job: Job, tables: Sequence[Dataset], options: Options, start: Model | None
    ) -> None:
        data, *valid = tables
        self.job, self.data = job, data
        free = library.stave_trainer_free
        self.validation = job.enter_context(ExitStack())  # these tables must outlive the trainer
        labels = column_labels(job, data) or []
        numbered = list(map(int, labels)) if are_ascending(labels) else []
        self.numbered = numbered if start is None else start._columns.numbered
        labels = self.numbered or labels
        if not are_default(labels) and any(map(is_integer, labels)):
            options.place_integers(labels, named=not self.numbered)
        with ExitStack() as reading:
            if options.linked:  # every party matches all its tables first, as the command line does
                table = _open_linked(job, reading, data, data, options)
                opened = [_open_linked(job, self.validation, rows, data, options) for rows in valid]
            else:
                table = open_table(job, reading, data, options, start._columns if start else None)
            self.rows = library.stave_table_rows(table)
            if start is not None:
                self.handle = job.make(
                    job, free, library.stave_trainer_continue, start, table, options
                )
            else:
                shard = job.make(
                    job, library.stave_shard_free, library.stave_shard_build, table, options
                )
        if start is None:
            self.handle = job.make(job, free, library.stave_trainer_create, shard, options)
        if options.linked:
            for table in opened:
                job.call(library.stave_trainer_add_validation, self.handle, table)
        elif valid:
            self.add_validation(valid, options)

    def model(self, history: History | None = None) -> Model:
        made = c_void_p()
        self.job.call(library.stave_trainer_model, self.handle, ctypes.byref(made))
        model = Model(made, history)
        model._columns.numbered = self.numbered
        return model

    def add_validation(self, sets: Sequence[Dataset], options: Options) -> None:
        model = self.model()
        for rows in sets:
            table = open_table(self.job, self.validation, rows, options, model._columns)
            self.job.call(library.stave_trainer_add_validation, self.handle, table)

    def step(self, own: Any = None) -> RoundReport:
        report = ctypes.POINTER(RoundReport)()
        self.job.call(library.stave_trainer_step, self.handle, own, ctypes.byref(report))
        return report.contents

    def start(self) -> bool:
        """Starts the other organisations' training, and returns whether this is a feature party."""
        self.job.call(library.stave_trainer_progress, self.handle, ctypes.byref(c_void_p()))
        return bool(library.stave_model_part(self.model()) == FEATURE_PARTY_PART)

    def follow_holder(self, callbacks: Sequence[Callback]) -> Model:
        """Trains as a feature party, until the label holder has finished."""
        rounds, finished = 0, False
        while not finished:
            report = self.step()
            is_new = report.round > rounds  # a step also ends when the holder saves a checkpoint
            rounds, finished = report.round, bool(report.finished)
            if is_new and any(callback(_progress(report)) for callback in callbacks):
                raise InputError("a callback returned True, but only the label holder's may do so")
        return self.model()

    def step_with(self, objective: Objective, outputs: int) -> RoundReport:
        if self.data.id is not None and len(self.data.id) != self.rows:
            raise InputError(
                "some rows were dropped because another party lacks their IDs, so your objective's "
                'labels would not match its margins; set the option unmatched to "missing"'
            )
        margins = empty_beside(self.data.data, (outputs, self.rows), "float64")
        memory = DEVICE if on_gpu(margins) else HOST
        check(
            library.stave_trainer_margins(
                self.handle, 0, memory, address(margins), outputs * self.rows
            )
        )
        margins = margins[0] if outputs == 1 else margins.T
        first, second = map(doubles, objective(self.data.label, margins))
        if not tuple(first.shape) == tuple(second.shape) == tuple(margins.shape):
            raise InputError(
                f"the objective returned gradients and hessians with the shapes "
                f"{tuple(first.shape)} and {tuple(second.shape)}, but both must have the shape of "
                f"the margins, {tuple(margins.shape)}"
            )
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


def train(
    options: Mapping[str, Any] | None,
    data: Any,
    *,
    valid: Sequence[Any] | None = (),
    objective: Objective | None = None,
    callbacks: Sequence[Callback] | None = (),
    init_model: Model | None = None,
    comm: Any = None,
) -> Model:
    """Trains a model.

    options: a dictionary of the command line's options, under any of their names, such as
        {"objective": "binary:logistic", "rounds": 200}.
    data: the training set, as a Dataset or the path of a file.
    valid: a list of validation sets, each a Dataset or the path of a file.
    objective: your own loss. It takes the labels and the margins, and returns the gradients and the
        hessians in the margins' shape.
    callbacks: functions that receive a Progress after each round. Training stops if one returns
        True, on any rank.
    init_model: an existing model to add rounds to.
    comm: an mpi4py communicator, all of whose processes (ranks) must call `train` together. Without
        it, this process trains alone.

    With the option "listen" or "connect", it trains with other organisations, and returns this
    party's part of the model. A party without labels gives only the options about its own table
    and its links. Its callbacks see each round, but only the label holder's can stop training.
    """
    valid, callbacks = () if valid is None else valid, callbacks or ()
    chosen, tables = Options(options), [as_dataset(rows) for rows in (data, *valid)]
    reads_files = any(kind_of(rows.data) == "file" for rows in tables)
    chosen.refuse_idle("train", reads_files, tables[0].id is not None)
    if objective is not None and init_model is None and "objective" not in chosen.given:
        chosen.set("objective", "custom")
    history: History = {}
    with Job(chosen, comm) as job:
        trainer = _Trainer(job, tables, chosen, init_model)
        if chosen.linked and trainer.start():
            return trainer.follow_holder(callbacks)
        outputs = trainer.model().outputs if objective is not None else 0
        finished = float(chosen.given.get("rounds", 1)) == 0
        while not finished:
            report = trainer.step() if objective is None else trainer.step_with(objective, outputs)
            progress = _progress(report)
            for name, metrics in progress.metrics.items():
                for metric, value in metrics.items():
                    history.setdefault(name, {}).setdefault(metric, []).append(value)
            stops = [bool(callback(progress)) for callback in callbacks]
            finished = any(job.gather(bool(report.finished) or any(stops)))
        return trainer.model(history)
