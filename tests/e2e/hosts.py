"""Hosts for a test, each with a network, a name, mounts and processes that are its own.

They are Linux namespaces with no name, so nothing of them shows on the machine. A host and all its
processes end when its pipe closes, even if the test is killed.
"""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import PROGRAM, SECONDS

UNSHARE = ["unshare", "--net", "--uts", "--ipc", "--pid", "--fork", "--mount-proc"]
# The shell is the host's first process, and reaps the orphans while it waits for cat.
BOOT = 'hostname "$1" && ip link set lo up && echo ready && cat; exit'


@functools.cache
def why_no_hosts():
    absent = [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]
    if absent:
        return f"{absent[0]} is absent"
    probe = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    return f"only root can make namespaces: {probe.stderr.strip()}" if probe.returncode else None


def need_hosts():
    if why_no_hosts():
        pytest.skip(why_no_hosts())


def skip_under_sanitizers():
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("this tests how jobs are launched, which the plain build covers")


class Host:
    def __init__(self, name):
        need_hosts()
        self.name = name
        self.keeper = subprocess.Popen(
            [*UNSHARE, "sh", "-c", BOOT, "sh", name], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.keeper.stdout.readline() == b"ready\n"
        self.spaces = Path(f"/proc/{self.keeper.pid}/ns")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.keeper.communicate(timeout=SECONDS)

    def line(self, *words, cwd="/"):
        """The command line that runs these words on the host, in its own view of `cwd`."""
        enter = ["nsenter", f"--target={self.keeper.pid}", "--net", "--uts", "--ipc", "--mount"]
        enter += [f"--pid={self.spaces}/pid_for_children", "env", f"--chdir={cwd}"]
        return [*enter, *map(str, words)]

    def run(self, *words, cwd="/", env=None):
        """Returns the output of a command that must succeed."""
        result = subprocess.run(
            self.line(*words, cwd=cwd),
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def path(self, path):
        """Where the test finds what the host has at `path`."""
        return Path(f"/proc/{self.keeper.pid}/root{path}")

    def running(self):
        """The names of the programs that run on the host."""
        names = []
        for process in self.path("/proc").glob("[0-9]*"):
            try:
                names.append(Path(os.readlink(process / "exe")).name)
            except OSError:
                continue  # it has ended
        return names
