#!/usr/bin/env python3
"""Times Stave beside the other installed libraries, and writes the tables of docs/performance.md.

Each run adds its figures to a results file, so you can run a long benchmark in parts.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

from cases import CASES, MAIN, Case, Table, make_table
from isolation import MeasurementError, isolated
from kernels import profile_kernels
from page import write_page
from trainers import TRAINERS, StaveTrainer, Trainer, installed, objective_of

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3
EXPLAINED_ROWS, EXPLAINED_CELLS = 20_000, 20_000_000  # at most, for contributions
PEER_PATIENCE = 1.0  # seconds, after which a peer's step is not repeated
LIMIT_HELP = "seconds after which another library is stopped, in each case"


def timed(
    step: Callable[..., Any], patience: float = np.inf, set_up: Callable[[], Any] | None = None
) -> tuple[Any, float]:
    """The last result, and the median time. Each run takes the result of an untimed `set_up`."""
    times: list[float] = []
    result = None
    while len(times) < RUNS and sum(times) < patience:
        del result
        given = [set_up()] if set_up else []
        start = time.perf_counter()
        result = step(*given)
        times.append(time.perf_counter() - start)
        del given
    return result, statistics.median(times)


def warm_up(trainer: Trainer, table: Table, case: Case) -> None:
    few = table.x[:5000, :28]
    few = np.ascontiguousarray(few) if isinstance(few, np.ndarray) else few
    small = Table(few, table.y[:5000], few, table.y[:5000], table.classes)
    settings = {**case.settings, "rounds": 2}
    trainer.boost(small, trainer.start(trainer.bin(small, settings)), settings)


def time_command(table: Table, case: Case, arguments: argparse.Namespace) -> dict[str, float]:
    """Runs `stave train` once, on .npy files that the system has cached."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", table.x)
        np.save(f"{folder}/y.npy", table.y)
        options = {"objective": objective_of(table), "device": arguments.device, **case.settings}
        line = [arguments.build.resolve() / "stave", "train", "--quiet", "--data=x.npy"]
        line += ["--label-file=y.npy", "--model=model.json", "--report=report.json"]
        line += [f"--{name}={value}" for name, value in options.items()]
        start = time.perf_counter()
        subprocess.run(line, cwd=folder, check=True)
        seconds = time.perf_counter() - start
        report = json.loads(Path(folder, "report.json").read_text(encoding="utf-8"))
    return {"command_s": seconds, "peak_bytes": report["devices"][0]["peak_device_bytes"]}


def measure(trainer: Trainer, table: Table, case: Case, arguments: argparse.Namespace) -> Any:
    settings = case.settings
    headline = case.name in MAIN and arguments.device == "cuda"
    patience = np.inf if isinstance(trainer, StaveTrainer) else PEER_PATIENCE
    warm_up(trainer, table, case)
    if headline:  # CuPy takes seconds to pin the memory for its first large upload
        trainer.bin(table, settings)
    # Binning is reported only for a table's usual case.
    bins, bin_s = timed(lambda: trainer.bin(table, settings), 1e-9 if case.variant else patience)
    model, boost_s = timed(
        lambda given: trainer.boost(table, given, settings), patience, lambda: trainer.start(bins)
    )
    figures = {
        "bin_s": bin_s,
        "boost_s": boost_s,
        "loss": table.loss(trainer.test(table, model), settings),
    }
    if isinstance(trainer, StaveTrainer) and case.table == "sparse":
        figures["peak_bytes"] = trainer.stave.peak_device_bytes()
    if not headline:
        return figures
    rows = importlib.import_module("cupy").asarray(table.x)
    if score := trainer.scorer(table, model, rows):
        score()
        figures["predict_s"] = timed(score)[1]
    few = rows[: min(EXPLAINED_ROWS, EXPLAINED_CELLS // rows.shape[1])]
    if explain := trainer.explainer(table, model, few):
        explain()
        figures["contrib_s"] = timed(explain, patience)[1]
    if not isinstance(trainer, StaveTrainer):
        return figures
    figures |= time_command(table, case, arguments)
    if not importlib.util.find_spec("torch"):
        return figures
    return {**figures, "kernels": profile_kernels(trainer, table, bins, model, rows, settings)}


def machine(device: str) -> str:
    cores = f"{len(os.sched_getaffinity(0))} CPU cores"
    if device == "cpu":
        return cores
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    return f"{subprocess.check_output(query, text=True).splitlines()[0]} with {cores}"


def version_of(who: str, arguments: argparse.Namespace) -> str:
    """Fails at once if a library is installed but broken. `--trainers` can then leave it out."""
    return isolated(lambda: TRAINERS[who](arguments.device, arguments.build).version)


def figures_of(who: str, table: Table, case: Case, arguments: argparse.Namespace) -> Any:
    """Returns None if the library does not take the case. Only Stave's failure ends the run."""

    def run_case() -> Any:
        trainer = TRAINERS[who](arguments.device, arguments.build)
        takes = trainer.takes(table, case.settings)
        return measure(trainer, table, case, arguments) if takes else None

    if who == "Stave":
        return isolated(run_case)
    try:
        return isolated(run_case, arguments.limit)
    except MeasurementError as error:
        return {"error": str(error)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = " ".join(case.name for case in CASES)
    parser.add_argument("cases", nargs="*", default=["*"], help=f"names or patterns: {names}")
    parser.add_argument("--trainers", nargs="*", choices=TRAINERS, default=list(TRAINERS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--limit", type=float, help=LIMIT_HELP)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--results", type=Path, default=ROOT / "build/bench.json")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    path = arguments.results
    results = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    trainers = [who for who in arguments.trainers if who == "Stave" or installed(who)]
    versions = {who: version_of(who, arguments) for who in trainers}
    cases = [case for case in CASES if any(fnmatch(case.name, word) for word in arguments.cases)]
    for name in dict.fromkeys(case.table for case in cases if trainers):
        if name == "fashion" and not arguments.fashion.exists():
            print("Fashion-MNIST is absent: install dataset-fashion-mnist, or pass --fashion")
            continue
        table = make_table(name, arguments.scale, arguments.fashion)
        for case in (case for case in cases if case.table == name):
            for who in trainers:
                if not (figures := figures_of(who, table, case, arguments)):
                    continue
                shown = {key: value for key, value in figures.items() if key != "kernels"}
                print(case.name, who, json.dumps(shown), flush=True)
                run = results.setdefault(arguments.device, {"versions": {}, "cases": {}})
                run |= {"machine": machine(arguments.device), "scale": arguments.scale}
                run["versions"][who] = versions[who]
                run["cases"].setdefault(case.name, {})[who] = figures
                path.write_text(json.dumps(results, indent=1), encoding="utf-8")
    write_page(results, arguments.page)


if __name__ == "__main__":
    main()
