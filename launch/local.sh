#!/usr/bin/env bash
# usage: [EXTRAS=cuda,xlsx] launch/local.sh [--dry-run] JAXSENT_ARGUMENTS
# Runs jaxsent on this machine, installing it into .venv first if need be.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
prepare "${EXTRAS:-}"
run "$venv/bin/jaxsent" "$@"
