#!/bin/bash
# Puts DuckDB's C library in build-peers/duckdb, where CMake finds it, so that Stave reads Parquet.
# With --tests it adds PyArrow, with which the tests write their files.
set -euo pipefail
cd "$(dirname "$0")/.."

# Stave loads the library beside the system's libstdc++, and Debian 12's is too old for the builds
# of DuckDB 1.4 and later. The functions that Stave calls are the same in the older header.
duckdb=(libduckdb=1.3.0 libduckdb-devel=0.10.3)
prefix=$PWD/build-peers/duckdb
if [[ $(cat "$prefix/versions" 2>/dev/null) != "${duckdb[*]}" ]]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "This script needs micromamba, mamba or conda. Or install DuckDB's duckdb.h and" \
            "libduckdb.so yourself, and add their prefix to CMAKE_PREFIX_PATH." >&2
        exit 1
    fi
    rm -rf "$prefix" "$prefix-header"
    create=("$conda" create --quiet --yes --override-channels --channel conda-forge --prefix)
    "${create[@]}" "$prefix" "${duckdb[0]}"
    "${create[@]}" "$prefix-header" --no-deps "${duckdb[1]}"
    install -D -m 644 -t "$prefix/include" "$prefix-header/include/duckdb.h"
    rm -rf "$prefix-header"
    echo "${duckdb[*]}" >"$prefix/versions"
fi

# It has a folder of its own, since XGBoost and LightGBM would import it if they found it.
pyarrow=21.0.0
if [[ ${1-} == --tests && ! -d build-peers/arrow/pyarrow-$pyarrow.dist-info ]]; then
    scripts/packages.sh python3-pip
    /usr/bin/python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
        --root-user-action ignore --only-binary :all: --target build-peers/arrow "pyarrow==$pyarrow"
fi
