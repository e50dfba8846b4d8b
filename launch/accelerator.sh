#!/usr/bin/env bash
# usage: [EXTRAS=cuda] launch/accelerator.sh [--dry-run] [--output=device-report.md] [--small]
# Checks and times jaxsent on this machine's best device, and stops within ten minutes. It uses no
# network if .venv, or else PYTHON, already has what jaxsent needs.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
export XLA_PYTHON_CLIENT_PREALLOCATE=${XLA_PYTHON_CLIENT_PREALLOCATE:-false}  # PyTorch needs room too.
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
python=$venv/bin/python
[ -x "$python" ] || python=${PYTHON:-python3}
if [ -n "${EXTRAS:-}" ] || ! "$python" -c 'import jaxsent.experiments.train' 2>/dev/null; then
  prepare "${EXTRAS:-}"
  python=$venv/bin/python
fi
limit=()
! command -v timeout >/dev/null || limit=(timeout --foreground 580)
run ${limit[@]+"${limit[@]}"} "$python" -m benchmarks.device "$@"
