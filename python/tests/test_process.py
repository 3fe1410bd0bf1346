"""The package in a process that is forked, interrupted, or refused threads."""

import pytest

START = """
import multiprocessing, os, signal, sys, threading, warnings
import numpy as np, pytest, stave
x = np.random.default_rng(0).random((20_000, 8))
data, on_cpu = stave.Dataset(x, x[:, 0]), {"threads": 3, "device": "cpu"}

def in_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
"""

FORKED = """
named = stave.Dataset(x, names=list("abcdefgh"))
model = stave.train({"rounds": 5, **on_cpu}, data)
expected = model.predict(x, options=on_cpu)

def predict():
    for rows in (x, named):
        assert (model.predict(rows, options=on_cpu) == expected).all()

def work():
    predict()
    assert stave.train({"rounds": 5, **on_cpu}, data).to_bytes() == model.to_bytes()

def keep_predicting():
    while not done.is_set():
        predict()

in_child(lambda: (work(), in_child(work)))
done = threading.Event()
threading.Thread(target=keep_predicting, daemon=True).start()
for _ in range(5):  # the thread holds the model's locks nearly all the time
    in_child(work)
done.set()
work()
"""


def test_a_forked_child_trains_and_predicts_as_its_parent_does(script):
    script(START + FORKED)


FORKED_RANK = """
from mpi4py import MPI
comm, whole = MPI.COMM_WORLD, stave.Dataset(x, x[:, 0], whole=True)
options = {"rounds": 2, **on_cpu}

def work():
    with pytest.raises(stave.StaveError, match="forked after MPI.*spawn"):
        stave.train(options, whole, comm=comm)
    assert stave.train(options, data).rounds == 2

in_child(work)
parent = os.getpid()

def fork_once(progress):  # the child goes on with the parent's job
    if progress.round == 1 and (child := os.fork()):
        assert os.waitpid(child, 0)[1] == 0

try:
    assert stave.train(options, whole, comm=comm, callbacks=[fork_once]).rounds == 2
except stave.StaveError as error:
    assert os.getpid() != parent
    os._exit("forked after MPI" not in str(error))
assert os.getpid() == parent
"""


def test_a_forked_rank_is_told_that_it_cannot_use_mpi(script):
    script(START + FORKED_RANK, ranks=2)


FORKED_GPU = """
model = stave.train({"rounds": 5, "device": "cuda"}, data)
expected = model.predict(x)

def work():
    global model
    with pytest.warns(stave.StaveWarning, match="forked.*spawn"):
        assert (model.predict(x) == expected).all()
    with pytest.warns(stave.StaveWarning, match="forked.*spawn"):
        assert stave.train({"rounds": 5}, data).to_bytes() == model.to_bytes()
    with pytest.raises(stave.StaveError, match="forked.*spawn"):
        stave.train({"rounds": 5, "device": "cuda"}, data)
    model = None  # frees the parent's predictor

in_child(work)
assert (model.predict(x) == expected).all()
"""


@pytest.mark.gpu
def test_a_forked_child_leaves_its_parents_gpu_alone(script):
    script(START + FORKED_GPU)


LIMITED = """
import ctypes, resource
# Otherwise glibc reserves 64 MB for each thread that allocates, which may leave none for the job.
M_ARENA_MAX = -8
ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
expected = stave.train({"rounds": 2, "threads": 1, "device": "cpu"}, data).to_bytes()
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + (400 << 20),) * 2)
with pytest.warns(stave.StaveWarning, match="could not start .* threads") as seen:
    model = stave.train({"rounds": 2, "threads": 1024, "device": "cpu"}, data)
assert len(seen) == 1 and model.to_bytes() == expected
"""


def test_training_goes_on_with_fewer_threads_if_no_more_can_start(script):
    script(START + LIMITED)


# Each of these predictions would take far longer than the script is allowed.
INTERRUPTED = """
model = stave.train({"rounds": 40, "max_depth": 10, **on_cpu}, stave.Dataset(x, x.sum(axis=1)))
expected = model.predict(x[:9], "contrib", options=on_cpu)
many = np.broadcast_to(x[0], (3 * 10**7, 8))

def time_out(number, frame):
    raise TimeoutError

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGALRM, time_out)
for rows in (many, stave.Dataset(many, names=list("abcdefgh"))):
    for number, raised in ((signal.SIGINT, KeyboardInterrupt), (signal.SIGALRM, TimeoutError)):
        with pytest.raises(raised):
            threading.Timer(0.2, os.kill, (os.getpid(), number)).start()
            model.predict(rows, "contrib", options=on_cpu)
assert (model.predict(x[:9], "contrib", options=on_cpu) == expected).all()

def predict_and_time_out(number, frame):
    assert (model.predict(x[:9], "contrib", options=on_cpu) == expected).all()
    raise TimeoutError

signal.signal(signal.SIGALRM, predict_and_time_out)
with pytest.raises(TimeoutError):
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    model.predict(many, "contrib", options=on_cpu)
with pytest.raises(TimeoutError):
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    stave.cv(on_cpu, data, 10**6)
"""


def test_a_signal_whose_handler_raises_stops_contributions_and_cross_validation(script):
    script(START + INTERRUPTED)


NOTED = """
stave._interrupts.POLL_SECONDS = 0
noted = []
signal.signal(signal.SIGINT, lambda *_: noted.append(1))

def keep_signalling():
    while not done.wait(0.001):
        os.kill(os.getpid(), signal.SIGINT)

expected = stave.train({"rounds": 20, **on_cpu}, data).to_bytes()
done = threading.Event()
(thread := threading.Thread(target=keep_signalling)).start()
try:
    while not noted:
        assert stave.train({"rounds": 20, **on_cpu}, data).to_bytes() == expected
finally:
    done.set()
    thread.join()
"""


def test_a_handler_that_does_not_raise_stops_nothing(script):
    script(START + NOTED)
