#!/usr/bin/env bash
# Runs its arguments as one task of a Slurm job, on that task's share of the GPUs that it can see.
# Left to itself JAX would take GPU number SLURM_LOCALID, which suits only one task for each GPU.
set -euo pipefail
IFS=, read -ra visible <<<"${CUDA_VISIBLE_DEVICES:-}"

# The tasks on this node. Slurm lists them for every node, as in 2(x3),1.
counts=()
IFS=, read -ra runs <<<"${SLURM_STEP_TASKS_PER_NODE:-${SLURM_TASKS_PER_NODE:-1}}"
for run in "${runs[@]}"; do
  [[ $run =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]]
  for _ in $(seq "${BASH_REMATCH[3]:-1}"); do counts+=("${BASH_REMATCH[1]}"); done
done
tasks=${counts[${SLURM_NODEID:-0}]} place=${SLURM_LOCALID:-0}

# A task that Slurm has bound to GPUs of its own sees fewer than its node has, and takes them all.
if [ -n "${SLURM_GPUS_PER_TASK:-}" ] || [ ${#visible[@]} -lt "${SLURM_GPUS_ON_NODE:-0}" ]; then
  tasks=1 place=0
fi
if [ ${#visible[@]} -gt 0 ] && [ -z "${JAX_LOCAL_DEVICE_IDS:-}" ]; then
  each=$((${#visible[@]} / tasks))
  if [ $((each * tasks)) -ne ${#visible[@]} ]; then
    echo "$tasks tasks cannot share ${#visible[@]} GPUs evenly." >&2
    exit 2
  fi
  ids=$(seq -s, $((place * each)) $((place * each + each - 1)))
  export JAX_LOCAL_DEVICE_IDS=${ids%,}
fi
exec "$@"
