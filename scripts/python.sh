#!/bin/bash
# Tests the Python package. It builds a CPU-only wheel, installs it in a fresh environment, and runs
# the package's tests there, along with the program's tests that need pandas, Treelite or SHAP. It
# then checks that the latest commit installs from its git URL. The stave program must be built
# already, in build/ or in the folder that STAVE_BUILD names. Arguments are passed to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath "${STAVE_BUILD:-build}")
work=$build/python

scripts/packages.sh git python3-venv
rm -rf "$work/venv" "$work/wheels" "$work/from-git"
/usr/bin/python3 -m venv "$work/venv"
python=$work/venv/bin/python
pip=("$python" -m pip --quiet --disable-pip-version-check)

echo "== the wheel"
STAVE_BUILD=$work/wheel STAVE_DIST=$work/wheels scripts/wheel.sh -DSTAVE_CUDA=OFF
wheels=("$work"/wheels/stave_boost-*.whl)
"${pip[@]}" install --no-compile "${wheels[0]}[test]"
STAVE_BIN=$build/stave "$python" -m pytest -q python/tests "$@"

echo "== the wheel on its own, and with each extra"
STAVE_WHEEL=${wheels[0]} "$python" -B -m pytest -q tests/wheel

echo "== the program's tests that need pandas, Treelite or SHAP"
scripts/peers.sh
"${pip[@]}" install --no-compile treelite==4.8.1
STAVE_BIN=$build/stave "$python" -B -m pytest -q tests/e2e/test_peer_frames.py

echo "== the git URL, with the program's library"
STAVE_LIBRARY=$build/libstave.so \
    "${pip[@]}" install --no-deps --target "$work/from-git" "git+file://$PWD"
cd "$work/from-git"
"$python" -c '
import os, stave
assert stave.__file__.startswith(os.getcwd()), stave.__file__
x = [[0], [1]] * 20
model = stave.train({}, stave.Dataset(x, [3, 5] * 20))
assert model.predict(x[:2]).round(2).tolist() == [3, 5]
print("It trains and predicts.")'
