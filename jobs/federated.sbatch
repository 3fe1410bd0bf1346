#!/bin/bash
# Trains or predicts in a federated job, with one party on each node and party 0 on the first.
#     sbatch --nodes=3 jobs/federated.sbatch train --data 'party-{rank}.csv' --id id --label y \
#         --model 'm-{rank}.json'
# The arguments are passed to stave, and the script adds --federated. See docs/clusters.md.
#SBATCH --job-name=stave-federated
#SBATCH --output=%x-%j.log
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --ntasks-per-node=1
#SBATCH --no-requeue
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

[[ ${1:-} == train || ${1:-} == predict ]] || refuse "the first argument must be train or predict"
((SLURM_NTASKS > 1)) || refuse "a federated job needs a task for each party; pass --nodes to sbatch"
choose_launch "$SLURM_NTASKS"
exec "${launch[@]}" "$@" --federated
