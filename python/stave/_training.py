"""The `train` function. It trains one round at a time, so that callbacks and Ctrl-C can run."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ._checkpoints import Checkpoints
from ._dataset import kind_of
from ._job import Job
from ._library import InputError, encode, library
from ._metrics import Metric
from ._model import Model
from ._options import Options
from ._peers.keywords import Keywords
from ._peers.training import read_train
from ._progress import Callback
from ._progress import Progress as Progress  # where pickles of release 0.1 look for it
from ._request import Objective, Request
from ._run import Run
from ._thread_trainer import ThreadTrainer
from ._threads import RankThreads, open_ranks
from ._trainer import Trainer
from .callback import TrainingCallback


def train(
    options: Mapping[str, Any] | Sequence[tuple[str, Any]] | None = None,
    data: Any = None,
    num_boost_round: int | None = None,
    evals: Any = None,
    *,
    valid: Sequence[Any] | Mapping[str, Any] | None = None,
    objective: Objective | None = None,
    metric: Metric | str | Sequence[Metric | str] | None = None,
    callbacks: Sequence[Callback | TrainingCallback] | None = (),
    init_model: Model | str | os.PathLike[str] | None = None,
    ranks: int | None = None,
    comm: Any = None,
    **keywords: Any,
) -> Model:
    """Trains a model.

    options: a dictionary of the command line's options, under any of their names, such as
        {"objective": "binary:logistic", "rounds": 200}.
    data: the training set, as a Dataset or the path of a file. For many fits, see `Dataset.bin`.
    num_boost_round: the same as the option "rounds".
    evals: validation sets, as XGBoost takes them: a list of pairs of a Dataset and its name.
    valid: the same, as a list of Datasets or paths, or as a dictionary of them by name.
    objective: your own loss. It takes the labels and the margins, and returns the gradients and the
        hessians in the margins' shape.
    metric: your own metric, or a list of several. It takes the labels and the predictions, and
        returns (name, value, higher_is_better).
    callbacks: functions that receive a Progress after each round, and those of `stave.callback`.
        Training stops if one returns True, on any rank.
    init_model: an existing model to add rounds to, or the path of one.
    ranks: how many of this machine's GPUs to divide the columns among, or how many parts of its
        cores. It needs no MPI, and gives the same model.
    comm: an mpi4py communicator, all of whose processes (ranks) must call `train` together. Without
        it, this process trains alone.
    keywords: the other arguments of XGBoost's and LightGBM's `train`, such as
        early_stopping_rounds, evals_result, verbose_eval and valid_sets.

    With the option "checkpoint", it saves its state to that file every "checkpoint_every" rounds
    and at the end. With "resume" as well, it goes on from that file, if there is one.

    With the option "listen" or "connect", it trains with other organisations, and returns this
    party's part of the model. A party without labels gives only the options about its own table
    and its links. Its callbacks see each round, but only the label holder's can stop training.
    """
    keywords |= {"options": options, "data": data, "num_boost_round": num_boost_round}
    keywords |= {"evals": evals, "valid": valid, "objective": objective, "metric": metric}
    keywords |= {"callbacks": callbacks, "init_model": init_model, "ranks": ranks}
    return train_as_requested(read_train(Keywords("train", keywords)), comm)


def train_as_requested(request: Request, comm: Any) -> Model:
    chosen, tables = _options_of(request), [request.data, *request.valid.values()]
    reads_files = any(kind_of(rows.data) == "file" for rows in tables)
    chosen.refuse_idle("train", reads_files, tables[0].id is not None)
    if "only-rows" in chosen.given and any(kind_of(rows.data) == "file" for rows in tables[1:]):
        raise InputError(
            "the option only_rows would apply to the validation sets too; give each set its own "
            "rows instead, as Dataset(path, only_rows=...)"
        )
    if "max-absent-variants" in chosen.given and not request.valid and request.init_model is None:
        raise InputError(
            "the option max_absent_variants has no effect without valid or init_model, and a model "
            "does not keep it; give it to predict()"
        )
    with _ranks_for(request, chosen, comm) as ranks:
        if isinstance(ranks, Job):
            _prepare_checkpoints(ranks, chosen, request)
            return _finish(Trainer(ranks, tables, chosen, request.init_model), request, chosen)
        copies = [chosen, *(_options_of(request) for _ in range(1, len(ranks.jobs)))]
        ranks.each(lambda rank: _prepare_checkpoints(ranks.jobs[rank], copies[rank], request))
        return _finish(ThreadTrainer(ranks, tables, copies, request.init_model), request, chosen)


def _ranks_for(
    request: Request, chosen: Options, comm: Any
) -> AbstractContextManager[Job | RankThreads]:
    """Collective. Opens the ranks, or borrows those that have the training set's bins."""
    if request.data._bins is None:
        return open_ranks(chosen, comm, request.ranks)
    if request.init_model is not None:
        raise InputError(
            "init_model needs the features themselves, so it cannot be used with a binned Dataset; "
            "give that model's margins to the Dataset instead, or leave out bin()"
        )
    bins = request.data._binned("training")
    bins.check_job(chosen, comm, request.ranks)
    return bins.borrow()


def _options_of(request: Request) -> Options:
    chosen, is_new = Options(request.options), request.init_model is None
    if request.objective is not None and is_new and "objective" not in chosen.given:
        chosen.set("objective", "custom")
    return chosen


def _prepare_checkpoints(job: Job, chosen: Options, request: Request) -> None:
    """Collective. A job that resumes must bin its table by the checkpoint's rules."""
    saved = request.checkpoints
    if len(set(job.gather(saved and (saved.every, saved.resume)))) > 1:
        raise InputError("give every rank the same checkpoint, checkpoint_every and resume")
    if saved and saved.resume and request.data._bins is None:
        job.call(library.stave_options_take_cuts, chosen, job, encode(saved.path))


def _finish(trainer: Trainer, request: Request, chosen: Options) -> Model:
    checkpoints = Checkpoints(trainer, request.checkpoints) if request.checkpoints else None
    if chosen.linked and trainer.start():
        return trainer.follow_holder(request.callbacks, checkpoints)
    return Run(trainer, request, chosen, checkpoints).finish()
