"""Stave says when NVIDIA's driver keeps it from the GPU, and leaves its caller's GPU selected."""

import os
import sys

import pytest

from helpers import PROGRAM, error_of, execute, run
from tables import random_table, write_text

# CUDA's runtime asks a driver for its version before anything else.
OLD_DRIVER = "int cuDriverGetVersion(int *version) { *version = 11040; return 0; }"

# The caller has a context of its own, which stands for another GPU on a machine that has one.
CALLER = """
import ctypes, sys
from ctypes import byref, c_int, c_void_p

driver, library = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(sys.argv[1])
own, now = c_void_p(), c_void_p()
assert driver.cuInit(0) == 0 and driver.cuCtxCreate_v2(byref(own), 0, 0) == 0

def call(name, *arguments):
    status = getattr(library, "stave_" + name)(*arguments)
    assert name.endswith(("free", "close")) or status == 0, name
    assert driver.cuCtxGetCurrent(byref(now)) == 0 and now.value == own.value, name

def make(name, *arguments):
    made = c_void_p()
    call(name, *arguments, byref(made))
    return made

@ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
def select_own_gpu(context, progress):
    return driver.cuCtxSetCurrent(own)

options = make("options_create")
for name, value in ((b"device", b"cuda"), (b"label", b"y"), (b"rounds", b"3")):
    call("options_set", options, name, value)
job = make("job_open", options)
table = make("table_open", job, b"t.csv", options)
shard = make("shard_build", table, options)
model = make("train", shard, options, select_own_gpu, None)
call("model_save", model, b"m.json")
trainer = make("trainer_continue", model, table, options)
call("trainer_step", trainer, None, None)
make("refit", model, table, options)
predictor = make("predictor_create", job, model)
call("predict_to_file", predictor, table, options, b"p.csv")
for kind, made in dict(predictor=predictor, trainer=trainer, shard=shard, table=table).items():
    call(kind + "_free", made)
call("job_close", job)
"""


@pytest.fixture
def old_driver(tmp_path):
    if os.environ.get("STAVE_BUILT_WITH_CUDA") == "0":
        pytest.skip("this build has no CUDA back end")
    (tmp_path / "driver.c").write_text(OLD_DRIVER)
    assert execute(["cc", "-shared", "driver.c", "-o", "libcuda.so.1"], tmp_path).returncode == 0
    write_text(tmp_path / "t.csv", random_table(1, 50, 2))
    folders = [str(tmp_path), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"cwd": tmp_path, "env": {"LD_LIBRARY_PATH": ":".join(folders)}}


TRAIN = ["train", "--data=t.csv", "--label=y", "--model=m.json", "--rounds=1"]
CAUSE = "the NVIDIA driver supports CUDA 11.4, but this build of Stave needs CUDA"


@pytest.mark.parametrize("ranks", [None, 2])
def test_device_auto_says_once_that_an_old_driver_leaves_it_the_cpu(old_driver, ranks):
    result = run(*TRAIN, ranks=ranks, **old_driver)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count(f"runs on the CPU because CUDA cannot be used: {CAUSE}") == 1


def test_an_old_driver_fails_device_cuda_and_does_not_concern_device_cpu(old_driver):
    assert CAUSE in error_of(run(*TRAIN, "--device=cuda", **old_driver))
    assert "warning" not in run(*TRAIN, "--device=cpu", **old_driver).stderr


def test_a_machine_without_a_gpu_draws_no_warning(tmp_path):
    write_text(tmp_path / "t.csv", random_table(1, 50, 2))
    result = run(*TRAIN, cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.returncode == 0 and "warning" not in result.stderr


@pytest.mark.gpu
def test_the_callers_gpu_is_still_selected_after_each_call(stave):
    data = write_text(stave.folder / "t.csv", random_table(1, 500, 4))
    result = execute([sys.executable, "-c", CALLER, PROGRAM.parent / "libstave.so"], stave.folder)
    assert result.returncode == 0, result.stderr
    assert (stave.folder / "m.json").read_bytes() == stave.train(data, label="y", rounds=3).bytes
