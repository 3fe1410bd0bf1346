"""Scoring between organisations: a feature party's server, and the label holder's connection."""

import threading
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Literal

from ._dataset import as_dataset, kind_of, open_table
from ._interrupts import held_signals
from ._job import Job
from ._library import InputError, library
from ._model import Model
from ._options import Options
from ._scoring import Scorer, prediction_options, shape_results

_JOB_OPTIONS = "device", "threads", "timeout"
_LINK_OPTIONS = "listen", "connect", "identity", "trust"


def serve(
    model: Model,
    data: Any,
    options: Mapping[str, Any],
    *,
    stop: threading.Event | None = None,
    comm: Any = None,
) -> None:
    """Answers label holders with a feature party's part of a model, as `stave serve` does.

    data: the party's table. It is a path, with the option "id", or a Dataset that has an `id`.
    options: "listen" or "connect", "identity" and "trust", and any that say how to read the file.
    stop: once this is set, the function returns. Ctrl-C ends it too, with KeyboardInterrupt.
    comm: an mpi4py communicator, if several ranks each have some of the columns.

    The port, and who asked about how many rows, go to the logger "stave" at level INFO.
    """
    rows, chosen = as_dataset(data), Options(options)
    chosen.refuse_idle("serve", kind_of(rows.data) == "file")
    own = {"device": "cpu"} | {
        key: chosen.given[key] for key in _JOB_OPTIONS if key in chosen.given
    }
    with Job(Options(own), comm) as job:
        table = open_table(job, job, rows, chosen, model._columns)
        with held_signals():  # as a job that has links does
            job.call(library.stave_serve, model, table, chosen, stop=stop)


class Connection:
    """The label holder's links to the feature parties' servers, kept open for many predictions.

    model: the label holder's part of a model that organisations trained together.
    options: "connect" or "listen", "identity" and "trust", and any options of prediction.
    comm: an mpi4py communicator, if the holder has several ranks.

    Use it in a `with` statement, or call `close`. Threads that share it take turns. If a server
    goes away, every later prediction fails, and you open a new connection.
    """

    def __init__(self, model: Model, options: Mapping[str, Any], *, comm: Any = None) -> None:
        self._model, self._options, self._turn = model, dict(options), threading.Lock()
        with ExitStack() as owner:
            job = owner.enter_context(Job(prediction_options(options, None, "value"), comm))
            self._scorer: Scorer | None = Scorer(job, model._columns)
            self._receives = comm is None or comm.rank == 0
            self._owner = owner.pop_all()
        weakref.finalize(self, self._owner.close).atexit = False

    def predict(
        self,
        data: Any,
        output: Literal["value", "margin", "leaf"] | None = "value",
        *,
        options: Mapping[str, Any] | None = None,
    ) -> Any:
        """Predicts as `Model.predict` does.

        data: a Dataset that has an `id`, or a path, with the option "id".
        options: further options for reading this table, such as "id" and "unmatched".
        """
        rows, output = as_dataset(data), output or "value"
        for name in Options(options).given.keys() & {*_JOB_OPTIONS, *_LINK_OPTIONS}:
            raise InputError(
                f"the option {name} is set when the connection is opened; give it there"
            )
        chosen = prediction_options(self._options | dict(options or {}), rows, output)
        with self._turn:
            if self._scorer is None:
                raise InputError("the connection is closed")
            out = self._scorer.score(rows, output, chosen, self._receives)
        return shape_results(out, output, self._model.outputs)

    def close(self) -> None:
        with self._turn:
            self._scorer = None
            self._owner.close()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
