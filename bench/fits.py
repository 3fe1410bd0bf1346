#!/usr/bin/env python3
"""Times whole fits, from an array or a frame in host memory to a model, beside other libraries.

The ratio is Stave's time divided by the other library's. It needs the stave package, pandas and
scikit-learn, and CuPy for XGBoost on a GPU.
"""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import stave

from fit_cases import FIT_CASES, FitCase, Rows
from isolation import MeasurementError, isolated
from page import markdown
from run import LIMIT_HELP, PEER_PATIENCE, machine
from trainers import falcata_options, installed

Predict = Callable[[Any], Any]


@dataclass
class Fit:
    """One call to a library. Its callbacks call `before_round`."""

    case: FitCase
    train: Rows
    test: Rows
    device: str
    threads: int
    clock: Callable[[], float]
    first_round_at: float = np.nan
    rounds: int = 0

    def before_round(self) -> None:
        if not self.rounds:
            self.first_round_at = self.clock()
        self.rounds += 1

    def callback(self, base: type) -> Any:
        """Subclasses XGBoost's or Stave's TrainingCallback."""
        return type("Watch", (base,), {"before_iteration": lambda *_: self.before_round()})()

    def call(self, library: Any, matrix: Callable[..., Any], **options: Any) -> Any:
        """Trains with XGBoost's arguments, which Stave takes too."""
        data, patience = matrix(self.train, None), self.case.early_stopping
        return library.train(
            {**self.case.options, "device": self.device, "nthread": self.threads, **options},
            data,
            self.case.rounds,
            evals=[(matrix(self.test, data), "test")] if patience else [],
            early_stopping_rounds=patience,
            verbose_eval=False,
            callbacks=[self.callback(library.callback.TrainingCallback)],
        )


def fit_stave(fit: Fit) -> Predict:
    def dataset(rows: Rows, _: Any) -> stave.Dataset:
        return stave.Dataset(rows.x, rows.y, group=rows.group, categorical=rows.categorical)

    model: stave.Model = fit.call(stave, dataset)
    return model.predict


def fit_xgboost(fit: Fit) -> Predict:
    xgboost = importlib.import_module("xgboost")

    def matrix(rows: Rows, training: Any) -> Any:
        x, types = rows.x, None
        if fit.device == "cuda" and isinstance(x, np.ndarray):
            x = importlib.import_module("cupy").asarray(x)  # so that it bins on the GPU
        if rows.categorical:
            types = ["c" if place in rows.categorical else "q" for place in range(x.shape[1])]
        return xgboost.QuantileDMatrix(
            x,
            rows.y,
            group=rows.group,
            ref=training,
            feature_types=types,
            enable_categorical=True,
            nthread=fit.threads,
        )

    model = fit.call(xgboost, matrix)

    def predict(x: Any) -> Any:
        kept = model[: model.best_iteration + 1] if fit.case.early_stopping else model
        kept.set_param("device", "cpu")
        return kept.inplace_predict(x)

    return predict


def fit_falcata(fit: Fit) -> Predict | None:
    falcata, options = importlib.import_module("falcata"), fit.case.options
    if "quantile_alpha" in options:
        return None  # It has one quantile a model.
    objectives = {
        "reg:squarederror": "l2",
        "binary:logistic": "binary",
        "multi:softprob": "multiclass",
        "rank:ndcg": "lambdarank",
    }
    del options["eta"]
    options |= falcata_options(fit.device, options["max_depth"]) | {
        "objective": objectives[options["objective"]],
        "metric": options.pop("eval_metric", "none"),
        "max_bin": options["max_bin"] - 1,
        "bagging_freq": int("subsample" in options),
        "early_stopping_rounds": fit.case.early_stopping or 0,
        "num_threads": fit.threads,
    }
    has_categories = fit.train.categorical or not isinstance(fit.train.x, np.ndarray)
    if has_categories or "monotone_constraints" in options:
        options["quant_mode"] = "none"  # Fixed point refuses these cases.
    if groups := options.get("interaction_constraints"):
        options["interaction_constraints"] = json.loads(groups)  # It ignores XGBoost's spelling.

    def watch(_: Any) -> None:
        fit.before_round()

    vars(watch)["before_iteration"] = True
    rows, categorical = fit.train, list(fit.train.categorical) or "auto"
    data = falcata.Dataset(rows.x, rows.y, group=rows.group, categorical_feature=categorical)
    valid = [data.create_valid(fit.test.x, fit.test.y)] if fit.case.early_stopping else None
    predict: Predict = falcata.train(
        options, data, fit.case.rounds, valid, callbacks=[watch]
    ).predict
    return predict


LIBRARIES: dict[str, Callable[[Fit], Predict | None]] = {
    "Stave": fit_stave,
    "XGBoost": fit_xgboost,
    "Falcata": fit_falcata,
}


@dataclass(order=True)
class Figures:
    seconds: float
    before_round_1: float
    rounds: int
    loss: float

    def cells(self) -> list[str]:
        times = f"{self.seconds:.3f} ({self.before_round_1:.3f})"
        return [times, str(self.rounds), f"{self.loss:.4f}"]


def measure(who: str, fit: Fit, runs: int) -> Figures | None:
    """Returns the median run, after a warm-up of two rounds, or None if the case does not apply."""

    def once(run: Fit) -> Figures | None:
        start = run.clock()
        predict = LIBRARIES[who](run)
        seconds = run.clock() - start
        if predict is None:
            return None
        loss = run.case.loss(run.test.y, predict(run.test.x))
        return Figures(seconds, run.first_round_at - start, run.rounds, loss)

    if not once(replace(fit, case=replace(fit.case, rounds=2))):
        return None
    found: list[Figures] = []
    while len(found) < runs and (who == "Stave" or sum(f.seconds for f in found) < PEER_PATIENCE):
        found += filter(None, [once(replace(fit))])
    return sorted(found)[(len(found) - 1) // 2]


def version_of(who: str) -> str:
    return str(importlib.import_module(who.lower()).__version__)


def print_table(peer: str, results: dict[str, dict[str, Figures]]) -> None:
    """Compares the cases that both Stave and the peer finished, with Stave's worst first."""
    pairs = {
        name: (found["Stave"], found[peer])
        for name, found in results.items()
        if "Stave" in found and peer in found
    }
    ratios = {name: ours.seconds / theirs.seconds for name, (ours, theirs) in pairs.items()}
    if not ratios:
        return
    header = ["Case", "Ratio"]
    for who in ("Stave", peer):
        header += [f"{who}, s (before round 1)", "Rounds", "Test loss"]
    rows = [
        [f"`{name}`", f"{ratios[name]:.2f}", *pairs[name][0].cells(), *pairs[name][1].cells()]
        for name in sorted(ratios, key=ratios.__getitem__, reverse=True)
    ]
    mean = statistics.geometric_mean(ratios.values())
    print(f"\n{markdown(header, rows)}\nGeometric mean of these {len(rows)} ratios: {mean:.2f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=FIT_CASES, default=list(FIT_CASES))
    peers = list(LIBRARIES)[1:]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--runs", type=int, default=3, help="of each fit; the median is shown")
    parser.add_argument("--limit", type=float, help=LIMIT_HELP)
    parser.add_argument("--threads", type=int, default=0, help="0 means all")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.scale < 0.001:
        parser.error("--runs must be 1 or more, and --scale 0.001 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    peers = [who for who in arguments.peers if installed(who)]
    names = ["Stave", *peers]
    versions = [f"{who} {isolated(partial(version_of, who))}" for who in names]
    print(f"{machine(arguments.device)}, at {arguments.scale:g} of the rows. {', '.join(versions)}")
    results: dict[str, dict[str, Figures]] = {name: {} for name in arguments.cases}
    for name, found in results.items():
        case = FIT_CASES[name]
        train, test = (case.make(case.shape, part, arguments.scale) for part in ("train", "test"))
        fit = Fit(case, train, test, arguments.device, arguments.threads, clock)
        for who in names:
            limit = None if who == "Stave" else arguments.limit
            try:
                if figures := isolated(partial(measure, who, fit, arguments.runs), limit):
                    found[who] = figures
                    outcome = "{} s, {} rounds, test loss {}".format(*figures.cells())
                else:
                    outcome = "does not apply"
            except MeasurementError as error:  # The other cases are still worth their run.
                outcome = str(error)
            print(f"{name}, {who}: {outcome}", flush=True)
    for peer in peers:
        print_table(peer, results)
    if failed := [name for name, found in results.items() if "Stave" not in found]:
        sys.exit(f"Stave failed on {', '.join(failed)}")


if __name__ == "__main__":
    main()
