#!/usr/bin/env python3
"""Times prediction from Python: one row at a time, and imported models beside a native one.

It needs the stave package, pandas, XGBoost and LightGBM, and CuPy for --device cuda.
"""

import argparse
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost

import stave

ROUNDS, DEPTH, COLUMNS, TRAINING_ROWS = 100, 6, 50, 20_000


def seconds(call: Callable[[], Any], number: int, device: str = "cpu") -> float:
    """The mean time of a call, in the fastest of seven runs after a warm-up.

    On the CPU, where every call has one thread, it is that thread's own time.
    """
    call()
    timer = time.thread_time if device == "cpu" else time.perf_counter
    return min(timeit.repeat(call, timer=timer, repeat=7, number=number)) / number


def make_rows(rows: int, seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, COLUMNS))
    return x, np.maximum(x, 0).sum(1) + x[:, 0] * x[:, 1] + rng.normal(size=rows)


def train_models(folder: Path) -> tuple[dict[str, stave.Model], dict[str, Any]]:
    """Returns the three libraries' models as Stave loads them, and the other two's own predict."""
    x, y = make_rows(TRAINING_ROWS, 0)
    booster = xgboost.train({"max_depth": DEPTH, "nthread": 1}, xgboost.DMatrix(x, y), ROUNDS)
    booster.save_model(folder / "xgboost.json")
    settings = {"max_depth": DEPTH, "num_leaves": 2**DEPTH, "num_threads": 1, "verbose": -1}
    light = lightgbm.train(settings, lightgbm.Dataset(x, y), ROUNDS)
    light.save_model(folder / "lightgbm.txt")
    models = {
        "Stave": stave.train({"rounds": ROUNDS, "max_depth": DEPTH}, stave.Dataset(x, y)),
        "XGBoost": stave.Model.load(folder / "xgboost.json"),
        "LightGBM": stave.Model.load(folder / "lightgbm.txt"),
    }
    own = {"XGBoost": booster.inplace_predict, "LightGBM": partial(light.predict, num_threads=1)}
    return models, own


def time_models(options: dict[str, Any], rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        models, own = train_models(Path(folder))
    x, _ = make_rows(rows, 1)
    batches = {"float32": x.astype(np.float32), "float64": x}
    if options["device"] == "cuda":
        import cupy

        batches = {name: cupy.asarray(batch) for name, batch in batches.items()}
    for name, model in models.items():
        predict = partial(model.predict, options=options)
        taken = seconds(partial(predict, x[:1]), 2000, options["device"])
        print(f"{name}'s model, one row: {taken * 1e6:.1f} us")
        if name in own:
            print(f"  in {name} itself: {seconds(partial(own[name], x[:1]), 500) * 1e6:.1f} us")
        for kind, batch in batches.items():
            taken = seconds(partial(predict, batch), 1, options["device"])
            print(f"  {rows} rows of {kind}: {taken * 1e3:.1f} ms")


def time_categories(options: dict[str, Any]) -> None:
    for count in (10, 60_000):
        codes = np.arange(120_000) % count
        frame = pd.DataFrame({"shop": [f"shop {code}" for code in codes], "x": codes % 7})
        settings = {"rounds": ROUNDS, "max_depth": 3}
        model = stave.train(settings, stave.Dataset(frame, codes % 3 + codes % 7))
        forms = {
            "an array of codes": np.array([[1.0, 1.0]]),
            "a DataFrame of strings": frame[:1],
            "a DataFrame of categories": frame.astype({"shop": "category"})[:1],
        }
        for form, row in forms.items():
            taken = seconds(partial(model.predict, row, options=options), 50, options["device"])
            print(f"{count} categories, one row as {form}: {taken * 1e6:.1f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rows", type=int, default=100_000, help="of a large batch")
    arguments = parser.parse_args()
    options = {"device": arguments.device, "threads": 1}
    time_models(options, arguments.rows)
    time_categories(options)


if __name__ == "__main__":
    main()
