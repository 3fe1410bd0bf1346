#!/bin/bash
# Installs the linters and runs them all. It needs a build folder that is configured with the tests.
# That folder is build/, unless STAVE_BUILD names another.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${STAVE_BUILD:-build}

# Versions are fixed, since each release formats and warns a little differently.
scripts/packages.sh clang-format-14 clang-tidy-14 libomp-14-dev python3-venv shellcheck
tools=$build/lint-venv
[[ -x $tools/bin/pip ]] || /usr/bin/python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 numpy==2.4.6

# sources PATTERN: the project's files whose paths end so, separated by NULs.
sources() {
    find .ci bench include jobs python scripts src tests -type f -regextype egrep -regex ".*($1)" -print0
}

echo "== structure"
"$tools/bin/python" scripts/check_structure.py
echo "== shellcheck"
sources '\.sh|\.sbatch|\.ci/run' | xargs -0 shellcheck --external-sources
echo "== ruff"
"$tools/bin/ruff" check .
"$tools/bin/ruff" format --check .
echo "== mypy"
"$tools/bin/mypy" bench scripts python/stave python/_stave_native jobs tests/fuzz
echo "== clang-format"
sources '\.(c|h|cpp|cu|cuh)' | xargs -0 clang-format-14 --dry-run --Werror
echo "== clang-tidy"
# A file that this build leaves out is checked with the flags of its neighbours.
read -r mpi_headers _ < <(mpicc --showme:incdirs)
sources '\.(c|cpp)' |
    xargs -0 -P "$(nproc)" -n 1 clang-tidy-14 --quiet -p "$build" --extra-arg="-isystem$mpi_headers"
if nvcc=$(command -v nvcc); then
    # Older releases cannot read CUDA 13's headers. The host pass parses the kernels too.
    scripts/packages.sh clang-tidy-22
    toolkit=$(dirname "$(realpath "$nvcc")")/..
    sources '\.cu' | xargs -0 -P "$(nproc)" -I FILE clang-tidy-22 --quiet FILE -- -xcuda \
        --cuda-host-only --cuda-path="$toolkit" -isystem "$toolkit/include/cccl" \
        -Wno-unknown-cuda-version -std=c++17 -Iinclude -Isrc
else
    echo "There is no nvcc, so clang-tidy left out the CUDA sources."
fi
