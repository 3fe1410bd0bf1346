"""Markers planted at one party are in nothing that it sends, and nothing that the other writes."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

from helpers import PROGRAM
from parties import Parties, write_rows

LOW, HIGH = 73519.25, 73519.75
CUT = (LOW + HIGH) / 2
MARKERS = {
    "name": [b"marker_name"],
    "category": [b"marker_word"],
    "unshared ID": [b"marker_id"],
    "path": [b"marker_file"],
    "value": [b"73519", *(struct.pack(form, x) for form in ("f", "d") for x in (LOW, HIGH, CUT))],
}
LABEL_MARKERS = {"label": [b"marker_class"], "label's name": [b"marker_label"]}


def test_the_wiretap_has_every_call_by_which_the_program_sends():
    # The program looks up MPI's functions by their names.
    symbols = subprocess.check_output(["strings", "--data", PROGRAM], text=True)
    sending = r"\bMPI_\w*(?:send|bcast|reduce|gather|scatter|alltoall|scan|put)\w*"
    tapped = re.findall(r"int (MPI_\w+)\(", Path(__file__).with_name("wiretap.c").read_text())
    assert set(re.findall(sending, symbols, re.IGNORECASE)) == set(tapped)


def run_tapped(folder, wiretap, federated, stray=None):
    """Trains and predicts, and returns all that escaped from each party."""
    rows = range(200)
    labels = [[f"r{i}", f"marker_class{i % 2}", i % 7] for i in rows]
    write_rows(folder / "open-0.csv", [["id", "marker_label", "a"], *labels])
    secrets = [[f"r{i}", (LOW, HIGH)[i % 2], f"marker_word{i % 3}"] for i in reversed(rows)]
    secrets += [[f"marker_id{i}", LOW, "marker_word0"] for i in range(5)]
    secrets[9][1] = stray or secrets[9][1]
    write_rows(folder / "marker_file-1.csv", [["id", "marker_name", "marker_name_2"], *secrets])
    logged = 'exec "$@" 2>>"log-$OMPI_COMM_WORLD_RANK.txt"'
    wrapper = [
        "env",
        f"LD_PRELOAD={wiretap}",
        "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
    ]
    statuses = []
    for command in ("train", "predict"):
        own = [["--data=open-{rank}.csv", "--report=report-0.json"]]
        own += [["--data=marker_file-{rank}.csv", "--report=report-1.json"]]
        if command == "train":
            own[0] += ["--label=marker_label", "--objective=binary", "--rounds=3"]
            own[1] += ["--objective=binary", "--rounds=3", "--categorical=marker_name_2"]
            own[1] += ["--monotone=marker_name:+1"] if federated else []
        parties = Parties(folder, own, federated=federated or None)
        options = {} if federated else {"model": "m-0.json"}
        options |= {"out": "p-0.csv"} if command == "predict" else {}
        result = parties.attempt(command, wrapper=[*wrapper, "sh", "-c", logged, "sh"], **options)
        statuses.append(result.returncode)

    def escaped(rank):
        written = (f"{stem}-{1 - rank}.*" for stem in ("log", "report", "m", "p"))
        patterns = [*written, f"heartbeats-{rank}.bin"]
        paths = [path for pattern in patterns for path in folder.glob(pattern)]
        return b"".join(path.read_bytes() for path in [folder / f"sent-{rank}.bin", *paths])

    return statuses, escaped(0), escaped(1)


def found(markers, content):
    return {kind for kind, forms in markers.items() if any(form in content for form in forms)}


@pytest.mark.parametrize("federated", [True, False])
def test_markers_escape_only_without_federated(tmp_path, wiretap, federated):
    statuses, from_holder, from_other = run_tapped(tmp_path, wiretap, federated)
    assert statuses == [0, 0], (tmp_path / "log-0.txt").read_text()
    assert found(MARKERS, from_other) == (set() if federated else set(MARKERS))
    assert found(LABEL_MARKERS, from_holder) == (set() if federated else set(LABEL_MARKERS))


@pytest.mark.parametrize("federated", [True, False])
def test_an_error_escapes_only_without_federated(tmp_path, wiretap, federated):
    statuses, _, from_other = run_tapped(tmp_path, wiretap, federated, stray="marker_stray")
    assert statuses[0] == 1
    assert (b"marker_" not in from_other) == federated
    assert 'line 11, column 1 "marker_name": "marker_stray"' in (tmp_path / "log-1.txt").read_text()
    assert not federated or "rank 1: that party failed" in (tmp_path / "log-0.txt").read_text()
