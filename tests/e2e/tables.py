"""Seeded random tables, and the file formats to write them in."""

import gzip
from dataclasses import dataclass, replace

import numpy as np

REGRESSION, BINARY, SOFTMAX = "reg:squarederror", "binary:logistic", "multi:softprob"
OBJECTIVES = [REGRESSION, BINARY, SOFTMAX]


@dataclass
class Table:
    x: np.ndarray  # rows by columns; NaN is missing
    y: np.ndarray
    w: np.ndarray | None = None

    def rows(self, chosen):
        return Table(self.x[chosen], self.y[chosen], None if self.w is None else self.w[chosen])

    @property
    def fields(self):
        """The options that name the label and the weight in what write_text() writes."""
        return {"label": "y", "weight": None if self.w is None else "w"}


def random_table(seed, rows, columns, objective=REGRESSION, gaps=0.1, weights=False, levels=None):
    """Columns are by turns continuous, a few tied integers, mostly zero, and skewed.

    Every second one has gaps. With `levels`, no column has more distinct values than that.
    """
    random = np.random.RandomState(seed)  # its streams are the same in every NumPy
    x = random.standard_normal((rows, columns))
    if levels:
        x = np.floor(random.random_sample((rows, columns)) * levels) * 4 / levels - 2
    x[:, 1::4] = np.round(x[:, 1::4])
    x[:, 2::4] *= x[:, 2::4] > 0.8
    signal = x @ random.standard_normal(columns) / columns**0.5 + np.sin(2 * x[:, -1]) * x[:, 0]
    x[:, 3::4] = np.exp(3 * x[:, 3::4])
    absent = random.random_sample(x.shape) < gaps
    absent[:, 1::2] = False
    x[absent] = np.nan
    signal += absent[:, 0] + 0.3 * random.standard_normal(rows)
    classes = {BINARY: 2, SOFTMAX: 3}.get(objective)
    y = np.argsort(np.argsort(signal)) * classes // rows if classes else signal
    w = np.round(random.exponential(size=rows) * 16 + 1) / 16 if weights else None
    return Table(*(None if a is None else a.astype(np.float32).astype(float) for a in (x, y, w)))


def cell(value):
    return "" if np.isnan(value) else repr(float(value)).removesuffix(".0")


def write_text(path, table, separator=",", header=True, first_column=0):
    """Writes y and w, where the table has them, and then x0, x1 and so on. .gz compresses."""
    fields = {"y": table.y, "w": table.w}
    fields = {name: values for name, values in fields.items() if values is not None}
    names = [*fields, *(f"x{first_column + c}" for c in range(table.x.shape[1]))]
    lines = [names] if header else []
    lines += [map(cell, row) for row in np.column_stack([*fields.values(), table.x])]
    text = "".join((separator.join(line) or "NA") + "\n" for line in lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def write_parts(folder, table, ranks, label_rank=0):
    """Writes one file of columns a rank, and returns their path with {rank} in it."""
    edges = [table.x.shape[1] * rank // ranks for rank in range(ranks + 1)]
    for rank in range(ranks):
        x = table.x[:, edges[rank] : edges[rank + 1]]
        part = replace(table, x=x) if rank == label_rank else Table(x, None)
        write_text(folder / f"of{ranks}-{rank}.csv", part, first_column=edges[rank])
    return folder / f"of{ranks}-{{rank}}.csv"


def write_libsvm(path, table):
    """Zeros are left out, and a gap is written as nan."""
    with path.open("w") as file:
        for label, row in zip(table.y, table.x, strict=True):
            cells = [f"{c}:{cell(value) or 'nan'}" for c, value in enumerate(row) if value != 0]
            print(cell(label), *cells, file=file)
    return path
