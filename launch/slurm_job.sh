#!/usr/bin/env bash
# What slurm.sh submits. Its arguments are the jaxsent program, a command, and that command's flags.
set -euo pipefail
program=$1 command=$2
shift 2
if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then set -- "${@//\{\}/$SLURM_ARRAY_TASK_ID}"; fi
if [ "${SLURM_NTASKS:-${SLURM_JOB_NUM_NODES:-1}}" -gt 1 ]; then set -- --distributed "$@"; fi
exec srun --kill-on-bad-exit "$program" "$command" --device=gpu "$@"
