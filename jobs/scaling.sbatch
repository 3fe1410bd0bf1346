#!/bin/bash
# Measures how training scales. It trains the same model on 1, 2, 4 ... ranks, up to the job's
# number of tasks, and writes a table and a plot to a new folder. It fails if any run fails, or if
# the models are not identical.
#     sbatch --ntasks=8 jobs/scaling.sbatch FOLDER --data train.csv --label y
# The arguments after FOLDER are passed to stave train, and the script adds --model and --report.
# To choose other numbers of ranks, set STAVE_RANKS="2 3 8". See docs/clusters.md.
#SBATCH --job-name=stave-scaling
#SBATCH --output=%x-%j.log
#SBATCH --extra-node-info=*:1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --no-requeue
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

[[ ${1:--} != -* ]] || refuse "the first argument must be a folder for the results"
folder=$1
shift

read -ra counts <<<"${STAVE_RANKS:-}"
if ((${#counts[@]} == 0)); then
    for ((ranks = 1; ranks < SLURM_NTASKS; ranks *= 2)); do counts+=("$ranks"); done
    counts+=("$SLURM_NTASKS")
fi
for ranks in "${counts[@]}"; do
    if [[ ! $ranks =~ ^[1-9][0-9]*$ ]] || ((ranks > SLURM_NTASKS)); then
        refuse "STAVE_RANKS has $ranks, but the job has $SLURM_NTASKS tasks"
    fi
done
command -v python3 >/dev/null || refuse "the table and the plot need python3"
mkdir -- "$folder" || refuse "cannot create $folder; the results need a new folder of their own"

for ranks in "${counts[@]}"; do
    choose_launch "$ranks"
    "${launch[@]}" train "$@" --model "$folder/model-$ranks.json" \
        --report "$folder/report-$ranks.json" || {
        echo "job: error: the run on $ranks of $SLURM_NTASKS tasks failed" >&2
        exit 1
    }
done
exec python3 "$STAVE_HOME/jobs/scaling_report.py" "$folder" "${counts[@]}"
