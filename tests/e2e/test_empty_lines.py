"""A line without values is a row where predictions would otherwise shift, and is never dropped in
silence."""

import gzip

import pytest

EXACT = {"label": "y", "rounds": 1, "learning_rate": 1, "l2": 0}
TRAINING = "a,b,y\n" + "0,0,1\n1,0,5\n,0,9\n" * 20
KEPT, SKIPPED, AT_THE_END = "each is read as a row", "they are skipped", "at the end"


def saved(stave, text, name="new.csv"):
    (stave.folder / name).write_text(text)
    return name


@pytest.fixture
def model(stave):
    return stave.train(saved(stave, TRAINING, "t.csv"), ignore="b", **EXACT)


def scores(result):
    return result.numbers[:, -1].round(3).tolist()


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(
    ("text", "wanted", "warnings"),
    [
        ("a,b,c\n0,0,0\n,,\n1,0,0\n", [1, 9, 5], [f"line 3; {KEPT}"]),
        ("a,b\r\n,\r\n\r\n1,0\r\n,\r\n,\r\n", [9, 5], [f"line 2; {KEPT}", AT_THE_END]),
        ("a,b\n0,0\n\n1,0\n\n", [1, 5], []),
        ('a,b\n0,0\nNA,NA\n"",""\n1,0\n"",""\n', [1, 9, 9, 5, 9], []),
        ("a\n0\n\n1\n\n", [1, 9, 5], [f"line 3; {KEPT}", AT_THE_END]),
        ("\n0\n \n1\n", [9, 1, 9, 5], [f"line 1; {KEPT}"]),
        ("0:1\n\n# a note\n0:1\n", [5, 1, 5], [f"line 2; {KEPT}"]),
        ("7 0:1\n\n7 0:1\n", [5, 5], []),
    ],
)
def test_predictions_stay_in_step_with_the_rows(stave, model, text, wanted, warnings, ranks):
    predicted = stave.predict(saved(stave, text), model, ranks)
    assert scores(predicted) == wanted
    assert predicted.stderr.count("warning:") == len(warnings)
    assert all(warning in predicted.stderr for warning in warnings)


@pytest.mark.parametrize("ranks", [None, 2])
def test_empty_lines_may_fill_whole_blocks_of_a_compressed_file(stave, model, ranks):
    padded = "," + " " * 500 + "\n"
    text = "a,b\n0,0\n" + padded * 5000 + "1,0\n" + padded * 5000
    (stave.folder / "new.gz").write_bytes(gzip.compress(text.encode()))
    assert scores(stave.predict("new.gz", model, ranks)) == [1, *[9] * 5000, 5]


def test_a_ranks_own_lone_column_may_have_empty_cells(stave, model):
    saved(stave, "a\n0\n\n1\n", "new-0.csv")
    saved(stave, "b,c\n,\n0,0\n0,0\n", "new-1.csv")
    assert scores(stave.predict("new-{rank}.csv", model, 2)) == [1, 9, 5]


def test_a_line_without_an_id_is_skipped_with_a_warning(stave, model):
    predicted = stave.predict(saved(stave, "id,a\n7,0\n,\n8,1\n,\n"), model, id="id")
    assert predicted.numbers.round(3).tolist() == [[7, 1], [8, 5]]
    assert predicted.stderr.count("warning:") == 1 and f"line 3; {SKIPPED}" in predicted.stderr


def test_a_line_without_a_margin_is_refused(stave, model):
    data = saved(stave, "a,start\n0,0\n,\n1,0\n")
    refused = stave.attempt("predict", data=data, model=model.path, margin="start", out="p.csv")
    assert refused.returncode == 1 and "line 3: the margin is missing" in refused.stderr


@pytest.mark.parametrize("ranks", [None, 2])
def test_stray_lines_change_no_model_and_no_metric(stave, model, ranks):
    options = {"ignore": "b", **EXACT}
    below = stave.train(saved(stave, TRAINING + ",,\n" * 3), ranks, **options)
    assert below.bytes == model.bytes and "warning:" not in below.stderr
    stray = saved(stave, TRAINING.replace("5\n", "5\n,,\n"))
    among = stave.train(stray, ranks, **options)
    assert among.bytes == model.bytes and among.stderr.count(f"line 4; {SKIPPED}") == 1
    clean, other = (
        stave.attempt("eval", ranks, data=data, label="y", model=model.path)
        for data in ("t.csv", stray)
    )
    assert other.stdout == clean.stdout and other.stderr.count(SKIPPED) == 1


def test_stray_lines_beside_a_file_of_labels_change_no_model(stave, model):
    data = saved(stave, "a,b\n" + "0,0\n1,0\n,\n,0\n" * 20)
    labels = saved(stave, "1\n5\n\n9\n" * 20, "y.txt")
    trained = stave.train(data, 2, ignore="b", **{**EXACT, "label": None}, label_file=labels)
    assert trained.bytes == model.bytes and trained.stderr.count(SKIPPED) == 2
