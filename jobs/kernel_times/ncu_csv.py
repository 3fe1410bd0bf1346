"""Reads what `ncu --csv --page raw` writes: a header, a row of units, and a row for each kernel."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

NUMBER = re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?([eE][-+]?\d{1,2})?")
NO_VALUE = {"", "no data", "n/a", "nan"}
NANOSECONDS = {"n": 1.0, "u": 1e3, "m": 1e6, "": 1e9}
MULTIPLES = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
TIME = re.compile(r"([num]?)s(econd)?")
COUNT = re.compile(r"([KMGT]?)(byte|inst|cycle|hz|block|thread|warp|register|sector|request|SM|%|)")


class JobError(Exception):
    """Something that must fail the job, with the message for the user."""


def scale_of(unit: str) -> float | None:
    """What turns a value into nanoseconds, bytes or a plain count, or a ratio of those."""
    scale = 1.0
    for place, part in enumerate(unit.split("/")):
        if time := TIME.fullmatch(part):
            factor = NANOSECONDS[time[1]]
        elif count := COUNT.fullmatch(part):
            factor = MULTIPLES[count[1]]
        else:
            return None
        scale = scale / factor if place else factor
    return scale


@dataclass
class Profile:
    path: Path
    units: dict[str, str]  # by column
    kernels: dict[int, dict[str, str]]  # the cells of each, by its line

    def texts(self, column: str) -> list[str]:
        if column not in self.units:
            raise JobError(f"{self.path} has no column {column}; add it to ncu's --metrics")
        return [cells[column] for cells in self.kernels.values()]

    def numbers(self, metric: str) -> list[float]:
        """One value a kernel, in base units. Every kernel must have one."""
        texts = self.texts(metric)
        scale = scale_of(self.units[metric])
        if scale is None:
            raise JobError(f'{self.path}: {metric} has the unknown unit "{self.units[metric]}"')
        for line, text in zip(self.kernels, texts, strict=True):
            if text.lower() in NO_VALUE:
                raise JobError(f'{self.path} line {line}: {metric} has no value, but "{text}"')
            if not NUMBER.fullmatch(text):
                raise JobError(
                    f'{self.path} line {line}: {metric} is "{text}", which is not a number with '
                    "a decimal point; export the profile under LC_ALL=C"
                )
        # Rounding undoes the product's error, so that 1.001 usecond is exactly 1001 nsecond.
        return [float(f"{float(text.replace(',', '')) * scale:.15g}") for text in texts]


def table_lines(path: Path) -> dict[int, list[str]]:
    """The cells of each line from the header on. The profiled program may have printed above it."""
    rows: dict[int, list[str]] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if line.startswith("==ERROR=="):
                raise JobError(f"{path} line {number}: the profiler failed: {line.strip()}")
            is_chatter = line.startswith("==") or not line.strip()
            if is_chatter or not (rows or line.startswith(('"ID",', "ID,"))):
                continue
            try:
                rows[number] = [cell.strip() for cell in next(csv.reader([line], strict=True))]
            except csv.Error as error:
                raise JobError(f"{path} line {number} is cut short or damaged: {error}") from None
    return rows


def read_profile(path: Path) -> Profile:
    rows = table_lines(path)
    header = rows.pop(min(rows)) if rows else []
    if "Kernel Name" not in header or "Metric Name" in header:
        raise JobError(f"{path} is not the output of ncu --csv --page raw")
    for line, cells in rows.items():
        if len(cells) != len(header):
            raise JobError(f"{path} line {line} has {len(cells)} cells, not {len(header)}")
    kernels = {line: dict(zip(header, cells, strict=True)) for line, cells in rows.items()}
    if kernels and kernels[min(kernels)]["ID"]:
        raise JobError(f"{path} has no row of units under its header")
    if len(kernels) < 2:
        raise JobError(f"{path} has no kernels")
    units = kernels.pop(min(kernels))
    return Profile(path, units, kernels)
