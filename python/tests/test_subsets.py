"""The options that join labels and choose rows and columns, for files that Python names."""

import numpy as np
import pandas as pd
import pytest

import stave
from stave import Dataset


def test_one_file_holds_the_training_and_validation_sets(numbers, tmp_path):
    x, y = numbers
    table = pd.DataFrame(x, [f"s{row}" for row in range(len(y))], list("abcdef"))
    path, keep, rest, labels = (tmp_path / name for name in ("genes", "keep", "rest", "labels"))
    table.T.to_csv(path)
    pd.DataFrame({"IID": table.index, "y": y})[::-1].to_csv(labels, sep=" ", index=False)
    keep.write_text("\n".join(table.index[:400]))
    rest.write_text("\n".join(table.index[400:]))
    options = {"rounds": 3, "transposed": True, "id": "IID", "label": "y", "label_file": labels}
    options["only"] = ["e", "[ab]"]
    valid = [Dataset(path, only_rows=rest)]
    model = stave.train(options, Dataset(path, only_rows=keep), valid=valid)
    table = table[["a", "b", "e"]]
    valid = [Dataset(table[400:], y[400:])]
    clean = stave.train({"rounds": 3}, Dataset(table[:400], y[:400]), valid=valid)
    assert model.to_bytes() == clean.to_bytes() and model.history == clean.history
    found = model.predict(path, options={"transposed": True, "id": "IID", "only_rows": rest})
    assert np.array_equal(found, clean.predict(table[400:]))
    with pytest.raises(stave.InputError, match="would apply to the validation sets"):
        stave.train({**options, "only_rows": keep}, path, valid=[path])
