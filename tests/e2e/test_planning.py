"""A plan's figures beside a real run's, and shards that are saved and loaded."""

import json
import os

import numpy as np
import pytest

from helpers import SANITIZER, error_of, flags, real_data, run

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def plan(folder, **options):
    result = run("plan", *flags(format="json", **options), cwd=folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("rows", "columns", "ranks"), [(3_000_000, 16, 1), (150_000, 400, 2)])
def test_planned_memory_and_traffic_are_near_the_measured(stave, device, rows, columns, ranks):
    if device == "cpu" and "sanitize" in os.environ.get("STAVE_CC", ""):
        pytest.skip("the sanitizers' own memory is in the peak")
    x = np.random.default_rng(0).random((rows, columns), np.float32)
    x[0] = np.nan
    np.save(stave.folder / "x.npy", x)
    np.save(stave.folder / "y.npy", x[:, :8].sum(axis=1, where=x[:, :8] > 0))
    options = {"rounds": 2, "device": device}
    report = stave.train("x.npy", ranks, label_file="y.npy", **options).report
    # compute-sanitizer's own memory is in the host's peak.
    peaks = ["peak_device_bytes"] if SANITIZER else ["peak_host_bytes", "peak_device_bytes"]
    for source in ({"data": "x.npy"}, {"shape": f"{rows}x{columns}"}):
        planned = plan(stave.folder, **source, **options)["plans"][ranks - 1]
        for key in peaks:
            measured = max(rank[key] for rank in report["devices"])
            assert planned[key] == pytest.approx(measured, rel=0.1), (key, source)
        sums = [report["exchanged"][kind] for kind in ("splits", "bits")]
        assert planned["collectives"] == sum(kind["calls"] for kind in sums)
        assert planned["exchanged_bytes"] == pytest.approx(sum(k["bytes"] for k in sums), rel=0.01)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [
        {"valid": "x.npy", "valid_label_file": "y.npy"},
        {"objective": "reg:logistic", "metric": "auc"},
        {"objective": "rank:ndcg", "group_file": "q.npy"},
        {
            "objective": "rank:ndcg",
            "group_file": "q.npy",
            "valid": "x.npy",
            "valid_label_file": "y.npy",
            "valid_group_file": "q.npy",
        },
        {"objective": "mae", "sampling": "goss"},
    ],
    ids=["validation", "auc", "ranking", "ranking-validation", "l1-goss"],
)
def test_a_plan_counts_validation_sets_metrics_and_objectives(stave, device, options):
    if device == "cpu" and "sanitize" in os.environ.get("STAVE_CC", ""):
        pytest.skip("the sanitizers' own memory is in the peak")
    rows, columns = 1_000_000, 16
    x = np.random.default_rng(0).random((rows, columns), np.float32)
    x[0] = np.nan
    np.save(stave.folder / "x.npy", x)
    np.save(stave.folder / "y.npy", x[:, 0] + x[:, 1] > 1)
    np.save(stave.folder / "q.npy", np.full(rows // 20, 20))
    job = {"rounds": 1, "max_depth": 3, "device": device}
    files = {"label_file": "y.npy", **options}
    # Under mpirun, since a process inherits its parent's peak of memory.
    (measured,) = stave.train("x.npy", 1, **files, **job).report["devices"]
    shaped = {name: value for name, value in options.items() if not value.endswith(".npy")}
    shaped |= {"shape": f"{rows}x{columns}", "valid_rows": rows if "valid" in options else None}
    key = "peak_host_bytes" if device == "cpu" else "peak_device_bytes"
    for source in ({"data": "x.npy", **files}, shaped):
        planned = plan(stave.folder, **source, **job)["plans"][0]
        # A host gives no pages to the unused part of the tables in which quantiles are sought.
        spare = 0.3 if device == "cpu" and "sampling" in options else 0.1
        assert -0.1 <= planned[key] / measured[key] - 1 <= spare, source


def test_a_plan_finds_the_fewest_ranks_and_says_when_more_will_not_help(tmp_path):
    wide = plan(tmp_path, shape="20000000x16000")
    assert wide["fewest_ranks"] == 4 and [each["fits"] for each in wide["plans"][:3]] == [0, 0, 1]
    assert plan(tmp_path, shape="20000000x16000", gpu_memory=40)["fewest_ranks"] == 9
    slow = plan(tmp_path, shape="20000000x16000", network_bandwidth=1)
    assert slow["plans"][3] == wide["plans"][3]
    assert slow["plans"][4]["boost_s"] > wide["plans"][4]["boost_s"]
    assert "More ranks than 1 will not help" in run("plan", "--shape=1e7x28").stdout
    assert "ROWSxCOLUMNS" in error_of(run("plan", "--shape=28"), 2)
    assert "give their --shape" in error_of(run("plan", "--data=t-{rank}.csv"), 2)


@pytest.mark.gpu
def test_a_plan_counts_the_copy_of_columns_with_many_bins(stave):
    x = np.random.default_rng(0).random((150_000, 400), np.float32)
    np.save(stave.folder / "x.npy", x)
    options = {"rounds": 1, "max_depth": 2, "max_bins": 1024, "device": "cuda"}
    report = stave.train("x.npy", 2, label=0, **options).report
    planned = plan(stave.folder, data="x.npy", label=0, **options)["plans"][1]
    measured = max(rank["peak_device_bytes"] for rank in report["devices"])
    assert planned["peak_device_bytes"] == pytest.approx(measured, rel=0.05)


def test_a_plan_has_a_copy_of_columns_with_many_bins_only_where_there_is_room(tmp_path):
    def cell_bytes(ranks, **options):
        job = {"shape": "1000000x8000", "max_bins": 1024, "max_depth": 1, **options}
        planned = plan(tmp_path, **job)["plans"][ranks - 1]
        return planned["peak_device_bytes"] * ranks / 8e9

    assert cell_bytes(1, gpu_memory=141) == pytest.approx(5 + 2, abs=0.1)
    assert cell_bytes(2, gpu_memory=80) == pytest.approx(5 + 2, abs=0.1)
    assert cell_bytes(1, gpu_memory=80) == pytest.approx(5, abs=0.1)


def test_that_copy_leaves_room_for_a_validation_set(tmp_path):
    job = {"shape": "1000000x4000", "max_bins": 1024, "valid_rows": 1_000_000}
    for gigabytes in (45, 48, 60, 80):
        assert plan(tmp_path, **job, gpu_memory=gigabytes)["fewest_ranks"] == 1


def test_a_plan_gives_each_rank_its_share_of_every_kind_of_feature(tmp_path):
    x = np.random.default_rng(0).random((3000, 241), np.float32)
    x[:, 1::2] = np.floor(5 * x[:, 1::2])
    np.save(tmp_path / "x.npy", x)
    plans = plan(tmp_path, data="x.npy", label=0, max_bins=1024, max_depth=10)["plans"]
    for each in plans[1:3]:
        share = plans[0]["peak_device_bytes"] / each["ranks"]
        assert each["peak_device_bytes"] == pytest.approx(share, rel=0.1)


def test_a_plan_for_cpus_has_their_rates(tmp_path):
    def rate(**options):
        return plan(tmp_path, shape="1000x10", **options)["inputs"]["cell-rate"]

    assert rate(device="cpu", threads=8) == 8 * rate(device="cpu") < rate() / 10
    assert rate(device="cpu", cell_rate=7) == 7


def test_a_checkpoint_from_the_table_resumes_from_its_saved_shard(stave):
    np.save(stave.folder / "x.npy", np.random.default_rng(0).random((500, 4), np.float32))
    table = {"label": 0, "max_bins": 16}
    stave.train("x.npy", rounds=0, checkpoint="c", save_shard="s", **table)
    resumed = stave.train(None, load_shard="s", rounds=3, checkpoint="c", resume=True)
    assert "resuming after round 0" in resumed.stderr
    assert resumed.bytes == stave.train("x.npy", rounds=3, **table).bytes


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "label"), [("basehock/train.csv.gz", "label"), ("adult/train.csv", 14)]
)
def test_a_saved_shard_trains_the_same_model_on_any_device(stave, device, name, label):
    data, options = real_data(name), {"objective": "binary", "rounds": 3, "colsample": 0.4}
    saved = stave.attempt("train", 2, data=data, label=label, save_shard="s-{rank}", device=device)
    assert saved.returncode == 0, saved.stderr
    wanted = stave.train(data, label=label, **options)
    for loader in {"cpu", device}:
        loaded = stave.train(None, 2, load_shard="s-{rank}", device=loader, **options)
        assert loaded.bytes == wanted.bytes


def test_shards_that_do_not_suit_the_job_are_refused(stave):
    for stem, bins in (("a", 16), ("b", 32)):
        options = {"label": 0, "max_bins": bins, "save_shard": stem + "-{rank}"}
        stave.attempt("train", 2, data=real_data("higgs/train.tsv"), **options)
    assert "rank 0 of 2 saved it" in stave.refuse_training(None, load_shard="a-0")
    assert "binned with 16" in stave.refuse_training(None, 2, 2, load_shard="a-{rank}", max_bins=9)
    assert "--weight cannot" in stave.refuse_training(None, 2, 2, load_shard="a-{rank}", weight=1)
    (stave.folder / "a-1").write_bytes((stave.folder / "b-1").read_bytes())
    assert "not saved together" in stave.refuse_training(None, 2, load_shard="a-{rank}")
    content = bytearray((stave.folder / "b-1").read_bytes())
    content[-100] ^= 1
    (stave.folder / "b-1").write_bytes(content)
    assert "damaged" in stave.refuse_training(None, 2, load_shard="b-{rank}")
