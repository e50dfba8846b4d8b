# shellcheck shell=bash
# Sourced by the launch scripts. `prepare [EXTRA]` installs this checkout into .venv, once.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

prepare() {
  local python=${PYTHON:-python3} stamp=$venv/installed-${1:-core}
  if [ "$stamp" -nt "$root/pyproject.toml" ]; then return; fi
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "jaxsent needs Python 3.11 or later; set PYTHON to one" >&2
    exit 1
  fi
  echo "Installing jaxsent into $venv" >&2
  [ -x "$venv/bin/pip" ] || "$python" -m venv "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --editable "$root${1:+[$1]}" >&2
  touch "$stamp"
}
