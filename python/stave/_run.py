"""Runs a trainer's rounds, and between them the caller's metrics and callbacks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ._checkpoints import Checkpoints
from ._dataset import Dataset, as_dataset, kind_of
from ._library import InputError, RoundReport
from ._metrics import ByAnyName, Score, typed_spellings
from ._model import History, Model
from ._options import Options, is_true, may_change
from ._progress import Progress
from ._request import Request

if TYPE_CHECKING:
    from ._trainer import Trainer


class EvalResult(NamedTuple):
    """A metric's value, in the form that LightGBM's callbacks read."""

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool

    @property
    def metric_std_dev(self) -> None:
        return None

    def is_cv_result(self) -> bool:
        return False


class _Layout(NamedTuple):
    """Where each metric is among a round's values, by set and then by name."""

    recorded: dict[str, dict[str, int]]  # under the history's names
    scored: dict[str, dict[str, int]]  # under the log's
    higher_is_better: list[bool]  # of each value


def _named(places: dict[str, dict[str, int]], values: list[float]) -> dict[str, dict[str, float]]:
    return {rows: {name: values[at] for name, at in own.items()} for rows, own in places.items()}


def _append(history: History, places: dict[str, dict[str, int]], values: list[float]) -> None:
    for rows, own in places.items():
        curves = history.setdefault(rows, {})
        for name, at in own.items():
            curves.setdefault(name, []).append(values[at])


class Run:
    """A training in progress, which callbacks get as their `model`.

    log: the values of the metrics in `scores` after every round.
    history: the same for all sets, under Stave's names for the metrics.
    resumed_rounds: how many rounds of this training came from a checkpoint, before epoch 0.
    """

    def __init__(
        self,
        trainer: "Trainer",
        request: Request,
        options: Options,
        checkpoints: Checkpoints | None,
    ) -> None:
        self._trainer, self._request, self._options = trainer, request, options
        self._sets = dict(request.valid)
        self._model: Model | None = None
        self._spellings = typed_spellings(options.given.get("metric", ""))
        self._first_round = request.init_model.rounds if request.init_model else 0
        self._watched: tuple[str, str] | None = None
        self._layout: _Layout | None = None  # None once the sets or the options have changed
        self._rounds: list[tuple[_Layout, list[float]]] = []
        self._scores: ByAnyName | None = ByAnyName()  # None until the latest round's are asked for
        self._labelled: dict[int, Dataset] = {}
        self._decides_rounds = False  # whether a callback, not the library, chooses the best round
        self.params = dict(request.options)
        self.planned_rounds = int(float(options.value("rounds")))
        self.kept_rounds = self._first_round
        self._checkpoints, self.resumed_rounds = checkpoints, 0
        self._resumed_best: dict[str, dict[str, float]] = {}
        if checkpoints:
            self._go_on_from(trainer.progress())
        self.prints = trainer.is_first_rank
        self.log: History = {}
        self.history: History = {}

    def _go_on_from(self, now: RoundReport) -> None:
        """Takes account of the rounds that came from a checkpoint."""
        self.resumed_rounds = now.round - self._first_round
        self._first_round, self.kept_rounds = now.round, now.best_round
        self.planned_rounds = 0 if now.finished else now.rounds - now.round
        for metric in now.metrics[: now.metric_count]:
            if metric.watched and self.resumed_rounds:
                rows, name = self._watched = self._callers_names(metric)
                self._resumed_best = {rows: {name: now.best_value}}

    # ---- For callbacks ----

    @property
    def scores(self) -> ByAnyName:
        """The latest round's metrics, by the names that the caller gave to the sets and to them.

        The training set is among them only if there is no validation set.
        """
        if self._scores is None:
            self._scores, (layout, values) = ByAnyName(), self._rounds[-1]
            for rows, own in layout.scored.items():
                self._scores[rows] = ByAnyName(
                    {
                        name: Score(values[at], layout.higher_is_better[at])
                        for name, at in own.items()
                    }
                )
        return self._scores

    def so_far(self) -> Model:
        """Collective. Returns the model as it is now."""
        return self._model or self._running().model()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Model, name):
            raise AttributeError(f"a training in progress has no attribute {name!r}")
        return getattr(self.so_far(), name)

    def set_param(self, options: str | Mapping[str, Any], value: Any = None) -> None:
        """Collective. Changes one option, or a dictionary of them, for the rounds that follow."""
        self.refuse_with_checkpoints("a change of options")
        changed = False
        for name, new in ({options: value} if isinstance(options, str) else options).items():
            if new is None or not may_change(name):
                raise InputError(f"the option {name} cannot change to {new} during training")
            changed |= self._options.change(name, new)
            self.params[name] = new
        if changed:
            self._layout = None
            self._running().set_options(self._options)

    reset_parameter = set_param

    def add_valid(self, data: Any, name: str) -> None:
        """Collective. Adds a validation set."""
        self.refuse_among_parties("add_valid")
        self.refuse_with_checkpoints("add_valid")
        if name in self._sets:
            raise InputError(f"there is a validation set named {name} already")
        self._running().add_validation([rows := as_dataset(data)], self._options)
        self._sets[name], self._layout = rows, None

    def is_training_set(self, name: str) -> bool:
        rows, training = self._sets[name], self._request.data
        return rows.data is training.data and rows._rows is training._rows

    def refuse_among_parties(self, what: str) -> None:
        if self._trainer.job.federated or self._options.linked:
            raise InputError(f"{what} is not supported when several parties train together")

    def refuse_with_checkpoints(self, what: str) -> None:
        if self._checkpoints:
            raise InputError(f"{what} is not saved in a checkpoint, so training could not resume")

    def take_over_early_stopping(self) -> None:
        """Lets a callback choose the best round, by calling `keep` after each round."""
        self.refuse_among_parties("early stopping in Python, unlike the option early_stopping,")
        self._refuse_to_stop_with_checkpoints()
        if not self._sets:
            raise InputError("early stopping has no effect without a validation set")
        if self._decides_rounds or float(self._options.value("early-stopping")):
            raise InputError("early stopping is asked for twice; give one callback or one option")
        self._decides_rounds = True

    def _refuse_to_stop_with_checkpoints(self) -> None:
        if self._checkpoints:
            raise InputError(
                "early stopping is not saved in a checkpoint when it runs as a callback, as it "
                "also does with valid_sets, unnamed evals, maximize or a metric of your own; give "
                "the option early_stopping, built-in metrics, and the sets as valid=[...]"
            )

    def keep(self, epoch: int, rows: str, metric: str) -> None:
        """Makes the model end with round `epoch` of this run, which was best for this metric."""
        self.kept_rounds, self._watched = self._first_round + epoch + 1, (rows, metric)

    def _running(self) -> "Trainer":
        if not self._trainer.is_open:
            raise InputError("this training has ended")
        return self._trainer

    # ---- The rounds ----

    def finish(self) -> Model:
        """Collective. Trains until the rounds are done or a callback stops it."""
        request, gather = self._request, self._trainer.job.gather
        steps = [callback for callback in request.callbacks if has_steps(callback)]
        functions = [callback for callback in request.callbacks if not has_steps(callback)]
        early = [function for function in functions if getattr(function, "before_iteration", False)]
        late = [function for function in functions if function not in early]
        if request.metrics:
            self.refuse_among_parties("a metric of your own")
        if any(hasattr(function, "stopping_rounds") for function in functions):  # LightGBM's own
            self._refuse_to_stop_with_checkpoints()
        for callback in steps:
            callback.before_training(self)
        if len(set(gather((len(request.metrics), self._decides_rounds)))) > 1:
            raise InputError("all ranks must have the same metrics and the same early stopping")
        asks_first = any(gather(bool(steps or early)))  # other callbacks may differ
        last = self._first_round + self.planned_rounds
        progress = Progress(self._first_round, last, self._first_round, 0, {})
        checkpoints = self._checkpoints
        if checkpoints and self.planned_rounds:
            checkpoints.before_first_round()
        for epoch in range(self.planned_rounds):
            stops = [callback.before_iteration(self, epoch, self.log) for callback in steps]
            for function in early:
                stops.append(function(self._with_env(progress, epoch)))
            if asks_first and any(gather(any(stops))):
                break
            report = self._trainer.step_with(request.objective)
            done, rounds, seconds = report.finished, (report.round, report.rounds), report.seconds
            layout, values = self._record(report)
            if checkpoints:  # first, since a callback that takes the final model ends the links
                checkpoints.after_round(rounds[0], bool(done))
            stops = [callback.after_iteration(self, epoch, self.log) for callback in steps]
            if functions:
                metrics = _named(layout.recorded, values)
                progress = Progress(*rounds, self.kept_rounds, seconds, metrics)
                self._with_env(progress, epoch)
                stops += [self._asks_to_stop(function, progress) for function in late]
            if any(gather(bool(done) or any(stops))):
                break
        if checkpoints:
            checkpoints.after_last_round()
        self._model = self._final_model()
        for callback in steps:
            callback.after_training(self._model)
        return self._model

    def _asks_to_stop(self, function: Any, progress: Progress) -> Any:
        """Calls a callback. One that is written for LightGBM raises an exception to stop."""
        try:
            return function(progress)
        except Exception as error:
            if type(error).__name__ != "EarlyStopException":
                raise
            self.take_over_early_stopping()
            stop: Any = error
            self.keep(stop.best_iteration - self._first_round, *stop.best_score[0][:2])
            return True

    def _with_env(self, progress: Progress, epoch: int) -> Progress:
        """Adds the attributes that LightGBM's callbacks read."""
        vars(progress).update(
            model=self,
            params=self.params,
            iteration=self._first_round + epoch,
            begin_iteration=self._first_round,
            end_iteration=progress.rounds,
            evaluation_result_list=[
                EvalResult(rows, name, score.value, score.higher_is_better)
                for rows, scores in self.scores.items()
                for name, score in scores.items()
            ],
        )
        return progress

    def _record(self, report: RoundReport) -> tuple[_Layout, list[float]]:
        """Collective. Adds a round's metrics, with the caller's own, to the history and the log."""
        built_in = report.metrics[: report.metric_count]
        values = [metric.value for metric in built_in]
        if not self._decides_rounds:
            self.kept_rounds = report.best_round
        if self._request.metrics:  # their names may change at any round
            own = [self._own_scores(place) for place in range(1 + len(self._sets))]
            values += [score.value for scores in own for score in scores.values()]
            self._layout = self._lay_out(built_in, own)
        elif self._layout is None:
            self._layout = self._lay_out(built_in, [{}] * (1 + len(self._sets)))
        self._rounds.append((self._layout, values))
        self._scores = None
        _append(self.history, self._layout.recorded, values)
        _append(self.log, self._layout.scored, values)
        return self._rounds[-1]

    def _callers_names(self, metric: Any) -> tuple[str, str]:
        """Returns what the caller calls a built-in metric's set, and the metric itself."""
        name = metric.name.decode()
        return ["train", *self._sets][metric.set], self._spellings.get(name, name)

    def _lay_out(self, built_in: list[Any], own: list[dict[str, Score]]) -> _Layout:
        """The library's values come first, and then the caller's, one set after another."""
        names, layout = ["train", *self._sets], _Layout({}, {}, [])
        places: list[dict[str, int]] = [{} for _ in names]
        for at, metric in enumerate(built_in):
            places[metric.set][metric.name.decode()] = at
            layout.higher_is_better.append(bool(metric.higher_is_better))
            if metric.watched:
                self._watched = self._callers_names(metric)
        for place, rows in enumerate(names):
            added = {name: at for at, name in enumerate(own[place], len(layout.higher_is_better))}
            layout.higher_is_better.extend(score.higher_is_better for score in own[place].values())
            if not (places[place] or added) or (not place and rows in self._sets):
                continue  # it has no metric, or a validation set has taken its name
            key = f"valid_{place}" if place and self._request.numbers_sets else rows
            layout.recorded[key] = places[place] | added
            if place or not self._sets:
                typed = {self._spellings.get(name, name): at for name, at in places[place].items()}
                layout.scored[rows] = {k: at for k, at in typed.items() if k not in added} | added
        return layout

    def _own_scores(self, place: int) -> dict[str, Score]:
        """Collective. Computes the caller's metrics on a set, of which the training set is 0."""
        job, choice = self._trainer.job, self._options.value("train-metric").lower()
        on_training = not self._sets if choice == "auto" else is_true(choice)
        if not (place or on_training):
            return {}
        if place not in self._labelled:
            rows = [self._request.data, *self._sets.values()][place]
            if kind_of(rows.data) == "file":
                rows = self._trainer.row_info(place).fill(rows)
                if rows.label is None:
                    raise InputError(
                        f"{rows.data} has no labels that are numbers; give its Dataset a label"
                    )
            self._labelled[place] = rows if rows._rows is None else rows._own_rows()
        rows, scores = self._labelled[place], None
        values = self._trainer.predictions(place, raw=self._request.objective is not None)
        if rows._rows is not None:
            values = values[rows._rows]
        if rows.label is not None or job.comm is None:  # one rank's labels are enough
            metrics = self._request.metrics
            scores = {k: v for metric in metrics for k, v in metric.scores(rows, values.copy())}
        return next((found for found in job.gather(scores) if found is not None), {})

    def _final_model(self) -> Model:
        model = self._trainer.model()
        if self._decides_rounds and self.kept_rounds < model.rounds:
            model = model.slice(0, self.kept_rounds)
        epoch = self.kept_rounds - self._first_round - 1
        best = (
            _named(self._rounds[epoch][0].scored, self._rounds[epoch][1])
            if epoch >= 0
            else self._resumed_best
        )
        last = [(rows, name) for rows, values in best.items() for name in values][-1:]
        scores = [
            best[rows][name]
            for rows, name in ([self._watched] if self._watched else last)
            if rows in best
        ]
        model.history = self.history
        model._outcome = {
            "log": self.log,
            "best": best,
            "score": scores[0] if scores else None,
            "is_lightgbms": self._request.is_lightgbms,
            "predicts_class": self._request.predicts_class,
        }
        return model


def has_steps(callback: Any) -> bool:
    """Whether a callback has the methods of a TrainingCallback, and is not a plain function."""
    return hasattr(callback, "after_iteration")
