"""Fixtures for the end-to-end tests, and the rule for those marked gpu."""

import ctypes
import functools
import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("helpers", "brute_force", "organisations")

from helpers import Stave  # noqa: E402
from organisations import Organisations  # noqa: E402


@functools.cache
def why_no_gpu():
    if os.environ.get("STAVE_BUILT_WITH_CUDA") == "0":
        return "this build has no CUDA back end"
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver"
    return "the driver finds no GPU" if driver.cuInit(0) else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and os.environ.get("STAVE_REQUIRE_GPU") != "1":
        # Where a GPU is required the test runs regardless, and fails without one.
        reason = why_no_gpu()
        if reason:
            pytest.skip(reason)


@pytest.fixture
def stave(tmp_path):
    return Stave(tmp_path)


@pytest.fixture
def organisations(tmp_path):
    with Organisations(tmp_path) as parties:
        yield parties


@pytest.fixture(scope="session")
def wiretap(tmp_path_factory):
    """A library to preload into a rank, which records all that the rank sends."""
    library = tmp_path_factory.mktemp("wiretap") / "wiretap.so"
    source = Path(__file__).with_name("wiretap.c")
    subprocess.run(["mpicc", "-g", "-shared", "-fPIC", source, "-o", library], check=True)
    return library
