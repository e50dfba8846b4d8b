# shellcheck shell=bash
# Sourced by the launch scripts, which all take --dry-run as their first argument.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${JAXSENT_VENV:-$root/.venv}

dry_run=
if [ "${1:-}" = --dry-run ]; then
  dry_run=1
  shift
fi

fail() {
  echo "$*" >&2
  exit 2
}

# `run COMMAND...` ends by running it or, in a dry run, by printing it.
run() {
  [ -n "$dry_run" ] || exec "$@"
  step "$@"
}

step() {
  if [ -n "$dry_run" ]; then printf '%q ' "$@" && echo; else "$@"; fi
}

# `split_arguments A... -- B...` puts A in `options` and B in `arguments`.
split_arguments() {
  options=()
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    options+=("$1")
    shift
  done
  [ $# -ge 2 ] || fail "$(sed -n 's/^# \(usage: .*\)/\1/p' "$0")"
  arguments=("${@:2}")
}

# `prepare [EXTRA]` installs this checkout into the virtual environment, once.
prepare() {
  local python=${PYTHON:-python3} stamp=$venv/installed-${1:-core}
  if [ "$stamp" -nt "$root/pyproject.toml" ]; then return; fi
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "jaxsent needs Python 3.11 or later; set PYTHON to one"
  [ -n "$dry_run" ] || echo "Installing jaxsent into $venv" >&2
  [ -x "$venv/bin/pip" ] || step "$python" -m venv "$venv" >&2
  step "$venv/bin/python" -m pip install --quiet --editable "$root${1:+[$1]}" >&2
  [ -n "$dry_run" ] || touch "$stamp"
}
