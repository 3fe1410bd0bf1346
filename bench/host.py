#!/usr/bin/env python3
"""Times the work that only CPUs do: reading CSV, matching IDs, and boosting on CPU ranks."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import workloads

ROOT = Path(__file__).resolve().parent.parent
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np"]


def train(folder: Path, launch: list[str], *options: str) -> Any:
    """Returns the report."""
    line = [*launch, "train", "--device=cpu", "--quiet", "--report=report.json", *options]
    subprocess.run(line, cwd=folder, check=True)
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def load(folder: Path, launch: list[str], *options: str) -> Any:
    return train(folder, launch, "--label=y", "--rounds=0", *options)


def time_csv(folder: Path, program: str, scale: float) -> None:
    x, y = workloads.make("tall", scale=0.1 * scale)
    table = np.column_stack([y, x, np.arange(len(y)) % 7])
    header = ",".join(["y", *(f"x{column}" for column in range(table.shape[1] - 1))])
    shapes = {
        "numbers": ("%.7g", "%d"),
        "numbers and a column of words": ("%.7g", '"kind %d"'),
        "numbers in quotes": ('"%.7g"', '"%d"'),
        "numbers of one decimal place": ("%.1f", "%d"),
    }
    options = ["--data=t.csv", "--model=m.json", "--threads=1"]
    for shape, (usual, last) in shapes.items():
        forms = [usual] * (table.shape[1] - 1) + [last]
        np.savetxt(folder / "t.csv", table, forms, ",", header=header, comments="")
        megabytes = (folder / "t.csv").stat().st_size / 1e6
        runs = [load(folder, [program], *options) for _ in "123"]
        rate = megabytes / np.median([report["load_s"] + report["prepare_s"] for report in runs])
        print(f"{megabytes:.0f} MB of CSV ({shape}) to bins on one core: {rate:.0f} MB/s")


def time_matching(folder: Path, program: str, scale: float) -> None:
    count, rng = int(1e6 * scale), np.random.default_rng(0)
    for rank, name in enumerate("yx"):
        rows = np.column_stack([rng.permutation(count) + rank * count // 10, np.arange(count) % 2])
        np.savetxt(folder / f"party-{rank}.csv", rows, "%d", ",", header=f"id,{name}", comments="")
    for how in (["--model=m.json"], ["--model=m-{rank}.json", "--federated"]):
        report = load(folder, [*MPIRUN, "2", program], "--data=party-{rank}.csv", "--id=id", *how)
        manner = "in private" if "--federated" in how else "openly"
        threads = report["devices"][0]["threads"]
        print(f"{count} IDs a party, {manner}, threads {threads}: {report['load_s']:.1f} s")


def time_ranks(folder: Path, program: str, scale: float) -> None:
    """Ranks of one thread share a table's columns (strong), or each bring as many (weak)."""
    x, y = workloads.make("dense", scale=0.25 * scale)
    np.save(folder / "y.npy", y)
    options = ["--label-file=y.npy", "--model=m.json", "--threads=1", "--rounds=20"]

    def seconds(ranks: int, data: str) -> float:
        launch = [*MPIRUN, str(ranks), program]
        runs = [train(folder, launch, f"--data={data}", "--max-depth=8", *options) for _ in "123"]
        return float(np.median([report["boost_s"] for report in runs]))

    np.save(folder / "x.npy", x)
    alone = seconds(1, "x.npy")
    print(f"{x.shape[0]} x {x.shape[1]} on one CPU rank: {alone:.1f} s")
    for power in range(1, len(os.sched_getaffinity(0)).bit_length()):
        ranks = 1 << power
        np.save(folder / "wider.npy", np.tile(x, ranks))  # copies, so that the trees are the same
        strong, weak = seconds(ranks, "x.npy"), seconds(ranks, "wider.npy")
        print(f"{ranks} ranks, strong: {strong:.1f} s, {alone / ranks / strong:.0%} efficient")
        print(f"{ranks} ranks, weak: {weak:.1f} s, {alone / weak:.0%} efficient")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    for step in (time_csv, time_matching, time_ranks):
        with tempfile.TemporaryDirectory() as folder:
            step(Path(folder), str(arguments.build.resolve() / "stave"), arguments.scale)


if __name__ == "__main__":
    main()
