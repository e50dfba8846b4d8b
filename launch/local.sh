#!/usr/bin/env bash
# Runs `jaxsent ARGUMENTS` on this machine, installing it into .venv first if need be.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
prepare
exec "$venv/bin/jaxsent" "$@"
