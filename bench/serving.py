"""Times scoring at the label holder against `stave serve`, with both on this machine.

    python3 bench/serving.py build/stave [--rows N] [--trees N] [--threads N]

It uses the libstave.so beside the program. The model has depth 5, and each party has 30 columns.
The parts are cut from an ordinary model, since scoring does not depend on how they were trained.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
COLUMNS, TRAINING_ROWS, BATCH_ROWS = 30, 10_000, 10_000
NAMES = {party: [f"{party}{c}" for c in range(COLUMNS)] for party in ("bank", "shop")}


def write_table(path: Path, names: list[str], cells: Any) -> None:
    """A row's ID is its number."""
    formats = ["%d"] + ["%.3f"] * len(names)
    table = np.column_stack([np.arange(len(cells)), cells])
    np.savetxt(path, table, formats, ",", header=",".join(["id", *names]), comments="")


def run(program: Path, folder: Path, *words: Any) -> str:
    line = [str(word) for word in (program, *words)]
    return subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def make_files(program: Path, folder: Path, rows: int, trees: int) -> Any:
    """Writes both parties' tables and parts, and returns the holder's columns."""
    random = np.random.default_rng(0)
    shop = random.standard_normal((rows, COLUMNS), np.float32).round(3)
    bank = random.standard_normal((min(rows, BATCH_ROWS), COLUMNS), np.float32).round(3)
    joined = np.hstack([bank, shop[: len(bank)]])[:TRAINING_ROWS]
    labels = joined @ random.standard_normal(2 * COLUMNS) > 0
    write_table(folder / "shop.csv", NAMES["shop"], shop)
    write_table(folder / "one.csv", NAMES["bank"], bank[:1])
    names = ["y", *NAMES["bank"], *NAMES["shop"]]
    write_table(folder / "joined.csv", names, np.column_stack([labels, joined]))
    options = "--id id --label y --objective binary:logistic --max-depth 5 --device cpu --quiet"
    files = "--data joined.csv --model whole.json"
    run(program, folder, "train", "--rounds", trees, *options.split(), *files.split())
    whole = json.loads((folder / "whole.json").read_text())
    paths = [folder / "bank.json", folder / "shop.json"]
    import_module("model_parts").write_parts(whole, [COLUMNS, COLUMNS], paths)
    return bank


@contextmanager
def serving(program: Path, folder: Path, trust: str, threads: int) -> Iterator[str]:
    """Yields the server's address once it has blinded its IDs."""
    words = (
        "serve --listen 127.0.0.1:0 --identity shop.pem --data shop.csv --id id --model shop.json"
    )
    line = [str(program), *words.split(), "--trust", trust, "--threads", str(threads)]
    log, start = folder / "log", time.perf_counter()
    with log.open("w") as errors, subprocess.Popen(line, cwd=folder, stderr=errors) as server:
        try:
            while "serving" not in log.read_text():
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            print(f"The server's start:             {time.perf_counter() - start:9.1f} s")
            yield re.findall(r"listening on (\S+)", log.read_text())[0]
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            print(f"The server's peak memory:       {int(peak[0]) / 1024:9.0f} MiB")
        finally:
            server.terminate()


def report(title: str, action: Callable[[int], object], repeats: int) -> None:
    times = []
    for repeat in range(repeats):
        start = time.perf_counter()
        action(repeat)
        times.append(1e3 * (time.perf_counter() - start))
    print(f"{title:31} {statistics.median(times):9.1f} ms (median; at most {max(times):.1f})")


def measure(program: Path, folder: Path, bank: Any, options: dict[str, Any]) -> None:
    stave = import_module("stave")
    with stave.Connection(stave.Model.load(folder / "bank.json"), options) as connection:

        def score(first: int, count: int) -> Any:
            cells, ids = bank[first : first + count], range(first, first + count)
            return connection.predict(stave.Dataset(cells, names=NAMES["bank"], id=ids))

        report("The first row on a connection:", lambda _: score(0, 1), 1)
        report("One row on an open connection:", lambda row: score(row % len(bank), 1), 200)
        report(f"{len(bank):,} rows at once:", lambda _: score(0, len(bank)), 1)
    words = [f"--{name}={value}" for name, value in options.items()]
    words += ["--data=one.csv", "--id=id", "--model=bank.json", "--out=p.csv", "--quiet"]
    report("One row from a new process:", lambda _: run(program, folder, "predict", *words), 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the server's table")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    os.environ.setdefault("STAVE_LIBRARY", str(program.with_name("libstave.so")))
    sys.path += [str(ROOT / "python"), str(ROOT / "tests/e2e")]
    print(f"{arguments.rows:,} rows, {arguments.trees} trees, {arguments.threads} threads")
    with tempfile.TemporaryDirectory(prefix="stave-") as name:
        folder = Path(name)
        bank = make_files(program, folder, arguments.rows, arguments.trees)
        trust = {p: run(program, folder, "identity", "--out", f"{p}.pem").strip() for p in NAMES}
        with serving(program, folder, trust["bank"], arguments.threads) as address:
            options = {"connect": address, "identity": folder / "bank.pem", "trust": trust["shop"]}
            measure(program, folder, bank, options | {"threads": arguments.threads})


if __name__ == "__main__":
    main()
