"""An installed copy, as programs outside the checkout find and use it."""

import os
import shlex
import tarfile

import pytest

from helpers import MPIRUN, PROGRAM, execute

COMPILER = shlex.split(os.environ.get("STAVE_CC", "cc"))  # with the flags that the build needs
CPU_ONLY = {"CUDA_VISIBLE_DEVICES": ""}

# Of three ranks, two train together with a column each, and the third alone with both.
ON_ITS_OWN_COMMUNICATOR = r"""
#include <stave.h>
#ifdef MPI_VERSION
#error stave.h includes mpi.h
#endif
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 200 };

int main(int count, char **words) {
    int rank;
    MPI_Comm team;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, rank, &team);
    static unsigned char x[2][ROWS];
    static double y[ROWS];
    for (int r = 0; r < ROWS; r++) y[r] = (x[0][r] = r % 11) * (x[1][r] = r % 7);
    const stave_batch batch = {.values = x[rank == 2], .rows = ROWS, .columns = rank ? 1 : 2,
                               .row_stride = 1, .column_stride = ROWS, .type = STAVE_UINT8};
    char path[32];
    sprintf(path, "model-%d.json", rank);
    stave_options *options;
    stave_job *job;
    stave_table *table;
    stave_shard *shard;
    stave_model *model;
    if (stave_options_create(&options) || stave_job_open_on(&team, options, &job) ||
        stave_table_from_batch(job, &batch, NULL, STAVE_OWN_COLUMNS, &table) ||
        stave_table_set_labels(table, y, ROWS) || stave_shard_build(table, options, &shard) ||
        stave_train(shard, options, NULL, NULL, &model) || stave_model_save(model, path))
        return fputs(stave_last_error(), stderr), 1;
    printf("%d\n", stave_job_ranks(job));
    stave_model_free(model);
    stave_shard_free(shard);
    stave_table_free(table);
    stave_job_close(job);
    stave_options_free(options);
    MPI_Comm_free(&team);
    return MPI_Finalize();
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(User C)
find_package(Stave 0.1 REQUIRED)
find_package(MPI REQUIRED)
add_executable(user user.c)
target_link_libraries(user Stave::stave MPI::MPI_C)
"""


def succeed(line, folder=None, **env):
    result = execute([str(word) for word in line], folder, {**CPU_ONLY, **env})
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation, as an unpacked package is."""
    folder = tmp_path_factory.mktemp("installed")
    succeed(["cmake", "--install", PROGRAM.parent, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


def build_with_cmake(prefix, folder):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    succeed(["cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}"], folder, CC=shlex.join(COMPILER))
    succeed(["cmake", "--build", "."], folder)


def build_with_pkg_config(prefix, folder):
    found = next(prefix.rglob("stave.pc")).parent
    flags = succeed(["pkg-config", "--cflags", "--libs", "stave"], PKG_CONFIG_PATH=str(found))
    line = ["mpicc", *COMPILER[1:], "user.c", *flags.split(), f"-Wl,-rpath,{found.parent}"]
    succeed([*line, "-o", "user"], folder)


@pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config])
def test_a_program_finds_the_library_and_trains_on_its_own_communicator(prefix, tmp_path, build):
    (tmp_path / "user.c").write_text(ON_ITS_OWN_COMMUNICATOR)
    build(prefix, tmp_path)
    assert f"libstave.so.0.1 => {prefix}" in succeed(["ldd", "user"], tmp_path)
    assert sorted(succeed([*MPIRUN, "-np", 3, "./user"], tmp_path).split()) == ["1", "2", "2"]
    assert len({(tmp_path / f"model-{rank}.json").read_bytes() for rank in range(3)}) == 1


def test_the_installed_program_trains_and_predicts_on_two_ranks_without_a_gpu(prefix, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n" + "0,1,2\n1,1,4\n" * 20)
    program, files = [*MPIRUN, "-np", 2, prefix / "bin/stave"], ["--data=t.csv", "--model=m.json"]
    succeed([*program, "train", *files, "--label=y"], tmp_path)
    succeed([*program, "predict", *files, "--out=p.csv"], tmp_path)
    predictions = [float(line) for line in (tmp_path / "p.csv").read_text().split()[1:]]
    assert predictions == pytest.approx([2, 4] * 20, abs=0.01)


def test_cpack_packs_what_is_installed(prefix, tmp_path):
    succeed(["cpack", "--config", PROGRAM.parent / "CPackConfig.cmake", "-B", tmp_path], tmp_path)
    with tarfile.open(next(tmp_path.glob("stave-*.tar.gz"))) as package:
        packed = {item.name.split("/", 1)[1] for item in package if not item.isdir()}
    installed = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
    assert packed == installed >= {"bin/stave", "include/stave.h"}
