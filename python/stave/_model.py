"""The Model class: loading, saving, describing and predicting with a trained model."""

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

from ._arrays import on_gpu
from ._dataset import as_dataset
from ._explain import explanation
from ._interrupts import is_inside_call
from ._job import Job
from ._library import (
    InputError,
    WarningReceiver,
    check,
    create,
    decode,
    encode,
    library,
    model_texts,
    warn,
)
from ._names import ModelColumns
from ._options import Options
from ._peers.keywords import Keywords
from ._peers.model import BoosterMethods, likeliest_class, predict_as_asked
from ._scoring import Scorer, prediction_options, shape_results

Importance = Literal["gain", "splits", "cover"]
History = dict[str, dict[str, list[float]]]


class Model(BoosterMethods):
    """A trained model. Get one from `stave.train` or `Model.load`.

    Only `load_model` changes a model, so any number of threads may use it.

    history: each metric's value after each round, as in history["valid_1"]["auc"]. A pickle keeps
        the history, but a model file does not.
    """

    def __init__(
        self,
        handle: ctypes.c_void_p | None = None,
        history: History | None = None,
        *,
        model_file: str | os.PathLike[str] | bytearray | None = None,
        model_str: str | None = None,
    ) -> None:
        """Loads a file, or its content. Without either, it is empty until `load_model`."""
        if not isinstance(handle, ctypes.c_void_p | None):
            raise TypeError("to load a model, write Model(model_file=path) or Model.load(path)")
        if model_str is not None:
            if model_file is not None:
                raise InputError("give either model_file or model_str")
            handle = _parse(encode(model_str))
        elif isinstance(model_file, bytearray):
            handle = _parse(model_file)
        elif model_file is not None:
            handle = create(library.stave_model_load, os.fsencode(model_file))
        self._own(handle or ctypes.c_void_p(), history)

    def _own(self, handle: ctypes.c_void_p, history: History | None = None) -> None:
        self._as_parameter_ = handle
        self._outcome = {}
        self._columns = ModelColumns(handle)
        self.history: History = history or {}
        self._forget_scorers()
        _models.add(self)
        self._owner = ExitStack()
        self._owner.callback(library.stave_model_free, handle)
        # At exit, other threads may still be predicting.
        weakref.finalize(self, self._owner.close).atexit = False

    def _check_loaded(self) -> None:
        if not self._as_parameter_:
            raise InputError("this model is empty; call its load_model first")

    def _forget_scorers(self) -> None:
        self._scorers: dict[tuple[str | None, ...], Scorer] = {}
        # The same scorers, by the output and options of calls that have been checked already.
        self._repeated: dict[tuple[Any, ...], Scorer] = {}
        self._opening = threading.Lock()

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Loads a model in Stave's format, XGBoost's JSON or UBJSON, or LightGBM's text format."""
        return Model(create(library.stave_model_load, os.fsencode(path)))

    def save(
        self,
        path: str | os.PathLike[str],
        format: Literal["stave", "xgboost", "lightgbm"] | None = "stave",
        *,
        comm: Any = None,
    ) -> None:
        """Saves the model, and warns about anything that the format cannot keep.

        The file appears complete, or not at all.

        With `comm`, every rank must call this. Rank 0 alone writes an ordinary model. For a
        federated model, each party writes its part to its own `path`, and if one party fails, all
        keep their earlier files.
        """
        self._check_loaded()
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
        """Loads a model as `load` does, but from the content of a file."""
        return Model(_parse(content), history)

    def load_model(self, source: str | os.PathLike[str] | bytes | bytearray) -> None:
        """Replaces this model with one from a file, or from a file's content."""
        if isinstance(source, bytes | bytearray):
            self._own(_parse(source))
        else:
            self._own(create(library.stave_model_load, os.fsencode(source)))

    def to_bytes(self) -> bytes:
        """Returns the content of the file that `save` would write in Stave's format."""
        with tempfile.TemporaryDirectory(prefix="stave-") as folder:
            self.save(path := Path(folder, "model"))
            return path.read_bytes()

    def __getstate__(self) -> dict[str, Any]:
        """Has only plain values, so that every serialiser can store it, and not only pickle."""
        return {
            "content": self.to_bytes(),
            "history": self.history,
            "numbered": self._columns.numbered,
            "outcome": self._outcome,
        }

    def __setstate__(self, state: dict[str, Any] | list[int]) -> None:
        if isinstance(state, list):  # release 0.1 pickled a call to from_bytes, and then this list
            self._columns.numbered = state
            return
        self._own(_parse(state["content"]), state["history"])
        self._columns.numbered, self._outcome = state["numbered"], state["outcome"]

    def __repr__(self) -> str:
        return f"<stave.Model: {self.rounds} rounds, {self.columns} columns>"

    @staticmethod
    def merge(parts: Sequence["Model"]) -> "Model":
        """Merges all the parts of a model into an ordinary model.

        Give the parts of a federated job in rank order. Parts that organisations trained together
        may come in any order.
        """
        handles = (ctypes.c_void_p * len(parts))(*(part._as_parameter_ for part in parts))
        return Model(create(library.stave_model_merge, handles, len(parts)))

    def slice(self, first_round: int | None = 0, rounds: int | None = -1) -> "Model":
        """Returns a copy with `rounds` rounds, starting at `first_round`. -1 means all the rest."""
        bounds = first_round or 0, -1 if rounds is None else rounds
        part = Model(create(library.stave_model_slice, self, *bounds))
        part._columns.numbered = self._columns.numbered
        part._outcome = {"predicts_class": self._outcome.get("predicts_class")}
        return part

    @property
    def columns(self) -> int:
        return int(library.stave_model_columns(self))

    @property
    def outputs(self) -> int:
        return int(library.stave_model_outputs(self))

    @property
    def rounds(self) -> int:
        return int(library.stave_model_trees(self)) // max(self.outputs, 1)

    @property
    def names(self) -> list[str]:
        """The names of the columns, or an empty list if the training data had none."""
        return list(self._columns.names)

    @property
    def classes(self) -> list[str]:
        """The names of the classes, in the order of the model's outputs.

        With two classes, a prediction is the probability of the second.
        """
        return model_texts(library.stave_model_class, self)

    @property
    def output_names(self) -> list[str]:
        """The names of several targets or quantiles, or an empty list for any other model."""
        return model_texts(library.stave_model_output_name, self)

    @property
    def objective(self) -> str:
        """The name of the objective, such as "binary:logistic"."""
        self._check_loaded()
        return decode(library.stave_model_objective(self))

    def _describe(self, options: Mapping[str, Any]) -> str:
        text = create(library.stave_model_describe, self, Options(options))
        try:
            return decode(ctypes.string_at(text))
        finally:
            library.free(text)

    def importances(self, kind: Importance | None = "gain") -> NDArray[np.float64]:
        """Returns each column's total "gain", number of "splits" or total "cover"."""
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
        **keywords: Any,
    ) -> Any:
        """Predicts for a Dataset, or for anything that a Dataset accepts as its data.

        `output` chooses the result, which is on the GPU if the data is:

        "value", "margin": predictions or raw scores, of the shape [rows]. If the model has several
            outputs, the shape is [rows, outputs].
        "leaf": the index of each row's leaf in each tree, of the shape [rows, trees].
        "contrib": as for "margin", with an extra last axis that holds each column's TreeSHAP value
            and then the bias.

        `options` may set "device" and "threads". With `comm`, an mpi4py communicator, every rank
        must call this, and every rank gets the result. In a federated job, only the party that has
        the labels gets the result, and the others get None.

        With the label holder's part of a model that organisations trained together, `options` also
        has "connect" or "listen", "identity" and "trust". A `Connection` keeps those links open.

        `keywords` are those of XGBoost's and LightGBM's `predict`, such as iteration_range.
        """
        output, repeated = "value" if output is None else output, self._repeated
        reuses = comm is None and not is_inside_call()  # the outer call may hold the predictor
        plain = (type(data) is np.ndarray or on_gpu(data)) and reuses and not keywords
        call = _call_key(output, options) if plain else None
        scorer = repeated.get(call) if call else None
        if scorer and (out := scorer.score_directly(data, output)) is not None:
            return out
        self._check_loaded()
        rows = as_dataset(data)
        if keywords:
            given = Keywords("predict", keywords)
            return predict_as_asked(self, rows, output, given, options=options, comm=comm)
        chosen = prediction_options(options, rows, output)
        gives_class = output == "value" and self._outcome.get("predicts_class")
        if reuses and not chosen.linked:
            scorer = self._scorer(chosen)
            out = scorer.score(rows, output, chosen, True)
            if call is not None and "missing" not in chosen.given and not gives_class:
                repeated[call] = scorer
        else:
            holder = ctypes.c_int()
            library.stave_model_parties(self, None, ctypes.byref(holder))
            with Job(chosen, comm) as job:
                scorer = Scorer(job, self._columns)
                out = scorer.score(rows, output, chosen, comm is None or comm.rank == holder.value)
        out = shape_results(out, output, scorer.outputs)
        return likeliest_class(out, self.classes) if gives_class and out is not None else out

    def explain(self, data: Any, *, options: Mapping[str, Any] | None = None) -> Any:
        """Returns the rows' TreeSHAP values as a `shap.Explanation`, for the plots of shap.

        They add up to the margins. With several outputs, their shape is [rows, columns, outputs].
        """
        rows = as_dataset(data)
        return explanation(self, rows, self.predict(rows, "contrib", options=options))

    def _scorer(self, options: Options) -> Scorer:
        key = options.given.get("device"), options.given.get("threads"), *options.borrowed.values()
        with self._opening:
            scorers = self._scorers  # so that a model that is loaded meanwhile gets no old scorer
            if key not in scorers:
                job = self._owner.enter_context(Job(options))
                scorers[key] = Scorer(job, self._columns)
            return scorers[key]


_SIMPLE_TYPES = frozenset({str, int})


def _call_key(output: Any, options: Mapping[str, Any] | None) -> tuple[Any, ...] | None:
    """Returns a key for these arguments of `predict`, or None if they could not be one."""
    if options is None:
        return (output,) if type(output) is str else None
    simple = type(output) is str and _SIMPLE_TYPES.issuperset(map(type, options.values()))
    return (output, *options.items()) if simple else None


def _parse(content: bytes | bytearray) -> ctypes.c_void_p:
    with tempfile.TemporaryDirectory(prefix="stave-") as folder:
        (path := Path(folder, "model")).write_bytes(content)
        return create(library.stave_model_load, os.fsencode(path))


_models: weakref.WeakSet[Model] = weakref.WeakSet()


def _after_fork() -> None:
    """Drops the predictors that a forked child inherited.

    They may be on the parent's GPU, or be locked by a thread that the child does not have.
    """
    for model in _models:
        model._forget_scorers()


os.register_at_fork(after_in_child=_after_fork)
