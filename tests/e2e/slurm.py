"""A real Slurm of two nodes, on the loopback of a host of its own.

Each node has two make-believe GPUs, which Slurm hands out like real ones.
"""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from helpers import PROGRAM, ROOT, SECONDS
from hosts import Host
from processes import wait_until

UNPACKED = ROOT / "build-slurm/usr"
NODES = ["n1", "n2"]
ENDS = ["COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL"]

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n/spool
TmpFS={folder}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MessageTimeout=60
GresTypes=gpu
NodeName=n1 NodeAddr=127.0.0.1 Port=7001 CPUs=16 Gres=gpu:2
NodeName=n2 NodeAddr=127.0.0.1 Port=7002 CPUs=16 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    def __init__(self, host, folder):
        self.host, self.folder, self.daemons = host, folder, []
        self.plugins = next(UNPACKED.glob("lib/*/slurm-wlm"))
        foreign = ("SLURM", "SBATCH", "SRUN", "CUDA_VISIBLE", "OMP_NUM", "STAVE")
        self.env = {name: text for name, text in os.environ.items() if not name.startswith(foreign)}
        self.env |= {
            "PATH": f"{UNPACKED}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{self.plugins}:{os.environ.get('LD_LIBRARY_PATH', '/usr/lib')}",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "STAVE_HOME": str(ROOT),
            "STAVE_BIN": str(PROGRAM),
            "OMP_NUM_THREADS": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp",  # the nodes would take each other's shared memory
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_orte_tmpdir_base": str(folder),
            "OMPI_MCA_odls_base_sigkill_timeout": "0",
            "PMIX_MCA_gds": "hash",
        }

    def start(self):
        folder = self.folder
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, plugins=self.plugins)
        )
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "gpu0").symlink_to("/dev/null")
        (folder / "gpu1").symlink_to("/dev/zero")
        (folder / "hosts").write_text("127.0.0.1 localhost login n1 n2\n")
        self.run("mount", "--bind", folder / "hosts", "/etc/hosts")
        # The resolver gives no IPv4 address to a host whose only one is 127.0.0.1.
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")

        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.spawn("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, explain=self.logs)
        self.spawn("slurmctld", "-D")
        for node in NODES:
            (folder / node / "spool").mkdir(parents=True)
            self.spawn("slurmd", "-D", "-N", node, "-d", UNPACKED / "sbin/slurmstepd")
        wait_until(lambda: self.run("sinfo", "-ho", "%D %t") == "2 idle\n", explain=self.logs)

    def spawn(self, name, *words):
        with (self.folder / "daemons.log").open("a") as log:
            line = self.host.line(UNPACKED / "sbin" / name, *words)
            self.daemons.append(subprocess.Popen(line, env=self.env, stdout=log, stderr=log))

    def logs(self):
        return (self.folder / "daemons.log").read_text()

    def run(self, *words, cwd="/", env=None):
        return self.host.run(*words, cwd=cwd, env=self.env | (env or {}))

    def submit(self, cwd, script, request, words, **env):
        """Submits a script of jobs/. `request` is for sbatch, and `words` are for the script."""
        line = ["sbatch", "--parsable", *request, ROOT / "jobs" / script, *words]
        return Job(self, int(self.run(*line, cwd=cwd, env=env)), cwd)


class Job:
    def __init__(self, slurm, number, folder):
        self.slurm, self.number, self.folder = slurm, number, folder

    def __getitem__(self, field):
        record = self.slurm.run("scontrol", "show", "job", self.number)
        return re.search(rf"\b{field}=(\S*)", record)[1]

    @property
    def log(self):
        return "".join(path.read_text() for path in self.folder.glob(f"*-{self.number}.log"))

    def wait_until(self, condition):
        wait_until(lambda: condition() or self["JobState"] in ENDS, explain=lambda: self.log)
        assert condition(), self.log

    def finish(self, status=0):
        """Waits for the job to end with this exit status, and returns its log."""
        self.wait_until(lambda: self["JobState"] in ENDS)
        assert self["ExitCode"] == f"{status}:0", self.log
        assert PROGRAM.name not in self.slurm.host.running()
        return self.log


@contextlib.contextmanager
def running_slurm(folder: Path):
    if not (UNPACKED.parent / "unpacked").exists():
        pytest.skip("Slurm is absent; scripts/slurm.sh fetches it")
    with Host("login") as host:
        slurm = Slurm(host, folder)
        slurm.start()
        yield slurm
    for process in slurm.daemons:
        process.wait(SECONDS)
