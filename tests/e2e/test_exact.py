"""On the CPU, the same data and options give the same bytes however the job is laid out."""

import numpy as np
import pytest

from helpers import real_data
from tables import (
    BINARY,
    OBJECTIVES,
    REGRESSION,
    SOFTMAX,
    random_table,
    write_libsvm,
    write_parts,
    write_text,
)

OUTPUTS = ["value", "margin", "leaf"]


def assert_same_over_ranks(result, reference, ranks, bits=True):
    assert result.bytes == reference.bytes
    assert result.devices == ["cpu"] * ranks
    assert result.report["transport"] == ("mpi" if ranks > 1 else "none")
    assert (result.bit_bytes > 0) == (bits and ranks > 1)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_higgs_gives_the_same_model_and_predictions_on_any_ranks(stave, ranks):
    train, test = real_data("higgs/train.tsv"), real_data("higgs/test.tsv")
    options = {"label": 0, "objective": BINARY, "rounds": 10}
    alone = stave.train(train, **options)
    assert_same_over_ranks(stave.train(train, ranks, **options), alone, ranks)
    shared = stave.predict(test, alone, ranks, split="columns")
    assert_same_over_ranks(shared, stave.predict(test, alone), ranks)


@pytest.mark.parametrize(
    ("name", "ranks", "options"),
    [
        ("agaricus/{}.svm", 2, {"objective": BINARY, "rounds": 5}),
        ("isolet/{}.csv.gz", 3, {"objective": SOFTMAX, "rounds": 1, "label": "label"}),
        ("arcene/{}.csv", 5, {"objective": BINARY, "rounds": 3, "label": "label"}),
    ],
)
def test_sparse_many_class_and_wide_sets_give_the_same_bytes(stave, name, ranks, options):
    train, test = real_data(name.format("train")), real_data(name.format("test"))
    alone = stave.train(train, **options)
    assert_same_over_ranks(stave.train(train, ranks, **options), alone, ranks)
    shared = stave.predict(test, alone, ranks, split="columns")
    assert_same_over_ranks(shared, stave.predict(test, alone), ranks)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("ranks", [2, 3, 5])
def test_random_tables_give_the_same_bytes_from_one_table_or_a_file_a_rank(stave, ranks, objective):
    table = random_table(ranks, 997 + 64 * ranks, 37, objective, weights=ranks != 3)
    whole = write_text(stave.folder / "whole.csv", table)
    parts = write_parts(stave.folder, table, ranks, label_rank=OBJECTIVES.index(objective) % ranks)
    options = {"objective": objective, "rounds": 4, "max_depth": 5, **table.fields}
    alone = stave.train(whole, **options)
    for data in (whole, parts):
        assert_same_over_ranks(stave.train(data, ranks, **options), alone, ranks)

    # Over the nine cases, each output meets each objective and each number of ranks.
    output = OUTPUTS[([2, 3, 5].index(ranks) + OBJECTIVES.index(objective)) % 3]
    reference = stave.predict(whole, alone, output=output)
    for data, split in ((whole, "rows"), (whole, "columns"), (parts, None)):
        shared = stave.predict(data, alone, ranks, output=output, split=split)
        assert_same_over_ranks(shared, reference, ranks, bits=split != "rows")


@pytest.mark.parametrize(
    ("rows", "columns", "ranks", "depth"),
    [(2, 1, 3, 6), (63, 1, 2, 30), (65, 33, 5, 12), (9, 700, 3, 6), (70_001, 3, 2, 9)],
)
def test_odd_shapes_give_the_same_bytes(stave, rows, columns, ranks, depth):
    data = write_text(stave.folder / "odd.csv", random_table(rows, rows, columns))
    options = {"label": "y", "rounds": 3, "max_depth": depth}
    alone = stave.train(data, **options)
    assert len(alone.model["trees"][0]["column"]) > 1
    assert_same_over_ranks(stave.train(data, ranks, **options), alone, ranks)
    shared = stave.predict(data, alone, ranks, split="columns")
    assert_same_over_ranks(shared, stave.predict(data, alone), ranks)


def test_routing_costs_two_bits_a_row_a_level_whatever_the_width(stave):
    sent = {}
    for columns, gaps in ((4, 0.1), (80, 0.1), (4, 0)):
        data = write_text(stave.folder / "t.csv", random_table(1, 2048, columns, gaps=gaps))
        sent[columns, gaps] = stave.train(data, 2, label="y", rounds=3, max_depth=4).bit_bytes
    one_bit = 3 * 4 * 2048 // 8
    assert sent[4, 0.1] == sent[80, 0.1] == pytest.approx(2 * one_bit, rel=0.1)
    assert sent[4, 0] == pytest.approx(one_bit, rel=0.1)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_threads_and_histogram_memory_do_not_change_the_bytes(stave, objective):
    table = random_table(7, 9001, 40, objective, weights=True)
    data = write_text(stave.folder / "t.csv", table)
    options = {"objective": objective, "rounds": 2, "max_depth": 7, **table.fields}
    reference = stave.train(data, threads=1, **options)
    predictions = stave.predict(data, reference, threads=1)
    for threads in (2, 7):
        threaded = stave.train(data, threads=threads, **options)
        assert threaded.report["devices"][0]["threads"] == threads
        assert threaded.bytes == reference.bytes
        assert stave.predict(data, reference, threads=threads).bytes == predictions.bytes
    assert stave.train(data, histogram_memory=0.001, **options).bytes == reference.bytes


def test_ranks_may_differ_in_threads_and_histogram_memory(stave):
    data = write_text(stave.folder / "t.csv", random_table(8, 3000, 70))
    options = {"label": "y", "rounds": 3, "max_depth": 8}
    ranks = [["--threads", 3], ["--histogram-memory", 0.001], ["--histogram-memory", 1]]
    assert_same_over_ranks(stave.train(data, ranks, **options), stave.train(data, **options), 3)


@pytest.mark.parametrize("ranks", [None, 3])
def test_every_file_format_gives_the_same_trees_and_predictions(stave, ranks):
    table, folder = random_table(9, 700, 11, REGRESSION), stave.folder
    np.save(folder / "y.npy", table.y)
    np.save(folder / "rows.npy", table.x.astype(np.float32))
    np.save(folder / "columns.npy", np.asfortranarray(table.x))
    with_names = write_text(folder / "t.csv", table)
    reference = stave.train(with_names, label="y", rounds=4)
    predictions = stave.predict(with_names, reference)
    for data in (write_text(folder / "t.tsv", table, "\t"), write_text(folder / "t.csv.gz", table)):
        assert stave.train(data, ranks, label="y", rounds=4).bytes == reference.bytes

    # These files have no names, so their models differ from the first in that alone.
    for data, labels in (
        (write_text(folder / "bare.csv", table, header=False), {"label": 0}),
        (write_libsvm(folder / "t.svm", table), {}),
        (folder / "rows.npy", {"label_file": "y.npy"}),
        (folder / "columns.npy", {"label_file": "y.npy"}),
    ):
        trained = stave.train(data, ranks, rounds=4, **labels)
        for key in ("trees", "base_margin", "columns"):
            assert trained.model[key] == reference.model[key], data
        assert stave.predict(data, trained, ranks).bytes == predictions.bytes
