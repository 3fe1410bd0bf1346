#!/bin/bash
# Unpacks Slurm and MUNGE in build-slurm/, where the tests look for them. They are not installed,
# since that would enable their services, and might replace a cluster's own.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh libgcrypt20 libhwloc15 liblz4-1 libmunge2 libnuma1 libpmix-dev libreadline-dev
[[ -e build-slurm/unpacked ]] && exit 0
mkdir -p build-slurm
cd build-slurm
download=(apt-get --quiet download munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd)
"${download[@]}" || { apt-get --quiet update && "${download[@]}"; }
for package in *.deb; do
    dpkg-deb --extract "$package" .
    rm "$package"
done
# A daemon tells what it is by its name, to which some releases add -wlm.
for daemon in usr/sbin/*-wlm; do
    [[ ! -e $daemon ]] || mv "$daemon" "${daemon%-wlm}"
done
touch unpacked
