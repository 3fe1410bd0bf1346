"""What a callback is told after a round."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from ._library import RoundReport


@dataclass(frozen=True)
class Progress:
    """The state of training after a round, which callbacks receive.

    In a callback it also has the attributes of LightGBM's CallbackEnv.
    """

    round: int  # the number of rounds that the model has so far
    rounds: int  # the number that it will have when all rounds are done
    best_round: int  # the number of rounds that early stopping would keep
    seconds: float
    metrics: dict[str, dict[str, float]]  # by set ("train", "valid_1" and so on), then by name

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


Callback = Callable[[Progress], bool | None]


def progress_of(report: RoundReport) -> Progress:
    metrics: dict[str, dict[str, float]] = {}
    for metric in report.metrics[: report.metric_count]:
        rows = f"valid_{metric.set}" if metric.set else "train"
        metrics.setdefault(rows, {})[metric.name.decode()] = metric.value
    return Progress(report.round, report.rounds, report.best_round, report.seconds, metrics)
