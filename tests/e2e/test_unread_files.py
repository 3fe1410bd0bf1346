"""The files that LightGBM or XGBoost would read beside a table draw a warning with their option."""

import pytest

TABLE = "x,y\n" + "0,1\n1,3\n" * 20
ONES = "1\n" * 40
TRAIN = {"label": "y", "rounds": 1}


def save(stave, **files):
    for name, text in files.items():
        (stave.folder / name).write_text(text)


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(
    ("suffix", "option"),
    [("init", "margin"), ("base_margin", "margin"), ("weight", "weight"), ("group", "group")],
)
def test_a_file_beside_the_table_is_read_only_if_an_option_names_it(stave, suffix, option, ranks):
    name = f"t.csv.{suffix}"
    save(stave, **{"t.csv": TABLE, "v.csv": TABLE, name: ONES})
    clean = stave.train("v.csv", **TRAIN)
    trained = stave.train("t.csv", ranks, **TRAIN)
    assert trained.bytes == clean.bytes
    given = {"data": "t.csv", "label": "y", "model": clean.path}
    for result, prefix in (
        (trained, "--"),
        (stave.train("t.csv", ranks, init_model=clean.path, **TRAIN), "--"),
        (stave.train("v.csv", ranks, valid="t.csv", **TRAIN), "--valid-"),
        (stave.attempt("eval", ranks, **given), "--"),
        (stave.attempt("refit", ranks, out="new.json", **given), "--"),
    ):
        assert result.stderr.count(name) == 1 and f"{prefix}{option}-file" in result.stderr
    assert (name in stave.predict("t.csv", clean, ranks).stderr) == (option == "margin")
    named = stave.train(
        "t.csv", metric="ndcg" if option == "group" else None, **TRAIN, **{f"{option}_file": name}
    )
    assert "warning:" not in named.stderr


def test_a_file_beside_one_ranks_table_draws_a_warning(stave):
    save(stave, **{"t-0.csv": TABLE, "t-1.csv": "z\n" + ONES, "t-1.csv.weight": ONES})
    assert stave.train("t-{rank}.csv", 2, **TRAIN).stderr.count("t-1.csv.weight is not read") == 1


def test_positions_draw_a_warning_in_ranking(stave):
    save(stave, **{"t.csv": TABLE, "t.csv.query": "4\n" * 10, "t.csv.position": ONES})
    assert "position bias" in stave.train("t.csv", objective="lambdarank", **TRAIN).stderr
