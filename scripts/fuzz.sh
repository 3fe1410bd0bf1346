#!/bin/bash
# Fuzzes the model readers and the parsers under ASan and UBSan: fuzz.sh [SECONDS [FORMAT...]].
# Without arguments, it fuzzes each format briefly from fixed seeds. With SECONDS, it fuzzes each
# for that long, and keeps the corpus for the next run. A failing input is left in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."
build="build-fuzz"

declare -A targets=([stave]=model [xgboost]=model [lightgbm]=model [csv]=table [libsvm]=table
    [npy]=table [plink]=plink [config]=config [options]=options [messages]=messages)
formats=("${@:2}")
((${#formats[@]})) || formats=(stave xgboost lightgbm csv libsvm npy plink config options messages)

scripts/packages.sh clang-14 cmake libclang-rt-14-dev libjansson-dev libopenmpi-dev \
    libgmp-dev libsodium-dev libssl-dev llvm-14 ninja-build nlohmann-json3-dev python3-numpy \
    zlib1g-dev
scripts/peers.sh
# Optimising pays only in a long run.
optimise=-O$(($# > 0))
cmake -S tests/fuzz -B $build -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-14 \
    -DCMAKE_CXX_COMPILER=clang++-14 -DCMAKE_C_FLAGS="$optimise"
cmake --build $build --parallel "$(nproc)"
rm -rf $build/seeds $build/short
/usr/bin/python3 -B tests/fuzz/seeds.py $build/seeds

# A huge allocation fails, which is quicker than making it, and tries the paths that clean up.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1
for format in "${formats[@]}"; do
    if (($#)); then
        corpus=$build/corpus/$format length=(-max_total_time="$1")
    else
        corpus=$build/short/$format length=(-seed=1 -runs=10000 -max_total_time=2)
    fi
    mkdir -p "$corpus"
    log=$build/$format.log
    if ! "$build/fuzz_${targets[$format]}" "${length[@]}" \
        -max_len=8192 -timeout=20 -rss_limit_mb=1536 -print_funcs=0 \
        -artifact_prefix="$build/$format-" "$corpus" "$build/seeds/$format" 2>"$log"; then
        grep -v '^#[0-9]' "$log" | tail -n 80
        exit 1
    fi
    echo "$format: $(tail -n 1 "$log")"
done
