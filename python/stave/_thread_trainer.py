"""Trains on several ranks that are threads of this process, for `train(..., ranks=4)`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ._arrays import is_arrow
from ._dataset import Dataset
from ._job import Job
from ._library import InputError, RoundReport
from ._model import Model
from ._options import Options
from ._threads import RankThreads
from ._trainer import Trainer

T = TypeVar("T")


class ThreadTrainer(Trainer):
    """A trainer on each rank, which the caller drives as one.

    Callbacks, metrics and objectives therefore run once, on the caller's thread.
    """

    def __init__(
        self,
        ranks: RankThreads,
        tables: Sequence[Dataset],
        options: Sequence[Options],
        start: Model | None,
    ) -> None:
        """`options` has a copy for each rank, since a trainer may change them."""
        self._ranks, shared = ranks, list(map(_shared, tables))
        self._parts = ranks.each(
            lambda rank: Trainer(ranks.jobs[rank], shared, options[rank], start)
        )
        first = self._parts[0]
        self.handle, self.rows, self.reads_file = first.handle, first.rows, first.reads_file
        # Margins go to an objective on the host, from which every rank can read its gradients.
        self.data = replace(tables[0], data=None)
        self.job = ranks.enter_context(Job(Options({"device": "cpu"})))  # the caller's own
        self.is_open = True
        ranks.callback(setattr, self, "is_open", False)

    def _on_each(self, call: Callable[[Trainer], T]) -> T:
        return self._ranks.each(lambda rank: call(self._parts[rank]))[0]

    def model(self) -> Model:
        return self._on_each(Trainer.model)

    def add_validation(self, sets: Sequence[Dataset], options: Options) -> None:
        shared = list(map(_shared, sets))
        self._on_each(lambda part: part.add_validation(shared, options))

    def set_options(self, options: Options) -> None:
        self._on_each(lambda part: part.set_options(options))

    def step(self, own: Any = None) -> RoundReport:
        return self._on_each(lambda part: part.step(own))

    def progress(self) -> RoundReport:
        return self._on_each(Trainer.progress)

    def save(self, checkpoint: bytes) -> None:
        self._on_each(lambda part: part.save(checkpoint))

    def resume(self, checkpoint: bytes) -> bool:
        return self._on_each(lambda part: part.resume(checkpoint))

    def start(self) -> bool:
        return self._on_each(Trainer.start)


def _shared(rows: Dataset) -> Dataset:
    """Returns the Dataset as each rank passes it: whole, for the library to divide."""
    if is_arrow(rows.data) and not hasattr(rows.data, "__len__"):
        raise InputError(
            "each of several ranks reads the data, and an Arrow stream can be read only once; "
            "pass a table, such as the stream's read_all()"
        )
    return replace(rows, whole=True)
