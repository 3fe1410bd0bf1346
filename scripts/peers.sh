#!/bin/bash
# Puts XGBoost and LightGBM in build-peers/, where the tests and scripts/accuracy.py look for them.
# With them goes phe, against which the tests check Paillier encryption, and lifelines, for its
# concordance index and a survival data set.
set -euo pipefail
cd "$(dirname "$0")/.."

# Their wheels suit any Python 3, and take NumPy and SciPy from the system.
peers=(xgboost-cpu==3.2.0 lightgbm==4.6.0 phe==1.5.0 lifelines==0.30.3)
[[ $(cat build-peers/versions 2>/dev/null) == "${peers[*]}" ]] && exit 0
scripts/packages.sh python3-pip python3-scipy
/usr/bin/python3 -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
    --root-user-action ignore --only-binary :all: --target build-peers "${peers[@]}"
echo "${peers[*]}" >build-peers/versions
