"""The verdicts of scripts/check_kernels.py, with stand-ins for NVIDIA's tools."""

import os
import signal
import sys

import pytest

from helpers import ROOT, execute
from processes import LAUNCHER_SECONDS, started, state_and_parent, wait_until

SANITIZER = """#!/bin/bash
echo "$@" >"$HERE/call"
while [[ $1 != --log-file ]]; do shift; done
cp "$HERE/report" "$2"
exec "${@:3}"
"""
USAGE = """arch = sm_{}
 Function _Z6search:
  REG:40 STACK:0 SHARED:2048 LOCAL:0
 Function _Z4fill:
  REG:8 STACK:0 SHARED:0 LOCAL:0
 Function _ZN3cub4sort:
  REG:64 STACK:0 SHARED:4096 LOCAL:0
"""
NO_ERROR = ["ERROR SUMMARY: 0 errors"]
NO_HAZARD = ["RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"]
BAD_READ = ["Invalid __global__ read of size 4 bytes", "    at search+0x40", ""]


def missing_kernel(caller):
    return [
        "Program hit cudaErrorNoKernelImageForDevice (error 209) due to "
        '"no kernel image" on CUDA API call to cudaFuncGetAttributes.',
        "    Saved host backtrace up to driver entry point at error",
        "        Host Frame: [0x10] in libcuda.so.1",
        f"        Host Frame: [0x20] in {caller}",
        "        Host Frame: [0x30] in libc.so.6",
        "",
    ]


PROBES = missing_kernel("libnccl.so.2") * 2


def prepare(folder, findings, words, test, architecture=90):
    """The script's command line and environment, for a build whose one GPU test is `test`."""
    (folder / "CTestTestfile.cmake").write_text(
        f'add_test(on_gpu sh -c "{test}")\nadd_test(on_cpu false)\n'
        "set_tests_properties(on_gpu PROPERTIES LABELS gpu ENVIRONMENT OWN=own)\n"
    )
    lines = ["COMPUTE-SANITIZER", *findings]
    (folder / "report").write_text("".join(f"========= {line}\n" for line in lines))
    dump = f"#!/bin/sh\necho '{USAGE.format(architecture)}'\n"
    for name, text in {"compute-sanitizer": SANITIZER, "cuobjdump": dump}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    line = [sys.executable, str(ROOT / "scripts/check_kernels.py"), *words, "--build", str(folder)]
    return line, {"HERE": str(folder), "PATH": f"{folder}:{os.environ['PATH']}"}


def check(folder, findings, *words, status=0, architecture=90):
    """The test ends with `status`, if it is given its environment."""
    test = f"test $OWN$STAVE_REQUIRE_GPU$STAVE_SANITIZER = own1{words[0]} && exit {status}"
    line, env = prepare(folder, findings, words, test, architecture)
    return execute(line, env=env)


@pytest.mark.parametrize(
    ("tool", "findings", "clean"),
    [
        ("memcheck", NO_ERROR, True),
        ("memcheck", [*PROBES, "ERROR SUMMARY: 2 errors"], True),
        ("memcheck", [*PROBES, "ERROR SUMMARY: 3 errors"], False),
        ("memcheck", [*PROBES, *BAD_READ, *PROBES, "ERROR SUMMARY: 5 errors"], False),
        ("memcheck", [*missing_kernel("stave") * 2, "ERROR SUMMARY: 2 errors"], False),
        ("memcheck", [], False),
        ("racecheck", NO_HAZARD, True),
        ("racecheck", ["RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"], False),
        ("racecheck", ["Internal Sanitizer Error: a launch was not tracked", *NO_HAZARD], False),
    ],
)
def test_only_a_whole_report_without_findings_is_clean(tmp_path, tool, findings, clean):
    result = check(tmp_path, findings, tool)
    assert f"{int(clean)} of 1 are clean" in result.stdout, result.stderr
    assert result.returncode == (not clean)


@pytest.mark.parametrize("status", [1, 77])
def test_a_test_that_fails_or_skips_is_not_clean(tmp_path, status):
    result = check(tmp_path, NO_ERROR, "memcheck", status=status)
    assert result.returncode == 1 and f"FAILED, with status {status}" in result.stdout


def test_choosing_no_test_is_an_error(tmp_path):
    result = check(tmp_path, NO_ERROR, "memcheck", "--tests", "on_cpu")
    assert result.returncode == 2 and "no GPU test" in result.stderr


@pytest.mark.parametrize(
    ("tool", "architecture", "kernels"),
    [("racecheck", 90, ["_Z6search"]), ("racecheck", 80, []), ("memcheck", 90, [])],
)
def test_kernels_are_left_out_only_where_none_can_be_missed(tmp_path, tool, architecture, kernels):
    check(tmp_path, NO_HAZARD, tool, architecture=architecture)
    words = (tmp_path / "call").read_text().split()
    assert [word.split("=")[-1] for word in words if word.startswith("--kernel-name")] == kernels


def test_a_limit_reaches_the_sanitizer_and_shows_in_the_verdict(tmp_path):
    result = check(tmp_path, NO_HAZARD, "racecheck", "--launch-count=50")
    assert "--launch-count=50" in (tmp_path / "call").read_text().split()
    assert result.stdout.endswith("1 of 1 are clean under racecheck --launch-count=50\n")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_signal_ends_the_running_tests_too(tmp_path, how):
    test = "echo $$ >new && mv new pid && exec sleep 60"
    line, env = prepare(tmp_path, NO_ERROR, ["memcheck"], test)
    with started(line, env=env) as job:
        job.wait_until((tmp_path / "pid").exists)
        job.signal(0, how)
        assert job.finish(LAUNCHER_SECONDS).returncode == 128 + how
    sleeper = int((tmp_path / "pid").read_text())
    wait_until(lambda: state_and_parent(sleeper)[0] in (None, "Z"), LAUNCHER_SECONDS)
