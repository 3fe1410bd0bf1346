"""--only, --only-rows, --transposed and --missing give the model of a plain file."""

import gzip

import numpy as np
import pytest

ROWS = 40
TRAIN = {"rounds": 3, "subsample": 0.8, "max_bins": 8, "min_child_weight": 0}
BY_ID = {"id": "IID", "label": "y", **TRAIN}
DRAW = np.random.default_rng(1)
NAMES = ["rs1", "other", "rs2", "body mass", "last"]
VALUES = DRAW.integers(0, 9, (ROWS, len(NAMES)))
LABELS = VALUES.sum(1) + 0.5
COLUMNS = {
    "IID": [f"s{row}" for row in range(ROWS)],
    **dict(zip(NAMES, VALUES.T.tolist(), strict=True)),
    "y": LABELS.tolist(),
}
CHOSEN = ["IID", "rs1", "rs2", "body mass", "y"]
KEPT = list(range(1, ROWS, 2))


def write(stave, name, text):
    (stave.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def save(stave, name, columns=COLUMNS, rows=range(ROWS)):
    lines = [list(columns), *([str(COLUMNS[c][row]) for c in columns] for row in rows)]
    return write(stave, name, "".join(",".join(line) + "\n" for line in lines))


def scores(stave, model, data, ranks=1, **options):
    done = stave.attempt("predict", ranks, data=data, model=model.path, out="p.csv", **options)
    assert done.returncode == 0, done.stderr
    return (stave.folder / "p.csv").read_text()


def test_only_keeps_the_columns_of_a_list_a_pattern_or_a_file(stave):
    clean = stave.train(save(stave, "clean.csv", CHOSEN), **BY_ID)
    data = save(stave, "data.csv")
    write(stave, "lines.txt", "\ufeffrs2\r\n\r\nRS1\r\nbody mass\r\n")
    write(stave, "extract.gz", gzip.compress(b"# pruned\nrs9 rs2\trs1\n"))
    for only in ("body mass,rs2,1", "rs*,BODY MASS", "lines.txt"):
        assert stave.train(data, only=only, **BY_ID).bytes == clean.bytes
    mixed = stave.train(data, only="extract.gz,b*,last", ignore="last", **BY_ID)
    assert mixed.bytes == clean.bytes and "lacks 1 of the 3 columns" in mixed.stderr
    for only in ("last,lines.txt", "last, lines.txt", "lines.txt ,last", '"lines.txt"'):
        clash = stave.attempt("train", data=data, only=only, model="lines.txt", **BY_ID)
        assert "--model and --only are the same file" in clash.stderr
    save(stave, "part-0.csv", ["IID", "rs1", "other"])
    save(stave, "part-1.csv", ["IID", "rs2", "body mass", "last", "y"])
    assert stave.train("part-{rank}.csv", 2, only="lines.txt", **BY_ID).bytes == clean.bytes


def test_only_takes_indexes_and_prediction_does_not_need_it(stave):
    np.save(stave.folder / "all.npy", np.c_[LABELS, VALUES])
    np.save(stave.folder / "few.npy", np.c_[LABELS, VALUES[:, [1, 3]]])
    np.savetxt(stave.folder / "list.txt", [4, 2])
    chosen = stave.train("all.npy", label=0, only="list.txt", **TRAIN)
    clean = stave.train("few.npy", label=0, **TRAIN)
    assert scores(stave, chosen, "all.npy") == scores(stave, clean, "few.npy")

    def libsvm(name, columns):
        rows = zip(LABELS, VALUES + 1, strict=True)
        lines = (f"{y} " + " ".join(f"{c}:{row[c]}" for c in columns) for y, row in rows)
        return write(stave, name, "\n".join(lines))

    chosen = stave.train(libsvm("all.svm", range(5)), only="1,4,70", **TRAIN)
    assert chosen.bytes == stave.train(libsvm("few.svm", [1, 4]), **TRAIN).bytes


def test_only_rows_reads_lists_as_plink_and_other_programs_write_them(stave):
    clean, data = stave.train(save(stave, "clean.csv", rows=KEPT), **BY_ID), save(stave, "data.csv")
    forms = [
        ("", "s{}"),
        ("", "fam s{}\t0 0 1 -9"),
        ("#FID\tIID\n", "fam\ts{}"),
        ("#IID SID\n", "s{} 0"),
        ('\ufeff"","batch","iid"\r\n', '"1",7,"s{}"\r'),
    ]
    for header, line in forms:
        listed = write(stave, "keep", header + "\n".join(map(line.format, [99, *KEPT[::-1]])))
        trained = stave.train(data, only_rows=listed, **BY_ID)
        assert trained.bytes == clean.bytes and "lacks 1 of the 21 IDs" in trained.stderr


def test_only_rows_serves_ranks_validation_and_prediction(stave):
    data, keep = save(stave, "data.csv"), write(stave, "keep", "\n".join(f"s{r}" for r in KEPT))
    rest = write(stave, "rest", "\n".join(f"s{row - 1}" for row in KEPT))
    valid = save(stave, "valid.csv", rows=range(0, ROWS, 2))
    clean = stave.train(save(stave, "clean.csv", rows=KEPT), valid=valid, **BY_ID)
    both = stave.train(data, 2, only_rows=keep, valid=data, valid_only_rows=rest, **BY_ID)
    assert both.bytes == clean.bytes
    assert both.report["validation"][0]["metrics"] == clean.report["validation"][0]["metrics"]
    expected = scores(stave, clean, "clean.csv", id="IID")
    assert scores(stave, clean, data, 2, id="IID", only_rows=keep) == expected
    save(stave, "part-0.csv", ["IID", *NAMES[:2]])
    save(stave, "part-1.csv", ["IID", *NAMES[2:]], reversed(range(ROWS)))
    assert scores(stave, clean, "part-{rank}.csv", 2, id="IID", only_rows=keep) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {"only": "rs3", "status": 2}, '"rs3" is not a file, and matches no column'),
        ("", {"only": "rs1,x*", "status": 2}, '"x*" is not a file, and matches no column'),
        ("", {"only": 7, "status": 2}, "there is no column 7"),
        ("\n", {"only": "list"}, "list is empty"),
        ("rs7\n1\n", {"only": "list"}, "has none of the columns that list lists"),
        ("rs1".encode("utf-16"), {"only": "list"}, "UTF-16"),
        ("S1\n", {"only_rows": "list"}, "have no ID in common"),
        ("fam s2\n", {"only_rows": "list"}, 'data.csv line 4 repeats the ID "s2"'),
        ("s1\n", {"only_rows": "list", "id": None, "status": 2}, "--only-rows needs --id"),
    ],
)
def test_a_list_that_chooses_nothing_clear_is_refused(stave, text, options, message):
    write(stave, "list", text)
    data = save(stave, "data.csv", rows=[1, 2, 2])
    assert message in stave.refuse_training(data, **{**BY_ID, **options})


def transposed(gap, corner="gene", columns=COLUMNS):
    lines = [[name, *map(str, COLUMNS[name])] for name in columns]
    lines[0][:1] = [] if corner is None else [corner]
    return "".join(gap.join(f'"{c}"' if " " in c else c for c in line) + "\n" for line in lines)


def test_a_transposed_file_has_a_line_for_each_feature(stave):
    clean = stave.train(save(stave, "clean.csv"), **BY_ID)
    for text in (
        transposed(" ", corner=None),
        "\ufeffExpression\r\n\r\n" + transposed(",", "").replace("\n", ",\r\n\r\n"),
        gzip.compress(("#1.2\n6\t40\n" + transposed("\t")).encode()),
    ):
        data = write(stave, "genes", text)
        assert stave.train(data, transposed=True, **BY_ID).bytes == clean.bytes
    assert stave.train(data, transposed=True, label="y", **TRAIN).bytes == clean.bytes
    found = scores(stave, clean, data, transposed=True, id="IID")
    assert found == scores(stave, clean, "clean.csv", id="IID")
    write(stave, "genes", transposed("\t", columns=["IID", *NAMES]))
    table = save(stave, "pheno.csv", ["y", "IID"], reversed(range(ROWS)))
    assert stave.train(data, 2, transposed=True, label_file=table, **BY_ID).bytes == clean.bytes


def test_a_transposed_matrix_needs_no_names(stave):
    matrix = np.c_[LABELS, VALUES]
    np.save(stave.folder / "clean.npy", matrix)
    np.save(stave.folder / "genes.npy", matrix.T.copy())
    np.savetxt(stave.folder / "genes.txt", matrix.T)
    clean, options = stave.train("clean.npy", label=0, **TRAIN), {"label": 0, "transposed": True}
    assert stave.train("genes.npy", **options, **TRAIN).bytes == clean.bytes
    assert stave.train("genes.txt", header="no", **options, **TRAIN).bytes == clean.bytes
    assert "or --header no" in stave.refuse_training("genes.txt", **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,s1,s2\ny,1,2\n\na,1\nb,1,2\n", "genes line 4: it has 2 cells, where 3 are expected"),
        ("s1,s2\n1,2\n3,4\n", "the features' names in the first column"),
        ("y,1,2\na,3,4\n", "the samples' IDs in the first line"),
    ],
)
def test_a_transposed_file_of_another_shape_is_refused(stave, text, message):
    assert message in stave.refuse_training(write(stave, "genes", text), label="y", transposed=True)


def test_a_number_stands_for_the_missing_values_of_an_array(stave):
    coded = np.where(VALUES < 2, -127, VALUES).astype(np.int8)
    np.save(stave.folder / "coded.npy", coded)
    np.save(stave.folder / "clean.npy", np.where(VALUES < 2, np.nan, VALUES))
    np.save(stave.folder / "y.npy", np.where(LABELS < 15, -127, LABELS))
    options = {"label_file": "y.npy", "categorical": 1, **TRAIN}
    clean = stave.train("clean.npy", **options)
    assert stave.train("coded.npy", missing=-127, **options).bytes == clean.bytes
    assert scores(stave, clean, "coded.npy", missing=-127) == scores(stave, clean, "clean.npy")
    assert "only one number" in stave.refuse_training(
        "coded.npy", missing="3,9", status=2, **options
    )
