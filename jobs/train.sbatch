#!/bin/bash
# Trains a model. Before the time limit it saves a checkpoint and requeues itself.
#     sbatch --ntasks=8 jobs/train.sbatch --data train.csv --label y --model m.json
# The arguments are those of stave train. docs/clusters.md has the rest.
#SBATCH --job-name=stave-train
#SBATCH --output=%x-%j.log
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

# A job keeps its ID when it is requeued, so it finds its own checkpoint and no other job's.
checkpoint="" previous=""
for word in "$@"; do
    [[ $previous == --checkpoint ]] && checkpoint=$word
    [[ $word == --checkpoint=* ]] && checkpoint=${word#*=}
    previous=$word
done
if [[ -z $checkpoint ]]; then
    checkpoint=stave-$SLURM_JOB_ID.checkpoint
    set -- "$@" --checkpoint "$checkpoint"
fi

fingerprint() {
    [[ ! -f $checkpoint ]] || cksum <"$checkpoint"
}

before=$(fingerprint)
choose_launch "$SLURM_NTASKS"
"${launch[@]}" train "$@" --resume &
launcher=$!

# Both launchers pass SIGUSR1 on to the ranks, which save after the round in hand.
warned=""
trap 'warned=yes; kill -USR1 "$launcher" 2>/dev/null || true' USR1
status=0
while kill -0 "$launcher" 2>/dev/null; do wait "$launcher" || true; done # a signal ends a wait
wait "$launcher" || status=$?
[[ $status != 0 && $warned ]] || exit "$status"

if [[ $(fingerprint) == "$before" ]]; then
    echo "job: error: time ran out before a round was saved, so the job is not requeued;" \
        "raise --time" >&2
    exit 1
fi
echo "job: requeueing, to go on from $checkpoint" >&2
scontrol requeue "$SLURM_JOB_ID"
