#!/bin/bash
# Shows two organisations, a bank and a shop, training and scoring together on this machine. It
# builds Stave first, unless STAVE_BIN names the program. Its files go in the folder that is given
# as its argument, or else in build/two-organisations.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(cd "$root" && realpath -m "${STAVE_BUILD:-build}")
[[ -v STAVE_BIN ]] || "$root/scripts/build.sh"
program=$(realpath "${STAVE_BIN:-$build/stave}")
folder=${1:-$build/two-organisations}
mkdir -p "$folder"
cd "$folder"
folder=$(mktemp -d run-XXXX) # a new one each time, since an identity is never overwritten
cd "$folder"

shop=
trap '[[ -z $shop ]] || kill "$shop" 2>/dev/null || true' EXIT

# The bank has the labels and each person's debt. The shop has what they spend, in another order,
# and has a few customers that the bank lacks. joined.csv is what neither would ever hold.
make_tables() {
    LC_ALL=C awk 'BEGIN {
        srand(1)
        print "id,y,debt" >"bank.csv"
        print "id,spend,visits" >"shop.csv"
        print "id,y,debt,spend,visits" >"joined.csv"
        for (id = 1; id <= 220; id++) {
            debt = int(100 * rand()); spend = int(100 * rand()); visits = int(10 * rand())
            y = debt + 2 * spend + 40 * rand() > 170
            shop[id] = spend "," visits
            if (id > 200) continue
            print id "," y "," debt >"bank.csv"
            print id "," y "," debt "," shop[id] >"joined.csv"
        }
        for (id = 220; id > 0; id--) print id "," shop[id] >"shop.csv"
    }'
}

stave() {
    printf '\n$ stave %s\n' "$*" >&2
    "$program" "$@"
}

# Starts the shop's side of a command in the background, and sets `address` once it listens.
start_shop() {
    local words=("$1" --listen 127.0.0.1:0 --identity shop.pem --trust "$bank_fingerprint"
        --data shop.csv --id id --model shop.json)
    printf '\n$ stave %s &\n' "${words[*]}" >&2
    : >"shop-$1.log"
    "$program" "${words[@]}" 2>>"shop-$1.log" &
    shop=$!
    until address=$(grep -om1 '127\.0\.0\.1:[0-9]*' "shop-$1.log"); do
        kill -0 "$shop" 2>/dev/null || { cat "shop-$1.log" >&2 && exit 1; }
        sleep 0.05
    done
}

make_tables
shop_fingerprint=$(stave identity --out shop.pem)
bank_fingerprint=$(stave identity --out bank.pem)
bank=(--identity bank.pem --trust "$shop_fingerprint" --data bank.csv --id id --model bank.json)
training=(--label y --objective binary:logistic --rounds 3 --max-depth 2 --max-bins 8)

start_shop train
stave train --connect "$address" "${bank[@]}" "${training[@]}"
wait "$shop"

start_shop serve
stave predict --connect "$address" "${bank[@]}" --out together.csv
kill "$shop"
wait "$shop" || true
shop=

stave train --data joined.csv --id id "${training[@]}" --model joined.json
stave predict --data joined.csv --id id --model joined.json --out alone.csv
cmp together.csv alone.csv

printf '\nThe first lines of %s:\n' "$PWD/together.csv"
head -n 4 together.csv
echo "They are, byte for byte, the predictions of a model that was trained on the joined table."
