"""Parts that organisations have trained, from the command line or from C, score and merge."""

import re

from test_library import CPU_ONLY, build

from helpers import ROOT, error_of, run
from joint_training import SMALL, finish, merge, start, write_tables
from processes import started

SHARES = {"bank": ["grade", "age"], "shop": ["spend", "visits", "town"]}
CLASSES = {"label": "grade", "objective": "multiclass", "min_child_weight": 0.1}


def serve(organisations, model="shop.json"):
    return organisations.listen("shop", "serve", "bank", data="new-shop.csv", id="id", model=model)


def predict(organisations, server, **options):
    own = {"data": "new-bank.csv", "id": "id", "model": "bank.json", "out": "p.csv"}
    return organisations.connect("bank", "predict", server, **own, **options).finish()


def test_trained_parts_predict_as_the_joined_tables_model_does(stave, organisations):
    folder, options = stave.folder, SMALL | CLASSES
    joined = write_tables(folder, SHARES, rows=60)
    new = write_tables(folder, SHARES, "new", seed=3)
    finish(start(organisations, SHARES, options | {"rounds": 1, "max_depth": 1}))
    (folder / "shop.json").rename(folder / "other.json")
    finish(start(organisations, SHARES, options))
    whole, merged = stave.train(joined, id="id", **options), merge(folder, SHARES)
    used = {column for tree in whole.model["trees"] for column in tree["column"]}
    assert used == {-1, 0, 1, 2, 3} and merged.bytes == whole.bytes
    server = serve(organisations)
    for output in "value", "leaf":
        result = predict(organisations, server, output=output)
        assert result.returncode == 0, result.stderr
        expected = stave.predict(new, whole, id="id", output=output).bytes
        assert (folder / "p.csv").read_bytes() == expected
        assert stave.predict(new, merged, id="id", output=output).bytes == expected
    other = serve(organisations, "other.json")
    assert "another training" in error_of(predict(organisations, other))
    words = "--model=bank.json", "--model=other.json", "--to=stave", "--out=mixed.json"
    assert "training" in error_of(run("convert", *words, cwd=folder))
    assert not (folder / "mixed.json").exists()


def test_the_manuals_c_program_trains_as_either_party(stave, organisations):
    section = (ROOT / "docs/c-api.md").read_text().split("## Between organisations")[1]
    program = build(stave.folder, re.search(r"```c\n(.*?)```", section, re.DOTALL)[1])
    joined = write_tables(stave.folder, SHARES, rows=40)
    trust = {name: organisations.fingerprint(name) for name in SHARES}

    def train(name, **options):
        options |= {"identity": f"{name}.pem", "id": "id", "threads": 1}
        words = [str(word) for pair in options.items() for word in pair]
        line = [program, f"train-{name}.csv", f"{name}.json", *words]
        return organisations.enter_context(started(line, stave.folder, CPU_ONLY))

    shop = train("shop", listen="127.0.0.1:0", trust=trust["bank"])
    shop.wait_until(lambda: re.search(r"listening on \S+\n", shop.log))
    address = re.search(r"listening on (\S+)", shop.log)[1]
    options = SMALL | {"label": "grade"}
    finish([train("bank", connect=address, trust=trust["shop"], **options), shop])
    assert merge(stave.folder, SHARES).bytes == stave.train(joined, id="id", **options).bytes
