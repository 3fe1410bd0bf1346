#!/bin/bash
# Installs what is missing and builds build/stave. Arguments go to CMake, and STAVE_BUILD names
# another build folder.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${STAVE_BUILD:-build}

scripts/packages.sh build-essential cmake libjansson-dev libopenmpi-dev libsodium-dev \
    nlohmann-json3-dev openmpi-bin zlib1g-dev
cmake -S . -B "$build" "$@"
cmake --build "$build" --parallel "$(nproc)"
