"""Training and predicting under mpirun, on the CPU and on a GPU."""

import pandas as pd
import pytest

START = """
import sys
import numpy as np, pandas as pd, pyarrow as pa, pytest, stave
from mpi4py import MPI
from stave import Dataset
comm, rank = MPI.COMM_WORLD, MPI.COMM_WORLD.rank
sys.excepthook = lambda *raised: (sys.__excepthook__(*raised), comm.Abort(1))
table, labels = pd.read_pickle("frame.pickle")
own = table.iloc[:, :3] if rank == 0 else table.iloc[:, 3:]
device = {"device": sys.argv[1]}
options = {"objective": "multiclass", "rounds": 5, **device}
alone = stave.train(options, Dataset(table, labels))
expected = alone.predict(table)
"""
SCENES = {
    "own_columns_give_the_model_of_one_process": """
for form in (own, pa.Table.from_pandas(own)):
    data = Dataset(form, labels if rank == 1 else None)
    model = stave.train(options, data, valid=[data], comm=comm)
    assert model.to_bytes() == alone.to_bytes()
    assert (model.predict(form, options=device, comm=comm) == expected).all()
whole = Dataset(table, labels, whole=True)
assert stave.train(options, whole, comm=comm).to_bytes() == alone.to_bytes()
assert (alone.predict(whole, options=device, comm=comm) == expected).all()
fitted = stave.StaveClassifier(n_estimators=5, **device).fit(own, labels, comm=comm)
assert np.allclose(fitted.predict_proba(own, comm=comm), expected)
""",
    "integer_labels_are_those_of_the_ranks_frames_side_by_side": """
x, y = pd.DataFrame(np.random.default_rng(0).random((500, 4))), np.arange(500) % 3
for whole in (x, x.set_axis([1, 2, 4, 5], axis=1), x.set_axis([9, "b", 7, 0], axis=1)):
    one, mine = stave.train(options, Dataset(whole, y)), whole.iloc[:, 2 * rank : 2 * rank + 2]
    model = stave.train(options, Dataset(mine, y), valid=[Dataset(mine, y)], comm=comm)
    assert model.to_bytes() == one.to_bytes()
    party = {"federated": True, **device}
    part = stave.train(options | party, Dataset(mine, y if rank else None), comm=comm)
    result = part.predict(mine, options=party, comm=comm)
    assert (result == one.predict(whole)).all() if rank else result is None
    assert (stave.Model.merge(comm.allgather(part)).predict(whole) == one.predict(whole)).all()
assert (model.predict(mine.iloc[:, ::-1], options=device, comm=comm) == one.predict(whole)).all()
assert stave.train(options, Dataset(pd.DataFrame(mine.values), y), comm=comm).names == []
""",
    "ranks_save_one_checkpoint_and_resume_from_it": """
data, saving = Dataset(own, labels), {"checkpoint": "saved", "resume": True}
stave.train(options | saving | {"rounds": 2}, data, comm=comm)
model = stave.train(options | saving, data, comm=comm)
assert model.to_bytes() == alone.to_bytes() and len(model.history["train"]["mlogloss"]) == 3
with pytest.raises(stave.InputError, match="give every rank the same checkpoint"):
    stave.train(options | (saving if rank else {}), data, comm=comm)
""",
    "one_ranks_callback_stops_or_fails_all": """
data = Dataset(own, labels)
stop = [lambda at: at.round == 2] * rank
assert stave.train(options, data, callbacks=stop, comm=comm).rounds == 2
with pytest.raises(ZeroDivisionError if rank else stave.StaveError, match="division by zero"):
    stave.train(options, data, callbacks=[lambda at: 1 / 0] * rank, comm=comm)
with pytest.raises(stave.StaveError, match="two dimensions"):
    stave.train(options, Dataset(np.ones(3) if rank else own, labels), comm=comm)
with pytest.raises(stave.InputError, match="same rows"):
    stave.train(options, Dataset(own[rank:], labels[rank:]), comm=comm)
with pytest.raises(stave.InputError, match="MPI_COMM_NULL"):
    stave.train(options, data, comm=MPI.COMM_NULL)
""",
    "parties_save_all_their_parts_or_none": """
from pathlib import Path
data = Dataset(own, labels if rank == 1 else None)
part, path = stave.train(options | {"federated": True}, data, comm=comm), Path(f"part-{rank}")
path.write_text("earlier")
with pytest.raises(stave.StaveError, match="absent" if rank else "that party failed"):
    part.save("absent/part" if rank else path, comm=comm)
with pytest.raises(stave.StaveError, match="2 ranks would write part-0"):
    part.save("part-0", comm=comm)
assert path.read_text() == "earlier"
part.save(path, comm=comm)
assert path.read_bytes() == part.to_bytes()
alone.save("whole", comm=comm)
assert Path("whole").read_bytes() == alone.to_bytes() and not list(Path().glob(".stave-*"))
""",
    "parties_keep_their_parts_and_only_the_holder_gets_results": """
party = {"federated": True, **device}
part = stave.train(options | party, Dataset(own, labels if rank == 1 else None), comm=comm)
assert (b"Oslo" in part.to_bytes()) == (rank == 0)
result = part.predict(own, options=party, comm=comm)
assert (result == expected).all() if rank == 1 else result is None
assert stave.Model.merge(comm.allgather(part)).to_bytes() == alone.to_bytes()
""",
}


ON_THE_GPU = """
import cupy
x, y = np.random.default_rng(0).random((500, 6)), np.arange(500) % 3
mine = cupy.asarray(x)[:, 3 * rank : 3 * rank + 3]
model = stave.train(options, Dataset(mine, y), comm=comm)
assert model.to_bytes() == stave.train(options, Dataset(x, y)).to_bytes()
assert (model.predict(mine, comm=comm).get() == model.predict(x)).all()
"""


@pytest.mark.gpu
def test_two_ranks_pass_their_own_columns_in_gpu_memory(frame, script, tmp_path):
    pd.to_pickle(frame, tmp_path / "frame.pickle")
    assert script(START + ON_THE_GPU + "print(end='.')", "cuda", ranks=2) == ".."


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("scene", SCENES)
def test_on_two_ranks(scene, device, frame, script, tmp_path):
    pd.to_pickle(frame, tmp_path / "frame.pickle")
    assert script(START + SCENES[scene] + "print(end='.')", device, ranks=2) == ".."
