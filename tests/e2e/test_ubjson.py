"""XGBoost's default format, UBJSON, is read in each of its forms, and refused if damaged."""

import json
import struct

import pytest

from helpers import Output, error_of, run
from peer_models import (
    CODES,
    COLUMNS,
    assert_agrees,
    convert,
    table_for,
    train_xgboost,
    xgboost_results,
)


def whole(number):
    """In the smallest type that holds it."""
    for marker, form in (b"i", ">b"), (b"U", ">B"), (b"I", ">h"), (b"l", ">i"), (b"L", ">q"):
        try:
            return marker + struct.pack(form, number)
        except struct.error:
            continue
    raise ValueError(number)


def encode(value, counted):
    """Containers have no type, and either a count or a closing bracket."""
    if isinstance(value, str):
        return b"S" + whole(len(value)) + value.encode()
    if isinstance(value, int | float):
        return whole(value) if isinstance(value, int) else b"D" + struct.pack(">d", value)
    if isinstance(value, dict):
        brackets, items = (
            b"{}",
            [encode(k, counted)[1:] + encode(v, counted) for k, v in value.items()],
        )
    else:
        brackets, items = b"[]", [encode(item, counted) for item in value]
    if counted:
        return brackets[:1] + b"#" + whole(len(items)) + b"".join(items)
    return brackets[:1] + b"".join(items) + brackets[1:]


@pytest.mark.parametrize("form", ["xgboost's", "counted", "closed"])
def test_ubjson_predicts_as_xgboost_does_whatever_the_file_is_called(stave, form):
    table, path = table_for("multiclass"), stave.folder / "model.json"
    model = train_xgboost(table, "multiclass")
    ours = encode(json.loads(model.save_raw("json")), form == "counted")
    path.write_bytes(model.save_raw("ubj") if form == "xgboost's" else ours)
    assert_agrees(stave, path, table.x, xgboost_results(model, table.x))


HUGE = whole(2**62)
DAMAGED = {
    "a long key": (b"{" + HUGE + b"abc", "unexpected end"),
    "a long string": (b"{i\1aS" + HUGE + b"abc", "unexpected end"),
    "a long array": (b"{i\1a[$d#" + HUGE + b"abcd", "unexpected end"),
    "a negative count": (b"{i\1a[$d#i\x80abcd", "must be positive"),
    "endless nulls": (b"{i\1a[$Z#" + HUGE + b"}", "more values than it has bytes"),
    "deep nesting": (b"{i\1a" + b"[" * 1_000_000, "nested too deeply"),
    "a repeated key": (b"{i\1aZi\1aZ}", "repeated"),
    "bytes after the end": (b"{i\1aZ}Z", "expected end of input"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_damaged_ubjson_is_refused(stave, fault):
    content, reason = DAMAGED[fault]
    (stave.folder / "m.ubj").write_bytes(content)
    message = error_of(run("inspect", "--model=m.ubj", cwd=stave.folder))
    assert "not UBJSON" in message and reason in message


@pytest.mark.parametrize(("kind", "bits"), [(12, 16), (14, 32)])
def test_unsigned_categories_that_are_written_as_signed_are_restored(stave, kind, bits):
    """XGBoost 3.4 writes a frame's uint16 and uint32 categories so."""
    content = json.loads(train_xgboost(table_for("binary"), "binary").save_raw("json"))
    encodings = [{"offsets": [], "values": []}] * COLUMNS
    encodings[CODES] = {"type": kind, "values": [*range(40), -256]}
    content["learner"]["gradient_booster"]["model"]["cats"]["enc"] = encodings
    model = Output(stave.folder / "m.ubj", {}, "")
    model.path.write_bytes(encode(content, counted=True))
    largest = convert(model, "stave").model["categories"][0]["numbers"][-1]
    assert largest == pytest.approx(2**bits - 256)
