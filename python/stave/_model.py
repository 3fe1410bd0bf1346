"""A trained model: its files, what it says of itself, and its predictions."""

import ctypes
import os
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._dataset import as_dataset, kind_of
from ._job import Job
from ._library import InputError, WarningReceiver, check, create, encode, library, model_texts, warn
from ._names import ModelColumns
from ._options import Options
from ._scoring import Scorer

Importance = Literal["gain", "splits", "cover"]
History = dict[str, dict[str, list[float]]]


class Model:
    """Trees that never change, which any number of threads may use. `train` and `load` make one.

    history: each metric's value after each round, as in history["valid_1"]["auc"]. A pickle keeps
        it, and a model file does not.
    """

    def __init__(self, handle: ctypes.c_void_p, history: History | None = None) -> None:
        self._as_parameter_ = handle
        self._columns = ModelColumns(handle)
        self.history: History = history or {}
        self._forget_scorers()
        _models.add(self)
        self._owner = ExitStack()
        self._owner.callback(library.stave_model_free, handle)
        # At exit, other threads may still be predicting.
        weakref.finalize(self, self._owner.close).atexit = False

    def _forget_scorers(self) -> None:
        self._scorers: dict[tuple[str | None, ...], Scorer] = {}
        self._opening = threading.Lock()

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Reads Stave's format, XGBoost's JSON or UBJSON, or LightGBM's text."""
        return Model(create(library.stave_model_load, os.fsencode(path)))

    def save(
        self,
        path: str | os.PathLike[str],
        format: Literal["stave", "xgboost", "lightgbm"] | None = "stave",
        *,
        comm: Any = None,
    ) -> None:
        """The file appears whole or not at all. It warns of what the format cannot keep.

        With `comm`, every rank calls this. Each party writes its part to its own `path`, and if one
        fails, all keep their earlier files. An ordinary model is written by rank 0 alone.
        """
        if comm is not None:
            self._save_together(path, format, comm)
            return
        name = encode("stave" if format is None else format)
        check(library.stave_model_export(self, name, os.fsencode(path)))
        messages: list[bytes] = []
        receiver = WarningReceiver(lambda _, message: messages.append(message))
        check(library.stave_model_export_warnings(self, name, receiver, None))
        for message in messages:
            warn(message.decode(errors="replace"))

    def _save_together(self, path: str | os.PathLike[str], format: Any, comm: Any) -> None:
        is_part = library.stave_model_parties(self, None, None) > 0
        with Job(Options({"device": "cpu", "federated": is_part}), comm) as job:
            outputs = create(library.stave_outputs_open)
            job.callback(library.stave_outputs_free, outputs)
            if is_part or comm.rank == 0:
                self.save(path, format)
            job.call(library.stave_job_agree, job, 0, None)
            job.call(library.stave_outputs_commit, outputs, job)

    @staticmethod
    def from_bytes(content: bytes, history: History | None = None) -> "Model":
        """As `load`, from a file's content."""
        with tempfile.TemporaryDirectory(prefix="stave-") as folder:
            (path := Path(folder, "model")).write_bytes(content)
            return Model(create(library.stave_model_load, os.fsencode(path)), history)

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        with tempfile.TemporaryDirectory(prefix="stave-") as folder:
            self.save(path := Path(folder, "model"))
            return path.read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(), self.history), self._columns.numbered or None

    def __setstate__(self, numbered: list[int]) -> None:
        self._columns.numbered = numbered

    def __repr__(self) -> str:
        return f"<stave.Model: {self.rounds} rounds, {self.columns} columns>"

    @staticmethod
    def merge(parts: Sequence["Model"]) -> "Model":
        """One ordinary model of all the parts of a federated one, in rank order."""
        handles = (ctypes.c_void_p * len(parts))(*(part._as_parameter_ for part in parts))
        return Model(create(library.stave_model_merge, handles, len(parts)))

    def slice(self, first_round: int | None = 0, rounds: int | None = -1) -> "Model":
        """A copy with `rounds` rounds from `first_round` on, or with -1 all from there."""
        bounds = first_round or 0, -1 if rounds is None else rounds
        part = Model(create(library.stave_model_slice, self, *bounds))
        part._columns.numbered = self._columns.numbered
        return part

    @property
    def columns(self) -> int:
        return int(library.stave_model_columns(self))

    @property
    def outputs(self) -> int:
        return int(library.stave_model_outputs(self))

    @property
    def rounds(self) -> int:
        return int(library.stave_model_trees(self)) // self.outputs

    @property
    def names(self) -> list[str]:
        """Of the columns; empty if the training table had none."""
        return list(self._columns.names)

    @property
    def classes(self) -> list[str]:
        """In the order of the outputs. With two, a prediction is the second's probability."""
        return model_texts(library.stave_model_class, self)

    def importances(self, kind: Importance | None = "gain") -> NDArray[np.float64]:
        """Each column's total over the splits on it."""
        kind, kinds = "gain" if kind is None else kind, ("gain", "splits", "cover")
        if kind not in kinds:
            raise InputError(f"the importance must be gain, splits or cover, not {kind!r}")
        values = np.zeros(self.columns)
        check(library.stave_model_importances(self, kinds.index(kind), values.ctypes.data))
        return values

    def predict(
        self,
        data: Any,
        output: Literal["value", "margin", "leaf", "contrib"] | None = "value",
        *,
        options: Mapping[str, Any] | None = None,
        comm: Any = None,
    ) -> Any:
        """Scores a Dataset, or anything that one takes as its data.

        The result is [rows], or [rows, outputs] if there are several; [rows, trees] for "leaf"; and
        for "contrib" has a last axis of each column's TreeSHAP value and then the bias. It is on
        the GPU if the data is. With `comm` this is collective and every rank gets the result,
        except that of parties only the label holder does, and the others None.
        """
        rows, chosen = as_dataset(data), Options(options)
        output = "value" if output is None else output
        chosen.set("output", output)
        chosen.refuse_idle("predict", kind_of(rows.data) == "file")
        if "where" in chosen.given:
            raise InputError("where is for the command line; select from the result instead")
        if comm is None:
            out = self._scorer(chosen).score(rows, output, chosen, True)
        else:
            holder = ctypes.c_int()
            library.stave_model_parties(self, None, ctypes.byref(holder))
            with Job(chosen, comm) as job:
                scorer = Scorer(job, self._columns)
                out = scorer.score(rows, output, chosen, comm.rank == holder.value)
        if out is None or output == "leaf":
            return out
        if output != "contrib":
            return out[:, 0] if self.outputs == 1 else out
        width = out.shape[1] // self.outputs
        return out if self.outputs == 1 else out.reshape(len(out), self.outputs, width)

    def _scorer(self, options: Options) -> Scorer:
        key = options.given.get("device"), options.given.get("threads"), *options.borrowed.values()
        with self._opening:
            if key not in self._scorers:
                job = self._owner.enter_context(Job(options))
                self._scorers[key] = Scorer(job, self._columns)
            return self._scorers[key]


_models: weakref.WeakSet[Model] = weakref.WeakSet()


def _after_fork() -> None:
    """A parent's scorers may be on its GPU, or locked by a thread that the child does not have."""
    for model in _models:
        model._forget_scorers()


os.register_at_fork(after_in_child=_after_fork)
