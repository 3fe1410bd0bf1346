"""Runs the stave program as a user would, alone or under mpirun.

STAVE_BIN       the program (default build/stave)
STAVE_DATA      the real data sets (default ../shared/data, beside the checkout)
STAVE_WRAPPER   a command, such as a profiler, to put before the program on each rank
STAVE_SANITIZER the tool of compute-sanitizer that the tests run under, if any
"""

import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("STAVE_BIN", ROOT / "build/stave")).resolve()
DATA = Path(os.environ.get("STAVE_DATA", ROOT.parent / "shared/data")).resolve()
WRAPPER = shlex.split(os.environ.get("STAVE_WRAPPER", ""))
SANITIZER = os.environ.get("STAVE_SANITIZER")
SHARED_CARD = ROOT / "tests/shared_card.sh"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
SECONDS = 900 if WRAPPER or SANITIZER else 180


def flags(**options):
    """max_depth=3 gives --max-depth 3; True gives a bare flag, and None nothing."""
    words = []
    for name, value in options.items():
        if value is not None:
            words += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    return words


def command_line(words, ranks=None, wrapper=()):
    """`ranks` is None for no mpirun, a count, or a list of each rank's further words."""
    words = [str(word) for word in words]
    program = [*wrapper, *WRAPPER, str(PROGRAM), *words]
    if ranks is None:
        return program
    if "nccl" in words:
        program = [str(SHARED_CARD), *program]
    if isinstance(ranks, int):
        return [*MPIRUN, "-np", str(ranks), *program]
    line = []
    for own in ranks:
        line += [":", "-np", "1", *program, *map(str, own)]
    return MPIRUN + line[1:]


def mpi_environment(scratch):
    """Concurrent mpiruns race to make a shared scratch folder, so each gets its own."""
    return {
        "OMPI_MCA_orte_tmpdir_base": str(scratch),
        "OMPI_MCA_pml": "ob1",  # probing for fast networks takes longer than most tests
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        **os.environ,
        "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks, so leaks are sought without mpirun
    }


def execute(line, cwd=None, env=None, **keywords):
    """Runs a command line to its end. The result's stdout and stderr are text."""
    with tempfile.TemporaryDirectory(prefix="stave-") as scratch:
        base = mpi_environment(scratch) if line[0] == "mpirun" else os.environ
        with subprocess.Popen(
            line,
            cwd=cwd,
            env={**base, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            **keywords,
        ) as process:
            try:
                out, err = process.communicate(timeout=SECONDS)
            except subprocess.TimeoutExpired:
                process.terminate()  # unlike a kill, this lets mpirun end its ranks
                raise
    # A sanitizer's exit status is 1, which a test of a failure would take for the program's.
    assert "Sanitizer:" not in err and "runtime error:" not in err, err
    return subprocess.CompletedProcess(line, process.returncode, out, err)


def run(*words, ranks=None, wrapper=(), **keywords):
    """Runs stave with exactly these words."""
    return execute(command_line(words, ranks, wrapper), **keywords)


def error_of(result, status=1):
    """The message of a failed run, which must have this exit status and show it once."""
    assert result.returncode == status, result.stderr
    errors = [line for line in result.stderr.splitlines() if "stave: error: " in line]
    assert len(errors) == 1, result.stderr
    return errors[0].split("stave: error: ", 1)[1]


def real_data(name):
    """A path such as "higgs/train.tsv". The test is skipped where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"the real data sets are not at {DATA}; STAVE_DATA names their folder")
    return DATA / name


def peer(name):
    """Imports xgboost, lightgbm or part of sklearn. The test is skipped where it is absent."""
    return pytest.importorskip(name, reason=f"{name} is absent; scripts/test.sh installs it")


@dataclass
class Output:
    """What a successful command left: a model or predictions, and its report."""

    path: Path
    report: dict
    stderr: str

    @property
    def bytes(self):
        return self.path.read_bytes()

    @property
    def model(self):
        return json.loads(self.bytes)

    @property
    def numbers(self):
        return np.loadtxt(self.path, delimiter=",", skiprows=1, ndmin=2)

    @property
    def devices(self):
        return [rank["device"] for rank in self.report["devices"]]

    @property
    def bit_bytes(self):
        return self.report["exchanged"]["bits"]["bytes"]


class Stave:
    """Runs commands in a folder. Keywords are options, and the device is the CPU unless given."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = 0

    def attempt(self, command, ranks=None, **options):
        """Returns the finished process, whether or not it failed."""
        words = flags(**{"device": "cpu", **options})
        return run(command, *words, ranks=ranks, cwd=self.folder)

    def train(self, data, ranks=None, **options):
        return self._succeed("train", "model", ranks, data=data, **options)

    def predict(self, data, model, ranks=None, **options):
        return self._succeed("predict", "out", ranks, data=data, model=model.path, **options)

    def refuse_training(self, data, ranks=None, status=1, **options):
        """Returns the message of a training that must fail and leave no file."""
        before = set(self.folder.iterdir())
        result = self.attempt("train", ranks, data=data, model="refused.json", **options)
        assert set(self.folder.iterdir()) == before
        return error_of(result, status)

    def _succeed(self, command, output_option, ranks, **options):
        self.runs += 1
        path = self.folder / f"{command}-{self.runs}.out"
        report = self.folder / f"report-{self.runs}.json"
        result = self.attempt(command, ranks, **{output_option: path}, report=report, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return Output(path, json.loads(report.read_text()), result.stderr)
