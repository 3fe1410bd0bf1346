"""Times training and prediction with one thread and with many, on an idle machine and a busy one.

    python3 bench/threads.py build/stave [OTHER/stave ...] [--threads N] [--scale X]

The machine is made busy by one spinning process for each core. Each time is the median of the runs,
which alternate between the programs. All the programs must write the same bytes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

# Rows, columns and rounds. A small table's loops are short, so it shows what starting one costs.
TABLES = {"small": (20_000, 20, 300), "large": (1_000_000, 50, 30)}


@contextmanager
def spinning(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def make_cases(folder: Path, scale: float) -> dict[str, list[str]]:
    """Each command ends with the option that names its output."""
    cases = {}
    for name, (rows, columns, rounds) in TABLES.items():
        rng = np.random.default_rng(0)
        cells = rng.random((int(rows * scale), columns + 1), dtype="f4")
        cells[:, 0] += np.sin(6 * cells[:, 1:9]).sum(axis=1)
        np.save(folder / f"{name}.npy", cells)
        data = f"--data {name}.npy --label 0"
        cases[f"train-{name}"] = f"train {data} --rounds {rounds} --model".split()
    np.save(folder / "rows.npy", cells[:, 1:])
    cases["predict-large"] = ["predict", "--data", "rows.npy", "--model", "train-large", "--out"]
    return cases


def seconds(line: list[str], folder: Path, limit: float) -> float:
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    start = time.perf_counter()
    try:
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return float("inf")
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def report(
    machine: str, case: str, words: list[str], folder: Path, args: argparse.Namespace
) -> None:
    times: dict[tuple[Path, int], list[float]] = {}
    outputs = set()
    for _ in range(args.runs):
        for program in args.programs:
            for threads in (1, args.threads):
                line = [
                    str(program.resolve()),
                    *words,
                    case,
                    "--device=cpu",
                    f"--threads={threads}",
                ]
                times.setdefault((program, threads), []).append(seconds(line, folder, args.limit))
                if times[program, threads][-1] < float("inf"):
                    outputs.add((folder / case).read_bytes())
    for program in args.programs:
        one, many = (statistics.median(times[program, threads]) for threads in (1, args.threads))
        print(f"| {machine} | {case} | {program} | {one:.2f} | {many:.2f} | {many / one:.2f} |")
    sys.stdout.flush()
    if len(outputs) > 1:
        sys.exit(f"the outputs of {case} differ")


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=cores)
    parser.add_argument("--scale", type=float, default=1, help="fraction of the rows")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--limit", type=float, default=20, help="seconds before a run counts as inf"
    )
    parser.add_argument("--machine", nargs="+", choices=["idle", "busy"], default=["idle", "busy"])
    args = parser.parse_args()
    print(f"| Machine | Case | Program | 1 thread, s | {args.threads} threads, s | Ratio |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        cases = make_cases(Path(name), args.scale)
        for machine in args.machine:
            with spinning(cores if machine == "busy" else 0):
                for case, words in cases.items():
                    report(machine, case, words, Path(name), args)


if __name__ == "__main__":
    main()
