#!/usr/bin/env bash
# usage: launch/slurm.sh [--dry-run] [SBATCH_OPTIONS] -- JAXSENT_ARGUMENTS
# Submits a GPU job. In an array, {} in an argument becomes the task's number. A job of several
# tasks trains one model. A job that is pre-empted is requeued, and resumes. CUDA=12 suits V100s
# and drivers before 580.
#
#   launch/slurm.sh --time=10 -- train --config=sst_rntn --workdir=runs/rntn
#   launch/slurm.sh --array=0-4 -- train --config=sst_rntn --seed={} --workdir=runs/{}
#   launch/slurm.sh --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 -- train ...
set -euo pipefail
source "$(dirname "$0")/environment.sh"
split_arguments "$@"
extra=cuda
[ "${CUDA:-13}" = 13 ] || extra=cuda$CUDA
prepare "$extra${EXTRAS:+,$EXTRAS}" # Here, since compute nodes often have no network.

gpus=(--gpus-per-node=1) cpus=(--cpus-per-task=4)
for option in ${options[@]+"${options[@]}"}; do
  case $option in
    --gpus* | --gres* | -G*) gpus=() ;;
    --cpus-per-gpu*) cpus=() ;; # Slurm refuses it beside --cpus-per-task.
  esac
done
run sbatch --job-name=jaxsent --requeue --open-mode=append ${cpus[@]+"${cpus[@]}"} \
  ${gpus[@]+"${gpus[@]}"} ${options[@]+"${options[@]}"} \
  "$root/launch/slurm_job.sh" "$root/launch" "$venv/bin/jaxsent" "${arguments[@]}"
