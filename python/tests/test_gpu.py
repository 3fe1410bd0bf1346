"""CuPy's and PyTorch's arrays give what NumPy's give on the CPU."""

import numpy as np
import pytest
from scipy import sparse

import stave
from stave import Dataset

pytestmark = pytest.mark.gpu
ON_CPU, ON_GPU = {"rounds": 5, "device": "cpu"}, {"rounds": 5, "device": "cuda"}


def to_gpu(x, library):
    if library == "torch":
        import torch

        return torch.from_numpy(x).cuda()
    import cupy

    return cupy.asarray(x)


def to_numpy(array):
    """It fails for an array on the host."""
    if hasattr(array, "is_cuda"):
        assert array.is_cuda
        return array.cpu().numpy()
    return array.get()


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i1", "f2", "i8"])
@pytest.mark.parametrize("by_column", [False, True])
def test_a_dense_array_trains_and_is_scored_where_it_lies(numbers, library, dtype, by_column):
    x, y = numbers
    host = x.astype(dtype)
    there = to_gpu(host.T.copy(), library).T if by_column else to_gpu(host, library)
    expected = stave.train(ON_CPU, Dataset(x, y, categorical=[1]), valid=[Dataset(x, y)])
    data = Dataset(there, to_gpu(y, library), categorical=[1])
    model = stave.train(ON_GPU, data, valid=[data])
    assert model.to_bytes() == expected.to_bytes()
    assert model.history["valid_1"]["rmse"] == pytest.approx(expected.history["valid_1"]["rmse"])
    for output in ("value", "leaf", "contrib"):
        on_cpu = model.predict(x, output, options={"device": "cpu"})
        np.testing.assert_allclose(to_numpy(model.predict(there, output)), on_cpu, atol=1e-9)
    np.testing.assert_array_equal(
        to_numpy(model.predict(Dataset(there, names=list("abcdef")))), model.predict(x)
    )


def test_columns_in_another_order_are_found_by_name(numbers):
    x, y = numbers
    model = stave.train(ON_GPU, Dataset(x, y, names=list("abcdef")))
    backwards = Dataset(to_gpu(x, "cupy")[:, ::-1], names=list("fedcba"))
    np.testing.assert_array_equal(to_numpy(model.predict(backwards)), model.predict(x))


@pytest.mark.parametrize("form", ["csr_matrix", "csc_matrix"])
def test_cupys_sparse_matrices_train_and_are_scored(numbers, form):
    import cupyx.scipy.sparse

    x, y = numbers
    there = getattr(cupyx.scipy.sparse, form)(getattr(sparse, form)(x))
    model = stave.train(ON_GPU, Dataset(there, y))
    assert model.to_bytes() == stave.train(ON_CPU, Dataset(x, y)).to_bytes()
    np.testing.assert_array_equal(to_numpy(model.predict(there)), model.predict(x))


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_callers_objective_works_on_the_gpu(numbers, library):
    def squared(labels, margins):
        return margins - labels, margins * 0 + 1

    there = Dataset(*(to_gpu(array, library) for array in numbers))
    expected = stave.train(ON_CPU, Dataset(*numbers), objective=squared)
    assert stave.train(ON_GPU, there, objective=squared).to_bytes() == expected.to_bytes()
    with pytest.raises(ValueError, match="runs on the CPU"):
        stave.train(ON_CPU, there)


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("edges", [[0], [-50, 20]])
def test_a_classifier_leaves_probabilities_on_the_gpu(numbers, library, edges):
    x, y = numbers[0], np.digitize(numbers[1], edges)
    there = to_gpu(x, library)
    fitted = stave.StaveClassifier(n_estimators=5).fit(there, to_gpu(y, library))
    np.testing.assert_allclose(to_numpy(fitted.predict_proba(there)), fitted.predict_proba(x))
    np.testing.assert_array_equal(fitted.predict(there), fitted.predict(x))


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("classes", [1, 3])
def test_repeated_calls_give_what_the_first_gives(numbers, library, classes):
    x, y = numbers
    objective = {"objective": "multi:softprob" if classes > 1 else "regression"}
    model = stave.train(ON_CPU | objective, Dataset(x, y.astype(int) % 3))
    for output in ("value", "margin", "leaf"):
        expected = model.predict(x, output, options={"device": "cpu"})
        for part in (slice(None), slice(None), slice(5, 6), slice(3, 90, 2), slice(0)):
            found = to_numpy(model.predict(to_gpu(x, library)[part], output))
            assert found.dtype == expected.dtype and np.array_equal(found, expected[part])
    with pytest.raises(stave.InputError, match="has 5 columns"):
        model.predict(to_gpu(x, library)[:1, :5])
