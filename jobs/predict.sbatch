#!/bin/bash
# Predicts for a table, as a Slurm job.
#     sbatch --ntasks=4 jobs/predict.sbatch --data new.csv --model m.json --out predictions.csv
# The arguments are passed to stave predict. See docs/clusters.md.
#SBATCH --job-name=stave-predict
#SBATCH --output=%x-%j.log
#SBATCH --extra-node-info=*:1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

choose_launch "$SLURM_NTASKS"
exec "${launch[@]}" predict "$@"
