"""Trains Stave, XGBoost and LightGBM on real data, and writes the table in docs/accuracy.md."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from real_sets import (
    AFT,
    NDCG,
    REAL_SETS,
    SURVIVAL_SETS,
    Array,
    RealSet,
    label_values,
    query_sizes,
    read_rows,
    score,
    write_survival_set,
)

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "build-peers"))

ROUNDS = 100
MISSING = {"", "NA", "?"}
START, END = "<!-- table -->\n", "<!-- end of table -->\n"
LIGHTGBM_OBJECTIVES = {
    "binary:logistic": "binary",
    "multi:softprob": "multiclass",
    "reg:squarederror": "regression",
    "count:poisson": "poisson",
    "rank:ndcg": "lambdarank",
}


@dataclass
class Encoded:
    """A set as the peers take it: numbers, with words replaced by codes."""

    train: Array
    test: Array
    labels: Array
    categorical: list[int]
    queries: list[int] | None

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


def expand_libsvm(rows: list[list[str]]) -> Array:
    cells = [(r, *cell.split(":")) for r, row in enumerate(rows) for cell in row]
    row, column, value = np.array(cells, dtype=float).T
    dense = np.zeros((len(rows), int(column.max()) + 1))
    dense[row.astype(int), column.astype(int)] = value
    return dense


def encode_column(cells: list[str], training_rows: int) -> tuple[list[float], bool]:
    """The column's values, and whether they are codes. A word not seen in training is missing."""
    cells = [cell.strip() for cell in cells]
    try:
        return [np.nan if cell in MISSING else float(cell) for cell in cells], False
    except ValueError:
        codes = {word: code for code, word in enumerate(sorted({*cells[:training_rows]} - MISSING))}
        return [codes.get(cell, np.nan) for cell in cells], True


def encode(data: RealSet, train: Path, test: Path) -> Encoded:
    labels, rows = read_rows(data, train)
    rows += read_rows(data, test)[1]
    categorical = []
    if data.suffix == "svm":
        cells = expand_libsvm(rows)
    else:
        columns = [encode_column(list(each), len(labels)) for each in zip(*rows, strict=True)]
        cells = np.column_stack([values for values, _ in columns])
        categorical = [c for c, (_, coded) in enumerate(columns) if coded]
    queries = query_sizes(train) if data.measure == NDCG else None
    count = len(labels)
    return Encoded(cells[:count], cells[count:], label_values(data, labels), categorical, queries)


def predict_with_stave(program: Path, data: RealSet, train: Path, test: Path) -> Array:
    options = [f"--{name}={value}" for name, value in data.options.items() if value is not None]
    with tempfile.TemporaryDirectory() as folder:
        model, out = f"{folder}/model.json", f"{folder}/out.csv"
        for words in (["train", *options, f"--data={train}"], ["predict", f"--data={test}"]):
            words += [f"--out={out}"] if words[0] == "predict" else []
            subprocess.run([program, *words, f"--model={model}", "--quiet"], check=True)
        return np.loadtxt(out, delimiter=",", skiprows=1, ndmin=2)


def predict_with_xgboost(data: RealSet, table: Encoded) -> Array:
    import xgboost

    options = {"objective": data.objective, "eta": 0.1, "max_depth": 6, "tree_method": "hist"}
    if data.objective == "multi:softprob":
        options["num_class"] = table.classes
    types = ["c" if c in table.categorical else "q" for c in range(table.train.shape[1])]
    train, test = (
        xgboost.DMatrix(cells, feature_types=types, enable_categorical=True)
        for cells in (table.train, table.test)
    )
    train.set_info(label=table.labels, group=table.queries)
    if data.objective == AFT:
        upper = np.where(table.labels > 0, table.labels, np.inf)
        train.set_info(label_lower_bound=abs(table.labels), label_upper_bound=upper)
        # For this objective, XGBoost starts from a time of 0.5 whatever the labels are.
        options["base_score"] = float(np.median(abs(table.labels)))
    return np.array(xgboost.train(options, train, ROUNDS).predict(test), dtype=np.float64)


def predict_with_lightgbm(data: RealSet, table: Encoded) -> Array:
    import lightgbm

    options = {
        "objective": LIGHTGBM_OBJECTIVES[data.objective],
        "num_class": table.classes if data.objective == "multi:softprob" else 1,
        "max_depth": 6,
        "num_leaves": 64,
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
        "min_data_in_leaf": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    train = lightgbm.Dataset(
        table.train, table.labels, group=table.queries, categorical_feature=table.categorical
    )
    return np.array(lightgbm.train(options, train, ROUNDS).predict(table.test), dtype=np.float64)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value > 100 else f"{value:.5f}" if value < 0.01 else f"{value:.4f}"


def table_row(program: Path, folder: Path, data: RealSet) -> tuple[str, bool]:
    """The set's line of the table, and whether Stave meets its limit."""
    train, test = folder / data.file("train"), folder / data.file("test")
    table = encode(data, train, test)
    predictions = [
        predict_with_stave(program, data, train, test),
        predict_with_xgboost(data, table),
    ]
    if data.objective in LIGHTGBM_OBJECTIVES:
        predictions.append(predict_with_lightgbm(data, table))
    scores = [score(data, test, each.reshape(len(table.test), -1)) for each in predictions]
    name = f"`{data.name}`" + (f", `{data.objective}`" if data.event else "")
    cells = [name, f"{len(table.train):,}", data.measure, *map(figure, scores)]
    cells += [""] * (3 - len(scores)) + [figure(data.limit)]
    line = "| " + " | ".join(cells) + " |\n"
    print(line, end="", flush=True)
    return line, data.meets_limit(scores[0])


def main() -> int:
    import lightgbm
    import xgboost

    parser = argparse.ArgumentParser(description=__doc__)
    default_data = os.environ.get("STAVE_DATA", ROOT.parent / "shared/data")
    parser.add_argument("--data", type=Path, default=default_data, help="the folder of data sets")
    parser.add_argument("--program", type=Path, default=ROOT / "build/stave")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    arguments = parser.parse_args()
    before, rest = arguments.page.read_text(encoding="utf-8").split(START)
    rows = [table_row(arguments.program, arguments.data, data) for data in REAL_SETS]
    with tempfile.TemporaryDirectory() as folder:
        write_survival_set(Path(folder))
        rows += [table_row(arguments.program, Path(folder), data) for data in SURVIVAL_SETS]
    header = (
        f"| Set | Training rows | Measure | Stave | XGBoost {xgboost.__version__} "
        f"| LightGBM {lightgbm.__version__} | Limit |\n|---|--:|---|--:|--:|--:|--:|\n"
    )
    table = header + "".join(line for line, _ in rows)
    arguments.page.write_text(before + START + table + END + rest.split(END)[1], encoding="utf-8")
    return 0 if all(met for _, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
