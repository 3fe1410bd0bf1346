"""Writes the fuzzers' seeds, in a folder for each format: seeds.py FOLDER."""

import gzip
import io
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "build-peers"))

CSV = [
    "y,w,id,x\n1,2,3,1.5\n0,0,4,NA\n1,1,5,-2e3\n",
    '\ufeffTitle\r\n\r\ny;a;b\r\n1;2,5;"two\r\nlines"\r\n0;1,25;"a ""b"""\r\n;;\r\n',
    "sep=|\n|y|c\n0|yes|red\n1|no|7\n2|no|blue\n",
    "# a b c\n1  2 3\n4 5   inf\n",
    "1\t16777217\ttrue\t\r0\t16777219\tfalse\t\r",
    'y,p,q\n1,"1,234",$5\n0,\u22122,12%\n',
]
LIBSVM = ["1 qid:7 3:0.5 10:2 # note\n0 qid:7 1:-1 3:nan\n2 qid:8\n", "2:1 0:3\n\n1:1e9\n"]
CONFIG = [
    "# note\nobjective = binary\r\nnum_leaves=31 # more\nlabel = 'a b'\nmetric=\"auc,ndcg@3\"\n",
    '\ufeff{"eta": 0.1, "missing": NaN, "eval_metric": ["auc", "error"], "seed": null,\n'
    '"interaction_constraints": [[0, 1], [2]], "monotone_constraints": {"a": 1}}',
]


def tables(contents: list[bytes]) -> Iterator[bytes]:
    """The table target picks its options by an input's length, so each comes in eight."""
    for content in contents:
        yield from (content + b"\n" * extra for extra in range(8))
    yield gzip.compress(contents[0], mtime=0)


def arrays() -> Iterator[bytes]:
    for index, kind in enumerate(["<f4", ">f8", "<i8", "|u1", ">i2", "|b1"]):
        array = np.arange(12).reshape(3, 4).astype(kind)
        file = io.BytesIO()
        np.save(file, np.asfortranarray(array) if index % 2 else array)
        yield file.getvalue()


def filesets() -> Iterator[bytes]:
    """Five samples and three variants, in the order of fuzz_plink.c and in its seven lengths."""
    fam = "f s1 0 0 1 2\nf s2 0 0 2 1\ng s3 s1 s2 1 -9\ng s4 0 0 2 1.5\nh s5 0 0 1 NA\n"
    bim = "1 rs1 0 100 A G\nchrX\t.\t0\t200\tC\tT\n23 rs1 0 -9 0 AT\n"
    labels = "#FID IID y z\nh s5 1 NA\nf s1 -9 2\nf s2 0.5 3\nx s9 2 4\n"
    bed = bytes.fromhex("6c1b01 1b03 e402 ff00")
    for extra in range(7):
        texts = [fam + "\n" * extra, bim, labels, "f s1\ng s4\nx s9\n", "rs1\nrs7\n", ""]
        yield "\0".join(texts).encode() + bed


def options() -> Iterator[bytes]:
    """Every option that the reference page names, with values of each kind."""
    page = (ROOT / "docs/options.md").read_text(encoding="utf-8")
    values = ["1", "0.5", "-1e3", "yes", "a,b", "[0,1],[2]", "ndcg@3,auc", "a:1,b:-1", "x>0.9"]
    for name in sorted(set(re.findall(r"--([a-z][a-z0-9-]+)", page))):
        yield "".join(f"{name}={value}\n" for value in values).encode()


def messages() -> Iterator[bytes]:
    """Streams as another organisation sends them. docs/protocol.md has the layouts."""

    def frame(number: int, body: bytes = b"") -> bytes:
        return struct.pack("<IQ", number, len(body)) + body

    opening = b"StaveFed" + struct.pack("<I", 1) + frame(1, struct.pack("<II", 1, 60000))
    bodies = [
        (2, b""),
        (3, struct.pack("<I", 2)),
        (4, struct.pack("<IB", 0, 1)),
        (6, struct.pack("<IBq", 1, 1, 40)),
        (9, struct.pack("<5I", 3, 0, 1, 0, 16)),
        (32, struct.pack("<qBH", 256, 1, 0x5FF)),
        (33, struct.pack("<2q", 4, 3)),
        (34, bytes(16) + struct.pack("<Q11q", 7, 3, 0, 9, 1, 2, 1, 6, 5, 4, 3, 8) + bytes(8)),
        (35, struct.pack("<B4qH", 1, 3, 40, 39, 4, 0x7FE)),
        (37, struct.pack("<BH", 5, 0x2A6)),
        (38, struct.pack("<2q5I", 2, 1, 5, 1, 3, 0, 4) + bytes(512)),
        (39, struct.pack("<IIBI", 0, 4, 1, 0) + struct.pack("<IIBIB", 2, 1, 0, 1, 5)),
        (40, struct.pack("<4IH", 0, 0, 2, 1, 0x133)),
        (41, struct.pack("<4I", 1, 0, 0xFFFFFFFF, 1)),
        (45, struct.pack("<q", 4)),
        (65, bytes(range(48))),
        (66, bytes.fromhex("e2f2ae0a6abc4e71a884a961c500515f58e30b6aa582dd8db6a65945e08d2d76")),
        (68, bytes(16) + struct.pack("<3q3I", 0, 2, 3, 3, 0, 1)),
        (69, struct.pack("<II", 2, 4)),
        (70, struct.pack("<I4BB3H", 1, 1, 2, 0, 3, 2, 3, 2, 0)),
        (71, bytes([0xA5, 5])),
    ]
    yield from (opening + frame(2) + frame(*body) + frame(5) for body in bodies)


def peer_models() -> Iterator[tuple[str, bytes]]:
    import lightgbm
    import xgboost

    random = np.random.default_rng(0)
    rows = np.column_stack([random.normal(size=200), random.integers(0, 5, 200)])
    labels = (rows[:, 0] > 0) + rows[:, 1] % 2
    rows[::9, 0] = np.nan
    for ours, theirs, classes in [
        ("reg:squarederror", "regression", 1),
        ("binary:logistic", "binary", 1),
        ("multi:softprob", "multiclass", 3),
    ]:
        y = labels if classes > 1 else labels > 0
        matrix = xgboost.DMatrix(rows, y, feature_types=["q", "c"], enable_categorical=True)
        settings = {"max_depth": 2, "nthread": 1, **({"num_class": 3} if classes > 1 else {})}
        booster = xgboost.train({"objective": ours, **settings}, matrix, 1)
        yield from (("xgboost", bytes(booster.save_raw(form))) for form in ("json", "ubj"))
        data = lightgbm.Dataset(rows, y, categorical_feature=[1])
        model = lightgbm.train({"objective": theirs, "verbose": -1, **settings}, data, 1)
        yield "lightgbm", model.model_to_string().split("feature_importances:")[0].encode()


def main() -> None:
    seeds = {
        "csv": tables([text.encode() for text in CSV]),
        "libsvm": tables([text.encode() for text in LIBSVM]),
        "npy": tables(list(arrays())),
        "plink": filesets(),
        "config": (text.encode() for text in CONFIG),
        "options": options(),
        "messages": messages(),
        "stave": (path.read_bytes() for path in sorted(ROOT.glob("tests/fixtures/model-*.json"))),
    }
    named = [(name, seed) for name, group in seeds.items() for seed in group]
    for number, (name, seed) in enumerate([*named, *peer_models()]):
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
