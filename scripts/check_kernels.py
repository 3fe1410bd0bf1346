"""Runs the GPU tests under compute-sanitizer, and fails if a test fails or the tool finds an error.

Options that are not listed here, such as --launch-count=500, are passed on to compute-sanitizer.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# As it starts, NCCL asks after kernels that it has only for other cards, and expects this error.
NCCL_PROBE = re.compile(
    r"=+ Program hit cudaErrorNoKernelImageForDevice .* call to cudaFuncGetAttributes\.\n"
    r".*Saved host backtrace.*\n.* in libcuda\.so.*\n.* in libnccl\.so.*\n"
    r"(?:.*Host Frame.*\n)*=+ \n"
)

RUNNING: list[subprocess.Popen[bytes]] = []
STARTING = threading.RLock()


def end_all(number: int, _frame: object) -> None:
    """The tests have sessions of their own, which a signal to this script does not reach."""
    STARTING.acquire()
    for process in RUNNING:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
    os._exit(128 + number)


def gpu_tests(build: Path, pattern: str) -> list[dict[str, Any]]:
    line = ["ctest", "--test-dir", str(build), "-L", "gpu", "-R", pattern, "--show-only=json-v1"]
    return list(json.loads(subprocess.check_output(line))["tests"])


def shared_memory_kernels(build: Path) -> set[str]:
    """Stave's own. Racecheck follows only shared memory, yet takes its time over any launch."""
    line = ["cuobjdump", "--dump-resource-usage", str(build / "stave")]
    usage = subprocess.check_output(line, text=True)
    # Before sm_90, a kernel whose shared memory is all dynamic is listed as having none.
    if not any(int(number) >= 90 for number in re.findall(r"arch = sm_(\d+)", usage)):
        return set()  # no filter
    found = re.findall(r"Function (\S+):\n.*SHARED:[1-9]", usage)
    return {name for name in found if not name.startswith("_ZN3cub")}


def is_clean(report: str) -> bool:
    """Any other line is a finding, or says that the tool lost track of the program."""
    rest, probes = NCCL_PROBE.subn("", report)
    summaries = (
        f"ERROR SUMMARY: {probes} errors",
        "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)",
    )
    lines = [line.lstrip("= ") for line in rest.splitlines()]
    return any(lines == ["COMPUTE-SANITIZER", summary] for summary in summaries)


def check(test: dict[str, Any], sanitizer: list[str], logs: Path) -> bool:
    """Runs a test's command outside CTest, whose time limits suit native runs."""
    properties = {each["name"]: each["value"] for each in test["properties"]}
    environment = dict(each.split("=", 1) for each in properties.get("ENVIRONMENT", []))
    report, output = logs / f"{test['name']}.report", logs / f"{test['name']}.out"
    report.write_text("")
    start = time.monotonic()
    with output.open("w") as out, STARTING:
        process = subprocess.Popen(
            [*sanitizer, "--log-file", str(report), *test["command"]],
            cwd=properties["WORKING_DIRECTORY"],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,  # a sanitizer that is ended takes its process group with it
        )
        RUNNING.append(process)
    status = process.wait()
    clean = status == 0 and is_clean(report.read_text())
    verdict = "clean" if clean else f"FAILED, with status {status}: see {report} and {output}"
    print(f"{test['name']} ({time.monotonic() - start:.0f} s): {verdict}", flush=True)
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tool", choices=["memcheck", "racecheck"])
    parser.add_argument("--tests", default=".", help="a regular expression for their CTest names")
    parser.add_argument("--jobs", type=int, default=1, help="how many tests to run at once")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--logs", type=Path, help="the folder for logs (default: BUILD/TOOL)")
    arguments, further = parser.parse_known_args()
    tests = gpu_tests(arguments.build, arguments.tests)
    if not tests:
        parser.error(f"no GPU test in {arguments.build} matches {arguments.tests}")
    logs = (arguments.logs or arguments.build / arguments.tool).resolve()
    logs.mkdir(parents=True, exist_ok=True)
    os.environ.update(STAVE_REQUIRE_GPU="1", STAVE_SANITIZER=arguments.tool)
    sanitizer = ["compute-sanitizer", "--tool", arguments.tool, *further]
    sanitizer += ["--max-connections=1000", "--print-limit=1000"]  # a test starts many processes
    if arguments.tool == "racecheck":
        sanitizer += [f"--kernel-name=kne={k}" for k in shared_memory_kernels(arguments.build)]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end_all)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = sum(pool.map(lambda test: check(test, sanitizer, logs), tests))
    print(f"{clean} of {len(tests)} are clean under", arguments.tool, *further)
    return int(clean < len(tests))


if __name__ == "__main__":
    sys.exit(main())
