"""GPU ranks give the CPU's bytes. All ranks share one card, so the runs over NCCL are short."""

import numpy as np
import pytest

from helpers import real_data
from tables import BINARY, REGRESSION, SOFTMAX, Table, random_table, write_parts, write_text

pytestmark = pytest.mark.gpu


def assert_same_on_gpus(result, reference, ranks=None, comm=None):
    assert result.bytes == reference.bytes
    assert result.devices == ["cuda"] * (ranks or 1)
    assert all(rank["peak_device_bytes"] > 0 for rank in result.report["devices"])
    if ranks and ranks > 1:
        assert result.report["transport"] == comm
        assert result.bit_bytes > 0


@pytest.mark.parametrize(("ranks", "comm"), [(1, "nccl"), (2, "nccl"), (4, "mpi")])
def test_higgs_gives_the_cpus_model_and_predictions(stave, ranks, comm):
    train, test = real_data("higgs/train.tsv"), real_data("higgs/test.tsv")
    options = {"label": 0, "objective": BINARY, "rounds": 5, "max_depth": 4}
    job = {"ranks": ranks, "comm": comm, "device": "cuda"}
    cpu = stave.train(train, **options)
    gpu = stave.train(train, **job, **options)
    assert_same_on_gpus(gpu, cpu, ranks, comm)
    assert gpu.report["metrics"] == cpu.report["metrics"]
    predictions = stave.predict(test, cpu, split="columns", **job)
    assert_same_on_gpus(predictions, stave.predict(test, cpu), ranks, comm)


@pytest.mark.parametrize(
    ("ranks", "comm", "objective", "output"),
    [(1, "mpi", SOFTMAX, "value"), (2, "mpi", SOFTMAX, "leaf"), (4, "nccl", REGRESSION, "margin")],
)
def test_a_random_table_in_a_file_a_rank_gives_the_cpus_bytes(
    stave, ranks, comm, objective, output
):
    table = random_table(ranks, 5003, 37, objective, weights=True)
    whole = write_text(stave.folder / "whole.csv", table)
    parts = write_parts(stave.folder, table, ranks, label_rank=ranks - 1)
    options = {"objective": objective, "rounds": 5, "max_depth": 3, **table.fields}
    job = {"ranks": ranks, "comm": comm, "device": "cuda"}
    cpu = stave.train(whole, **options)
    assert_same_on_gpus(stave.train(parts, **job, **options), cpu, ranks, comm)
    predictions = stave.predict(parts, cpu, output=output, **job)
    assert_same_on_gpus(predictions, stave.predict(whole, cpu, output=output), ranks, comm)


def test_cpu_and_gpu_ranks_mix_over_mpi(stave):
    table = random_table(5, 4099, 21, BINARY)
    data = write_text(stave.folder / "t.csv", table)
    job = {
        "ranks": [["--device", "cpu"], ["--device", "cuda"], ["--device", "cpu"]],
        "device": None,
    }
    options = {"label": "y", "objective": BINARY, "rounds": 5}
    cpu = stave.train(data, **options)
    predictions = stave.predict(data, cpu)
    for mixed, reference in (
        (stave.train(data, **job, **options), cpu),
        (stave.predict(data, cpu, split="columns", **job), predictions),
        (stave.predict(data, cpu, split="rows", **job), predictions),
    ):
        assert mixed.bytes == reference.bytes
        assert (mixed.devices, mixed.report["transport"]) == (["cpu", "cuda", "cpu"], "mpi")


def test_the_gpu_honours_every_training_option_in_a_tiny_histogram_pool(stave):
    table = random_table(6, 9001, 70, SOFTMAX, weights=True)
    data = write_text(stave.folder / "t.csv", table)
    options = {"objective": SOFTMAX, "rounds": 3, "learning_rate": 0.4, "max_depth": 8}
    options |= {"max_bins": 37, "l2": 3, "l1": 0.5, "min_child_weight": 4, "min_gain": 0.75}
    options |= {"seed": 11, **table.fields}
    cpu = stave.train(data, **options)
    assert_same_on_gpus(stave.train(data, device="cuda", histogram_memory=0.001, **options), cpu)
    leaves = stave.predict(data, cpu, output="leaf", device="auto")
    assert_same_on_gpus(leaves, stave.predict(data, cpu, output="leaf"))


@pytest.mark.parametrize(("rows", "columns", "depth"), [(63, 1, 30), (9, 700, 6), (70_001, 3, 12)])
def test_odd_shapes_give_the_cpus_model(stave, rows, columns, depth):
    data = write_text(stave.folder / "odd.csv", random_table(rows, rows, columns))
    options = {"label": "y", "rounds": 3, "max_depth": depth}
    assert_same_on_gpus(stave.train(data, device="cuda", **options), stave.train(data, **options))


def test_extreme_values_and_weights_give_the_cpus_model(stave):
    table = random_table(8, 2000, 5, BINARY)
    table.x[:8, 0] = [np.inf, -np.inf, 3.4e38, -3.4e38, 1e39, -1e39, 1e-45, -0.0]
    table = Table(table.x, table.y, np.where(np.arange(2000) % 3, 1e-12, 1e12))
    data = write_text(stave.folder / "t.csv", table)
    options = {"objective": BINARY, "rounds": 40, "l2": 0, "min_child_weight": 0, **table.fields}
    assert_same_on_gpus(stave.train(data, device="cuda", **options), stave.train(data, **options))


def test_a_rank_with_no_columns_gives_the_cpus_model(stave):
    data = write_text(stave.folder / "t.csv", random_table(9, 500, 1))
    options = {"label": "y", "rounds": 3, "max_depth": 3}
    gpu = stave.train(data, 2, device="cuda", comm="nccl", **options)
    assert_same_on_gpus(gpu, stave.train(data, **options), 2, "nccl")
