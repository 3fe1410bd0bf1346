"""Callbacks for `stave.train` and the estimators, under XGBoost's and LightGBM's names."""

import math
import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ._library import InputError, write_file
from ._metrics import by_any_name

Schedule = Callable[[int], Any] | Sequence[Any]


class TrainingCallback:
    """The base of callbacks that have several steps, as in XGBoost.

    model: the training in progress. It has the members of the Model so far, and also
        `set_param(name, value)` and `add_valid(dataset, name)`. `after_training` gets the Model.
    epoch: the round, counted from 0 in this call to `train`.
    evals_log: the metrics so far, by the name of the validation set and then of the metric.

    Training stops if `before_iteration` or `after_iteration` returns True.
    """

    EvalsLog = dict[str, dict[str, list[float]]]

    def before_training(self, model: Any) -> Any:
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        return False

    def after_training(self, model: Any) -> Any:
        return model


EvalsLog = TrainingCallback.EvalsLog


class EarlyStopping(TrainingCallback):
    """Stops when a metric has not improved by more than `min_delta` for `rounds` rounds.

    It watches the last metric of the last validation set, unless `metric_name` or `data_name` names
    another. The model keeps the rounds up to the best one.
    """

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = True,
        min_delta: float = 0.0,
    ) -> None:
        if not save_best:
            raise InputError("save_best=False is not supported: a model ends at its best round")
        if rounds < 1 or min_delta < 0:
            raise InputError("early stopping needs 1 round or more, and a min_delta of 0 or more")
        self.rounds, self.maximize, self.min_delta = rounds, maximize, min_delta
        self.metric_name, self.data_name, self.first_metric_only = metric_name, data_name, False

    def before_training(self, model: Any) -> Any:
        model.take_over_early_stopping()
        self._best: list[tuple[str, str, float, int]] = []  # set, metric, signed value, epoch
        return model

    def _watched(self, model: Any) -> list[tuple[str, str]]:
        """Returns the set and the name of each metric that must keep improving."""
        sets = model.scores
        rows = _choose("data_name", self.data_name, sets, -1)
        place = 0 if self.first_metric_only else -1
        return [(rows, _choose("metric_name", self.metric_name, sets[rows], place))]

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if not model.scores:
            raise InputError("early stopping needs a metric to watch")
        self._best = self._best or [(*key, -math.inf, epoch) for key in self._watched(model)]
        for place, (rows, metric, best, _) in enumerate(self._best):
            score = model.scores[rows][metric]
            rises = score.higher_is_better if self.maximize is None else self.maximize
            value = score.value if rises else -score.value
            if value - self.min_delta > best:
                self._best[place] = rows, metric, value, epoch
        stalled = [best for best in self._best if epoch - best[3] >= self.rounds]
        rows, metric, _, best_epoch = (stalled or self._best)[0]
        model.keep(best_epoch, rows, metric)
        return bool(stalled)


def _choose(argument: str, name: str | None, among: Any, default: int) -> str:
    if name is None:
        return str(list(among)[default])
    if name not in among:
        raise InputError(f"early stopping's {argument} is {name}, which is not in {list(among)}")
    return str(among.key_of(name))


class early_stopping(EarlyStopping):
    """LightGBM's early stopping, which stops as soon as any metric of any validation set stalls.

    It does not watch the training set, unless that is the only validation set.
    """

    def __init__(
        self,
        stopping_rounds: int,
        first_metric_only: bool = False,
        verbose: bool = False,
        min_delta: float = 0.0,
    ) -> None:
        super().__init__(stopping_rounds, min_delta=min_delta)
        self.first_metric_only, self.verbose = first_metric_only, verbose

    def _watched(self, model: Any) -> list[tuple[str, str]]:
        sets = [name for name in model.scores if not model.is_training_set(name)] or model.scores
        count = 1 if self.first_metric_only else None
        return [(name, metric) for name in sets for metric in list(model.scores[name])[:count]]

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        stops = super().after_iteration(model, epoch, evals_log)
        if stops and self.verbose and model.prints:
            print(f"Stopped early, and kept {model.kept_rounds} rounds")
        return stops


class EvaluationMonitor(TrainingCallback):
    """Prints the metrics every `period` rounds and after the last. Only rank 0 prints."""

    def __init__(self, *, period: int = 1, show_stdv: bool = False) -> None:
        self.period, self.show_stdv = period, show_stdv

    def before_training(self, model: Any) -> Any:
        self._unprinted = ""
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if self.period < 1 or not model.prints or not model.scores:
            return False
        epoch += model.resumed_rounds
        self._unprinted = f"[{epoch}]" + "".join(
            f"\t{rows}-{name}:{score.value:.5f}"
            for rows, scores in model.scores.items()
            for name, score in scores.items()
        )
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Any) -> Any:
        if self._unprinted:
            print(self._unprinted, flush=True)
        self._unprinted = ""
        return model


def log_evaluation(period: int = 1, show_stdv: bool = True) -> EvaluationMonitor:
    """LightGBM's name for EvaluationMonitor."""
    return EvaluationMonitor(period=period, show_stdv=show_stdv)


class record_evaluation(TrainingCallback):
    """Fills a dictionary with the metrics, by the name of the set and then of the metric."""

    def __init__(self, eval_result: dict[str, Any]) -> None:
        self.eval_result = eval_result

    def before_training(self, model: Any) -> Any:
        self.eval_result.clear()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        self.eval_result.update(by_any_name(evals_log))
        return False


class reset_parameter(TrainingCallback):
    """Changes options from round to round, as in `reset_parameter(subsample=[1, 0.8, 0.5])`.

    Each value is a list with an item for every round, or a function of the round, counted from 0.
    """

    def __init__(self, **schedules: Schedule) -> None:
        self.schedules = schedules

    def before_training(self, model: Any) -> Any:
        model.refuse_with_checkpoints("a schedule, such as one for the learning rate,")
        for name, values in self.schedules.items():
            if not callable(values) and len(values) < model.planned_rounds:
                raise InputError(
                    f"the schedule of {name} has {len(values)} values for {model.planned_rounds} "
                    "rounds; give one for each round, or a function of the round"
                )
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        schedules = self.schedules.items()
        model.set_param({name: of(epoch) if callable(of) else of[epoch] for name, of in schedules})
        return False


class LearningRateScheduler(reset_parameter):
    """Takes each round's learning rate from a list, or from a function of the round."""

    def __init__(self, learning_rates: Schedule) -> None:
        super().__init__(learning_rate=learning_rates)


class TrainingCheckPoint(TrainingCallback):
    """Saves the model so far every `interval` rounds, as `directory`/`name`_EPOCH.json or .pkl."""

    default_format = "json"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise InputError(f"the interval must be 1 or more, not {interval}")
        self.directory, self.name = directory, name
        self.as_pickle, self.interval = as_pickle, interval

    def before_training(self, model: Any) -> Any:
        model.refuse_among_parties("TrainingCheckPoint")
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        epoch += model.resumed_rounds
        if epoch and epoch % self.interval == 0:
            so_far, path = model.so_far(), Path(self.directory, f"{self.name}_{epoch}")
            if model.prints and self.as_pickle:
                write_file(f"{path}.pkl", pickle.dumps(so_far))
            elif model.prints:
                so_far.save(f"{path}.{self.default_format}")
        return False
