#!/usr/bin/env python3
"""Times the work that only CPUs do: reading CSV, and matching two parties' IDs."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import workloads

ROOT = Path(__file__).resolve().parent.parent
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "2"]


def load(folder: Path, launch: list[str], *options: str) -> Any:
    """The report of a training of no rounds."""
    line = [*launch, "train", "--label=y", "--rounds=0", "--device=cpu", "--quiet", *options]
    subprocess.run([*line, "--report=report.json"], cwd=folder, check=True)
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def time_csv(folder: Path, program: str, scale: float) -> None:
    x, y = workloads.make("tall", scale=0.1 * scale)
    header = ",".join(["y", *(f"x{column}" for column in range(x.shape[1]))])
    np.savetxt(folder / "t.csv", np.column_stack([y, x]), "%.7g", ",", header=header, comments="")
    megabytes = (folder / "t.csv").stat().st_size / 1e6
    runs = [load(folder, [program], "--data=t.csv", "--model=m.json", "--threads=1") for _ in "123"]
    seconds = np.median([report["load_s"] + report["prepare_s"] for report in runs])
    print(f"{megabytes:.0f} MB of CSV to bins on one core: {megabytes / seconds:.0f} MB/s")


def time_matching(folder: Path, program: str, scale: float) -> None:
    count, rng = int(1e6 * scale), np.random.default_rng(0)
    for rank, name in enumerate("yx"):
        rows = np.column_stack([rng.permutation(count) + rank * count // 10, np.arange(count) % 2])
        np.savetxt(folder / f"party-{rank}.csv", rows, "%d", ",", header=f"id,{name}", comments="")
    for how in (["--model=m.json"], ["--model=m-{rank}.json", "--federated"]):
        report = load(folder, [*MPIRUN, program], "--data=party-{rank}.csv", "--id=id", *how)
        manner = "in private" if "--federated" in how else "openly"
        threads = report["devices"][0]["threads"]
        print(f"{count} IDs a party, {manner}, threads {threads}: {report['load_s']:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    for step in (time_csv, time_matching):
        with tempfile.TemporaryDirectory() as folder:
            step(Path(folder), str(arguments.build.resolve() / "stave"), arguments.scale)


if __name__ == "__main__":
    main()
