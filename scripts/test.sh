#!/bin/bash
# Installs any missing dependencies, builds Stave and runs the tests. Arguments are passed to CMake.
# Set STAVE_BUILD to build in another folder.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh check iproute2 libsubunit-dev locales pkg-config python3-numpy \
    python3-pytest python3-sklearn valgrind
scripts/packages.sh gemma-doc plink1.9 plink2 || echo "Without PLINK, some tests will be skipped."
scripts/peers.sh || echo "Without XGBoost and LightGBM, the comparisons with them will be skipped."
scripts/slurm.sh || echo "Without Slurm, the tests of jobs/ will be skipped."
scripts/parquet.sh --tests || echo "Without DuckDB, the Parquet tests will be skipped."
scripts/build.sh -DSTAVE_TESTS=ON "$@"
# One test more than there are cores, since many spend their time waiting for mpirun or a timeout.
ctest --test-dir "${STAVE_BUILD:-build}" --output-on-failure --no-tests=error \
    --parallel $(($(nproc) + 1))
