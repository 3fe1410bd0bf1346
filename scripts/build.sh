#!/bin/bash
# Installs any missing system packages, and builds build/stave. Arguments are passed to CMake.
# Set STAVE_BUILD to build in another folder.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${STAVE_BUILD:-build}

scripts/packages.sh build-essential cmake libjansson-dev libopenmpi-dev libsodium-dev \
    libgmp-dev libssl-dev nlohmann-json3-dev openmpi-bin zlib1g-dev
cmake -S . -B "$build" "$@"
cmake --build "$build" --parallel "$(nproc)"
