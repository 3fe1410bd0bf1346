"""Measures the time that Stave spends in each GPU kernel, and the work that each kernel does.

PyTorch's profiler supplies the times. The work is counted from the trees that were grown.
"""

import json
import re
import tempfile
from collections import Counter
from typing import Any

import numpy as np

from cases import Settings, Table
from library import LEAF
from trainers import Owned, StaveTrainer

NARROW_ROWS = 65_535  # a histogram of no more rows has 32-bit sums
GROUPS = {
    "histogram": "Histograms",
    "joined": "Histograms",
    "two_bit": "Histograms",  # it searches them too
    "two_bit_search": "Split search",
    "search": "Split search",
    "descend": "Moving rows",
    "list": "Listing rows",
    "gradient": "Gradients",
    "quantize": "Gradients",
    "leaf_sum": "Leaves and margins",
    "margin": "Leaves and margins",
}


def kernel_seconds(trainer: StaveTrainer, table: Table, bins: Owned, settings: Settings) -> Any:
    """Seconds by the kernel's name, without the time that it waited behind the one before."""
    from torch.autograd import DeviceType
    from torch.profiler import ProfilerActivity, profile

    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        trainer.boost(table, bins, settings)
    seconds: Counter[str] = Counter()
    events = [event for event in trace.events() if event.device_type == DeviceType.CUDA]
    done = 0.0
    for event in sorted(events, key=lambda event: event.time_range.end):
        name, span = re.search(r"(\w+)_kernel", event.name), event.time_range
        seconds[name[1] if name else "copies"] += (span.end - max(span.start, done)) / 1e6
        done = span.end
    return seconds


def rows_by_node(trainer: StaveTrainer, model: Owned, rows: Any) -> list[tuple[list[int], Any]]:
    """Each tree's left children, and the rows that reach each of its nodes."""
    import cupy

    with tempfile.NamedTemporaryFile() as file:
        trainer.stave.call("model_save", model.handle, file.name.encode())
        with open(file.name, encoding="utf-8") as saved:
            lefts = [tree["left"] for tree in json.load(saved)["trees"]]
    leaves = cupy.empty((len(rows), len(lefts)), np.int32)
    predictor = trainer.predictor(model)
    trainer.stave.predict(predictor.handle, rows, LEAF, leaves)
    trees = []
    for tree, left in enumerate(lefts):
        counts = cupy.bincount(leaves[:, tree], minlength=len(left)).get()
        for node in reversed(np.flatnonzero(left)):
            counts[node] = counts[left[node]] + counts[left[node] + 1]
        trees.append((left, counts))
    return trees


def count_work(trees: list[tuple[list[int], Any]], table: Table, settings: Settings) -> Any:
    """Cells for histograms, and for the others the least bytes that they read and write."""
    rows, columns = table.x.shape
    first = table.x[:, 0]
    bins = columns * min(len(np.unique(first[first == first])) + 1, int(settings["max-bins"]))
    deepest = int(settings["max-depth"])

    def histogram_bytes(count: int) -> int:
        return int(bins * (8 if count <= NARROW_ROWS else 16))

    work: Counter[str] = Counter()
    for left, counts in trees:
        work["Histograms"] += rows * columns
        work["Split search"] += histogram_bytes(rows)
        work["Listing rows"] += 2 * rows * (deepest - 1)  # places
        work["Gradients"] += (
            8 + 4 + 8 + 8 + 4 + 2
        ) * rows  # margin, label, pair twice, word, place
        work["Leaves and margins"] += (8 + 2 + 2 + 16) * rows  # pair, place twice, margin twice
        depths = [0] * len(left)
        for node in np.flatnonzero(left):
            depth = depths[left[node]] = depths[left[node] + 1] = depths[node] + 1
            work["Moving rows"] += 5 * int(counts[node])  # a place twice, and a bin
            if depth == deepest:
                continue
            fewer, more = sorted(int(count) for count in counts[left[node] : left[node] + 2])
            work["Histograms"] += fewer * columns
            work["Listing rows"] += 12 * fewer  # a word, and an item of the list
            work["Split search"] += histogram_bytes(fewer) + histogram_bytes(fewer + more)
            work["Split search"] += histogram_bytes(more) if depth + 1 < deepest else 0
    return work


def profile_kernels(
    trainer: StaveTrainer, table: Table, bins: Owned, model: Owned, rows: Any, settings: Settings
) -> dict[str, dict[str, float]]:
    """Each group of kernels' seconds and work."""
    seconds: Counter[str] = Counter()
    for name, spent in kernel_seconds(trainer, table, bins, settings).items():
        seconds[GROUPS.get(name, "Other")] += spent
    work = count_work(rows_by_node(trainer, model, rows), table, settings)
    return {group: {"seconds": spent, "work": work[group]} for group, spent in seconds.items()}
