#!/usr/bin/env python3
"""Times the work before round 1, from an array or a frame in host memory, through the package."""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import stave

LEVELS = np.geomspace(3, 5000, 20).astype(int)


def tables(scale: float) -> Iterator[tuple[str, stave.Dataset]]:
    random = np.random.default_rng(0)
    numbers = random.random((int(2e6 * scale), 20), np.float32)
    codes = random.integers(LEVELS, size=numbers.shape)
    label = numbers[:, 0] + codes[:, 5] % 2 > 1
    x = np.hstack([numbers, codes], dtype=np.float32)
    yield "an array with categories", stave.Dataset(x, label, categorical=range(20, 40))
    for kind in (int, str):
        frame = pd.DataFrame(np.asfortranarray(numbers)).add_prefix("n")
        for c, count in enumerate(LEVELS):
            frame[f"c{c}"] = pd.Categorical.from_codes(codes[:, c], list(map(kind, range(count))))
        yield f"a frame with {kind.__name__} categories", stave.Dataset(frame, label)
    x = random.random((int(1e7 * scale), 16), np.float32)
    yield "a tall array", stave.Dataset(x, x[:, 0] + x[:, 1] > 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiple of the rows")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    options = {"device": arguments.device, "objective": "binary:logistic", "rounds": 0}
    for name, data in tables(arguments.scale):
        runs = []
        for _ in range(3):
            clock, cpu = time.perf_counter(), time.process_time()
            stave.train(options, data)
            runs.append((time.perf_counter() - clock, time.process_time() - cpu))
        clock, cpu = np.min(runs, axis=0)
        print(f"{name}, {data.data.shape}: {clock:.2f} s, and {cpu:.2f} s of CPU time")


if __name__ == "__main__":
    main()
