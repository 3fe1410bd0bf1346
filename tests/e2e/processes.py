"""Watches and signals a job while it runs."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import SANITIZER, SECONDS, mpi_environment

# For mpirun to end the processes, on a busy machine. Only native runs are held to a tight time.
LAUNCHER_SECONDS = 300 if SANITIZER else 5


def wait_until(condition, seconds=SECONDS, explain=str):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def state_and_parent(process):
    try:
        fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return None, None
    return fields[0], int(fields[1])


class Running:
    def __init__(self, process, log):
        self.process, self.log_path, self.seen = process, log, {}

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_until(self, condition):
        """The job must not end first."""
        wait_until(lambda: condition() or self.process.poll() is not None, explain=lambda: self.log)
        assert condition(), self.log

    def ranks(self):
        """The process of each rank that has started on this host."""
        if "mpirun" not in self.process.args:
            return {0: self.process.pid}
        for folder in Path("/proc").glob("[0-9]*"):
            if state_and_parent(folder.name)[1] == self.process.pid:
                with contextlib.suppress(OSError, IndexError):
                    rest = (folder / "environ").read_bytes().split(b"OMPI_COMM_WORLD_RANK=")[1]
                    self.seen[int(rest.split(b"\0")[0])] = int(folder.name)
        return self.seen

    def signal(self, rank, how):
        os.kill(self.ranks()[rank], how)

    def finish(self, seconds=SECONDS):
        """The job must end in this time, and leave none of its ranks behind."""
        self.ranks()
        wait_until(lambda: self.process.poll() is not None, seconds, lambda: self.log)
        wait_until(
            lambda: all(state_and_parent(each)[0] in (None, "Z") for each in self.seen.values()),
            LAUNCHER_SECONDS,
        )
        assert "Sanitizer:" not in self.log and "runtime error:" not in self.log, self.log
        return subprocess.CompletedProcess(self.process.args, self.process.returncode, "", self.log)


@contextlib.contextmanager
def started(line, cwd=None, env=None):
    """Starts a command line, and ends it on leaving if it still runs."""
    with tempfile.TemporaryDirectory(prefix="stave-", ignore_cleanup_errors=True) as scratch:
        log, env = Path(scratch) / "log", mpi_environment(scratch) | (env or {})
        with (
            log.open("w") as err,
            subprocess.Popen(line, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stderr=err) as job,
        ):
            try:
                yield Running(job, log)
            finally:
                job.terminate()  # unlike a kill, this lets mpirun end its ranks
                with contextlib.suppress(subprocess.TimeoutExpired):
                    job.wait(2 * LAUNCHER_SECONDS)
                job.kill()
