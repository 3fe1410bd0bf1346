#!/bin/bash
# Runs a small example. It installs any missing system packages, builds Stave, and then trains and
# predicts on a generated table with two MPI processes.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${STAVE_BUILD:-build}

# make_table ROWS SEED: 20 columns with a few gaps, and a label that depends on four of them.
make_table() {
    LC_ALL=C awk -v rows="$1" -v seed="$2" 'BEGIN {
        srand(seed)
        for (c = 0; c < 20; c++) printf "x%d,", c
        print "y"
        for (r = 0; r < rows; r++) {
            for (c = 0; c < 20; c++) {
                x[c] = 2 * rand() - 1
                if (rand() < 0.02) printf ","; else printf "%.4f,", x[c]
            }
            print (x[0] + 2 * x[7] * x[12] - x[19] + rand() - 0.5 > 0) ? 1 : 0
        }
    }'
}

# The two flags let Open MPI run as root, and on a single core.
on_two_ranks() {
    local command=(mpirun --allow-run-as-root --oversubscribe -np 2 "$@")
    printf '\n$ %s\n' "${command[*]}"
    "${command[@]}"
}

scripts/build.sh
folder=$build/example
mkdir -p "$folder"
make_table 20000 1 >"$folder/train.csv"
make_table 2000 2 >"$folder/test.csv"

on_two_ranks "$build/stave" train --data "$folder/train.csv" --label y \
    --objective binary:logistic --model "$folder/model.json"
on_two_ranks "$build/stave" predict --data "$folder/test.csv" --model "$folder/model.json" \
    --split columns --out "$folder/predictions.csv"

printf '\nThe first lines of %s:\n' "$folder/predictions.csv"
head -n 4 "$folder/predictions.csv"
paste -d, "$folder/predictions.csv" "$folder/test.csv" | LC_ALL=C awk -F, '
    NR > 1 { right += ($1 > 0.5) == $NF }
    END { printf "%d of %d unseen rows are classed rightly.\n", right, NR - 1 }'
