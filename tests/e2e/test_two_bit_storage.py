"""--two-bit changes memory and speed, and never the model."""

import json

import numpy as np
import pytest

from helpers import error_of
from tables import Table, write_parts, write_text

OPTIONS = {"label": "y", "rounds": 3, "max_depth": 4}


def genotypes(seed, rows=300, columns=150):
    """Columns of 0, 1 and 2 with gaps. The first has many values."""
    draw = np.random.default_rng(seed)
    x = draw.binomial(2, 0.3, (rows, columns)).astype(float)
    x[:, 0] = draw.normal(size=rows).round(2)
    y = (x[:, [0, 1, 2, columns // 2, -1]].sum(axis=1) + draw.normal(size=rows) / 4).round(3)
    x[draw.random(x.shape) < 0.05] = np.nan
    return Table(x, y)


@pytest.fixture
def data(stave):
    return write_text(stave.folder / "t.csv", genotypes(1))


@pytest.mark.parametrize(
    ("device", "ranks", "comm"),
    [
        ("cpu", 2, None),
        pytest.param("cuda", None, None, marks=pytest.mark.gpu),
        pytest.param("cuda", 2, "nccl", marks=pytest.mark.gpu),
    ],
)
def test_two_bits_give_the_model_and_metrics_of_bytes_on_one_cpu(stave, device, ranks, comm):
    data = write_text(stave.folder / "t.csv", genotypes(1, columns=1100))
    valid = write_text(stave.folder / "v.csv", genotypes(2, 50, 1100))
    options = OPTIONS | {"valid": valid, "categorical": "x2", "subsample": 0.8}
    expected = stave.train(data, two_bit="no", **options)
    got = stave.train(data, ranks, device=device, comm=comm, two_bit="yes", **options)
    assert got.bytes == expected.bytes
    assert got.report["metrics"] == expected.report["metrics"]
    assert set(got.devices) == {device}


def test_a_checkpoint_resumes_with_the_other_storage(stave, data):
    stave.train(data, two_bit="no", checkpoint="c.saved", **OPTIONS | {"rounds": 1})
    resumed = stave.train(data, two_bit="yes", checkpoint="c.saved", resume=True, **OPTIONS)
    assert "round 1/" not in resumed.stderr
    assert resumed.bytes == stave.train(data, **OPTIONS).bytes


def test_parties_may_each_choose_their_storage(stave):
    parts = write_parts(stave.folder, genotypes(1), 2)
    for model, choices in (("a", ("no", "no")), ("b", ("no", "yes")), ("c", ("yes", "auto"))):
        ranks = [["--two-bit", choice] for choice in choices]
        files = {"data": parts, "model": model + "{rank}.json"}
        result = stave.attempt("train", ranks, federated=True, **files, **OPTIONS)
        assert result.returncode == 0, result.stderr
    for rank in range(2):
        assert len({(stave.folder / f"{model}{rank}.json").read_bytes() for model in "abc"}) == 1


def test_ranks_of_one_table_must_agree(stave, data):
    ranks = [["--two-bit", "yes"], ["--two-bit", "no"]]
    assert "differ in --two-bit" in stave.refuse_training(data, ranks, status=2, **OPTIONS)


def test_a_saved_shard_is_smaller_and_loads_as_bytes_but_not_the_reverse(stave, data):
    options = {"rounds": 3, "max_depth": 4}
    expected = stave.train(data, two_bit="no", save_shard="bytes.bin", **OPTIONS)
    stave.train(data, save_shard="bits.bin", **OPTIONS)
    sizes = [(stave.folder / name).stat().st_size for name in ("bits.bin", "bytes.bin")]
    assert sizes[0] < sizes[1] / 2
    assert stave.train(None, load_shard="bits.bin", two_bit="no", **options).bytes == expected.bytes
    refused = stave.attempt("train", load_shard="bytes.bin", two_bit="yes", model="m.json")
    assert "bytes.bin was binned without 2-bit columns" in error_of(refused, 2)


@pytest.mark.parametrize(
    ("choice", "least", "most"), [("auto", 68, 75), ("yes", 68, 75), ("no", 271, 300)]
)
def test_the_plan_fits_a_biobank_on_one_card_only_in_two_bits(stave, choice, least, most):
    table = {"shape": "337199x805426", "max_bins": 3, "rank_memory": 80}
    result = stave.attempt("plan", device="cuda", two_bit=choice, format="json", **table)
    assert least < json.loads(result.stdout)["plans"][0]["peak_device_bytes"] / 1e9 < most


@pytest.mark.parametrize(("device", "columns"), [("cuda", 1000), ("cpu", 250)])
def test_the_plan_gives_bytes_to_a_rank_with_too_few_columns(stave, device, columns):
    def peaks(choice):
        table = {"shape": f"20000000x{columns}", "max_bins": 3, "rank_memory": 80}
        result = stave.attempt("plan", device=device, two_bit=choice, format="json", **table)
        peak = "peak_device_bytes" if device == "cuda" else "peak_host_bytes"
        return {plan["ranks"]: plan[peak] for plan in json.loads(result.stdout)["plans"]}

    chosen, as_bits, as_bytes = peaks("auto"), peaks("yes"), peaks("no")
    assert chosen[2] == as_bits[2] < as_bytes[2]
    assert as_bits[4] < chosen[4] == as_bytes[4]
