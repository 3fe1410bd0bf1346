#!/bin/bash
# Puts DuckDB's C library in build-peers/duckdb, where CMake finds it, so that Stave reads Parquet.
# With --tests it adds PyArrow, with which the tests write their files.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/conda.sh
source scripts/conda.sh
# Stave loads the library beside the system's libstdc++, and Debian 12's is too old for the builds
# of DuckDB 1.4 and later.
conda_prefix "$PWD/build-peers/duckdb" libduckdb=1.3.0
conda_prefix "$PWD/build-peers/duckdb-header" --no-deps "$DUCKDB_HEADER"

# It has a folder of its own, since XGBoost and LightGBM would import it if they found it.
pyarrow=21.0.0
if [[ ${1-} == --tests && ! -d build-peers/arrow/pyarrow-$pyarrow.dist-info ]]; then
    scripts/packages.sh python3-pip
    /usr/bin/python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
        --root-user-action ignore --only-binary :all: --target build-peers/arrow "pyarrow==$pyarrow"
fi
