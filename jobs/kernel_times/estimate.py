#!/usr/bin/env python3
"""Estimates the time of each GPU kernel in an Nsight Compute profile, with Stave."""

import argparse
import csv
import json
import math
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ncu_csv import JobError, Profile, read_profile

DURATION = "gpu__time_duration.sum"
# The work that a kernel does, and the shape of its launch. None of them is a time or a rate.
FEATURES = [
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum",
    "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum",
    "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum",
    "launch__block_size",
    "launch__grid_size",
    "launch__thread_count",
    "launch__registers_per_thread",
    "launch__shared_mem_per_block_static",
    "launch__shared_mem_per_block_dynamic",
]
# The gamma loss weighs relative errors, which suits times that span several powers of ten.
TRAINING = ["--objective", "gamma", "--rounds", "300", "--learning-rate", "0.05"]
TRAINING += ["--max-depth", "4"]
MODEL_UNITS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_table(path: Path, profiles: list[Profile], metrics: list[str]) -> None:
    rows = [row for p in profiles for row in zip(*map(p.numbers, metrics), strict=True)]
    write_csv(path, metrics, rows)


def run_stave(call: argparse.Namespace, command: str, *words: object) -> None:
    line = [*shlex.split(call.stave), command, "--quiet", "--device", call.device, *map(str, words)]
    if status := subprocess.run(line, check=False).returncode:
        raise JobError(f"stave {command} failed with status {status}")


def durations(profile: Profile) -> list[float]:
    times = profile.numbers(DURATION)
    if min(times) <= 0:
        raise JobError(f"{profile.path} has a {DURATION} that is not above zero")
    return times


def features_of(model: Path) -> list[str]:
    """The metrics that a Stave or LightGBM model names."""
    text = model.read_text(encoding="utf-8", errors="replace")
    names = []
    if text.startswith("tree"):
        lines = (line for line in text.splitlines() if line.startswith("feature_names="))
        names = next(lines, "").partition("=")[2].split()
    else:
        try:
            names = json.loads(text).get("names") or []
        except (ValueError, AttributeError):
            raise JobError(f"{model} is neither a Stave nor a LightGBM model") from None
    if not names or names[0] == "Column_0":
        raise JobError(f"{model} must name its features, as ncu names the metrics")
    return names


def predict(call: argparse.Namespace, model: Path, profile: Profile, scratch: Path) -> list[float]:
    """One time a kernel, in nanoseconds."""
    table, out = scratch / "kernels.csv", scratch / "predictions.csv"
    write_table(table, [profile], features_of(model))
    run_stave(call, "predict", "--data", table, "--model", model, "--out", out)
    lines = out.read_text(encoding="utf-8").splitlines()[1:] if out.exists() else []
    if len(lines) != len(profile.kernels):
        raise JobError(f"there are {len(lines)} predictions for {len(profile.kernels)} kernels")
    times = []
    for line, text in zip(profile.kernels, lines, strict=True):
        try:
            value = math.exp(float(text)) if call.model_is_log else float(text)
        except (ValueError, OverflowError):
            value = math.nan
        if not 0 < value < math.inf:
            raise JobError(f'{profile.path} line {line}: the prediction "{text}" is not a time')
        times.append(value * MODEL_UNITS[call.model_unit])
    return times


def describe_errors(name: str, estimates: list[float], measured: list[float]) -> str:
    pairs = list(zip(estimates, measured, strict=True))
    absolute = statistics.mean(abs(guess - time) for guess, time in pairs)
    relative = statistics.mean(abs(guess / time - 1) for guess, time in pairs)
    return (
        f"{name}: mean absolute error {absolute / 1e3:.2f} us, mean relative error {relative:.1%}"
    )


def estimate(call: argparse.Namespace, scratch: Path) -> None:
    profile = read_profile(call.profile)
    measured = durations(profile) if DURATION in profile.units else None
    training = [read_profile(path) for path in call.train or []]
    known_times = [time for known in training for time in durations(known)]
    model = call.model or scratch / "model.json"
    if training:
        table = scratch / "training.csv"
        write_table(table, training, [*FEATURES, DURATION])
        run_stave(call, "train", "--data", table, "--label", DURATION, "--model", model, *TRAINING)
    times = predict(call, model, profile, scratch)

    columns = {"id": profile.texts("ID"), "kernel": profile.texts("Kernel Name")}
    columns["predicted_ns"] = [f"{time:.1f}" for time in times]
    if measured:
        columns["measured_ns"] = [f"{time:.1f}" for time in measured]
    write_csv(scratch / "out.csv", list(columns), zip(*columns.values(), strict=True))
    if call.save_model:
        call.save_model.write_bytes(model.read_bytes())
    (scratch / "out.csv").replace(call.out)

    print(f"{len(times)} kernels, estimated at {sum(times) / 1e3:.1f} us in all")
    if measured:
        print(describe_errors("model", times, measured))
    if measured and known_times:
        print(describe_errors("median", [statistics.median(known_times)] * len(times), measured))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "profile", type=Path, help="the profile to estimate, from ncu --csv --page raw"
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--train", type=Path, action="append", help="a profile to learn from")
    source.add_argument("--model", type=Path, help="an existing Stave or LightGBM text model")
    parser.add_argument("--out", type=Path, required=True, help="the CSV file to write")
    parser.add_argument("--save-model", type=Path, help="saves the trained model to this file")
    parser.add_argument(
        "--model-unit",
        choices=MODEL_UNITS,
        default="ns",
        help="the unit of the times that --model predicts",
    )
    parser.add_argument("--model-is-log", action="store_true", help="--model predicts ln(time)")
    parser.add_argument(
        "--stave", default="stave", help="the command that runs Stave; it may use mpirun"
    )
    parser.add_argument("--device", default="auto", help="the value of Stave's --device")
    call = parser.parse_args()
    if call.train and (call.model_is_log or call.model_unit != "ns"):
        parser.error("--model-unit and --model-is-log describe a --model")
    return call


def main() -> int:
    call = parse_arguments()
    try:
        # Beside the output, where ranks on other nodes see it, and whence a rename is atomic.
        with tempfile.TemporaryDirectory(prefix=".kernel-times-", dir=call.out.parent) as scratch:
            estimate(call, Path(scratch))
    except (JobError, OSError) as error:
        print(f"kernel_times: error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
