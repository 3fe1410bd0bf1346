#!/bin/bash
# Trains on PLINK files, lists the most important variants, and scores a cohort, as one Slurm job.
#     sbatch --ntasks=2 jobs/genotypes.sbatch results \
#         --data 'chr*.bed' --label-file pheno.txt --label height -- --data cohort.bed
# The arguments are a folder for the results, the options of stave train, "--", and the options of
# stave predict. The script adds --id IID to both. See docs/genotypes.md.
#SBATCH --job-name=stave-genotypes
#SBATCH --output=%x-%j.log
#SBATCH --extra-node-info=*:1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=jobs/launch.sh
source "${STAVE_HOME:=${SLURM_SUBMIT_DIR:-.}}/jobs/launch.sh"

[[ ${1:--} != -* ]] || refuse "the first argument must be a folder for the results"
results=$1
shift
training=()
while (($#)) && [[ $1 != -- ]]; do
    training+=("$1")
    shift
done
(($# > 1)) || refuse "end the options of stave train with --, and then give the cohort's --data"
shift

choose_launch "$SLURM_NTASKS"
mkdir -p "$results"
# If the job is stopped, the same command goes on from the checkpoint.
"${launch[@]}" train --id IID "${training[@]}" --model "$results/model.json" \
    --checkpoint "$results/checkpoint" --resume
"${launch[-1]}" inspect --model "$results/model.json" >"$results/variants.txt"
"${launch[@]}" predict --id IID "$@" --model "$results/model.json" --out "$results/scores.csv"
rm -f "$results/checkpoint"
