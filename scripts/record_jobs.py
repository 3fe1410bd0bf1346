#!/usr/bin/env python3
"""Records the models and predictions of varied jobs, to show that a change alters none of them.

Record with a build from before the change, and then compare:

    scripts/record_jobs.py old/stave before.json
    scripts/record_jobs.py build/stave before.json --compare --device cuda

The record holds a hash of every file that each job writes. The tables are generated.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 -np"
LABELS = ["amount", "chance", "bought", "grade", "relevance"]
OBJECTIVES = {
    "reg:squarederror": "--label amount --metric mae,mape",
    "reg:absoluteerror": "--label amount",
    "huber": "--label amount --huber-delta 0.7",
    "reg:pseudohubererror": "--label amount",
    "fair": "--label amount --fair-c 2",
    "reg:quantileerror": "--label amount --quantile 0.8",
    "mape": "--label amount",
    "count:poisson": "--label amount",
    "reg:gamma": "--label amount",
    "reg:tweedie": "--label amount --tweedie-power 1.3",
    "reg:logistic": "--label chance",
    "binary:logistic": "--label bought --metric auc,aucpr,error --positive-weight 2",
    "multi:softprob": "--label grade --metric merror --class-weights balanced",
    "multiclassova": "--label grade",
    "rank:ndcg": "--label relevance --group query --metric ndcg@3,map",
    "rank_xendcg": "--label relevance --group query",
}
VARIANTS = [
    "",
    "--weight w --subsample 0.7 --colsample 0.4 --seed 3",
    "--grow leaf --max-leaves 20 --min-leaf-rows 7 --l1 0.3 --max-bins 700",
    "--sampling goss --monotone x0:+1,x1:-1 --path-smoothing 3 --categorical zone",
    "--valid t.csv --early-stopping 2 --interactions [x0,town],[x1,x2,zone] --max-leaf-step 0.4",
]


def write_csv(path: Path, columns: dict[str, Any], order: Any = slice(None)) -> None:
    cells = [np.asarray(values).astype(str)[order] for values in columns.values()]
    lines = [",".join(columns), *(",".join(row) for row in zip(*cells, strict=True))]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_tables(folder: Path, rows: int = 1500) -> None:
    random = np.random.RandomState(0)  # its stream is the same in every release of NumPy
    x = random.normal(size=(rows, 40)).round(3)
    town, zone = random.choice(["Bern", "Graz", "Oslo", ""], rows), random.randint(0, 30, rows)
    signal = x[:, 0] - x[:, 1] + (town == "Graz") + zone % 3 + random.normal(size=rows)
    x[random.random_sample(x.shape) < 0.05] = np.nan
    labels = {
        "id": np.arange(rows),
        "amount": (abs(signal) + 0.5).round(2),
        "chance": (abs(signal) / 10).clip(0, 1).round(2),
        "bought": np.where(signal > 1, "yes", "no"),
        "grade": np.digitize(signal, [0, 1, 3]),
        "relevance": np.digitize(signal, [1, 2, 3]),
        "query": np.arange(rows) // 12,
        "w": random.randint(0, 4, rows),
    }
    features = {f"x{c}": x[:, c] for c in range(40)} | {"town": town, "zone": zone}
    write_csv(folder / "t.csv", labels | features)
    write_csv(folder / "part-0.csv", labels | dict([*features.items()][:20]))
    others = {"id": labels["id"]} | dict([*features.items()][20:])
    write_csv(folder / "part-1.csv", others, random.permutation(rows)[: rows - 100])
    np.save(folder / "t.npy", x)
    np.save(folder / "y.npy", signal.round(2))
    with (folder / "t.svm").open("w", encoding="utf-8") as file:
        for row in range(rows):
            print(f"{signal[row]:.2f} {zone[row]}:1 {30 + row % 900}:{row % 5 + 1}", file=file)


def training(objective: str, variant: str) -> str:
    options = f"--objective {objective} {OBJECTIVES[objective]} {variant}"
    unused = [name for name in (*LABELS, "query", "w") if name not in options.split()]
    return f"train --id id --rounds 6 {options} --ignore {','.join(unused)}"


def jobs() -> Iterator[list[str]]:
    """Each job's commands. One that starts with a number runs on that many ranks."""
    use = "--data t.csv --model m.json"
    for number, objective in enumerate(OBJECTIVES):
        label = " ".join(OBJECTIVES[objective].split(" --metric")[0].split()[:2])
        label += " --group query" * objective.startswith("rank")
        for variant, output in zip(
            VARIANTS, ["value", "margin", "leaf", "contrib", "value"], strict=True
        ):
            train = f"{training(objective, variant)} {use} --report r.json"
            yield [train, f"predict {use} --output {output} --out p.csv"]
        yield [
            f"{2 + number % 2} {training(objective, VARIANTS[number % 5])} {use}",
            f"2 predict {use} --split {['rows', 'columns'][number % 2]} --out p.csv",
        ]
        yield [
            f"{training(objective, '')} {use} --checkpoint c --save-shard s",
            f"eval {use} {label} --report r.json",
            f"refit {use} {label} --out refitted.json",
            f"{training(objective, '')} --data t.csv --init-model m.json --model more.json",
            "convert --model m.json --to lightgbm --out m.txt",
            "convert --model m.json --to xgboost --out x.json",
        ]
    for table in ("t.svm", "t.npy --label-file y.npy"):
        for ranks in ("", "3"):
            predict = f"predict --data {table.split()[0]} --model m.json --out p.csv"
            yield [f"{ranks} train --data {table} --model m.json --rounds 6", f"{ranks} {predict}"]
    parts = "--data part-{rank}.csv --id id"
    for objective, variant in zip([*OBJECTIVES][::3], [*VARIANTS[:4], "", ""], strict=True):
        for job in (f"{parts} --model m.json", f"{parts} --federated --model m-{{rank}}.json"):
            predict = f"2 predict {job} --unmatched missing --out p.csv"
            yield [f"2 {training(objective, variant).replace('--id id', job)}", predict]
    for model in sorted(FIXTURES.glob("model-version-1-[lx]*.json")):
        yield [f"predict --data {FIXTURES}/predictions/rows.csv --model {model} --out p.csv"]


def digest(path: Path) -> str:
    content = path.read_bytes()
    if path.name == "r.json":  # the rest of a report describes the run
        report = json.loads(content)
        content = json.dumps([report.get("metrics"), report.get("validation")]).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def run_job(commands: list[str], tables: Path, arguments: argparse.Namespace) -> dict[str, Any]:
    """The commands' exit statuses, and a hash of each file that they wrote."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as scratch:
        folder, statuses = Path(name), []
        for table in tables.iterdir():
            (folder / table.name).symlink_to(table)
        for command in commands:
            words = shlex.split(command)
            launcher = [*MPIRUN.split(), words.pop(0)] if words[0].isdigit() else []
            if words[0] != "convert":
                words += ["--device", arguments.device, "--threads", "1"]
            line = [*launcher, arguments.program.resolve(), *words]
            environment = os.environ | {"OMPI_MCA_orte_tmpdir_base": scratch}
            done = subprocess.run(
                line, cwd=folder, env=environment, capture_output=True, check=False
            )
            statuses.append(done.returncode)
            if done.returncode and words[0] != "convert":  # a peer may lack the objective
                sys.exit(f"{command}\n{done.stderr.decode()}")
        written = [path for path in sorted(folder.iterdir()) if not path.is_symlink()]
        return {"statuses": statuses} | {path.name: digest(path) for path in written}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path)
    parser.add_argument("record", type=Path)
    parser.add_argument(
        "--compare", action="store_true", help="compare with the record instead of writing it"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--jobs", type=int, default=2, help="how many jobs to run at once")
    arguments = parser.parse_args()
    listed = [*jobs()]
    with tempfile.TemporaryDirectory() as tables, ThreadPoolExecutor(arguments.jobs) as pool:
        write_tables(Path(tables))
        results = [*pool.map(lambda job: run_job(job, Path(tables), arguments), listed)]
    if not arguments.compare:
        arguments.record.write_text(json.dumps(results, indent=1), encoding="utf-8")
        print(f"Recorded {len(results)} jobs.")
        return 0
    recorded = json.loads(arguments.record.read_text(encoding="utf-8"))
    for job, old, new in zip(listed, recorded, results, strict=True):
        if old != new:
            print(job[0], "differs in", *(key for key in old | new if old.get(key) != new.get(key)))
    same = sum(old == new for old, new in zip(recorded, results, strict=True))
    print(f"{same} of {len(results)} jobs wrote the same bytes.")
    return int(same < len(results))


if __name__ == "__main__":
    sys.exit(main())
