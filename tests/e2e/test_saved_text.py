"""Tables that can be read, but perhaps not as their author meant, draw a warning or a question."""

import numpy as np
import pytest

from helpers import error_of

TOTALS = "seems to hold totals"
POINTS = "could group thousands"


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("id,y,a\nk,1,2\nm,0,3\nTotal,1,5\n,,\n", f"line 4 {TOTALS}"),
        (",id,y,a\n0,k,1,2\n1,m,0,3\n,GRAND TOTAL:,1,5\n", f"line 4 {TOTALS}"),
        ("id,y,a\nk,1,2\ntotal,0,3\nsummer,1,5\n", None),
        ("id;y;a\nk;1;950\nm;0;31.770\n", '"31.770" is taken as decimal'),
        ("id\ty\ta\nk\t1\t0.950\nm\t0\t31.770\n", None),
        ("id,y,a\nk,1,950\nm,0,31.770\n", None),
    ],
)
def test_a_doubtful_table_is_read_with_a_warning(stave, text, warning, ranks):
    (stave.folder / "t.csv").write_text(text)
    said = stave.train("t.csv", ranks, label="y", id="id", rounds=1).stderr
    assert said.count(TOTALS) + said.count(POINTS) == (warning is not None)
    assert warning is None or warning in said


def write_numbers(path, header, columns, scale=1):
    rows = np.random.default_rng(0).random((40, columns)) * scale
    np.savetxt(path, rows, "%.3f", ",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("header", "scale"), [("2019,2020,2021", 5000), ("400.5,402,410", 1), ("900,700,650", 1)]
)
def test_a_header_of_numbers_is_asked_about(stave, header, scale):
    data = write_numbers(stave.folder / "t.csv", header, 3, scale)
    assert "pass --header yes or --header no" in stave.refuse_training(data, label=0)
    assert stave.train(data, label=0, header="yes", rounds=1).report["rows"] == 40


def test_a_first_row_that_is_merely_in_order_is_a_row(stave):
    data = write_numbers(stave.folder / "t.csv", "0.2,0.5,1.1", 3)
    assert stave.train(data, label=0, rounds=1).report["rows"] == 41


def test_a_models_numeric_names_are_not_scored_as_a_row(stave):
    model = stave.train(write_numbers(stave.folder / "t.csv", "y,30,10,20", 4, 50), label="y")
    data = write_numbers(stave.folder / "new.csv", "20,30,10", 3, 50)
    refused = stave.attempt("predict", data=data, model=model.path, out="p.csv")
    assert "has the model's column names" in error_of(refused)
    assert len(stave.predict(data, model, header="yes").numbers) == 40


@pytest.mark.parametrize("form", ["{} kg", "R$ {}"])
def test_amounts_with_a_unit_draw_a_warning_unless_they_are_declared(stave, form):
    rows = "".join(f"{i % 2},{form.format(i)}\n" for i in range(30))
    (stave.folder / "t.csv").write_text("y,a\n" + rows)
    warning = "are taken as categories"
    assert stave.train("t.csv", 2, label="y", rounds=1).stderr.count(warning) == 1
    assert warning not in stave.train("t.csv", label="y", rounds=1, categorical="a").stderr


def test_a_file_that_no_rank_reads_draws_a_warning(stave):
    for rank, header in enumerate(("y,a", "b,c")):
        write_numbers(stave.folder / f"t-{rank}.csv", header, 2)
    assert "t-1.csv is not read" in stave.train("t-{rank}.csv", label="y", rounds=1).stderr
    assert "not read" not in stave.train("t-{rank}.csv", 2, label="y", rounds=1).stderr
    assert "--lead has no effect" in stave.refuse_training(
        "t-0.csv", status=2, label="y", lead=True
    )


@pytest.mark.parametrize("name", ["p.csv.gz", "p.parquet", "-"])
def test_predictions_are_not_written_under_another_formats_name(stave, name):
    data = write_numbers(stave.folder / "t.csv", "y,a", 2)
    model = stave.train(data, label="y", rounds=1)
    refused = stave.attempt("predict", data=data, model=model.path, out=name)
    assert "plain CSV" in error_of(refused, 2)


def test_names_may_differ_in_letter_case_where_only_one_fits(stave):
    def saved(header):
        return write_numbers(stave.folder / f"{header}.csv", header, 3)

    options = {"label": "y", "monotone": "age:+1", "rounds": 2}
    model, capitals = (stave.train(saved(h), **options) for h in ("y,age,b", "Y,Age,B"))
    assert capitals.model["trees"] == model.model["trees"]
    recased = stave.predict(saved("Y,Age,B"), model)
    assert recased.bytes == stave.predict(saved("y,age,b"), model).bytes
    assert recased.stderr.count("in any letter case") == 1
    assert "no column" in stave.refuse_training(saved("Age,AGE,b"), status=2, label="age")
    both = stave.train(saved("y,b,B"), label="y", rounds=2)
    for header, trained in (("AGE,Age,b", model), ("y,age,B", both)):
        refused = stave.attempt("predict", data=saved(header), model=trained.path, out="p.csv")
        assert "which the model needs" in error_of(refused)
