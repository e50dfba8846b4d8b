#!/usr/bin/env bash
# What slurm.sh submits. Its arguments are this folder, the jaxsent program,
# a command, and that command's flags.
set -euo pipefail
launch=$1 program=$2 command=$3
shift 3
if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then set -- "${@//\{\}/$SLURM_ARRAY_TASK_ID}"; fi
if [ "${SLURM_NTASKS:-${SLURM_JOB_NUM_NODES:-1}}" -gt 1 ]; then
  if [ "$command" != train ] || [[ " $* " == *" --sweep"* ]]; then
    echo "Only train, without --sweep, runs in several tasks. Ask for one task with all the GPUs." >&2
    exit 2
  fi
  set -- --distributed "$@"
fi
# Some versions of srun do not inherit this from sbatch.
[ -z "${SLURM_CPUS_PER_TASK:-}" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
exec srun --kill-on-bad-exit "$launch/slurm_task.sh" "$program" "$command" --device=gpu "$@"
