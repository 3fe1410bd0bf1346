#!/bin/bash
# Trains a model as a Slurm job. Before the time limit, it saves a checkpoint and requeues itself.
#     sbatch --ntasks=8 jobs/train.sbatch --data train.csv --label y --model m.json
# The arguments are passed to stave train. See docs/clusters.md.
#SBATCH --job-name=stave-train
#SBATCH --output=%x-%j.log
#SBATCH --extra-node-info=*:1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

warned=""
trap 'warned=yes' USR1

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

most_requeues=${STAVE_MAX_REQUEUES:-50}
[[ $most_requeues =~ ^(0|[1-9][0-9]*)$ ]] || refuse "STAVE_MAX_REQUEUES must be a whole number"

# Slurm warns five or six minutes before the limit, so a short job is warned as soon as it starts,
# and would be requeued after every few rounds. A job of ten minutes or less therefore trains for
# three quarters of its time before it heeds the warning. squeue shows such a time as M:SS.
earliest_stop=0
if [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%L) =~ ^([0-9]|10):([0-9]{2})$ ]]; then
    earliest_stop=$((SECONDS + (BASH_REMATCH[1] * 60 + 10#${BASH_REMATCH[2]}) * 3 / 4))
fi

time_is_up() {
    [[ $warned ]] && ((SECONDS >= earliest_stop))
}

before=$(fingerprint)
choose_launch "$SLURM_NTASKS"
"${launch[@]}" train "$@" --resume &
launcher=$!

# Both launchers pass SIGUSR1 on to the ranks, which finish the current round and save it.
stopped=""
while kill -0 "$launcher" 2>/dev/null; do
    if [[ ! $stopped ]] && time_is_up; then
        stopped=yes
        kill -USR1 "$launcher" 2>/dev/null || true
    fi
    sleep 0.2 || true # a signal to the whole job ends the sleep
done
status=0
wait "$launcher" || status=$?
if ((status == 0)) || ! time_is_up; then exit "$status"; fi

if [[ $(fingerprint) == "$before" ]]; then
    echo "job: error: time ran out before a round was saved, so the job is not requeued;" \
        "raise --time" >&2
    exit 1
fi
if ((${SLURM_RESTART_COUNT:-0} >= most_requeues)); then
    echo "job: error: training is unfinished, and STAVE_MAX_REQUEUES allows only $most_requeues" \
        "requeues; to go on, submit it with a longer --time and --checkpoint $checkpoint" >&2
    exit 1
fi
echo "job: requeueing, to go on from $checkpoint" >&2
scontrol requeue "$SLURM_JOB_ID"
