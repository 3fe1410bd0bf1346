#!/usr/bin/env python3
"""Compares the time and memory of a cross-validation with those of one fit, from a host array.

The aim for 5 folds is one binning, at most 5.5 times one fit's boosting, and at most 1.15 times its
memory. That is GPU memory, or on the CPU what the process takes beyond the array. Each is measured
in a process of its own, because a peak only rises.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from ctypes import byref, c_void_p
from pathlib import Path

import workloads
from cases import USUAL
from library import Stave

ROOT = Path(__file__).resolve().parent.parent


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text("ascii").split()[1]) * resource.getpagesize()


def measure(arguments: argparse.Namespace, folds: int) -> tuple[float, float, int]:
    """Returns the seconds of binning, those of boosting, and the peak memory. 0 folds is a fit."""
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    x, y = workloads.make("dense", "train", arguments.scale)
    stave = Stave(arguments.build / "libstave.so", arguments.device)
    settings = {**USUAL, "objective": "binary:logistic", "rounds": arguments.rounds}
    Path("/proc/self/clear_refs").write_text("5", "ascii")  # forgets the peak of making the array
    before, start = resident_bytes(), clock()
    shard = stave.bin(x, y, settings)
    binned = clock()
    if folds:
        with stave.options({**settings, "folds": folds}) as options:
            stave.call(
                "cv_run", stave.make("cv_create", options), shard, None, None, byref(c_void_p())
            )
    else:
        stave.train(shard, settings)
    boosted = clock()
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    peak = stave.peak_device_bytes() if arguments.device == "cuda" else on_host
    return binned - start, boosted - binned, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--rounds", type=int, default=USUAL["rounds"])
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    figures = []
    for name, folds in (("one fit", 0), (f"{arguments.folds} folds", arguments.folds)):
        with ProcessPoolExecutor(1) as process:
            bin_s, boost_s, peak = process.submit(measure, arguments, folds).result()
        print(f"{name}: binning {bin_s:.2f} s, boosting {boost_s:.2f} s, {peak / 2**20:.0f} MiB")
        figures.append((boost_s, peak))
    (fit_s, fit_bytes), (cv_s, cv_bytes) = figures
    print(f"{cv_s / fit_s:.2f} times the boosting, and {cv_bytes / fit_bytes:.2f} times the memory")


if __name__ == "__main__":
    main()
