"""Cuts an ordinary model into organisations' parts, by docs/model-format.md alone."""

import json
import struct
import zlib
from itertools import pairwise

import numpy as np

FIELDS = ["column", "left", "threshold", "missing_left", "value", "gain", "cover", "split", "depth"]


def _numbers(*values):
    return struct.pack(f"<{len(values)}d", *values)


def _array(values):
    values = [v.encode() if isinstance(v, str) else v for v in values]
    items = (bytes(v) + b"\0" if isinstance(v, bytes | list) else _numbers(v) for v in values)
    return _numbers(len(values)) + b"".join(items)


def _category_counts(model):
    return {c["column"]: len(c.get("words", c.get("numbers"))) for c in model["categories"]}


def _set_bytes(sides, count):
    ((side, codes),) = sides.items()
    left = sum(1 << code for code in range(count) if (code in codes) == (side == "left"))
    return left.to_bytes(-(-count // 32) * 4, "little")


def checksum(part):
    about, counts = part["part"], _category_counts(part)
    content = bytearray(part["objective"].encode()) + b"\0" + _numbers(*part["parameters"].values())
    content += _array(part["base_margin"]) + _array(part["classes"]) + _numbers(part["columns"])
    content += _array(part["names"]) + _array(part["dropped"])
    for listed in part["categories"]:
        content += _numbers(listed["column"]) + _array(listed.get("words", []))
        content += _array(np.float32(listed.get("numbers", [])))
    content += bytes.fromhex(about["tag"]) + _numbers(about["first_tree"])
    if "first_column" in about:
        content += _numbers(about["first_column"])
    else:
        content += _array(about["party_columns"]) + _numbers(about["trained_with_margins"])
    content += _numbers(len(part["trees"]))
    for tree in part["trees"]:
        content += _numbers(tree["learning_rate"], len(tree["column"]))
        sets = iter(tree["sets"])
        for i, column in enumerate(tree["column"]):
            for key in filter(tree.__contains__, FIELDS):
                rounded = key in ("threshold", "value")
                content += _numbers(np.float32(tree[key][i]) if rounded else tree[key][i])
            if column in counts:
                content += _set_bytes(next(sets), counts[column])
    return zlib.crc32(content)


def _empty_part(model, first, end, tag):
    part = {key: model[key] for key in ("objective", "parameters", "base_margin", "classes")}
    part |= {"format": "stave-part", "version": 1, "dropped": [], "trees": []}
    part |= {"columns": end - first, "names": model["names"][first:end]}
    part["categories"] = [
        listed | {"column": listed["column"] - first}
        for listed in model["categories"]
        if first <= listed["column"] < end
    ]
    part["part"] = {"tag": tag, "first_tree": 0}
    return part


def _cut_tree(tree, categorical, starts):
    count = len(tree["column"])
    held = json.loads(json.dumps(tree)) | {"split": [0] * count, "sets": []}
    keys = "column", "threshold", "missing_left", "depth", "sets"
    cut = [held] + [{"learning_rate": 0} | {key: [] for key in keys} for _ in starts[2:]]
    sets, depths = iter(tree["sets"]), [0] * count
    for i, column in enumerate(tree["column"]):
        if column < 0:
            continue
        depths[tree["left"][i]] = depths[tree["left"][i] + 1] = depths[i] + 1
        party = int(np.searchsorted(starts, column, side="right")) - 1
        own = cut[party]
        if column in categorical:
            own["sets"].append(next(sets))
        if party:
            held["column"][i], held["split"][i] = starts[1] + party - 1, len(own["column"])
            own["column"].append(column - starts[party])
            own["depth"].append(depths[i])
            for key in "threshold", "missing_left":
                own[key].append(tree[key][i])
                held[key][i] = 0
    return cut


def write_parts(model, widths, paths, tag="5a" * 16):
    """`widths` has each party's number of columns, and `paths` its file, the holder's first."""
    starts = np.cumsum([0, *widths]).tolist()
    parts = [_empty_part(model, first, end, tag) for first, end in pairwise(starts)]
    parts[0]["part"]["party_columns"] = list(widths[1:])
    parts[0]["part"]["trained_with_margins"] = model.get("trained_with_margins", False)
    for part, first in zip(parts[1:], starts[1:-1], strict=True):
        part |= {"objective": "custom", "parameters": {}, "classes": []}
        part["base_margin"] = [0] * len(model["base_margin"])
        part["part"]["first_column"] = first
    for tree in model["trees"]:
        for part, own in zip(parts, _cut_tree(tree, _category_counts(model), starts), strict=True):
            part["trees"].append(own)
    for part, path in zip(parts, paths, strict=True):
        path.write_text(json.dumps(part | {"checksum": checksum(part)}))
    return paths
