"""Tables that can be read, but perhaps not as their author meant, draw a warning or a question."""

import gzip

import numpy as np
import pytest

from helpers import error_of

TOTALS = "seems to hold totals"
POINTS = "could group thousands"
QUOTE = "opens a quote that makes one cell"
HEADER = "repeats the header"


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
        ("id;y;a\n1.2;1;950\n1.3;0;31.770\n", 'line 3, column 2 "a": the mark in "31.770"'),
        ("id;y;a\nk;950;1\nm;31.770;0\n", 'line 3, column 1 "y": the mark in "31.770"'),
        ('id,y,a\n"1,2",1,"3,400"\n"1,3",0,"1,200"\n', '"3,400" is taken as decimal'),
        ('id,y,a\nk,1,"3,400"\nm,0,"0,5"\n', None),
        ("id;y;a\nk;0,5;7,125\nm;0;6,950\n", None),
        pytest.param("id;y;a\n" + "k;1;950\n" * 200000 + "m;0;1.200\n", "line 200002", id="late"),
        ('y\tid\ta\n1\t"big\t2\n0\tok\t3\n1\tTV 32"\t4\n0\tok\t5\n', f"line 2 {QUOTE}"),
        ('id,y,a\r\nk,1,1\r\n",0,2\r\n\r\n",1,3\r\n', f"line 3 {QUOTE}"),
        ('id,y,a\n"1 High St,\nOslo, Norway",1,2\n"m",0,3\n', None),
        ("id,y,a\nk,1,2\nm,0,3\nSource: a survey,1,\n", None),
    ],
)
def test_a_doubtful_table_is_read_with_a_warning(stave, text, warning, ranks):
    (stave.folder / "t.csv").write_text(text)
    said = stave.train("t.csv", ranks, label="y", id="id", rounds=1).stderr
    assert sum(map(said.count, (TOTALS, POINTS, QUOTE))) == (warning is not None)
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


UNITS = ["{} kg", "R$ {}", "{}kg", "R${}", "-{}.5°"]
PRINTED = ["[{}]", "np.float64(-{}.5)", "Decimal('{}.5')", "tensor([{}.])", "{}.0D+00"]


@pytest.mark.parametrize("form", UNITS + PRINTED)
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


def saved_text(stave, text, name="t.csv"):
    (stave.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def test_codes_are_not_taken_for_amounts(stave):
    rows = "".join(f"{i % 2},A{i},{i}x{i},grid-{i},room (b{i}),[{i};{i}]\n" for i in range(30))
    data = saved_text(stave, "y,a,b,c,d,e\n" + rows)
    assert "are taken as categories" not in stave.train(data, label="y", rounds=1).stderr


def test_a_note_below_the_rows_to_score_draws_a_warning(stave):
    model = stave.train(saved_text(stave, "y,a,b\n1,1,5\n2,4,6\n"), label="y", rounds=1)
    data = saved_text(stave, "id,a,b\nk 1,1,5\nk2,,\nSource: a survey,,\n")
    assert f"line 4 {TOTALS} or a note" in stave.predict(data, model, 2, id="id").stderr
    assert TOTALS not in stave.predict(saved_text(stave, "id,a,b\nk2,,\n"), model, id="id").stderr


WORDS = "red,big,yes\nblue,small,no\nred,small,yes\ngreen,big,no\n"
BY_CLASS = {"objective": "multi:softprob", "rounds": 2, "min_child_weight": 0}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_header_among_the_rows_draws_a_warning(stave, mark):
    data = saved_text(stave, f"{mark}f,g,y\n{WORDS}" * 2)
    assert stave.train(data, 2, label="y", **BY_CLASS).stderr.count(f"line 6 {HEADER}") == 1


def test_a_header_that_nothing_shows_draws_a_warning(stave):
    data = saved_text(stave, "pink,tiny,maybe\n" + WORDS)
    warning = "may be a row of words"
    assert stave.train(data, 2, label=2, **BY_CLASS).stderr.count(warning) == 1
    for options in ({"label": "maybe"}, {"label": 2, "header": "no"}):
        assert warning not in stave.train(data, **options, **BY_CLASS).stderr


@pytest.mark.parametrize(
    ("top", "rows", "options"),
    [
        ("# f,g,y", WORDS, {"label": 2}),
        ("# f,g,y", WORDS, {"label": 2, "header": "yes"}),
        ("# f,g,y", "pink,tiny,maybe\n" + WORDS, {"label": "y"}),
        ("# made on Monday, by hand, twice\nf,g,y", WORDS, {"label": "y"}),
        ("# made on Monday, by hand, twice\nf,g,y", WORDS, {"label": 2}),
        ("\ufeff\ufefff,g,y", WORDS, {"label": "y"}),
    ],
)
def test_the_header_above_rows_of_words_is_found(stave, top, rows, options):
    clean = stave.train(saved_text(stave, f"f,g,y\n{rows}"), label="y", **BY_CLASS)
    marked = stave.train(saved_text(stave, f"{top}\n{rows}"), **options, **BY_CLASS)
    assert marked.bytes == clean.bytes


def test_times_of_day_that_pass_for_libsvm_draw_a_warning(stave):
    data, warning = saved_text(stave, "0\t8:30\t17:45\n1\t9:15\t18:05\n"), "look like times of day"
    assert stave.train(data, 2, rounds=1).stderr.count(warning) == 1
    table = stave.train(data, label=0, separator="tab", rounds=1)
    assert table.report["columns"] == 2 and warning not in table.stderr
    assert warning not in stave.train(saved_text(stave, "0 8:30 17:4\n1 9:15\n"), rounds=1).stderr


@pytest.mark.parametrize("form", ["{:02}.02.2024", "{}.2.2024", "{:02}.02.24", "2024.02.{:02}"])
def test_dates_with_points_are_words_as_other_dates_are(stave, form):
    def scores(form):
        rows = "".join(f"{i % 7},{form.format(i % 7 + 1)}\n" for i in range(280))
        data = saved_text(stave, "y,day\n" + rows)
        return stave.predict(data, stave.train(data, label="y", rounds=3)).numbers

    assert scores(form).tolist() == scores("2024-02-{:02}").tolist()
    assert scores(form).std() > 0


def test_row_names_without_a_heading_are_named_as_the_cause(stave):
    data = saved_text(stave, '"y" "a"\n"1" 0 2\n"2" 1 3\n')
    assert "R's row names" in stave.refuse_training(data, label="y")


@pytest.mark.parametrize("ranks", [None, 2])
def test_nothing_after_a_gzip_member_is_dropped(stave, ranks):
    first, second = gzip.compress(b"a,y\n1,1\n2,2\n"), gzip.compress(b"3,3\n")
    padded = saved_text(stave, first + b"\n" + second + bytes(300000))
    assert stave.train(padded, ranks, label="y", rounds=1).report["rows"] == 3
    for tail, fault in ((b"3,3\n", "followed by bytes that are not"), (second[:1], "cut short")):
        assert fault in stave.refuse_training(saved_text(stave, first + tail), ranks, label="y")


@pytest.mark.parametrize("first", ["2,", ",red"])
def test_a_sparse_first_row_above_a_row_of_words_is_no_title(stave, first):
    data = saved_text(stave, "1,2,red\n2,3,blue\n3,more,red\n4,2,blue\n")
    model = stave.train(data, label=0, categorical=1, rounds=1)
    new = saved_text(stave, f"{first}\nmore,blue\n2,red\n3,blue\n2,red\n", "new.csv")
    assert len(stave.predict(new, model).numbers) == 5


@pytest.mark.parametrize(("header", "options"), [("word,tag\n", {"header": "yes"}), ("", {})])
def test_prose_as_wide_as_a_table_of_words_stays_a_comment(stave, header, options):
    rows = header + "the,DET\nword,NOUN\nthe,NOUN\n"
    options = {"label": 1, "objective": "binary", "rounds": 1, **options}
    clean = stave.train(saved_text(stave, rows), **options).bytes
    commented = saved_text(stave, "# Survey export, March\n" + rows)
    assert stave.train(commented, **options).bytes == clean


def test_a_model_without_names_scores_words_under_a_commented_header(stave):
    rows = "the,DET\nword,NOUN\nthe,NOUN\n"
    model = stave.train(saved_text(stave, rows), label=1, objective="binary", rounds=1)
    new = saved_text(stave, "# token,tag\n" + rows, "new.csv")
    assert len(stave.predict(new, model).numbers) == 3


def test_a_header_with_few_names_is_no_title_to_a_row_that_spells_one(stave):
    data = saved_text(stave, ",,a,y\nk,p,red,Y\nm,q,blue,N\nn,p,red,Y\n")
    assert stave.train(data, label="y", objective="binary", rounds=1).report["rows"] == 3


def test_a_label_named_in_another_case_settles_the_header(stave):
    data = saved_text(stave, "Class,colour\na,red\nb,blue\n")
    trained = stave.train(data, label="class", objective="binary", rounds=1)
    assert trained.report["rows"] == 2
    assert "may be a row of words" not in trained.stderr
