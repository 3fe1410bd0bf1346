#!/usr/bin/env python3
"""Times prediction from Python beside nvForest and XGBoost, on batches from one row to millions.

All score one model, with the rows already on the device. Stave trains it and exports it in
XGBoost's format, and "imported" is that file as Stave reads it back. It needs the stave package,
and CuPy for a GPU.
"""

import argparse
import importlib
import statistics
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import stave

from page import markdown
from run import machine
from trainers import installed
from workloads import Workload, generate

SHAPES = {  # the table, the trees and their depth
    "narrow": (Workload(2_000_000, 28, 0), 100, 8),
    "many-trees": (Workload(2_000_000, 200, 0), 1000, 6),
    "deep": (Workload(2_000_000, 200, 0), 500, 12),
    "wide": (Workload(200_000, 2000, 0), 500, 8),
}
SMALL_BATCHES = (1, 10, 100, 1000)

# Takes a batch, and returns the call to time on it.
Prepare = Callable[[Any], Callable[[], Any]]


def open_stave(path: Path, device: str) -> Prepare:
    model = stave.Model.load(path)
    return lambda batch: partial(model.predict, batch, options={"device": device})


def open_nvforest(path: Path, device: str) -> Prepare:
    """Lets nvForest choose its fastest layout and chunk size for each batch."""
    nvforest = importlib.import_module("nvforest")
    model = nvforest.load_model(path, device="gpu" if device == "cuda" else "cpu")
    return lambda batch: partial(model.optimize(data=batch).predict, batch)


def open_xgboost(path: Path, device: str) -> Prepare:
    model = importlib.import_module("xgboost").Booster({"device": device}, model_file=path)
    return lambda batch: partial(model.inplace_predict, batch)


PEERS = {"nvForest": open_nvforest, "XGBoost": open_xgboost}


def milliseconds(call: Callable[[], Any], wait: Callable[[], None], rows: int) -> float:
    def finish() -> None:
        call()
        wait()

    finish()
    runs = 101 if rows in SMALL_BATCHES else 5
    return 1e3 * statistics.median(timeit.repeat(finish, repeat=runs, number=1))


def time_shape(name: str, peers: list[str], device: str, scale: float) -> None:
    shape, trees, depth = SHAPES[name]
    x, y = generate(shape, "train", scale)
    options = {"rounds": trees, "max_depth": depth, "device": device}
    model = stave.train(options, stave.Dataset(x, y))
    with tempfile.TemporaryDirectory() as folder:
        model.save(native := Path(folder, "stave.json"))
        model.save(exported := Path(folder, "xgboost.json"), "xgboost")
        predictors = {"Stave": open_stave(native, device)}
        predictors["Stave, imported"] = open_stave(exported, device)
        predictors |= {who: PEERS[who](exported, device) for who in peers}
    arrays = importlib.import_module("cupy" if device == "cuda" else "numpy")
    wait = arrays.cuda.runtime.deviceSynchronize if device == "cuda" else lambda: None
    on_device, lines = arrays.asarray(x), []
    for rows in (*(size for size in SMALL_BATCHES if size < len(x)), len(x)):
        calls = {who: prepare(on_device[:rows]) for who, prepare in predictors.items()}
        expected = calls["Stave"]()
        difference = max(float(abs(call().ravel() - expected).max()) for call in calls.values())
        times = [f"{milliseconds(call, wait, rows):.3f}" for call in calls.values()]
        lines.append([f"{rows:,}", *times, f"{difference:.0e}"])
    print(f"\n{name}: {shape.columns} columns, {trees} trees of depth {depth}. Milliseconds:\n")
    print(markdown(["Rows", *predictors, "Largest difference"], lines), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    arguments = parser.parse_args()
    peers = [who for who in arguments.peers if installed(who)]
    print(machine(arguments.device))
    for name in arguments.shapes:
        time_shape(name, peers, arguments.device, arguments.scale)


if __name__ == "__main__":
    main()
