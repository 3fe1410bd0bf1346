"""Inputs of the kinds that have broken other boosting libraries."""

import time

import numpy as np
import pytest

from helpers import real_data
from tables import BINARY, Table, random_table, write_parts, write_text

SHORT = {"label": "y", "rounds": 4, "max_depth": 4}


def split_columns(trained):
    return {column for tree in trained.model["trees"] for column in tree["column"] if column >= 0}


def numbers_in(trained, field):
    return np.array([value for tree in trained.model["trees"] for value in tree[field]], float)


def edit_line(path, number, change):
    lines = path.read_text().splitlines()
    lines[number - 1] = change(lines[number - 1])
    path.write_text("\n".join(lines) + "\n")


# ---- Ranks ----


def test_an_absent_file_on_one_rank_ends_all_ranks_in_seconds(stave):
    parts = write_parts(stave.folder, random_table(1, 200, 6), 3)
    (stave.folder / "of3-1.csv").unlink()
    start = time.monotonic()
    message = stave.refuse_training(parts, 3, **SHORT)
    assert time.monotonic() - start < 30  # the timeout is 60
    assert "rank 1" in message and "of3-1.csv" in message


def test_a_short_row_on_one_rank_is_named_by_rank_file_and_line(stave):
    parts = write_parts(stave.folder, random_table(1, 200, 9), 3)
    edit_line(stave.folder / "of3-1.csv", 150, lambda line: line.rsplit(",", 1)[0])
    message = stave.refuse_training(parts, 3, **SHORT)
    assert "rank 1" in message and "of3-1.csv" in message and "line 150" in message


def test_a_stray_word_in_one_table_is_named_by_line_and_column_on_any_ranks(stave):
    data = write_text(stave.folder / "t.csv", random_table(1, 5000, 6))
    edit_line(data, 4900, lambda line: line.rsplit(",", 1)[0] + ",oops")
    for ranks in (None, 3):
        message = stave.refuse_training(data, ranks, **SHORT)
        assert all(part in message for part in ("t.csv", "line 4900", "x5", "oops"))


def test_files_that_differ_in_rows_are_refused_with_both_counts(stave):
    table = random_table(1, 211, 6)
    parts = write_parts(stave.folder, table, 2)
    write_text(stave.folder / "of2-1.csv", Table(table.x[:197, 3:], None), first_column=3)
    message = stave.refuse_training(parts, 2, **SHORT)
    assert "211" in message and "197" in message


def test_three_columns_on_four_ranks_give_the_same_bytes(stave):
    data = write_text(stave.folder / "t.csv", random_table(2, 400, 3))
    alone = stave.train(data, **SHORT)
    assert stave.train(data, 4, **SHORT).bytes == alone.bytes
    assert stave.predict(data, alone, 4, split="columns").bytes == stave.predict(data, alone).bytes


def test_shards_that_are_all_constant_or_all_missing_give_the_same_bytes(stave):
    table = random_table(3, 400, 6)
    table.x[:, :2], table.x[:, 4:] = 7, np.nan
    whole, parts = write_text(stave.folder / "t.csv", table), write_parts(stave.folder, table, 3)
    alone = stave.train(whole, **SHORT)
    assert split_columns(alone) == {2, 3}
    assert stave.train(parts, 3, **SHORT).bytes == alone.bytes
    assert stave.predict(parts, alone, 3).bytes == stave.predict(whole, alone).bytes


def test_ranks_whose_columns_are_all_sampled_away_give_the_same_bytes(stave):
    table = random_table(3, 400, 3)
    whole, parts = write_text(stave.folder / "t.csv", table), write_parts(stave.folder, table, 3)
    alone = stave.train(whole, colsample=0.3, **SHORT)
    assert all(len(set(tree["column"]) - {-1}) == 1 for tree in alone.model["trees"])
    assert stave.train(parts, 3, colsample=0.3, **SHORT).bytes == alone.bytes


def test_a_table_with_nothing_to_split_predicts_the_mean(stave):
    data = write_text(stave.folder / "t.csv", Table(np.ones((4, 2)), np.array([1.0, 2, 3, 6])))
    trained = stave.train(data, 2, **SHORT)
    assert stave.predict(data, trained, 2, split="columns").numbers[:, 0].tolist() == [3] * 4


def test_of_two_equal_columns_on_different_ranks_the_earlier_wins(stave):
    table = random_table(4, 400, 3)
    table.x = np.hstack([table.x, table.x])
    shared = stave.train(write_parts(stave.folder, table, 2), 2, **SHORT)
    assert split_columns(shared) == {0, 1, 2}
    assert shared.bytes == stave.train(write_text(stave.folder / "t.csv", table), **SHORT).bytes


@pytest.mark.parametrize(
    ("option", "first", "second"),
    [("--max-depth", "3", "5"), ("--learning-rate", "0.25", "0.5"), ("--header", "yes", "auto")],
)
def test_ranks_that_differ_on_an_option_are_refused_with_both_values(stave, option, first, second):
    data = write_text(stave.folder / "t.csv", random_table(5, 50, 3))
    ranks = [[option, first], [option, first], [option, second]]
    message = stave.refuse_training(data, ranks, status=2, label="y")
    assert option in message and f"{first} on rank 0 and {second} on rank 2" in message


def test_ranks_with_files_of_their_own_may_read_them_differently(stave):
    table = random_table(5, 100, 4)
    parts = write_parts(stave.folder, table, 2)
    write_text(stave.folder / "of2-1.csv", Table(table.x[:, 2:], None), "|", first_column=2)
    shared = stave.train(parts, [["--label", "y"], ["--separator", "|"]], rounds=3)
    whole = write_text(stave.folder / "t.csv", table)
    assert shared.bytes == stave.train(whole, label="y", rounds=3).bytes


def test_ranks_that_load_different_models_are_refused(stave):
    data = write_text(stave.folder / "t.csv", random_table(5, 100, 4))
    models = [["--model", stave.train(data, l2=l2, **SHORT).path] for l2 in (1, 2)]
    result = stave.attempt("predict", models, data=data, out="p.csv")
    assert result.returncode != 0 and "model" in result.stderr
    assert not (stave.folder / "p.csv").exists()


# ---- Values ----


def test_infinite_and_huge_features_are_ordered_as_extremes(stave):
    x = np.array([-np.inf, -1e39, -3.4e38, -1, 1, 3.4e38, 1e39, np.inf])
    y = np.array([0.0, 0, 1, 2, 3, 4, 5, 5])  # beyond float32, all values are alike
    data = write_text(stave.folder / "t.csv", Table(x[:, None], y))
    trained = stave.train(data, label="y", rounds=1, learning_rate=1, l2=0)
    assert np.isfinite(numbers_in(trained, "threshold")).all()
    np.testing.assert_allclose(stave.predict(data, trained).numbers[:, 0], y, atol=1e-6)


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(
    ("field", "value", "word"),
    [("y", np.nan, "label"), ("y", np.inf, "label"), ("w", -1, "weight"), ("w", np.inf, "weight")],
)
def test_a_bad_label_or_weight_is_refused_with_its_line(stave, field, value, word, ranks):
    table = random_table(6, 300, 3, weights=True)
    getattr(table, field)[250] = value
    message = stave.refuse_training(
        write_text(stave.folder / "t.csv", table), ranks, **table.fields
    )
    assert word in message and "line 252" in message


def test_separable_classes_without_a_penalty_keep_finite_leaves(stave):
    x = np.arange(100.0)[:, None]
    data = write_text(stave.folder / "t.csv", Table(x, (x[:, 0] >= 50) * 1.0))
    options = {"rounds": 500, "learning_rate": 1, "l2": 0, "min_child_weight": 0}
    trained = stave.train(data, label="y", objective=BINARY, **options)
    assert np.isfinite(numbers_in(trained, "value")).all()
    assert (numbers_in(trained, "cover") > 0).all()
    np.testing.assert_allclose(stave.predict(data, trained).numbers, x >= 50, atol=1e-9)


def test_weights_of_1e_minus_12_beside_1e12_keep_finite_leaves(stave):
    table = random_table(7, 400, 4, BINARY)
    table.w = np.where(np.arange(400) % 2, 1e-12, 1e12)
    data = write_text(stave.folder / "t.csv", table)
    trained = stave.train(data, objective=BINARY, l2=0, min_child_weight=0, **table.fields)
    assert np.isfinite(numbers_in(trained, "value")).all()
    assert (numbers_in(trained, "cover") > 0).all()
    assert ((stave.predict(data, trained).numbers[::2, 0] > 0.5) == table.y[::2]).all()


# ---- Text ----


def test_an_empty_cell_is_missing_and_not_zero(stave):
    (stave.folder / "t.csv").write_text("y,a,b\n1,,3\n1,,3\n5,0,3\n5,0,3\n")
    trained = stave.train("t.csv", label="y", rounds=1, learning_rate=1, l2=0)
    assert stave.predict("t.csv", trained).numbers[:, 0].tolist() == [1, 1, 5, 5]


def test_a_spreadsheets_export_gives_the_same_bytes_as_a_clean_file(stave):
    rows = [(i % 5 * 1.5, ["Köln", "a;\nb", "Bern"][i % 3], i / 8) for i in range(60)]
    clean = "y,city,x\n" + "".join(f'{y},"{city}",{x}\n' for y, city, x in rows)
    saved = "\ufeffSales in May;;;\r\n\r\n;y;city;x\r\n" + "".join(
        f'{i};{y};"{city}";{x}\r\n;;;\r\n'.replace(".", ",") for i, (y, city, x) in enumerate(rows)
    )
    turned = "x,city\n" + "".join(f'{x},"{city}"\n' for _, city, x in rows)
    for name, text in {"clean.csv": clean, "saved.csv": saved, "turned.csv": turned}.items():
        (stave.folder / name).write_bytes(text.encode())
    trained, other = stave.train("clean.csv", **SHORT), stave.train("saved.csv", **SHORT)
    assert all(trained.model[key] == other.model[key] for key in ("trees", "categories", "names"))
    assert stave.predict("turned.csv", other).bytes == stave.predict("clean.csv", trained).bytes


def test_adults_test_file_is_refused_for_validation_with_its_unseen_label(stave):
    train, test = real_data("adult/train.csv"), real_data("adult/test.csv")
    message = stave.refuse_training(train, label=14, objective=BINARY, valid=test)
    assert '"<=50K."' in message


# ---- Categories ----


@pytest.mark.parametrize("spelling", ["c{}", "{}"])
def test_a_column_of_100_categories_on_the_last_rank_gives_the_same_bytes(stave, spelling):
    random = np.random.RandomState(8)
    x, codes = random.standard_normal((3000, 2)).round(2), random.randint(100, size=3000)
    y = (x[:, 0] + 2 * random.standard_normal(100)[codes]).round(2)
    lines = [["y,a", "b", "c"]]
    lines += [[f"{y[i]},{x[i, 0]}", str(x[i, 1]), spelling.format(c)] for i, c in enumerate(codes)]
    (stave.folder / "t.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    for rank in range(3):
        (stave.folder / f"p{rank}.csv").write_text("".join(line[rank] + "\n" for line in lines))
    alone = stave.train("t.csv", categorical="c", **SHORT)
    assert 2 in split_columns(alone)
    assert stave.train("p{rank}.csv", 3, categorical="c", **SHORT).bytes == alone.bytes
    assert stave.predict("p{rank}.csv", alone, 3).bytes == stave.predict("t.csv", alone).bytes


def test_values_that_are_no_category_go_the_way_of_a_gap(stave):
    (stave.folder / "t.csv").write_text("y,c\n" + "0,0\n0,2\n4,1\n9,NA\n" * 200)
    (stave.folder / "u.csv").write_text("c\n0\n1\n2\nNaN\n-1\n1e30\n1.5\n3\nword\n")
    trained = stave.train("t.csv", label="y", categorical="c", rounds=60, learning_rate=0.5)
    predicted = stave.predict("u.csv", trained).numbers[:, 0]
    np.testing.assert_allclose(predicted, [0, 4, 0, 9, 9, 9, 9, 9, 9], atol=0.01)
