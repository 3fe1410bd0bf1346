"""Jobs on three nodes that share no data folder, joined by Open MPI over TCP."""

import contextlib
import json
import re
import shlex
import shutil
import subprocess

import pytest

from helpers import MPIRUN, PROGRAM, error_of, execute, flags, mpi_environment
from hosts import Host, skip_under_sanitizers
from processes import LAUNCHER_SECONDS, started, wait_until
from tables import BINARY, random_table, write_parts, write_text

NAMES = ["alder", "birch", "cedar"]
ADDRESSES = {name: f"192.0.2.{1 + index}" for index, name in enumerate(NAMES)}
TABLE = random_table(1, 2000, 9, BINARY)
OPTIONS = {"label": "y", "objective": BINARY, "rounds": 8, "subsample": 0.8, "device": "cpu"}


class Cluster:
    """Nodes on a switch. At the path `work`, each has a disk that the others cannot see."""

    def __init__(self, folder, switch, nodes):
        self.folder, self.switch, self.nodes = folder, switch, nodes
        self.work, self.scratch = folder / "work", folder / "scratch"
        # A bridge with no address of its own borrows a port's, and loses it when that is cut off.
        switch.run("ip", "link", "add", "switch", "address", "2:0:0:0:0:1", "up", "type", "bridge")
        switch.run("ip", "address", "add", "192.0.2.100/24", "dev", "switch")
        for node in nodes:
            cable = ["type", "veth", "peer", "name", "eth0", "netns", node.keeper.pid]
            plug = self.outside("ip", "link", "add", node.name, "up", "master", "switch", *cable)
            subprocess.run(plug, check=True)
            node.run("ip", "address", "add", f"{ADDRESSES[node.name]}/24", "dev", "eth0")
            node.run("ip", "link", "set", "eth0", "up")
            for disk in (self.work, self.scratch):
                disk.mkdir(exist_ok=True)
                node.run("mount", "-t", "tmpfs", "disk", disk)
        self.disks = [node.path(self.work) for node in nodes]

        # This stands in for ssh. As with ssh, ending it does not end what it started.
        cases = "".join(
            f'{ADDRESSES[node.name]}) {shlex.join(node.line("setsid", "-w", "sh", "-c"))} "$*";;\n'
            for node in nodes
        )
        self.agent = folder / "agent"
        self.agent.write_text(f"#!/bin/sh\nnode=$1\nshift\ncase $node in\n{cases}esac\n")
        self.agent.chmod(0o755)

    def outside(self, *words):
        """A command line on the switch's network that can still see every host's processes."""
        return ["nsenter", f"--target={self.switch.keeper.pid}", "--net", "--uts", *map(str, words)]

    def launch(self, command, slots=(1, 1, 1), **options):
        """The command line that starts a job, and its environment."""
        places = ",".join(f"{at}:{n}" for at, n in zip(ADDRESSES.values(), slots, strict=True))
        line = [*MPIRUN, "--host", places, "-np", sum(slots), "--wdir", self.work]
        line += [PROGRAM, command, *flags(**options)]
        env = mpi_environment(self.scratch) | {
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_plm_rsh_agent": str(self.agent),
            "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
            "OMP_NUM_THREADS": "1",
        }
        return self.outside(*line), env

    def run(self, command, **options):
        line, env = self.launch(command, **options)
        return execute(line, env=env)

    def deal(self):
        """Gives each node its own columns, under one name."""
        write_parts(self.folder, TABLE, len(NAMES))
        for rank, disk in enumerate(self.disks):
            shutil.copy(self.folder / f"of3-{rank}.csv", disk)
        return "of3-{rank}.csv"

    def cut_off(self, name):
        """Its packets vanish, and no error tells either side."""
        self.switch.run("ip", "link", "set", name, "nomaster")

    def running(self, programs):
        return any(programs.intersection(node.running()) for node in self.nodes)

    def files(self):
        return [sorted(path.name for path in disk.iterdir()) for disk in self.disks]


@pytest.fixture
def cluster(tmp_path):
    skip_under_sanitizers()
    with contextlib.ExitStack() as stack:
        switch, *nodes = (stack.enter_context(Host(name)) for name in ["switch", *NAMES])
        yield Cluster(tmp_path, switch, nodes)


@pytest.fixture
def whole(tmp_path):
    return write_text(tmp_path / "whole.csv", TABLE)


def test_nodes_with_their_own_columns_give_the_one_rank_model(cluster, stave, whole):
    result = cluster.run("train", data=cluster.deal(), **OPTIONS, model="m.json", report="r.json")
    assert result.returncode == 0, result.stderr
    assert cluster.files() == [["m.json", "of3-0.csv", "r.json"], ["of3-1.csv"], ["of3-2.csv"]]
    assert (cluster.disks[0] / "m.json").read_bytes() == stave.train(whole, **OPTIONS).bytes
    report = json.loads((cluster.disks[0] / "r.json").read_text())
    assert [rank["host"] for rank in report["devices"]] == NAMES


def test_nodes_with_a_copy_each_train_and_predict_as_one_rank_does(cluster, stave, whole):
    for disk in cluster.disks:
        shutil.copy(whole, disk)
    result = cluster.run("train", slots=(1, 2, 1), data=whole.name, **OPTIONS, model="m.json")
    assert result.returncode == 0, result.stderr
    alone = stave.train(whole, **OPTIONS)
    assert (cluster.disks[0] / "m.json").read_bytes() == alone.bytes

    for disk in cluster.disks[1:]:
        shutil.copy(cluster.disks[0] / "m.json", disk)
    result = cluster.run("predict", data=whole.name, model="m.json", out="p.csv", device="cpu")
    assert result.returncode == 0, result.stderr
    assert (cluster.disks[0] / "p.csv").read_bytes() == stave.predict(whole, alone).bytes


def test_a_node_that_lacks_the_table_is_named(cluster, whole):
    for disk in cluster.disks[:2]:
        shutil.copy(whole, disk)
    message = error_of(cluster.run("train", data=whole.name, **OPTIONS, model="m.json"))
    assert message.startswith("rank 2: ") and whole.name in message


def test_with_keepalives_a_node_that_is_cut_off_ends_mpirun_and_all_its_processes(cluster):
    timeout = 12
    endless = OPTIONS | {"rounds": 1000000, "timeout": timeout}
    line, env = cluster.launch("train", data=cluster.deal(), model="m.json", **endless)
    env |= {f"OMPI_MCA_oob_tcp_keepalive_{name}": "1" for name in ("time", "intvl", "probes")}
    with started(line, env=env) as job:
        # TCP sends no keepalive while data is in flight, so the launch's traffic must be over.
        job.wait_until(lambda: job.log.count("round ") >= 2)
        cluster.cut_off("birch")
        result = job.finish(timeout)
    assert result.returncode != 0
    assert re.search(rf"Remote daemon.* (birch|{ADDRESSES['birch']})", result.stderr)
    wait_until(lambda: not cluster.running({PROGRAM.name, "orted"}), timeout)
    assert cluster.files() == [["of3-0.csv"], ["of3-1.csv"], ["of3-2.csv"]]


def test_a_node_that_is_cut_off_ends_every_rank_and_the_job_resumes_later(cluster, stave, whole):
    timeout, disk = 4, cluster.disks[0]
    (disk / "m.json").write_text("earlier")
    files = {"data": cluster.deal(), "model": "m.json", "checkpoint": "c.saved"}
    endless = OPTIONS | {"rounds": 1000000, "timeout": timeout, "checkpoint_every": 3}
    line, env = cluster.launch("train", **files, **endless)
    with started(line, env=env) as job:
        job.wait_until((disk / "c.saved").exists)
        cluster.cut_off("birch")
        wait_until(lambda: not cluster.running({PROGRAM.name}), timeout + LAUNCHER_SECONDS)
        # The message may still be on its way through the node's daemon and mpirun.
        message = "stave: error: rank 1 on birch stopped answering"
        wait_until(lambda: message in job.log, LAUNCHER_SECONDS, lambda: job.log)
        # mpirun itself waits to hear from its daemon on that node.
        cluster.switch.run("ip", "link", "set", "birch", "master", "switch")
        assert job.finish().returncode != 0
    assert (disk / "m.json").read_text() == "earlier"

    saved = json.loads((disk / "c.saved").read_bytes().split(b"\0")[0])
    options = OPTIONS | {"rounds": len(saved["trees"]) + 5}
    result = cluster.run("train", **files, **options, resume=True)
    assert result.returncode == 0 and "round 1/" not in result.stderr, result.stderr
    assert (disk / "m.json").read_bytes() == stave.train(whole, **options).bytes
