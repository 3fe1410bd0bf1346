"""Options that list very many columns or classes give the model that their short forms give."""

import json

import numpy as np

from parties import Parties

COLUMNS = 3000


def write_table(path, names, values):
    np.savetxt(path, values, "%d", ",", header=",".join(names), comments="")


def test_long_lists_find_columns_by_name_in_any_case_and_by_index(stave):
    random = np.random.default_rng(0)
    values = random.integers(0, 4, (30, 1 + COLUMNS))
    write_table(stave.folder / "t.csv", ["y", *(f"Col{c}" for c in range(COLUMNS))], values)
    ignored, categorical, rising = np.split(random.permutation(COLUMNS), 3)

    def model(spell):
        lists = {
            "ignore": [spell(c) for c in ignored],
            "categorical": [spell(c) for c in categorical],
            "numeric": [spell(c) for c in rising],
            "monotone": {spell(c): 1 for c in rising},
            "interactions": [[spell(c) for c in group] for group in (rising, categorical)],
        }
        (stave.folder / "lists.json").write_text(json.dumps(lists))
        return stave.train("t.csv", label="y", rounds=2, config="lists.json")

    named = model("Col{}".format)
    assert named.model["names"] == [f"Col{c}" for c in sorted([*categorical, *rising])]
    assert model("COL{}".format).bytes == named.bytes
    assert model(lambda c: str(c + 1)).bytes == named.bytes


def test_groups_constrain_alike_wherever_they_lie_among_many_others(stave):
    x = np.random.default_rng(0).integers(0, 4, (400, 5))
    write_table(stave.folder / "t.csv", [*"yabcde"], np.c_[x.prod(axis=1), x])

    def trees(groups):
        return stave.train("t.csv", label="y", rounds=5, interactions=groups).model["trees"]

    few = trees("[a,b],[b,c,d]")
    assert trees("[b],[e]," * 50 + "[b,a,b]," + "[],[c]," * 100 + "[d,c,b]") == few
    assert few != trees("[a,b,c,d]") and few != trees("[],[]") == trees("[a],[b],[c],[d],[e]")


def test_parties_take_their_own_columns_from_one_long_list(stave):
    values = np.random.default_rng(0).integers(0, 4, (30, 1 + COLUMNS))
    names = ["y", *(f"c{c}" for c in range(COLUMNS))]
    for rank, own in enumerate((slice(COLUMNS // 2), slice(COLUMNS // 2, None))):
        write_table(stave.folder / f"t-{rank}.csv", names[own], values[:, own])
    lists = {"ignore": ",".join(names[1::2]), "monotone": ":1,".join(names[2::2]) + ":1"}
    trained = Parties(stave.folder, 2).train("t-{rank}.csv", id=None, label="y", rounds=1, **lists)
    assert trained.report["columns"] == COLUMNS // 2


def test_class_weights_find_classes_in_any_order_and_spelling(stave):
    labels = np.arange(600) % 300
    write_table(stave.folder / "t.csv", ["y", "w", "x"], np.c_[labels, 1 + labels % 4, labels % 7])
    options = {"label": "y", "objective": "multiclass", "rounds": 1}
    factors = ",".join(f"{k}.0:{1 + k % 4}" for k in np.random.default_rng(0).permutation(300))
    by_class = stave.train("t.csv", ignore="w", class_weights=factors, **options)
    assert by_class.model["trees"] == stave.train("t.csv", weight="w", **options).model["trees"]
