"""Loading a model takes at most three times its file's size, whatever its format and shape."""

import json
import re
import struct
import sys
import zlib

import numpy as np
import pytest

from helpers import PROGRAM, ROOT, execute, peer, run
from hosts import skip_under_sanitizers

# A child starts with its parent's peak memory, so the program is started by a small process.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def peak_bytes(*words):
    result = execute([sys.executable, "-S", "-c", MEASURE, str(PROGRAM), *words])
    assert result.returncode == 0, result.stderr
    return int(result.stdout.split()[-1])


def doubles(*numbers):
    return struct.pack(f"<{len(numbers)}d", *numbers)


def texts(words):
    return doubles(len(words)) + "".join(f"{word}\0" for word in words).encode()


def write_model(path, splits=1, trees=1, columns=1, names=(), words=()):
    """Writes copies of one tree, with few digits in each number. Every column but the first has
    `words` as its categories."""
    index = np.arange(2 * splits + 1)
    split = (index < splits).astype(int)
    fields = {
        "column": split - 1,
        "left": split * (2 * index + 1),
        "threshold": split,
        "missing_left": split,
        "value": 1 - split,
        "gain": split * 125,
        "cover": 1000 + split,
    }
    categorical = range(1, columns) if words else ()
    tree = doubles(1, len(index)) + np.column_stack([*fields.values()]).astype("<f8").tobytes()
    content = b"reg:squarederror\0" + doubles(1, 0, 0, columns) + texts(names) + doubles(0)
    content += b"".join(doubles(c) + texts(words) + doubles(0) for c in categorical)
    model = {
        "trees": [{"learning_rate": 1, "sets": []} | {k: v.tolist() for k, v in fields.items()}]
        * trees,
        "format": "stave-model",
        "version": 1,
        "checksum": zlib.crc32(content + doubles(trees) + tree * trees),
        "objective": "reg:squarederror",
        "parameters": {},
        "base_margin": [0],
        "classes": [],
        "columns": columns,
        "names": list(names),
        "dropped": [],
        "categories": [{"column": c, "words": words} for c in categorical],
    }
    path.write_text(json.dumps(model, separators=(",", ":")))
    return path


SHAPES = {
    "many small trees": lambda: {"trees": 30_000},
    "many middling trees": lambda: {"splits": 63, "trees": 2000},
    "one huge tree": lambda: {"splits": 120_000},
    "many names": lambda: {"columns": 400_000, "names": [f"f{c}" for c in range(400_000)]},
    "many categories": lambda: {"columns": 9, "words": [f"c{i:05}" for i in range(60_000)]},
}


def ratio(path, *command):
    tiny = write_model(path.with_name("tiny.json"))
    extra = peak_bytes(*command, f"--model={path}") - peak_bytes(*command, f"--model={tiny}")
    return extra / path.stat().st_size


def export(path, library):
    out = path.with_name("exported.json")
    assert run("convert", f"--model={path}", f"--to={library}", f"--out={out}").returncode == 0
    return out


@pytest.mark.parametrize("shape", SHAPES)
def test_staves_format_loads_in_three_times_its_size(tmp_path, shape):
    skip_under_sanitizers()
    path = write_model(tmp_path / "model.json", **SHAPES[shape]())
    assert ratio(path, "convert", "--to=stave", "--out=/dev/null") <= 3


@pytest.mark.parametrize("shape", ["many small trees", "one huge tree"])
@pytest.mark.parametrize("form", ["xgboost", "ubjson", "lightgbm"])
def test_other_formats_load_in_three_times_their_size(tmp_path, form, shape):
    skip_under_sanitizers()
    path = write_model(tmp_path / "model.json", **SHAPES[shape]())
    path = export(path, "lightgbm" if form == "lightgbm" else "xgboost")
    if form == "ubjson":
        path.write_bytes(peer("xgboost").Booster(model_file=path).save_raw("ubj"))
    assert ratio(path, "convert", "--to=stave", "--out=/dev/null") <= 3


def test_the_example_in_the_manual_loads_and_predicts_as_it_says(tmp_path):
    page = (ROOT / "docs/model-format.md").read_text()
    (tmp_path / "model.json").write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "rows.csv").write_text("region,income\nnorth,2\nsouth,2\nnorth,1.5\n")
    words = "--model=model.json", "--data=rows.csv", "--output=margin", "--out=margins.csv"
    result = run("predict", *words, "--device=cpu", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "margins.csv").read_text().split() == ["prediction", "1", "0.625", "0.25"]
