#!/usr/bin/env bash
# Runs the tests, installing what they need into .venv first. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
prepare test
cd "$root"
run "$venv/bin/python" -m pytest --numprocesses=2 --dist=worksteal "$@"
