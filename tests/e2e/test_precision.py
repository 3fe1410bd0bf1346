"""Labels and features that lose differences when they are rounded draw one warning."""

import numpy as np
import pytest

ROWS = 600
NOISE = np.random.default_rng(0).random(ROWS)
ROUNDED_LABELS = "rounding them to float32"
MERGED_VALUES = "float32 merges most of them"
MERGED_CLASSES = "put a letter before every label"


def write(stave, name="t.csv", **columns):
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=False))
    (stave.folder / name).write_text("\n".join([",".join(columns), *rows]) + "\n")
    return name


def warnings_of(result):
    return [line for line in result.stderr.splitlines() if "warning:" in line]


@pytest.mark.parametrize("ranks", [None, 2])
def test_labels_that_float32_blurs_draw_a_warning_wherever_they_are_used(stave, ranks):
    fine = write(stave, "fine.csv", x=NOISE, y=60 * NOISE)
    blurred = write(stave, "blurred.csv", x=NOISE, y=1.7e9 + 60 * NOISE)
    model = stave.train(fine, label="y", rounds=1)
    given = {"data": blurred, "label": "y", "model": model.path}
    for result in (
        stave.train(blurred, ranks, label="y", rounds=1),
        stave.train(fine, ranks, label="y", rounds=1, valid=blurred),
        stave.attempt("eval", ranks, **given),
        stave.attempt("refit", ranks, out="new.json", **given),
    ):
        (warning,) = warnings_of(result)
        assert "blurred.csv" in warning and ROUNDED_LABELS in warning


def test_labels_are_judged_by_what_their_margins_leave(stave):
    start = 1e9 * NOISE[::-1]
    data = write(stave, x=NOISE, start=start, y=start + NOISE)
    assert ROUNDED_LABELS in stave.train(data, label="y", margin="start", rounds=1).stderr
    assert not warnings_of(stave.train(data, label="y", rounds=1))


@pytest.mark.parametrize("labels", [1.7e9 + 3e7 * NOISE, 0.1 + 0 * NOISE, (NOISE + 0.1) - NOISE])
def test_ordinary_labels_draw_no_warning(stave, labels):
    assert not warnings_of(stave.train(write(stave, x=NOISE, y=labels), label="y", rounds=1))


def save_as(stave, form, values):
    """A table whose label is first and whose last column is `values`, and options for it."""
    table = np.c_[NOISE, NOISE, values]
    if form == "csv":
        return write(stave, y=NOISE, a=NOISE, t=values)
    if form == "svm":
        rows = (f"{y} 0:{a} 1:{t}\n" for y, a, t in table)
        (stave.folder / "t.svm").write_text("".join(rows))
    elif form == "npy":
        np.save(stave.folder / "t.npy", table)
    else:
        np.save(stave.folder / "t.fortran.npy", np.asfortranarray(table))
    return f"t.{form}"


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("form", ["csv", "svm", "npy", "fortran.npy"])
def test_timestamps_that_float32_merges_draw_a_warning_from_every_format(stave, form, ranks):
    data = save_as(stave, form, 1.7e9 + 60 * NOISE)
    (warning,) = warnings_of(stave.train(data, ranks, label=0, rounds=1))
    assert MERGED_VALUES in warning


@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + 3600 * NOISE,
        np.where(NOISE < 0.1, 0, 1.7e9 + 60 * NOISE),
        1.7e9 + 86400 * (np.arange(ROWS) % 3) + 60 * NOISE,
        48.8583 + 1e-4 * NOISE,
        -1e6 - NOISE,
    ],
    ids=["an-hour", "zero-for-unknown", "three-days", "latitudes", "negative"],
)
def test_values_that_lie_too_close_for_float32_draw_a_warning(stave, values):
    (warning,) = warnings_of(stave.train(save_as(stave, "csv", values), label=0, rounds=1))
    assert 'feature "t"' in warning and MERGED_VALUES in warning


def test_integers_that_merge_draw_only_their_own_warning(stave):
    data = save_as(stave, "csv", 1_700_000_000 + np.arange(ROWS))
    (warning,) = warnings_of(stave.train(data, label=0, rounds=1))
    assert "integers above 16777216" in warning


def test_a_joined_file_is_judged_by_its_exact_values(stave):
    ids = np.arange(ROWS)
    write(stave, "t-0.csv", id=ids, y=NOISE, a=NOISE)
    with open(stave.folder / "t-1.csv", "wb") as file:
        np.save(file, np.c_[ids[::-1], 1.7e9 + 60 * NOISE])
    trained = stave.train("t-{rank}.csv", 2, id=0, label="y", rounds=1)
    assert trained.stderr.count(MERGED_VALUES) == 1


def test_ordinary_features_draw_no_warning(stave):
    levels = np.arange(ROWS) % 5
    data = write(
        stave,
        y=NOISE,
        a_year=1.7e9 + 3e7 * NOISE + 0.5,
        prices=3e7 + 1e6 * levels + 0.99,
        constant=1e9 + 0.1 + 0 * NOISE,
        sums=1e8 * (levels + NOISE + 0.1) - 1e8 * NOISE + 0.5,
        tiny=1e-30 * NOISE,
        infinite=np.where(levels, np.inf, 1.5),
        absent=["NA"] * ROWS,
    )
    assert not warnings_of(stave.train(data, label="y", rounds=1))


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["007", "7"], '"007" and "7"'),
        (["1.1", "1.10"], '"1.1" and "1.10"'),
        (["-01", "-001"], '"-01" and "-001"'),
        ([2**53, 2**53 + 1], "9007199254740992"),
        (["1", "1.0", "+1", "1.00", "1e0", "true"], None),
        (["007", "010", "1.10", "1.20", "100", "1e2"], None),
        ([2**24, 2**24 + 1], None),
        (["007", "7", "x"], None),
    ],
)
@pytest.mark.parametrize("ranks", [None, 2])
def test_classes_that_are_read_as_one_number_draw_a_warning(stave, labels, said, ranks):
    data = write(stave, x=NOISE, y=[*labels, 9] * ROWS)
    found = warnings_of(stave.train(data, ranks, label="y", objective="multiclass", rounds=1))
    assert [said in line and MERGED_CLASSES in line for line in found] == [True] * bool(said)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_saved_shard_remembers_the_classes_that_were_read_as_one_number(stave, ranks):
    data, shard = write(stave, x=NOISE, y=["007", "7", "9"] * ROWS), "bins-{rank}"
    assert stave.attempt("train", ranks, data=data, label="y", save_shard=shard).returncode == 0
    trained = stave.train(None, ranks, load_shard=shard, objective="multiclass", rounds=1)
    assert ['"007" and "7"' in line for line in warnings_of(trained)] == [True]
    assert not warnings_of(stave.train(None, ranks, load_shard=shard, rounds=1))


@pytest.mark.parametrize("owner", [0, 1])
def test_merged_classes_draw_a_warning_whichever_ranks_file_has_the_labels(stave, owner):
    write(stave, f"part-{owner}.csv", x=NOISE, y=["007", "7", "9"] * ROWS)
    write(stave, f"part-{1 - owner}.csv", z=NOISE)
    trained = stave.train("part-{rank}.csv", 2, label="y", objective="multiclass", rounds=1)
    assert ['"007" and "7"' in line for line in warnings_of(trained)] == [True]


def test_amounts_may_be_spelt_in_any_way(stave):
    data = write(stave, x=NOISE, y=["1.1", "1.10", "07"] * ROWS)
    assert not warnings_of(stave.train(data, label="y", rounds=1))


def test_a_word_in_a_row_without_weight_hides_no_merged_classes(stave):
    data = write(stave, x=NOISE, y=["007", "7", "9", "x"] * ROWS, w=[1, 1, 1, 0] * ROWS)
    trained = stave.train(data, label="y", weight="w", objective="binary", rounds=1)
    assert '"007" and "7"' in trained.stderr
